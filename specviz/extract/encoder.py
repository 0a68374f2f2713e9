"""A loaded encoder, and running it on a batch."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import torch
from PIL import Image

from specviz.arrays import Array
from specviz.errors import InputError


class UnreachableModel(InputError):
    """The weights could not be downloaded."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"The weights of {name} could not be fetched. Check the name and the network, and log "
            "in to Hugging Face if the model is gated; or give local weights with --weights."
        )


@dataclass(frozen=True)
class Encoder:
    network: torch.nn.Module
    preprocess: Callable[[Image.Image], torch.Tensor]  # -> (channels, size, size)
    forward: Callable[[torch.Tensor], torch.Tensor]  # a batch of those -> (batch, d)
    provenance: dict[str, Any]


def choose_device(name: str) -> torch.device:
    if name == "auto":
        return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")
    try:
        device = torch.device(name)
        torch.zeros(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError):
        raise InputError(f"The device {name!r} is not available here; try cpu or auto.") from None
    return device


class Runner:
    """Runs an encoder on a device, halving the batch for good whenever memory runs out."""

    def __init__(
        self, encoder: Encoder, device: torch.device, batch_size: int | None, full_precision: bool
    ) -> None:
        self.encoder = encoder
        self.device = device
        self.batch_size = batch_size or (8 if device.type == "cpu" else 128)
        self.mixed_precision = device.type != "cpu" and not full_precision
        encoder.network.eval().to(device)

    @property
    def device_name(self) -> str:
        is_cuda = self.device.type == "cuda"
        return torch.cuda.get_device_name(self.device) if is_cuda else self.device.type

    def __call__(self, images: torch.Tensor) -> Array:
        done: list[torch.Tensor] = []
        start = 0
        while start < len(images):
            batch = images[start : start + self.batch_size]
            try:
                done.append(self._encode(batch))
                start += len(batch)
            except (RuntimeError, MemoryError) as error:
                if not _is_out_of_memory(error):
                    raise
                if len(batch) == 1:
                    raise InputError(
                        f"One image does not fit in the memory of {self.device}. "
                        "Choose a smaller model or size."
                    ) from None
                self.batch_size = len(batch) // 2
        return torch.cat(done).numpy()

    @torch.inference_mode()
    def _encode(self, batch: torch.Tensor) -> torch.Tensor:
        batch = batch.to(self.device, non_blocking=True)
        if self.mixed_precision:
            with torch.autocast(self.device.type, torch.float16):
                features = self.encoder.forward(batch).float().cpu()
            if features.isfinite().all():  # some networks overflow float16
                return features
        return self.encoder.forward(batch).float().cpu()


def _is_out_of_memory(error: Exception) -> bool:
    """CUDA has an exception class for it; MPS and the CPU only say so in words."""
    words = ("out of memory", "can't allocate memory")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        word in str(error) for word in words
    )
