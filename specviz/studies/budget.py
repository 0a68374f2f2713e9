"""The label budget: error and certificates as the labelled rows grow, in all their roles."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from specviz.analysis.diagnosis import doubt_about
from specviz.analysis.results import Analysis, Check
from specviz.analysis.settings import Settings
from specviz.arrays import Floats
from specviz.bounds import BOUNDS, by_need, lowest_of_each_need
from specviz.bounds.drawn import Drawn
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
from specviz.studies.learning import HeldOut, held_out_errors, measure
from specviz.studies.workbench import Workbench
from specviz.text import Text, bold, joined, listed
from specviz.theory.extrapolation import (
    FEWEST_POINTS,
    FURTHEST,
    LearningCurves,
    Measured,
    first_below,
    fit_learning_curves,
)

_POINTS = 8
_SPAN = 12
_FEWEST = 30
_SMALLEST_STEP = 10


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
    measured: dict[str, Measured] = field(default_factory=dict)
    own_test_rows: int = 0  # they are among `counts`, and more labels do not add to them
    lead: str = Drawn.key  # the certificate that the answer is about
    picked: Quote | None = None  # its figure with δ divided, if it was picked from several
    failed_checks: tuple[Check, ...] = ()

    @property
    def bounds(self) -> dict[str, Floats]:
        return {kind: np.array([q.bound for q in quotes]) for kind, quotes in self.quotes.items()}

    def curves(self, kind: str) -> LearningCurves | None:
        if self.quotes[kind][-1].in_doubt or kind not in self.measured:
            return None
        return fit_learning_curves(self.measured[kind], self.own_test_rows)

    def need(self, kind: str, target: float) -> Need:
        """What it takes for the certificate `kind` to get below `target`."""
        self.check_kind(kind)
        check_target(target)
        have = self.counts[-1]
        if self.quotes[kind][-1].in_doubt:
            causes = [
                check.heading.lower() for check in self.failed_checks if kind in check.touches
            ]
            return Need(f"cannot be told while the certificate is in doubt ({listed(causes)})")
        if first_below(self.counts, self.bounds[kind], target) is not None:
            return Need(f"no more than the {have:,.0f} that you have", 0, 0, 0)
        if len(self.counts) < FEWEST_POINTS:
            return Need("too few points to tell")
        if (curves := self.curves(kind)) is None:
            return Need("cannot be told until the certificate falls below 1")
        if target <= curves.measured.least:
            return Need(
                "cannot be told, and more labels may not help, since the probe is not yet clearly "
                "better than a guess"
            )
        low, more, high = (_rounded_up(count - have) for count in curves.labels_for(target))
        return _in_words(low, more, high, have)

    def check_kind(self, kind: str) -> None:
        if kind not in self.quotes:
            raise InputError(f"There is no {kind!r} here; choose from {', '.join(self.quotes)}.")

    def verdict(self, kind: str, target: float) -> Text:
        """The need in a sentence, and the certificates that get there sooner."""
        need = bold(self.need(kind, target).text)
        opening = f"Labelled rows for the {BOUNDS[kind].title} to get below {target:g}: "
        doubt = doubt_about(kind, self.failed_checks)
        return joined([opening + need + ".", doubt, self._sooner(kind, target)])

    def _sooner(self, kind: str, target: float) -> str:
        """For each kind of rows, the certificate that needs fewest labels, if fewer than `kind`."""
        needs = {key: self.need(key, target).more for key in self.quotes}
        more = {key: math.inf if rows is None else rows for key, rows in needs.items()}
        soonest: dict[str, str] = {}
        for key in sorted(more, key=lambda key: (more[key], self.quotes[key][-1].bound)):
            if more[key] < more[kind]:
                soonest.setdefault(BOUNDS[key].reads[-1], key)
        parts = []
        for key in by_need(soonest.values()):
            when = f"may need about {more[key]:,.0f} more" if more[key] else "is there already"
            parts.append(f"the {BOUNDS[key].title} {when}")
        return f"Another certificate is nearer: {listed(parts)}." if parts else ""

    def says_something_from(self, kind: str) -> float | None:
        """The labelled rows from which it is not vacuous: a guess, if more than are at hand."""
        quotes = self.quotes[kind]
        if quotes[-1].caveat:
            more = self.need(kind, self.vacuous_at).more
            return None if more is None or math.isinf(more) else float(self.counts[-1] + more)
        # One lucky figure among few rows does not count.
        last_useless = max((at for at, quote in enumerate(quotes) if quote.caveat), default=-1)
        return float(self.counts[last_useless + 1])

    title = "The label budget"

    def sections(self) -> Iterator[Section]:
        today = {kind: quotes[-1] for kind, quotes in self.quotes.items()}
        yield Answer(self._first_to_say_something())
        shown = {kind: BOUNDS[kind].title for kind in (*lowest_of_each_need(today), self.lead)}
        titles = {"labelled": "labelled rows", "test_error": "held-out error"} | shown
        rows = [
            {"labelled": int(count), "test_error": Rate(self.test_errors[at])}
            | {kind: quotes[at] for kind, quotes in self.quotes.items()}
            for at, count in enumerate(self.counts)
        ]
        caption = "Each row is a whole analysis. No figure here pays for being picked from several."
        yield Table("bounds-by-labels", rows, titles, caption)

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
        kind, have = self.lead, self.counts[-1]
        quote = self.picked or self.quotes[kind][-1]
        answer = Text(f"With {have:,.0f} labelled rows, the {BOUNDS[kind].title} is ")
        answer += quote.in_sentence() + "."
        if self.picked:
            answer += " That figure divides δ among the certificates that it was picked from."
        if quote.in_doubt:
            return joined([answer, doubt_about(kind, self.failed_checks)])
        if self.quotes[kind][-1].is_vacuous:
            need = self.need(kind, self.vacuous_at).text
            answer += f" Labelled rows for it to stop being vacuous: {need}."
            return joined([answer, self._sooner(kind, self.vacuous_at)])
        if quote.is_vacuous:
            return answer + " Had you chosen it beforehand, it would just not be vacuous."
        first = self.says_something_from(kind)
        if first == self.counts[0]:
            return (
                answer + f" It is not vacuous even with {first:,.0f}, the fewest that were tried."
            )
        return answer + f" It is not vacuous from {first:,.0f} labelled rows on."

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
        layout = bench.layout(settings)
        kept = layout.kept_rows
        labelled = kept[rows.labels[kept] >= 0]
        free = labelled[rows.roles[labelled] == Role.FREE]
        groups = len(np.unique(rows.group_codes[free]))
        most = min(groups, settings.max_labelled or groups)
        least = min(most, max(_FEWEST, most / _SPAN))
        sizes = np.unique(np.geomspace(least, most, _POINTS).round().astype(int))
        own_test_rows = int(np.sum(rows.roles[labelled] == Role.TEST))
        shared_out = np.round(sizes * len(free) / groups)
        counts = shared_out + own_test_rows
        runs = [
            bench.uncached(
                replace(settings, max_labelled=int(size)),
                step(progress, index, len(sizes) - 1, f"{counts[index]:,.0f} labels"),
            )
            for index, size in enumerate(sizes[:-1])
        ] + [full]
        gamma = full.mean_margin if full.mean_margin > 0 else np.nan
        train_counts = np.array([run.counted.train for run in runs], dtype=float)
        errors = [held_out_errors(run, full, layout.reader) for run in runs]
        best = full.best_from_train_rows
        return Budget(
            counts,
            np.array([each.fitted for each in errors], dtype=float),
            {kind: _quotes(runs, errors, kind) for kind in full.certificates},
            paper_rate(full.spectrum.d_eff, full.k, gamma, train_counts),
            full.vacuous_at,
            full.trial.anchor_error if full.test_error is None else full.test_error,
            {
                kind: measure(kind, runs, errors, shared_out, own_test_rows > 0)
                for kind in full.certificates
            },
            own_test_rows,
            full.kind_to_debug,
            full.quote_of(best) if best and best.among > 1 else None,
            tuple(full.failed_checks.values()),
        )

    return bench.cached(("budget", settings), compute)


def _quotes(runs: list[Analysis], errors: list[HeldOut], kind: str) -> list[Quote]:
    quotes = [run.certificates[kind].quote for run in runs]
    return [
        replace(quote, own_error=each.own.get(kind, quote.own_error))
        for quote, each in zip(quotes, errors, strict=True)
    ]


def _in_words(low: float, more: float, high: float, have: float) -> Need:
    """An end of the range that says nothing is left out."""
    has_low = low > _SMALLEST_STEP
    if math.isinf(low):
        text = f"out of reach of {FURTHEST} times the {have:,.0f} that you have"
    elif math.isinf(high) and not has_low and not _SMALLEST_STEP < more < math.inf:
        return Need("cannot be told, since the certificate moves more by chance than by labels")
    elif math.isinf(more):
        text = f"probably out of reach, and hardly under {low:,.0f} more than you have"
    else:
        if math.isinf(high):
            likely = f"likely over {low:,.0f}, and " if has_low else ""
            likely += "it may level off before it gets there"
        elif has_low:
            likely = f"likely between {low:,.0f} and {high:,.0f}"
        else:
            likely = f"likely at most {high:,.0f}"
        text = f"about {more:,.0f} more than you have ({likely})"
    return Need(text, low, more, high)


def _rounded_up(count: float) -> float:
    """To two digits, and to at least ten rows."""
    if math.isinf(count):
        return count
    unit = max(_SMALLEST_STEP, 10 ** (len(str(int(count))) - 2))
    return float(max(1, math.ceil(count / unit)) * unit)
