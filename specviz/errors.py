"""The errors that specviz raises on purpose."""


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause, and often the fix."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


def first_line(error: Exception, longest: int) -> str:
    """The start of another library's message, to quote in one of ours."""
    return str(error).strip().partition("\n")[0][:longest]
