"""A stand-in for a GPU. It computes on the CPU, and fails wherever a real device would."""

import warnings
from contextlib import contextmanager
from unittest import mock

import numpy as np
import torch
from torch.overrides import TorchFunctionMode
from torch.utils._pytree import tree_leaves, tree_map


class DeviceFault(Exception):
    """No RuntimeError, so that no fallback to the CPU can hide it."""


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl


_MAY_MIX = {"__getitem__", "__setitem__", "copy_", "_has_compatible_shallow_copy_type"}


class _StandIn(TorchFunctionMode):
    def __init__(self, kind, fails):
        super().__init__()
        self.device, self._fails, self.operations = torch.device(kind), fails, 0

    def __torch_function__(self, function, types, arguments=(), options=None):
        options, name = dict(options or {}), function.__name__
        leaves = tree_leaves((arguments, options))
        is_on = any(isinstance(each, OnDevice) for each in leaves)
        if name == "__get__" and is_on and function.__self__ is torch.Tensor.device:
            return self.device
        if name in ("device", "_parse_to"):
            return function(*arguments, **options)
        if is_on and name in ("numpy", "__array__"):
            raise DeviceFault("numpy() of a tensor that is on the device")
        self._check_one_device(name, arguments, leaves, is_on)

        named = [each for each in leaves if isinstance(each, torch.device)]
        named += [
            torch.device(each)
            for each in leaves
            if isinstance(each, str) and each in ("cpu", self.device.type)
        ]
        goes_on = named[0].type != "cpu" if named else is_on and name != "cpu"
        if name in ("__getitem__", "__setitem__"):
            goes_on = isinstance(arguments[0], OnDevice)
        if goes_on and self.device.type == "mps" and name == "embedding_bag":
            raise DeviceFault("embedding_bag on MPS, which torch 2.9 lacks")
        if goes_on and name in self._fails:
            raise self._fails[name]
        self.operations += goes_on
        if named:
            arguments, options = tree_map(self._as_cpu, (arguments, options))
        if not (goes_on or is_on):
            return function(*arguments, **options)
        return tree_map(lambda each: self._placed(each, goes_on), function(*arguments, **options))

    def _as_cpu(self, value):
        is_device = isinstance(value, torch.device) or (
            isinstance(value, str) and value == self.device.type
        )
        return "cpu" if is_device else value

    def _check_one_device(self, name, arguments, leaves, is_on):
        elsewhere = [
            each
            for each in leaves
            if isinstance(each, torch.Tensor | np.ndarray)
            and not isinstance(each, OnDevice)
            and each.ndim
        ]
        if (
            is_on
            and elsewhere
            and not (
                name in _MAY_MIX and (isinstance(arguments[0], OnDevice) or "item" not in name)
            )
        ):
            raise DeviceFault(f"{name} mixes devices")

    def _placed(self, value, is_on):
        if not isinstance(value, torch.Tensor):
            return value
        if is_on and self.device.type == "mps" and value.dtype == torch.float64:
            raise DeviceFault("float64 on MPS")
        return (
            value
            if isinstance(value, OnDevice) == is_on
            else value.as_subclass(OnDevice if is_on else torch.Tensor)
        )


@contextmanager
def stand_in(kind, **fails):
    """`kind` is cuda or mps. `fails` gives the error that an operation of that name raises."""
    torch.__future__.set_overwrite_module_params_on_conversion(True)
    try:
        with (
            mock.patch("torch.cuda.mem_get_info", return_value=(1 << 34, 1 << 34)),
            mock.patch("torch.cuda.get_device_name", return_value="a stand-in"),
            _StandIn(kind, fails) as mode,
            warnings.catch_warnings(),
        ):
            warnings.filterwarnings("ignore", ".*(Disabling autocast|pin_memory)")
            yield mode
    finally:
        torch.__future__.set_overwrite_module_params_on_conversion(False)
