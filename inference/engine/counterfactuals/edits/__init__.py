"""The default generator: a search among a few bounded, named edits of the real photograph."""
