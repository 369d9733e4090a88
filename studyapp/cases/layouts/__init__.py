"""From the files of a folder or zip to a plan of cases. Nothing here writes."""
