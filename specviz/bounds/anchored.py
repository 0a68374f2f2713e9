"""Where W errs, either an anchor errs or the two disagree.

The anchor's errors are counted on train rows that it never saw, and the disagreements on the test
rows. Each count gets the limit of Clopper and Pearson (1934) at half of delta.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from specviz.bounds.base import Certificate, Term
from specviz.bounds.problem import TRAIN, UNLABELLED_TEST, Problem
from specviz.theory.confidence import clopper_pearson
from specviz.theory.margins import Classifier


@dataclass(frozen=True)
class Anchored(Certificate):
    anchor_error: float
    disagreement: float

    key = "anchored"
    title = "second-probe bound"
    covers = "The probe itself, by a second probe and unlabelled test rows."
    quote_when = "You have new rows but no labels for them. It is usually the lowest such bound."
    reads = (TRAIN, UNLABELLED_TEST)

    @classmethod
    def compute(cls, problem: Problem) -> Self:
        unseen = problem.anchor_on_unseen
        half = problem.delta / 2
        differs = problem.anchor_on_test.top != problem.fitted.test.top
        bound = clopper_pearson(unseen.mistakes, len(unseen.top), half)
        bound += clopper_pearson(int(np.sum(differs)), len(differs), half)
        return cls(min(bound, 1.0), problem.delta, unseen.error, float(np.mean(differs)))

    def method(self) -> str:
        return (
            "Clopper-Pearson limits, at δ/2 each, on a second probe's error "
            f"({self.anchor_error:.4f}) and on its disagreement with the probe "
            f"({self.disagreement:.4f})"
        )

    def details(self) -> dict[str, Any]:
        return {"anchor_error": self.anchor_error, "disagreement": self.disagreement}

    def terms(self, probe: Classifier) -> list[Term]:
        both = min(self.anchor_error + self.disagreement, 1)
        return [
            Term("second probe's error", self.anchor_error, "the second probe's mistakes"),
            Term("disagreement", both, "the disagreement of the two probes"),
            Term("confidence", self.bound, "the price of confidence"),
        ]
