"""What other shares of the rows would gain, where labels are few. No further probe is fitted."""

from dataclasses import dataclass

import numpy as np

from specviz.analysis.settings import Settings
from specviz.data.featureset import FeatureSet, Role
from specviz.data.split import Split
from specviz.text import Text, joined, option
from specviz.theory.confidence import clopper_pearson

_FEW_IN_ALL, _FEW_A_CLASS = 600, 30  # train rows
_LARGER_SHARE = 0.4
_LEAST_GAIN = 0.01  # less would not show in the two digits that are printed


@dataclass(frozen=True)
class LabelUse:
    """What became of the labelled rows, or of the groups."""

    fitted: int
    unread: int  # of the prior
    held_out: int  # 0 if the user brought the test rows
    classes: int

    @classmethod
    def of(cls, feature_set: FeatureSet, split: Split) -> "LabelUse":
        groups = feature_set.group_codes
        labelled_prior = split.prior[feature_set.labels[split.prior] >= 0]
        return cls(
            len(np.unique(groups[split.fit])),
            len(np.unique(groups[np.setdiff1d(labelled_prior, split.fit)])),
            0 if Role.TEST in feature_set.roles else len(split.test),
            len(feature_set.classes),
        )

    def advice(
        self, settings: Settings, error: float | None, delta: float, vacuous_at: float, unit: str
    ) -> Text:
        """Empty unless labels are few. The three figures are those of the held-out bound."""
        if settings.head or self.fitted >= max(_FEW_IN_ALL, _FEW_A_CLASS * self.classes):
            return Text()
        sentences = []
        if self.unread:
            sentences.append(
                f"The probe learnt from {self.fitted:,} labelled {unit}, and could use "
                f"{self.fitted + self.unread:,} (" + option("all_labels", True) + ")."
            )
        if error is not None and self.held_out and settings.test_share < _LARGER_SHARE:
            more = round(self.held_out * _LARGER_SHARE / settings.test_share)
            now, then = (_allowance(error, count, delta) for count in (self.held_out, more))
            would_help = then < now - _LEAST_GAIN and error + then < vacuous_at
            if would_help and more - self.held_out < self.fitted / 2:
                sentences.append(
                    f"Holding out {more - self.held_out:,} more ("
                    + option("test_share", _LARGER_SHARE)
                    + f") would bring the bound within about {then:.2f} of the error, not "
                    f"{now:.2f}, though that error may rise."
                )
        return joined(sentences)


def _allowance(error: float, count: int, delta: float) -> float:
    mistakes = round(error * count)
    return clopper_pearson(mistakes, count, delta) - mistakes / count
