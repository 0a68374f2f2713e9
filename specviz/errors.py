"""The errors that specviz raises on purpose."""

from specviz.text import Text, printable


class InputError(ValueError):
    """Something the user gave cannot be used. The message names the cause, and often the fix."""

    def __init__(self, message: str = "") -> None:
        super().__init__(printable(message))
        self.message = Text(message)  # for a front end, which spells its options in its own way


class DeviceError(InputError):
    """A device that the user named is absent or has failed, so no study may go on without it."""


class Cancelled(Exception):
    """Raised by a progress callback to stop the work that called it."""


def first_line(error: Exception, longest: int) -> str:
    """The start of another library's message, to quote in one of ours."""
    return str(error).strip().partition("\n")[0][:longest]
