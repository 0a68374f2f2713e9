"""Picking the device that does the arithmetic, falling back from it, and its precision."""

import importlib.util
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TypeVar

from specviz.errors import DeviceError, first_line
from specviz.text import option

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
                raise DeviceError(f"The device {asked!r} is not available here; try cpu or auto.")
            self.device = asked
            self._unasked = None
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
        self.note = f"The CPU took over from {self._unasked}, which failed: {_reason(error)}"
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
            if self.device == "cpu":
                raise
            if not self.fall_back(error):
                raise DeviceError(
                    f"The device {self.device!r} failed. Use the CPU ("
                    + option("device", "cpu")
                    + "), or let it take over when needed ("
                    + option("device", "auto")
                    + f"). The cause was: {_reason(error)}"
                ) from error
        clear()
        return compute()


def _reason(error: Exception) -> str:
    return first_line(error, 160) or type(error).__name__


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


@contextmanager
def true_float32(device_type: str) -> Iterator[None]:
    """No autocast, TF32 or bfloat16 in torch's products and convolutions, whatever is set."""
    import torch

    with _SWITCHES, torch.autocast(device_type, enabled=False):
        yield


class _Switches:
    """All threads share torch's switches, so the first one in sets them and the last one resets."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0
        self._undo = ExitStack()

    def __enter__(self) -> None:
        with self._lock:
            if self._users == 0:
                self._undo = _switch_to_float32()
            self._users += 1

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._users -= 1
            if self._users == 0:
                self._undo.close()


_SWITCHES = _Switches()


def _switch_to_float32() -> ExitStack:
    """A switch without a value of its own reads as the one above it, and writing that back would
    pin it. So each is read only once those above it can no longer be mistaken for it.
    """
    import torch

    backends: Any = torch.backends
    with ExitStack() as undo:

        def switch(owner: Any, value: str) -> None:
            undo.callback(setattr, owner, "fp32_precision", owner.fp32_precision)
            owner.fp32_precision = value

        switch(backends, "none")
        switch(backends.cudnn, "none")  # despite its name, it stands above all of CUDA's
        switch(backends.cuda.matmul, "ieee")
        switch(backends.mkldnn.matmul, "ieee")
        # The older switch must agree with those two, or torch refuses to read it.
        undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")

        # cuDNN's default is TF32 unless a switch above says otherwise, and cannot be written back.
        switch(backends, "ieee")
        for library in (backends.cudnn, backends.mkldnn):
            for operation in (library.conv, library.rnn):
                if operation.fp32_precision != "ieee":
                    switch(operation, "ieee")
        return undo.pop_all()
