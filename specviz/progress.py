"""Progress reports, which are also the points where long work can be cancelled."""

from collections.abc import Callable

Progress = Callable[[str, float], None]
"""Called with what is being done and the share finished, 0 to 1. May raise `Cancelled`."""


def silent(stage: str, share: float) -> None:
    """Report to nobody."""


def within(progress: Progress, start: float, end: float, label: str = "") -> Progress:
    """Give a step the part of the whole between `start` and `end`."""

    def report(stage: str, share: float) -> None:
        progress(f"{label}: {stage}" if label else stage, start + (end - start) * share)

    return report


def step(progress: Progress, index: int, count: int, label: str = "") -> Progress:
    """Give a step one of `count` equal parts of the whole."""
    return within(progress, index / count, (index + 1) / count, label)
