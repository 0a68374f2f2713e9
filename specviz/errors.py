"""The errors that specviz raises on purpose."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause, and often the fix."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""
