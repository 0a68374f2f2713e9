"""One run: its device and sizes, and the outcomes of its checks."""

from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import torch

from benchmarks.gpu.sizes import Sizes


@dataclass
class Session:
    device: str
    sizes: Sizes
    folder: Path
    checks: int = 0
    failures: list[str] = field(default_factory=list)

    @property
    def device_name(self) -> str:
        device = torch.device(self.device)
        return torch.cuda.get_device_name(device) if device.type == "cuda" else device.type

    def expect(self, what: str, holds: bool, detail: str) -> None:
        self.checks += 1
        if not holds:
            self.failures.append(what)
        print(f"  {'ok    ' if holds else 'FAILED'} {what}: {detail}", flush=True)

    def expect_close(self, what: str, gap: float, most: float) -> None:
        """A gap that is NaN fails."""
        self.expect(what, gap <= most, f"off by {gap:.1e}, at most {most:.1e}")

    def expect_on_the_device(self, what: str, used: set[str]) -> None:
        """`used` holds the types of torch's devices from which results came."""
        stayed = used == {torch.device(self.device).type}
        detail = f"computed on {self.device}" if stayed else "the CPU took over"
        self.expect(f"{what}, device", stayed, detail)


def careless_caller() -> AbstractContextManager[None]:
    """TF32 is switched on, as in many a training script. specviz must switch it off by itself."""
    backends: Any = torch.backends
    flags: AbstractContextManager[None] = backends.flags(fp32_precision="tf32")
    return flags
