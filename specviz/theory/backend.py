"""Where the heavy arithmetic runs: NumPy, or a torch device, behind the array API standard."""

import importlib.util
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from specviz.arrays import Array
from specviz.errors import InputError, first_line

DeviceArray = Any
_GPU_DRIVERS = ("/dev/nvidiactl", "/dev/dxg", "/dev/kfd")
_WORTH_A_GPU = 2e9  # rows x width x classes; below this, importing torch costs more than it saves


class Backend:
    """NumPy. The methods are the few operations that the standard lacks."""

    name = "numpy"
    xp: Any = np
    device: Any = "cpu"
    wide: Any = np.float64  # the widest float, for sums
    block_elements = 1 << 20

    def put(self, values: Array, dtype: Any = None) -> DeviceArray:
        """Copy to the device, as float32 unless told otherwise."""
        return np.ascontiguousarray(values, dtype=dtype or np.float32)

    def get(self, values: DeviceArray) -> Array:
        return np.asarray(values)

    @contextmanager
    def full_precision(self) -> Iterator[None]:
        """Products in true float32, whatever the caller has set. The loss's tolerance needs it."""
        yield

    def has_room_for(self, size: int) -> bool:
        """Whether `size` bytes of rows should stay in memory, rather than in a scratch file."""
        return size <= 128 << 20

    def mix_rows(self, table: DeviceArray, picks: DeviceArray, weights: DeviceArray) -> DeviceArray:
        """result[i] = sum_c weights[i, c] * table[picks[i, c]], with no three-way array."""
        count, each = picks.shape
        starts = np.arange(0, count * each + 1, each, dtype=np.int32)
        mixing = (weights.reshape(-1), picks.reshape(-1), starts)
        return sparse.csr_array(mixing, shape=(count, len(table))) @ table


class TorchBackend(Backend):
    def __init__(self, device: str) -> None:
        import array_api_compat.torch
        import torch

        self._torch = torch
        self.xp = array_api_compat.torch
        self.device = torch.device(device)
        torch.zeros(1, device=self.device).cpu()
        self.name = f"torch:{self.device}"
        self.wide = torch.float32 if self.device.type == "mps" else torch.float64
        self.block_elements = 1 << (20 if self.device.type == "cpu" else 24)

    def put(self, values: Array, dtype: Any = None) -> DeviceArray:
        return self._torch.tensor(values, dtype=dtype or self._torch.float32, device=self.device)

    def get(self, values: DeviceArray) -> Array:
        return np.asarray(values.cpu().numpy())

    @contextmanager
    def full_precision(self) -> Iterator[None]:
        torch = self._torch
        switches: list[Any] = [torch.backends.cuda.matmul, torch.backends.mkldnn.matmul]
        own = [switch.fp32_precision for switch in switches]
        try:
            overall = torch.get_float32_matmul_precision()
        except RuntimeError:  # torch refuses to tell once the caller has used the switches
            overall = "highest"
        torch.set_float32_matmul_precision("highest")
        try:
            with torch.autocast(self.device.type, enabled=False):
                yield
        finally:
            torch.set_float32_matmul_precision(overall)
            for switch, value in zip(switches, own, strict=True):
                switch.fp32_precision = value

    def has_room_for(self, size: int) -> bool:
        if self.device.type == "cuda":
            return bool(size < self._torch.cuda.mem_get_info(self.device)[0] / 2)
        return super().has_room_for(size)

    def mix_rows(self, table: DeviceArray, picks: DeviceArray, weights: DeviceArray) -> DeviceArray:
        bag = self._torch.nn.functional.embedding_bag
        return bag(picks, table, per_sample_weights=weights, mode="sum")


NUMPY = Backend()


def choose_backend(device: str = "auto", work: float = np.inf) -> Backend:
    """`device` is auto, cpu (NumPy), or a torch device: cuda, cuda:1, mps, torch:cpu."""
    if device == "auto":
        with suppress(InputError):
            return choose_backend(_accelerator() if work >= _WORTH_A_GPU else "cpu")
        return NUMPY
    if device == "cpu":
        return NUMPY
    try:
        return TorchBackend(device.removeprefix("torch:"))
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"The device {device!r} is not available here; try cpu or auto.") from None


def took_over(backend: Backend, error: Exception) -> str:
    reason = first_line(error, 160)
    return f"The CPU took over from {backend.name}, which failed: {reason}"


def _accelerator() -> str:
    possible = sys.platform != "linux" or any(Path(path).exists() for path in _GPU_DRIVERS)
    if not possible or importlib.util.find_spec("torch") is None:
        return "cpu"
    import torch

    found = torch.accelerator.current_accelerator(check_available=True)
    return "cpu" if found is None else found.type
