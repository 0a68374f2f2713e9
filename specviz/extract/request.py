"""What to extract, as plain values that can be sent to another process."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from specviz.data.decision import Choices
from specviz.data.images import ImageSet, find_images
from specviz.errors import InputError

ENCODER_POOLINGS = ("cls", "mean")
TABLE_CHOICES = ("labels_key", "ids_key", "split_key", "minus_one", "spellings")


@dataclass(frozen=True)
class Request:
    images: str
    model: str
    out: str
    labels: str | None = None
    class_names: str | None = None  # a text file, one name a line
    weights: str | None = None
    size: int | None = None
    pooling: str | None = None
    limit: int | None = None
    half: bool = False  # store float16
    device: str = "auto"
    full_precision: bool = False  # no mixed precision on a GPU
    batch_size: int | None = None
    workers: int | None = None
    class_level: str | None = None  # which of nested folders is the class
    pixel_range: Sequence[float] | None = None  # black and white in images of more than 8 bits
    labels_key: str | None = None  # this and the rest are choices about the table of labels
    ids_key: str | None = None
    split_key: str | None = None
    minus_one: str | None = None
    spellings: str | None = None

    def __post_init__(self) -> None:
        for name in ("size", "limit", "batch_size"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InputError(f"The {name.replace('_', ' ')} must be at least 1, not {value}.")
        if self.workers is not None and self.workers < 0:
            raise InputError(f"The number of workers cannot be {self.workers}.")
        if self.pooling not in (None, *ENCODER_POOLINGS):
            raise InputError(f"Unknown pooling {self.pooling!r}; choose cls or mean.")
        if self.pixel_range is not None and not self.pixel_range[0] < self.pixel_range[1]:
            raise InputError("The pixel range runs from the lower value to the higher.")
        for path in (self.weights, self.class_names):
            if path is not None and not Path(path).exists():
                raise InputError(f"There is no file {path}.")

    def find_images(self) -> ImageSet:
        names = None
        if self.class_names is not None:
            lines = Path(self.class_names).read_text("utf-8-sig", "replace").splitlines()
            names = [line.strip() for line in lines if line.strip()]
        labels = Path(self.labels).expanduser() if self.labels else None
        choices = Choices(**{name: getattr(self, name) for name in TABLE_CHOICES})
        path = Path(self.images).expanduser().resolve()
        images = find_images(path, labels, names, self.class_level, choices)
        images = images if self.limit is None else images.sample(self.limit)
        scale = self.pixel_range
        return images.scaled((scale[0], scale[1]) if scale else None)
