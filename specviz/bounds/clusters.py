"""A probe that names each class by pointing at prior rows, whose neighbours make a cluster.

    error <= klinv(train error, (nats + ln(2 / delta)) / n)

Given the prior rows, such probes are a fixed countable set, over which exp(-nats) / 2 sums to at
most 1. This is Occam's razor: Blumer et al. (1987), and Langford, "Tutorial on Practical Prediction
Theory for Classification" (2005).
"""

import math
from dataclasses import dataclass
from typing import Any, Self

from specviz.bounds.base import Certificate, Term, train_error
from specviz.bounds.problem import Problem
from specviz.theory.cluster_search import Naming
from specviz.theory.confidence import kl_inverse
from specviz.theory.margins import Classifier

NAMES = "price of the names"


@dataclass(frozen=True)
class Clusters(Certificate):
    naming: Naming  # its rows are positions in the feature set

    key = "clusters"
    title = "cluster bound"
    covers = "A probe that names each class by a few unlabelled rows, from train rows alone."
    quote_when = (
        "You have no rows to spare, and many classes or few labels. With two broad classes the "
        "drawn-probe bound is usually lower."
    )
    subject = "the error of the cluster probe, which names each class by prior rows,"
    other_probe = "the cluster probe"

    @classmethod
    def is_possible(cls, problem: Problem) -> bool:
        return problem.naming is not None

    @classmethod
    def compute(cls, problem: Problem) -> Self:
        naming = problem.naming
        assert naming is not None
        probe = problem.evaluate(naming.weights)
        nats = float(naming.nats_by_class.sum()) + math.log(2 / problem.delta)
        return cls(_level(probe, nats), problem.delta, naming, own_probe=probe)

    @property
    def nats(self) -> float:
        return float(self.naming.nats_by_class.sum())

    def shared_with(self, others: int, problem: Problem) -> float:
        assert self.own_probe is not None
        return _level(self.own_probe, self.nats + math.log(2 * (1 + others) / self.delta))

    def method(self) -> str:
        naming = self.naming
        return (
            f"Occam's razor, with {len(naming.rows):,} of {naming.pool:,} prior rows as names, at "
            f"the power {naming.power:g}, for {self.nats:,.2f} nats"
        )

    def details(self) -> dict[str, Any]:
        naming = self.naming
        return {
            "nats": self.nats,
            "power": naming.power,
            "pool": naming.pool,
            "cluster_size": naming.members.shape[1],
            "naming_rows": len(naming.rows),
        }

    def terms(self, probe: Classifier) -> list[Term]:
        return [
            train_error(probe),
            Term(NAMES, _level(probe, self.nats), f"the {NAMES}"),
            Term("confidence", self.bound, "the price of confidence"),
        ]


def _level(probe: Classifier, nats: float) -> float:
    return kl_inverse(probe.train.error, nats / len(probe.train.margins))
