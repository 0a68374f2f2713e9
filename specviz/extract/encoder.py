"""A loaded encoder, and running it on a batch."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import torch
from PIL import Image

from specviz.arrays import Array
from specviz.data.encoder_record import MIXED_BFLOAT16
from specviz.devices import DevicePicker, true_float32
from specviz.errors import InputError, first_line
from specviz.extract import bfloat16
from specviz.extract.fast_mode import IN_BFLOAT16, FailsInBfloat16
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
        fast: bool = False,
    ) -> None:
        self.encoder = encoder
        self._picker = picker
        self._full_precision = full_precision
        self.device_notes: list[str] = []
        self._move(batch_size)
        # Settled here for good: a CPU that takes over later must match what the GPU has done.
        self._autocast = None
        if fast and not self.obstacle_to_bfloat16():
            self._autocast = bfloat16.Autocast(encoder.network)
            encoder.notes.append(IN_BFLOAT16)

    def obstacle_to_bfloat16(self) -> str:
        """Why it would gain nothing here, as a clause; nothing if it would."""
        if next(self.encoder.network.parameters(), None) is None:
            return "this encoder has no weights"
        if self.device.type != "cpu":
            return "the network runs on a GPU, which uses mixed precision anyway"
        if not bfloat16.processor_gains():
            return "this processor has no bfloat16 instructions that torch uses"
        return ""

    @property
    def in_bfloat16(self) -> bool:
        return self._autocast is not None

    @property
    def precision(self) -> str:
        if self.in_bfloat16:
            return MIXED_BFLOAT16
        return "mixed float16" if self.mixed_precision else "float32"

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

    def _encode(self, batch: torch.Tensor) -> torch.Tensor:
        batch = batch.to(self.device, non_blocking=True)
        if self._autocast is not None:
            return self._in_bfloat16(batch, self._autocast)
        if self.mixed_precision:
            with torch.autocast(self.device.type, torch.float16):
                features = self._forward(batch)
            if features.isfinite().all():  # some networks overflow float16
                return features
        return self._in_float32(batch)

    def _in_bfloat16(self, batch: torch.Tensor, autocast: bfloat16.Autocast) -> torch.Tensor:
        """float32 never stands in, as that would mix the two. It only shows what is at fault."""
        try:
            with autocast.applied():
                features = self._forward(batch)
        except (RuntimeError, TypeError) as error:
            if _is_out_of_memory(error):
                raise
            self._in_float32(batch)
            raise FailsInBfloat16(first_line(error, 160)) from None
        if not features.isfinite().all() and self._in_float32(batch).isfinite().all():
            raise FailsInBfloat16("its features are not finite.")
        return features

    def _in_float32(self, batch: torch.Tensor) -> torch.Tensor:
        with true_float32(self.device.type):
            return self._forward(batch)

    @torch.inference_mode()
    def _forward(self, batch: torch.Tensor) -> torch.Tensor:
        return self.encoder.forward(batch).float().cpu()


def _is_out_of_memory(error: Exception) -> bool:
    """CUDA has an exception class for it; MPS and the CPU only say so in words."""
    words = ("out of memory", "can't allocate memory")
    return isinstance(error, torch.OutOfMemoryError | MemoryError) or any(
        word in str(error) for word in words
    )
