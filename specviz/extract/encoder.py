"""A loaded encoder, and running it on a batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from PIL import Image

from specviz.arrays import Array
from specviz.devices import DevicePicker
from specviz.errors import InputError, first_line
from specviz.extract.request import ALL_LAYERS
from specviz.text import option


class UnreachableModel(InputError):
    """The weights could not be downloaded."""

    def __init__(self, name: str) -> None:
        super().__init__(
            f"The weights of {name} could not be fetched. Check the name and the network, and "
            "log in to Hugging Face if the model is gated; or give local weights ("
            + option("weights")
            + ")."
        )


@dataclass(frozen=True)
class LoadedEncoder:
    network: torch.nn.Module
    preprocess: Callable[[Image.Image], torch.Tensor]  # -> (channels, size, size)
    forward: Callable[[torch.Tensor], torch.Tensor]  # a batch of those -> (batch, d)
    provenance: dict[str, Any]
    # The width of each chosen layer, if any. Their features then stand side by side.
    layers: dict[str, int] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


def chosen_layers(names: Sequence[str], wanted: Sequence[str], model: str) -> list[int]:
    """The places of the `wanted` layers, in the network's order."""
    if not names:
        raise InputError(f"{model} does not give out the features of its layers.")
    if unknown := [name for name in wanted if name not in (*names, ALL_LAYERS)]:
        raise InputError(
            f"{model} has no layer {unknown[0]!r}; choose {ALL_LAYERS}, or from {', '.join(names)}."
        )
    return [at for at, name in enumerate(names) if name in wanted or ALL_LAYERS in wanted]


def pool_tokens(states: torch.Tensor, pooling: str, prefix: int) -> torch.Tensor:
    """Of maps (batch, d, h, w), or of tokens whose first `prefix` stand for no patch."""
    if states.ndim == 4:
        return states.mean(dim=(2, 3))
    return states[:, 0] if pooling == "cls" else states[:, prefix:].mean(dim=1)


class Runner:
    """Runs an encoder on the picked device, halving the batch for good whenever memory runs out."""

    def __init__(
        self,
        encoder: LoadedEncoder,
        picker: DevicePicker,
        batch_size: int | None,
        full_precision: bool,
    ) -> None:
        self.encoder = encoder
        self._picker = picker
        self._full_precision = full_precision
        self.device_notes: list[str] = []
        self._move(batch_size)

    def _move(self, batch_size: int | None = None) -> None:
        self.device = torch.device(self._picker.device)
        self.batch_size = batch_size or (8 if self.device.type == "cpu" else 128)
        self.mixed_precision = self.device.type != "cpu" and not self._full_precision
        try:
            self.encoder.network.eval().to(self.device)
        except RuntimeError as error:
            self._fall_back(error)

    def _fall_back(self, error: Exception) -> None:
        if self._picker.fall_back(error):
            self.encoder.notes.append(self._picker.note)
            self.device_notes.append(self._picker.note)
            self._move()
        elif _is_out_of_memory(error):
            raise InputError(
                f"One image does not fit in the memory of {self.device}. Choose a smaller model or "
                "size."
            ) from None
        else:
            reason = first_line(error, 160)
            raise InputError(f"The model fails on {self.device}: {reason}") from error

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
                if _is_out_of_memory(error) and len(batch) > 1:
                    self.batch_size = len(batch) // 2
                else:
                    self._fall_back(error)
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
