"""The exact upper limit of a binomial rate (Clopper and Pearson 1934), on the test rows' errors."""

from typing import Self

from specviz.bounds.base import Certificate, Term
from specviz.bounds.problem import LABELLED_TEST, Problem
from specviz.theory.confidence import clopper_pearson
from specviz.theory.margins import Classifier


class Holdout(Certificate):
    key = "holdout"
    title = "held-out bound"
    covers = "The probe itself, from labelled test rows."
    quote_when = "You have labelled test rows that you never tuned on. It is usually the lowest."
    reads = (LABELLED_TEST,)

    @classmethod
    def compute(cls, problem: Problem) -> Self:
        mistakes = problem.fitted.test.mistakes
        return cls(clopper_pearson(mistakes, problem.test.count, problem.delta), problem.delta)

    def method(self) -> str:
        return "the one-sided Clopper-Pearson limit"

    def terms(self, probe: Classifier) -> list[Term]:
        return [
            Term("held-out error", probe.test.error, "the probe's mistakes on the test rows"),
            Term("confidence", self.bound, "the price of confidence"),
        ]
