"""Running a network in bfloat16, on the processors that have instructions for it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch

# Not their subclasses, some of which compute with the weights before autocast rounds them.
_ROUNDED_BY_AUTOCAST = (torch.nn.Linear, torch.nn.Conv2d)


def processor_gains() -> bool:
    """Elsewhere torch emulates bfloat16, which is slower than float32."""
    if not torch.backends.mkldnn.is_available():  # type: ignore[no-untyped-call]
        return False
    if not hasattr(torch.cpu, "get_capabilities"):  # our lowest torch has no public way to ask
        return bool(torch.cpu._is_avx512_bf16_supported())
    has = torch.cpu.get_capabilities()
    if has.get("bf16"):  # Arm's, which torch reaches through the Arm Compute Library
        return bool(torch.backends.mkldnn.is_acl_available())  # type: ignore[no-untyped-call]
    return bool(has.get("amx_bf16") or has.get("avx512_bf16"))


class Autocast:
    """torch's autocast, but the weights are rounded once, and not again for every batch."""

    def __init__(self, network: torch.nn.Module) -> None:
        self._rounded = {
            weights: weights.detach().bfloat16()
            for layer in network.modules()
            if type(layer) in _ROUNDED_BY_AUTOCAST
            for name, weights in layer.named_parameters(recurse=False)
            if name in ("weight", "bias")
        }

    @contextmanager
    def applied(self) -> Iterator[None]:
        """Afterwards the network has its own weights again, since it may be the user's."""
        own = {weights: weights.data for weights in self._rounded}
        try:
            for weights, rounded in self._rounded.items():
                weights.data = rounded
            with torch.autocast("cpu", torch.bfloat16):
                yield
        finally:
            for weights, values in own.items():
                weights.data = values
