"""The shape that all bounds share. A bound is a class, and its value on a problem an instance."""

from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, NamedTuple, Self

from specviz.arrays import Floats
from specviz.bounds.problem import TRAIN, Problem
from specviz.brief import Brief
from specviz.quote import Quote, rounded_up
from specviz.theory.margins import Classifier
from specviz.theory.training import Posterior

# The two parts of the KL, which are kl_mean and kl_variance in the JSON.
WEIGHTS = "price of the weights"
LESS_NOISE = "price of less noise"


class Term(NamedTuple):
    """One bar of a waterfall, which brings the running total to `level`."""

    name: str
    level: float
    meaning: str


class Bound(Brief):
    """The paper formula or a certificate. The `probe` of a method is the one that it is about."""

    key: ClassVar[str]  # in JSON, links and exported weights, so it never changes
    title: ClassVar[str]  # as it reads inside a sentence
    covers: ClassVar[str]  # one short sentence for users
    # It is computed only where these are at hand. A certificate's probability is over their draw.
    reads: ClassVar[tuple[str, ...]] = (TRAIN,)
    bound: float | None

    @classmethod
    def is_possible(cls, problem: Problem) -> bool:
        return all(map(problem.has, cls.reads))

    @classmethod
    def choose(cls, problem: Problem) -> Posterior | None:
        """Its posterior, if it has one. All bounds choose before any is computed."""
        return None

    @classmethod
    def compute(cls, problem: Problem) -> Self:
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
        return probe.train.wrong.astype(float)

    def directions(self) -> dict[str, Floats]:
        """The nats that each of the prior's directions costs, by term."""
        return {}


@dataclass(frozen=True)
class Certificate(Bound):
    """A proved upper bound on an error, true with probability 1 - delta."""

    quote_when: ClassVar[str] = ""  # the situation in which it is the one to quote
    is_noisy: ClassVar[bool] = False  # whether it is about an average over many classifiers
    subject: ClassVar[str] = "the error of {probe}"
    other_probe: ClassVar[str] = ""  # what it covers, if that is not the fitted probe
    chance: ClassVar[str] = "the draw of the {rows}"
    # Whether one event covers every W, so that the best of several fits may be kept.
    holds_for_all_weights: ClassVar[bool] = False

    bound: float
    delta: float
    own_probe: Classifier | None = field(default=None, kw_only=True)  # None: the fitted probe
    trained_on_bound: bool = field(default=False, kw_only=True)
    in_doubt: tuple[str, ...] = field(default=(), kw_only=True)  # the checks that it failed
    vacuous_at: float = field(default=1, kw_only=True)
    counts_groups: bool = field(default=False, kw_only=True)
    only_like: str = field(default="", kw_only=True)  # the rows that it read, if others differ

    def __str__(self) -> str:
        return f"{self.title}: {self.quote.text()}"

    def method(self) -> str:
        return self.title

    def shared_with(self, others: int, problem: Problem) -> float:
        """Its bound at delta / (1 + others), at which the lowest of them all may be picked."""
        certifier = replace(problem.certifier, delta=self.delta / (1 + others))
        return self.compute(replace(problem, certifier=certifier)).bound

    def test_mistakes(self, problem: Problem) -> int:
        """Of the classifier that it covers. Too many would contradict it."""
        return (self.own_probe or problem.fitted).test.mistakes

    @property
    def own_error(self) -> float | None:
        """The held-out error of what it covers, unless that is the fitted probe."""
        return self.own_probe.test_error if self.own_probe else None

    @property
    def quote(self) -> Quote:
        trained = "a probe trained on that bound" if self.trained_on_bound else ""
        return Quote(
            self.bound,
            self.own_error,
            bool(self.in_doubt),
            self.vacuous_at,
            self.other_probe or trained,
            self.counts_groups,
            self.only_like,
        )

    def statement(
        self, n_train: int, n_test: int, unit: str = "rows", probe: str = "probe", among: int = 1
    ) -> str:
        """The exact claim. The counts are of `unit`, the things that are independent.

        With `among`, it is that of a pick from so many, each proved at this certificate's delta.
        """
        rows = " and ".join(f"{n_train if r == TRAIN else n_test:,} {r}" for r in self.reads)
        rows = rows.replace("rows", unit)
        probe = f"the {probe} trained on the bound" if self.trained_on_bound else f"the {probe}"
        doubted = f"IN DOUBT ({', '.join(self.in_doubt)}). Only if its assumptions held: with"
        opening = doubted if self.in_doubt else "With"
        error = self.own_error
        own = "" if error is None else f" On the test {unit}, that error is {error:.3f}."
        digits = 4 if among == 1 else 3  # as a comparison prints it
        return (
            f"{opening} probability at least {1 - among * self.delta:.10g} over "
            f"{self.chance.format(rows=rows)}, {self.subject.format(probe=probe)} is at most "
            f"{rounded_up(self.bound, digits)}.{own} Method: {self.method()}."
        )


def train_error(probe: Classifier) -> Term:
    return Term("train error", probe.train.error, "the probe's own mistakes")
