"""What runs on a real GPU, and the little that runs on the stand-in."""

from dataclasses import dataclass

from specviz import FeatureSet
from specviz.data.load import from_arrays
from specviz.data.synthetic import Synthetic


@dataclass(frozen=True)
class Drawn:
    rows: int
    width: int
    classes: int
    separation: float

    def __str__(self) -> str:
        return f"{self.rows:,} x {self.width:,}, k = {self.classes}"

    def make(self) -> FeatureSet:
        source = Synthetic(d=self.width, k=self.classes, separation=self.separation)
        return from_arrays(*source.draw(self.rows))


@dataclass(frozen=True)
class Sizes:
    convolutional: str  # these two as timm names them
    vit: str
    transformers_width: int
    checked_images: int
    timed_images: int
    timed_images_on_cpu: int
    trained: Drawn  # these three are checked, beside the demo
    wide: Drawn
    spilled: Drawn  # on a real GPU, several blocks of rows
    timed: Drawn
    timed_tuned: Drawn
    timed_trained: Drawn


REAL = Sizes(
    convolutional="resnet18",
    vit="vit_small_patch16_224",
    transformers_width=192,
    checked_images=48,
    timed_images=4096,
    timed_images_on_cpu=192,
    trained=Drawn(5000, 64, 10, 0.8),
    wide=Drawn(400, 2048, 3, 1),
    spilled=Drawn(80_000, 384, 100, 0.6),
    timed=Drawn(200_000, 768, 100, 0.3),
    timed_tuned=Drawn(50_000, 384, 100, 0.4),
    timed_trained=Drawn(20_000, 128, 10, 0.5),
)
SMALL = Sizes(
    convolutional="test_resnet",
    vit="test_vit",
    transformers_width=32,
    checked_images=4,
    timed_images=4,
    timed_images_on_cpu=4,
    trained=Drawn(600, 6, 2, 1.5),
    wide=Drawn(200, 256, 2, 1),
    spilled=Drawn(1500, 12, 3, 1.5),
    timed=Drawn(300, 6, 2, 1),
    timed_tuned=Drawn(300, 6, 2, 1),
    timed_trained=Drawn(600, 6, 2, 1.5),
)
