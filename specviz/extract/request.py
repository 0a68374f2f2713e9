"""What to extract, as plain values that can be sent to another process."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from specviz.data.benchmarks import Benchmark, benchmark_named, check_root
from specviz.data.decision import Choices
from specviz.data.images import ImageSet, find_images
from specviz.data.images.from_torchvision import find_benchmark
from specviz.data.readers.dialect import lines_of
from specviz.errors import InputError
from specviz.extract.overrides import (
    ModelOptions,
    Overrides,
    as_texts,
    read_model_options,
    read_normalisation,
)
from specviz.progress import Progress, silent
from specviz.text import option

ENCODER_POOLINGS = ("cls", "mean")
ALL_LAYERS = "all"
TABLE_CHOICES = ("labels_key", "ids_key", "split_key", "minus_one", "spellings")
_ABOUT_LABELS = ("labels", "class_names", "class_level", *TABLE_CHOICES)
CHOOSE_ANOTHER = "Choose another place for the features (" + option("out") + ")."
DELETE_OR_MOVE = "Delete it, or choose another place for the features (" + option("out") + ")."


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
    weights_key: str | None = None  # which of several backbones in the checkpoint
    layers: Sequence[str] = ()  # each gives a set of its own, inside `out`
    name: str | None = None  # as one of several inside `out`
    place: int = 0  # among those
    update: bool = False  # bring the set at `out` up to date, and encode only what it lacks
    test: str | None = None  # a list or a table that names the test images
    root: str | None = None  # where a benchmark lies, as torchvision takes it
    download: bool = False  # let torchvision fetch the benchmark
    normalise: str | None = None  # a name, or MEAN/STD
    model_option: ModelOptions | None = ()  # settings of the architecture, kept as KEY=VALUE
    fast: bool = False  # bfloat16, on a CPU that gains from it

    def __post_init__(self) -> None:
        self._check_benchmark()
        for name in ("size", "limit", "batch_size"):
            if (value := getattr(self, name)) is not None and value < 1:
                raise InputError(f"The {name.replace('_', ' ')} must be at least 1, not {value}.")
        if self.workers is not None and self.workers < 0:
            raise InputError(f"The number of workers cannot be {self.workers}.")
        if self.fast and self.full_precision:
            raise InputError(
                "The fast mode ("
                + option("fast", True)
                + ") lowers the precision, so it cannot go with full precision ("
                + option("full_precision", True)
                + "). Leave out one of them."
            )
        if self.pooling not in (None, *ENCODER_POOLINGS):
            raise InputError(f"Unknown pooling {self.pooling!r}; choose cls or mean.")
        object.__setattr__(self, "layers", tuple(self.layers or ()))
        object.__setattr__(self, "model_option", as_texts(self.overrides.options))
        if self.weights_key is not None and self.weights is None:
            raise InputError("A key for the weights was given without a file of weights.")
        if self.pixel_range is not None and not self.pixel_range[0] < self.pixel_range[1]:
            raise InputError("The pixel range runs from the lower value to the higher.")
        for path in (self.weights, self.class_names):
            if path is not None and not Path(path).exists():
                raise InputError(f"There is no file {path}.")

    def _check_benchmark(self) -> None:
        check_root(self.benchmark, self.root, self.download)
        if self.benchmark is None:
            return
        foreign = (*_ABOUT_LABELS, "test") if self.benchmark.test else _ABOUT_LABELS
        for name in foreign:
            if getattr(self, name) is not None:
                raise InputError(
                    f"torchvision's reader says how {self.benchmark.name} is read, so this does "
                    "not apply (" + option(name) + "). Leave it out, or give the "
                    "images as a folder."
                )

    @property
    def benchmark(self) -> Benchmark | None:
        return benchmark_named(self.images)

    @property
    def overrides(self) -> Overrides:
        normalisation = None if self.normalise is None else read_normalisation(self.normalise)
        return Overrides(normalisation, read_model_options(self.model_option))

    @property
    def inputs(self) -> list[Path]:
        """The files and folders that it reads."""
        images = Path(self.root or "", self.benchmark.folder) if self.benchmark else self.images
        lists = self.labels, self.class_names, self.test
        given = images, *lists, self.weights, self.model_folder
        return [Path(path).expanduser() for path in given if path]

    @property
    def model_folder(self) -> str | None:
        """Where the model's name is that of a folder on this machine."""
        kind, _, folder = self.model.partition(":")
        return folder if kind in ("hf", "local-dir") and os.path.isdir(folder) else None

    def find_images(self, progress: Progress = silent) -> ImageSet:
        progress("Listing the images", 0)
        images = self._all_images()
        images = images if self.limit is None else images.sample(self.limit)
        images.check_readable()
        scale = self.pixel_range
        return images.scaled((scale[0], scale[1]) if scale else None, progress)

    def _all_images(self) -> ImageSet:
        test = Path(self.test).expanduser() if self.test else None
        if self.benchmark:
            return find_benchmark(self.benchmark, Path(self.root or ""), self.download, test)
        names = None
        if self.class_names is not None:
            names = lines_of(Path(self.class_names))
        labels = Path(self.labels).expanduser() if self.labels else None
        choices = Choices(**{name: getattr(self, name) for name in TABLE_CHOICES})
        path = Path(self.images).expanduser().resolve()
        return find_images(path, labels, names, self.class_level, choices, test)


def several(request: Request, models: Sequence[str], weights: Sequence[str]) -> list[Request]:
    """One request for each model or each file of weights. If there are several, each has a name."""
    count = max(len(models), len(weights))
    if len(models) not in (1, count) or len(weights) not in (0, count):
        raise InputError(
            f"There are {len(models)} models and {len(weights)} files of weights. Give one model "
            "with several files, or a file for each model."
        )
    own_models = list(models) * (count // len(models))
    names = [re.split("[/:]", model.rstrip("/"))[-1] for model in own_models]
    if len(set(names)) < count and weights:
        paths = [Path(each).absolute() for each in weights]
        names = [path.stem for path in paths]
        if len(set(names)) < count:
            names = [f"{path.parent.name}-{path.stem}" for path in paths]
    names = [f"{name}-{at}" if names.count(name) > 1 else name for at, name in enumerate(names, 1)]
    return [
        replace(
            request,
            model=own_models[at],
            weights=weights[at] if weights else None,
            name=names[at] if count > 1 else None,
            place=at,
        )
        for at in range(count)
    ]
