class EngineError(ValueError):
    """The model or its inputs cannot be used as asked. The message says why, in the user's words."""
