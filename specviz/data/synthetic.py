"""Made-up features from a known distribution, so that a probe's true error can be measured."""

from dataclasses import asdict, dataclass, fields
from typing import Any

import numpy as np

from specviz.arrays import Floats, Ints
from specviz.data.featureset import FeatureSet
from specviz.errors import InputError

PREFIX = "synthetic:"
RANGES: dict[str, tuple[float, float]] = {
    "alpha": (0, 4),
    "d": (2, 4096),
    "k": (2, 1000),
    "n": (14, 100_000),
    "separation": (0, 20),
    "label_noise": (0, 1),
    "seed": (0, 2**31),
}
_MAX_VALUES = 50_000_000


@dataclass(frozen=True)
class Synthetic:
    """Gaussian classes that share the covariance diag(j^-alpha)."""

    alpha: float = 1.0
    d: int = 128
    k: int = 10
    n: int = 5000
    separation: float = 0.4  # spread of the class means over the spread within a class
    label_noise: float = 0.0  # share of labels that are drawn afresh, uniformly
    seed: int = 0

    def __post_init__(self) -> None:
        for name, (low, high) in RANGES.items():
            if not low <= getattr(self, name) <= high:
                raise InputError(f"A synthetic set's {name} must be from {low:,} to {high:,}.")
        if self.n * self.d > _MAX_VALUES:
            raise InputError(f"A synthetic set holds at most {_MAX_VALUES:,} values (n times d).")

    @classmethod
    def parse(cls, address: str) -> "Synthetic":
        """Read "synthetic:alpha=1.5,d=64"; what is left out keeps its default."""
        kinds: dict[str, Any] = {field.name: field.type for field in fields(cls)}
        pairs = [item.partition("=") for item in address.removeprefix(PREFIX).split(",") if item]
        try:
            values = {name: kinds[name](value) for name, _, value in pairs}
        except (KeyError, ValueError):
            raise InputError(
                f"Write a synthetic set as {PREFIX}alpha=1.5,d=64, with any of {', '.join(kinds)}."
            ) from None
        return cls(**values)

    @property
    def address(self) -> str:
        return PREFIX + ",".join(f"{key}={value:.10g}" for key, value in asdict(self).items())

    @property
    def name(self) -> str:
        return (
            f"Synthetic (α {self.alpha:g}, d {self.d}, k {self.k}, n {self.n}, "
            f"separation {self.separation:g}, noise {self.label_noise:g}, seed {self.seed})"
        )

    def draw(self, count: int, stream: int = 0) -> tuple[Floats, Ints]:
        """Rows and labels. Different streams are independent draws from one distribution."""
        spread = (np.arange(1, self.d + 1) ** (-self.alpha / 2)).astype(np.float32)
        means = np.random.default_rng([self.seed, 0]).standard_normal((self.k, self.d), np.float32)
        means -= means.mean(axis=0)
        generator = np.random.default_rng([self.seed, 1, stream])
        # Labels come first, so that sets differing in alpha or d count as the same "images".
        classes = generator.integers(self.k, size=count)
        redrawn = generator.random(count) < self.label_noise
        labels = np.where(redrawn, generator.integers(self.k, size=count), classes)
        rows = generator.standard_normal((count, self.d), np.float32)
        rows += np.float32(self.separation) * means[classes]
        rows *= spread
        return rows, labels

    def feature_set(self) -> FeatureSet:
        rows, labels = self.draw(self.n)
        classes = tuple(str(code) for code in range(self.k))
        roles = np.zeros(self.n, np.int8)
        return FeatureSet(
            self.name, rows, labels, classes, roles, None, {"synthetic": asdict(self)}
        )
