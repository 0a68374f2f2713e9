"""The held-out error of each class, with bounds that hold for all classes at once."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from specviz.arrays import Floats, Ints
from specviz.quote import Quote
from specviz.theory.confidence import clopper_pearson
from specviz.theory.margins import Predictions, class_errors

MOST_CONFUSED_CLASSES = 100
_POSITIVE_NAMES = ("1", "true", "yes", "positive", "pos")


@dataclass(frozen=True)
class PerClass:
    names: tuple[str, ...]
    mistakes: Ints
    counts: Ints
    bounds: Floats  # Clopper-Pearson limits at delta / k; 1 for a class without test rows
    confusion: Ints | None  # (k, k), a row for each true class; None where there are too many
    positive: int | None  # with two classes, the one that sensitivity is about
    doubts: tuple[tuple[str, ...], ...]  # for each class, the checks that its bound failed
    balanced_doubts: tuple[str, ...] = ()

    @property
    def in_doubt(self) -> tuple[str, ...]:
        """The checks that any of these bounds failed."""
        causes = (cause for own in (*self.doubts, self.balanced_doubts) for cause in own)
        return tuple(dict.fromkeys(causes))

    @property
    def errors(self) -> Floats:
        return self.mistakes / np.where(self.counts > 0, self.counts, np.nan)

    @property
    def balanced_error(self) -> float:
        """Over the classes that have test rows."""
        return float(np.nanmean(self.errors))

    @property
    def balanced_bound(self) -> float:
        return float(np.mean(self.bounds))

    def quote(self, code: int) -> Quote:
        return Quote(float(self.bounds[code]), in_doubt=bool(self.doubts[code]))

    @property
    def rates(self) -> dict[str, int]:
        """With two classes, the class that each rate is the share found of."""
        positive = self.positive
        return {} if positive is None else {"sensitivity": positive, "specificity": 1 - positive}

    def to_dict(self) -> dict[str, Any]:
        """Its keys in the document of an analysis."""
        document: dict[str, Any] = {
            "per_class": [
                {
                    "name": name,
                    "n_test": self.counts[code],
                    "test_error": error,
                    "bound": self.bounds[code],
                    "in_doubt": self.doubts[code],
                }
                for code, (name, error) in enumerate(zip(self.names, self.errors, strict=True))
            ],
            "confusion": self.confusion,
            "balanced": {
                "test_error": self.balanced_error,
                "bound": self.balanced_bound,
                "in_doubt": self.balanced_doubts,
            },
        }
        for rate, code in self.rates.items():
            document[rate] = {
                "name": self.names[code],
                "value": 1 - self.errors[code],
                "at_least": 1 - self.bounds[code],
                "in_doubt": self.doubts[code],
            }
        return document


def per_class(
    names: tuple[str, ...],
    found: Predictions,
    labels: Ints,
    train_labels: Ints,
    delta: float,
) -> PerClass:
    """Before any check."""
    k = len(names)
    mistakes, counts = class_errors(found.wrong, labels, k)
    bounds = [clopper_pearson(*pair, delta / k) for pair in zip(mistakes, counts, strict=True)]
    confusion = None
    if k <= MOST_CONFUSED_CLASSES:
        confusion = np.bincount(labels.astype(int) * k + found.top, minlength=k * k).reshape(k, k)
    positive = _positive(names, train_labels) if k == 2 else None
    return PerClass(names, mistakes, counts, np.array(bounds), confusion, positive, ((),) * k)


def _positive(names: tuple[str, ...], labels: Ints) -> int:
    """The class whose name says so, or else the rarer one."""
    named = [code for code, name in enumerate(names) if name.casefold() in _POSITIVE_NAMES]
    if len(named) == 1 and "2" not in names:
        return named[0]
    return int(np.mean(labels) <= 0.5)
