"""Where the heavy arithmetic runs: NumPy, or a torch device, behind the array API standard."""

from contextlib import AbstractContextManager, nullcontext
from typing import Any

import numpy as np
from scipy import sparse

from specviz.arrays import Array, row_slices
from specviz.devices import DevicePicker, true_float32

DeviceArray = Any
_WORTH_A_GPU = 2e9  # rows x width x classes; below this, importing torch costs more than it saves
_WORKING_BYTES = 1 << 30  # for the arrays that are made from one block, on a GPU


class Backend:
    """NumPy. The methods are the few operations that the standard lacks."""

    name = "numpy"
    xp: Any = np
    device: Any = "cpu"
    wide: Any = np.float64  # the widest float, for sums
    block_elements = 1 << 20
    copies_subsets = True  # a copy is read faster, and what fits here leaves room for a few

    def put(self, values: Array, dtype: Any = None) -> DeviceArray:
        """Copy to the device, as float32 unless told otherwise."""
        return np.ascontiguousarray(values, dtype=dtype or np.float32)

    def get(self, values: DeviceArray) -> Array:
        return np.asarray(values)

    def full_precision(self) -> AbstractContextManager[None]:
        """Products in true float32, whatever the caller has set. The loss's tolerance needs it."""
        return nullcontext()

    def has_room_for(self, size: int) -> bool:
        """Whether `size` bytes of rows should stay in memory, rather than in a scratch file."""
        return size <= 128 << 20

    def mix_rows(self, table: DeviceArray, picks: DeviceArray, weights: DeviceArray) -> DeviceArray:
        """result[i] = sum_c weights[i, c] * table[picks[i, c]], with no three-way array."""
        count, each = picks.shape
        starts = np.arange(0, count * each + 1, each, dtype=np.int32)
        mixing = (weights.reshape(-1), picks.reshape(-1), starts)
        return sparse.csr_array(mixing, shape=(count, len(table))) @ table

    def class_sums(
        self, block: DeviceArray, labels: DeviceArray, weights: DeviceArray, classes: int
    ) -> DeviceArray:
        """result[c] = the sum of weights[i] * block[i] over the rows i of class c."""
        members = (weights, labels, np.arange(len(block) + 1))
        return sparse.csc_array(members, shape=(classes, len(block))) @ block


class TorchBackend(Backend):
    copies_subsets = False  # the rows may fill half of the device

    def __init__(self, device: str) -> None:
        import array_api_compat.torch
        import torch

        self._torch = torch
        self.xp = array_api_compat.torch
        self.device = torch.device(device)
        self.name = f"torch:{self.device}"
        self.wide = torch.float32 if self.device.type == "mps" else torch.float64
        self.block_elements = 1 << (20 if self.device.type == "cpu" else 24)

    def put(self, values: Array, dtype: Any = None) -> DeviceArray:
        return self._torch.tensor(values, dtype=dtype or self._torch.float32, device=self.device)

    def get(self, values: DeviceArray) -> Array:
        return np.asarray(values.cpu().numpy())

    def full_precision(self) -> AbstractContextManager[None]:
        return true_float32(self.device.type)

    def has_room_for(self, size: int) -> bool:
        if self.device.type != "cuda":
            return super().has_room_for(size)
        cuda = self._torch.cuda
        kept_for_reuse = cuda.memory_reserved(self.device) - cuda.memory_allocated(self.device)
        free = cuda.mem_get_info(self.device)[0] + kept_for_reuse
        return bool(size < (free - _WORKING_BYTES) / 2)

    def mix_rows(self, table: DeviceArray, picks: DeviceArray, weights: DeviceArray) -> DeviceArray:
        if self.device.type != "mps":
            bag = self._torch.nn.functional.embedding_bag
            return bag(picks, table, per_sample_weights=weights, mode="sum")
        # MPS has no embedding_bag before torch 2.10, so the three-way array is made in pieces.
        count, each = picks.shape
        mixed = table.new_empty((count, table.shape[1]))
        for run in row_slices(count, each * table.shape[1], self.block_elements):
            mixed[run] = (weights[run, None, :] @ table[picks[run]])[:, 0]
        return mixed

    def class_sums(
        self, block: DeviceArray, labels: DeviceArray, weights: DeviceArray, classes: int
    ) -> DeviceArray:
        is_member = self._torch.arange(classes, device=self.device)[:, None] == labels
        return (is_member * weights) @ block


NUMPY = Backend()


def choose_backend(picker: DevicePicker, device: str, work: float) -> Backend:
    """`device` is auto, cpu (NumPy), or a torch device: cuda, cuda:1, mps, torch:cpu."""
    picked = picker.pick(device.removeprefix("torch:"), work >= _WORTH_A_GPU)
    return NUMPY if picked == "cpu" and device != "torch:cpu" else TorchBackend(picked)
