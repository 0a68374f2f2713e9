"""The shape that all bounds share. A bound is a class, and its value on a problem an instance."""

import math
from dataclasses import dataclass, field
from typing import Any, ClassVar, NamedTuple, Self

from specviz.arrays import Floats
from specviz.bounds.problem import Problem
from specviz.theory.margins import Classifier
from specviz.theory.training import Posterior

TRAIN, UNLABELLED_TEST, LABELLED_TEST = "train rows", "unlabelled test rows", "test rows"


class Term(NamedTuple):
    """One bar of a waterfall, which brings the running total to `level`."""

    name: str
    level: float
    meaning: str


@dataclass(frozen=True)
class Quote:
    """A certificate's figure in a table or a study. Its type has it shown rounded up."""

    bound: float
    own_error: float | None = None  # held out, if it is about another probe than the fitted one


class Bound:
    """The paper formula or a certificate. The `probe` of a method is the one that it is about."""

    key: ClassVar[str]  # in JSON, links and exported weights, so it never changes
    title: ClassVar[str]
    covers: ClassVar[str]  # one short sentence for users
    bound: float | None

    @classmethod
    def choose(cls, problem: Problem) -> Posterior | None:
        """Its posterior, if it has one. All bounds choose before any is computed."""
        return None

    @classmethod
    def compute(cls, problem: Problem) -> Self | None:
        """None where the problem lacks rows that it reads."""
        raise NotImplementedError

    def terms(self, probe: Classifier) -> list[Term]:
        """The steps from 0 up to the bound."""
        return [train_error(probe), Term("allowance", self.bound or 0, "the allowance for chance")]

    def details(self) -> dict[str, Any]:
        """Its own keys in the JSON."""
        return {}

    def margins(self, probe: Classifier) -> tuple[Floats, str, float]:
        """The train rows' margins as it sees them, their unit, and the least that it accepts."""
        return probe.train.margins, "margin", 0.0

    def losses(self, probe: Classifier) -> Floats:
        """What it charges for each train row."""
        return (probe.train.margins <= 0).astype(float)

    def directions(self) -> dict[str, Floats]:
        """The nats that each of the prior's directions costs, by term."""
        return {}


@dataclass(frozen=True)
class Certificate(Bound):
    """A proved upper bound on an error, true with probability 1 - delta."""

    reads: ClassVar[tuple[str, ...]]  # the rows whose draw that probability is over
    subject: ClassVar[str] = "the error of {probe}"
    chance: ClassVar[str] = "the draw of the {rows}"
    # Whether one event covers every W, so that the best of several fits may be kept.
    holds_for_all_weights: ClassVar[bool] = False

    bound: float
    delta: float
    own_probe: Classifier | None = field(default=None, kw_only=True)  # None: the fitted probe
    trained_on_bound: bool = field(default=False, kw_only=True)

    def method(self) -> str:
        return self.title

    @property
    def quote(self) -> Quote:
        return Quote(self.bound, self.own_probe.test_error if self.own_probe else None)

    def statement(self, n_train: int, n_test: int) -> str:
        """The exact claim."""
        rows = " and ".join(f"{n_train if r == TRAIN else n_test:,} {r}" for r in self.reads)
        probe = "the probe trained on the bound" if self.trained_on_bound else "the probe"
        error = self.quote.own_error
        own = "" if error is None else f" That probe's held-out error is {error:.4f}."
        return (
            f"With probability at least {1 - self.delta:.10g} over "
            f"{self.chance.format(rows=rows)}, {self.subject.format(probe=probe)} is at most "
            f"{rounded_up(self.bound, 4)}.{own} Method: {self.method()}."
        )


def train_error(probe: Classifier) -> Term:
    return Term("train error", probe.train.error, "the probe's own mistakes")


def rounded_up(bound: float, digits: int = 3) -> str:
    """A bound that is rounded down would claim more than was proved."""
    return f"{math.ceil(bound * 10**digits - 1e-9) / 10**digits:.{digits}f}"
