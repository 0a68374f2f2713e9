"""The label budget: error and certificates as the labelled rows grow, in all their roles."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from specviz.analysis.settings import Settings
from specviz.arrays import Floats
from specviz.bounds import BOUNDS, by_need, lowest_of_each_need
from specviz.bounds.paper import paper_rate
from specviz.data.featureset import Role
from specviz.display.documents import strict
from specviz.display.result import Result
from specviz.display.sections import (
    Answer,
    Rate,
    Section,
    Table,
)
from specviz.errors import InputError
from specviz.progress import Progress, silent, step
from specviz.quote import Quote
from specviz.studies.workbench import Workbench
from specviz.text import Text
from specviz.theory.extrapolation import (
    FURTHEST,
    LearningCurves,
    first_below,
    fit_learning_curves,
)

_POINTS = 8
_SPAN = 12
_FEWEST = 30


@dataclass(frozen=True)
class Need:
    """The rows to label beyond those at hand. All three are None where that cannot be told."""

    text: str
    low: float | None = None
    more: float | None = None  # infinite where the target is out of reach
    high: float | None = None


@dataclass(frozen=True)
class Budget(Result):
    counts: Floats  # labelled rows, whatever their role; the last is what the user has
    test_errors: Floats  # of the fitted probe; NaN without test labels
    quotes: dict[str, list[Quote]]
    paper_rate: Floats  # NaN where the mean margin is not positive
    vacuous_at: float
    error: float  # of the fitted probe today, on rows that it did not see

    @property
    def bounds(self) -> dict[str, Floats]:
        return {kind: np.array([q.bound for q in quotes]) for kind, quotes in self.quotes.items()}

    def curves(self, kind: str) -> LearningCurves | None:
        if self.quotes[kind][-1].in_doubt:
            return None
        return fit_learning_curves(self.counts, self.bounds[kind], self.error)

    def need(self, kind: str, target: float) -> Need:
        """What it takes for the certificate `kind` to get below `target`."""
        if kind not in self.quotes:
            raise InputError(f"There is no {kind!r} here; choose from {', '.join(self.quotes)}.")
        check_target(target)
        have = self.counts[-1]
        if self.quotes[kind][-1].in_doubt:
            return Need("cannot be told while the certificate is in doubt")
        if first_below(self.counts, self.bounds[kind], target) is not None:
            return Need(f"no more than the {have:,.0f} that you have", 0, 0, 0)
        if (curves := self.curves(kind)) is None:
            return Need("too few points to tell: the certificate is not yet clearly falling")
        low, more, high = (_rounded_up(count - have) for count in curves.labels_for(target))
        if math.isinf(low):
            text = f"out of reach of {FURTHEST} times the {have:,.0f} that you have"
        elif math.isinf(more):
            text = f"probably out of reach, and hardly under {low:,.0f} more than you have"
        else:
            upper = "out of reach" if math.isinf(high) else f"{high:,.0f}"
            text = f"about {more:,.0f} more than you have (likely between {low:,.0f} and {upper})"
        return Need(text, low, more, high)

    title = "The label budget"

    def sections(self) -> Iterator[Section]:
        today = {kind: quotes[-1] for kind, quotes in self.quotes.items()}
        yield Answer(self._first_to_say_something())
        shown = {kind: BOUNDS[kind].title for kind in lowest_of_each_need(today)}
        titles = {"labelled": "labelled rows", "test_error": "held-out error"} | shown
        rows = [
            {"labelled": int(count), "test_error": Rate(self.test_errors[at])}
            | {kind: quotes[at] for kind, quotes in self.quotes.items()}
            for at, count in enumerate(self.counts)
        ]
        yield Table("bounds-by-labels", rows, titles, "Each row is a whole analysis.")

    def needs(self, target: float) -> Table:
        rows = [
            {
                "certificate": BOUNDS[kind].title,
                "now": self.quotes[kind][-1],
                "labelled rows to stop being vacuous": self.need(kind, self.vacuous_at).text,
                f"labelled rows to reach {target:g}": self.need(kind, target).text,
            }
            for kind in by_need(self.quotes)
        ]
        caption = "These numbers of rows are estimates, and no guarantee."
        return Table("label-budget", rows, None, caption, ["labelled rows to stop being vacuous"])

    def _first_to_say_something(self) -> Text:
        """Of the lowest certificate from train rows alone."""
        kind = lowest_of_each_need({key: own[-1] for key, own in self.quotes.items()})[-1]
        quotes = self.quotes[kind]
        have = self.counts[-1]
        answer = f"With {have:,.0f} labelled rows, the {BOUNDS[kind].title} is "
        answer += quotes[-1].in_sentence() + "."
        if quotes[-1].in_doubt:
            return Text(answer)
        if quotes[-1].is_vacuous:
            need = self.need(kind, self.vacuous_at).text
            return Text(answer, f" Labelled rows for it to stop being vacuous: {need}.")
        # One lucky figure among few rows does not count.
        last_useless = max((at for at, quote in enumerate(quotes) if quote.caveat), default=-1)
        first = self.counts[last_useless + 1]
        return Text(answer, f" It is not vacuous from {first:,.0f} labelled rows on.")

    def to_dict(self, target: float | None = None) -> dict[str, Any]:
        """By default the target is to stop being vacuous."""
        target = self.vacuous_at if target is None else target
        needs = {kind: vars(self.need(kind, target)) for kind in self.quotes}
        document = {
            "target": target,
            "labelled": self.counts,
            "bounds": self.bounds,
            "needs": needs,
        }
        return dict(strict(document))


def check_target(target: float) -> None:
    if not 0 < target < 1:
        raise InputError(f"The target must be an error between 0 and 1, not {target:g}.")


def label_budget(bench: Workbench, settings: Settings, progress: Progress = silent) -> Budget:
    """Analyse nested subsets of the labelled rows, each shared out among the roles afresh.

    The user's own test and prior rows, and unlabelled rows, stay as they are.
    """
    settings = replace(settings, max_train=None)

    def compute() -> Budget:
        full = bench.analysis(settings)
        rows = bench.feature_set
        kept = bench.layout(settings).kept_rows
        labelled = kept[rows.labels[kept] >= 0]
        free = labelled[rows.roles[labelled] == Role.FREE]
        groups = len(np.unique(rows.group_codes[free]))
        most = min(groups, settings.max_labelled or groups)
        least = min(most, max(_FEWEST, most / _SPAN))
        sizes = np.unique(np.geomspace(least, most, _POINTS).round().astype(int))
        counts = np.round(sizes * len(free) / groups) + np.sum(rows.roles[labelled] == Role.TEST)
        runs = [
            bench.uncached(
                replace(settings, max_labelled=int(size)),
                step(progress, index, len(sizes) - 1, f"{counts[index]:,.0f} labels"),
            )
            for index, size in enumerate(sizes[:-1])
        ] + [full]
        gamma = full.mean_margin if full.mean_margin > 0 else np.nan
        train_counts = np.array([run.counted.train for run in runs], dtype=float)
        return Budget(
            counts,
            np.array([run.test_error for run in runs], dtype=float),
            {kind: [run.certificates[kind].quote for run in runs] for kind in full.certificates},
            paper_rate(full.spectrum.d_eff, full.k, gamma, train_counts),
            full.vacuous_at,
            full.trial.anchor_error if full.test_error is None else full.test_error,
        )

    return bench.cached(("budget", settings), compute)


def _rounded_up(count: float) -> float:
    """To two digits, and to at least ten rows."""
    if math.isinf(count):
        return count
    unit = max(10, 10 ** (len(str(int(count))) - 2))
    return float(max(1, math.ceil(count / unit)) * unit)
