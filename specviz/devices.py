"""Picking the device that does the arithmetic, and falling back from it to the CPU."""

import importlib.util
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TypeVar

from specviz.errors import InputError, first_line

Outcome = TypeVar("Outcome")
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")


class DevicePicker:
    """If a GPU fails that nobody asked for by name, the CPU takes over for good."""

    def __init__(self) -> None:
        self.device = "cpu"  # the last one picked, as torch names it
        self.note = ""  # says why, once the CPU has taken over
        self._unasked: str | None = None

    def pick(self, asked: str, is_worth_a_gpu: bool = True, at_hand: str = "cpu") -> str:
        """`asked` is a device or "auto", which prefers a GPU that is `at_hand` to any other."""
        if asked != "auto":
            if not _works(asked):
                raise InputError(f"The device {asked!r} is not available here; try cpu or auto.")
            self.device = asked
            return asked
        found = "cpu"
        if is_worth_a_gpu and not self.note:
            found = _accelerator() if at_hand == "cpu" else at_hand
        self.device = found if _works(found) else "cpu"
        self._unasked = None if self.device == "cpu" else self.device
        return self.device

    def fall_back(self, error: Exception) -> bool:
        """Let the CPU take over if it may, and say whether it did."""
        if self._unasked is None:
            return False
        reason = first_line(error, 160) or type(error).__name__
        self.note = f"The CPU took over from {self._unasked}, which failed: {reason}"
        self.device = "cpu"
        self._unasked = None
        return True

    def run(
        self, compute: Callable[[], Outcome], clear: Callable[[], None] = lambda: None
    ) -> Outcome:
        """`compute` picks its device here. If the CPU takes over, it runs again after `clear`."""
        try:
            return compute()
        except RuntimeError as error:
            if not self.fall_back(error):
                raise
        clear()
        return compute()


def _works(device: str) -> bool:
    if device == "cpu":
        return True
    try:
        import torch

        torch.zeros(1, device=torch.device(device)).cpu()
    except (RuntimeError, AssertionError, ImportError):
        return False
    return True


def _accelerator() -> str:
    if "torch" not in sys.modules:  # importing it takes seconds, so first look for a driver
        may_have_one = sys.platform != "linux" or any(Path(path).exists() for path in _GPU_DRIVERS)
        if not may_have_one or importlib.util.find_spec("torch") is None:
            return "cpu"
    import torch

    found = torch.accelerator.current_accelerator(check_available=True)
    return "cpu" if found is None else found.type
