class AnalysisError(ValueError):
    """The data cannot give this result. The message says why, in the user's words."""
