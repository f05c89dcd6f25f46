"""The package's one exception."""


class Error(Exception):
    """A source, output or model file cannot be read or written. The message names it and the cause."""
