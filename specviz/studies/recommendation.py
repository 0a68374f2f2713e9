"""Which encoder to use, judged by the tuned probe on the rows that all of them share."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from specviz.analysis.settings import Settings
from specviz.arrays import Array, Floats, Ints
from specviz.data.featureset import FeatureSet
from specviz.display.sections import Table
from specviz.errors import DeviceError, InputError
from specviz.progress import Progress, silent, step, within
from specviz.quote import Quote
from specviz.studies.alignment import align, mismatches
from specviz.studies.tuned import Tuned, tune
from specviz.studies.workbench import Workbench
from specviz.text import joined
from specviz.theory.confidence import clopper_pearson
from specviz.theory.paired_tests import clearly_better, lead_interval, rows_to_tell

NEARLY_AS_GOOD = 0.02
_SMALLEST_GAP = 0.01  # that is worth more rows


@dataclass(frozen=True)
class Cost:
    width: int
    parameters: float | None
    images_per_second: float | None
    device: str | None  # on which that speed was measured

    @classmethod
    def of(cls, feature_set: FeatureSet) -> "Cost":
        known = feature_set.provenance
        numbers = (known.get(key) for key in ("parameters", "images_per_second"))
        parameters, speed = (each if isinstance(each, int | float) else None for each in numbers)
        return cls(feature_set.d, parameters, speed, known.get("device"))


@dataclass(frozen=True)
class Candidate:
    name: str
    cost: Cost
    tuned: Tuned | None  # None without labelled test rows
    obstacle: str = ""  # why its labels gave no probe


@dataclass(frozen=True)
class Recommendation:
    best: str
    tied_with: list[str]
    cheapest: str | None  # of those that cost less than the best and are shown nearly as good
    runner_up: str
    lead: float  # how much more the runner-up errs on the test rows; it may be negative
    lead_interval: tuple[float, float]
    quote: Quote  # proved, although the same rows picked the best
    in_doubt: tuple[str, ...] = ()
    more_rows: int | None = None  # test rows that would tell the best from the runner-up, if tied
    for_a_gap_of: float | None = None

    @property
    def bound(self) -> float | None:
        return None if self.in_doubt else self.quote.bound

    @property
    def vacuous(self) -> bool:
        return self.quote.is_vacuous

    def to_dict(self) -> dict[str, Any]:
        document = {key: value for key, value in vars(self).items() if key != "quote"}
        return document | {"bound": self.bound, "vacuous": self.vacuous}


@dataclass(frozen=True)
class Differences:
    """The test rows, as positions in the sets, that only one of two tuned probes gets right."""

    names: tuple[str, str]
    classes: tuple[str, ...]
    tested: Ints  # (k,)
    rows: tuple[Ints, Ints]  # for each of the two, its surest first
    labels: tuple[Ints, Ints]
    mistaken_for: tuple[Ints, Ints]  # what the other one takes them for

    @property
    def by_class(self) -> Ints:
        """(2, k)"""
        return np.array([np.bincount(own, minlength=len(self.classes)) for own in self.labels])

    def table(self, ids: Array | None) -> Table:
        """`ids` are those of all rows of the sets."""
        rows = [
            {
                "row": int(row),
                "id": None if ids is None else str(ids[row]),
                "class": self.classes[self.labels[side][at]],
                "right under": name,
                "the other takes it for": self.classes[self.mistaken_for[side][at]],
            }
            for side, name in enumerate(self.names)
            for at, row in enumerate(self.rows[side])
        ]
        return Table("differences", rows).without_empty_columns()


@dataclass(frozen=True)
class Contest:
    candidates: list[Candidate]
    classes: tuple[str, ...]
    delta: float
    mismatches: list[str]
    has_groups: bool = False

    @property
    def names(self) -> list[str]:
        return [each.name for each in self.candidates]

    @property
    def unit(self) -> str:
        return "groups" if self.has_groups else "rows"

    @property
    def errors(self) -> Floats:
        return np.array([c.tuned.test_error if c.tuned else np.nan for c in self.candidates])

    @cached_property
    def paired(self) -> list[Tuned]:
        """Every tuned probe, if there are several and they share their test rows; or else none."""
        probes = [each.tuned for each in self.candidates if each.tuned]
        return probes if 1 < len(probes) == len(self.candidates) and not self.mismatches else []

    @cached_property
    def beats(self) -> Array:
        """Whether encoder i is better than j beyond chance."""
        if not self.paired:
            return np.zeros((len(self.candidates),) * 2, bool)
        return clearly_better(np.array([probe.wrong for probe in self.paired]))

    @cached_property
    def order(self) -> list[int]:
        """Those that none clearly beats come first, by their mistakes on test rows and folds."""
        everyone = range(len(self.paired))
        prices = self.prices(everyone)

        def standing(at: int) -> tuple[bool, float, tuple[float, int]]:
            is_beaten = bool(self.beats[:, at].any())
            return is_beaten, round(self.paired[at].error_with_folds, 9), prices[at]

        return sorted(everyone, key=standing)

    def recommendation(self) -> Recommendation | None:
        """Before any check of the assumptions, which a `Comparison` adds."""
        if not (probes := self.paired):
            return None
        names = self.names
        best, *others = self.order
        tied = [at for at in others if not self.beats[best, at]]
        second = (tied or others)[0]
        cheaper = self._cheaper_than(best)
        found = Recommendation(
            names[best],
            [names[at] for at in tied],
            None if cheaper is None else names[cheaper],
            names[second],
            probes[second].test_error - probes[best].test_error,
            lead_interval(probes[best].wrong, probes[second].wrong),
            self.quote(names[best]),
        )
        if not tied:
            return found
        more_rows, gap = self._rows_to_tell(probes[best], probes[second])
        return replace(found, more_rows=more_rows, for_a_gap_of=gap)

    def probe(self, name: str) -> Tuned:
        return self.paired[self.names.index(name)]

    def quote(self, name: str) -> Quote:
        """These hold for all the encoders at once, and so for any that is picked."""
        probe, share = self.probe(name), self.delta / len(self.paired)
        bound = clopper_pearson(probe.test.mistakes, len(probe.test_rows), share)
        return Quote(bound, vacuous_at=probe.vacuous_at, counts_groups=self.has_groups)

    def _cheaper_than(self, best: int) -> int | None:
        probes = self.paired
        nearly_as_good = [
            at
            for at in self.order
            if at == best
            or lead_interval(probes[best].wrong, probes[at].wrong)[1] <= NEARLY_AS_GOOD
        ]
        prices = self.prices(nearly_as_good)
        cheapest = nearly_as_good[prices.index(min(prices))]
        return None if cheapest == best else cheapest

    def _rows_to_tell(self, best: Tuned, second: Tuned) -> tuple[int, float]:
        """For the gap that the folds suggest, or a smaller one if that should show already."""
        have = len(best.test_rows)
        gap = max(round(second.error_with_folds - best.error_with_folds, 2), _SMALLEST_GAP)
        while (
            needed := rows_to_tell(best.wrong, second.wrong, gap, len(self.paired))
        ) < 1.2 * have:
            gap /= 2
        return int(float(f"{needed - have:.1e}")), gap  # to two digits

    def known_costs(self) -> list[str]:
        """Those that two encoders record. Speeds count only if they are from one kind of device."""
        costs = [each.cost for each in self.candidates if each.tuned]
        timed = [cost.device for cost in costs if cost.images_per_second is not None]
        known = ["width"] if costs else []
        if sum(cost.parameters is not None for cost in costs) > 1:
            known.append("parameters")
        if len(timed) > 1 and len(set(timed)) == 1:
            known.append("images_per_second")
        return known

    def prices(self, among: Sequence[int]) -> list[tuple[float, int]]:
        """The parameters, if all of these record them, and then the width."""
        costs = [self.candidates[at].cost for at in among]
        known = all(cost.parameters is not None for cost in costs)
        return [((cost.parameters or 0) * known, cost.width) for cost in costs]

    def differences(self, first: str, second: str) -> Differences:
        if not self.paired:
            raise InputError("Only sets with the same labelled test rows can be compared by row.")
        if unknown := {first, second} - set(self.names):
            raise InputError(f"{unknown.pop()} is not among {', '.join(self.names)}.")
        one, other = (self.paired[self.names.index(name)] for name in (first, second))

        def only_right(own: Tuned, rival: Tuned) -> Ints:
            places = np.flatnonzero(~own.wrong & rival.wrong)
            return places[np.argsort(rival.test.margins[places] - own.test.margins[places])]

        ones, others = only_right(one, other), only_right(other, one)
        return Differences(
            (first, second),
            self.classes,
            np.bincount(one.test_labels, minlength=len(self.classes)),
            (one.test_rows[ones], one.test_rows[others]),
            (one.test_labels[ones], one.test_labels[others]),
            (other.test.top[ones], one.test.top[others]),
        )


def hold_contest(
    benches: Sequence[Workbench], settings: Settings, progress: Progress = silent
) -> Contest:
    if settings.head is not None:
        raise InputError("A head belongs to one encoder, so a comparison cannot take one.")
    candidates = [
        _candidate(bench, settings, step(within(progress, 0.1, 1), index, len(benches)))
        for index, bench in enumerate(align(benches, within(progress, 0, 0.1)))
    ]
    if all(each.obstacle for each in candidates):
        raise InputError(joined(each.obstacle for each in candidates))
    sets = [bench.feature_set for bench in benches]
    has_groups = sets[0].groups is not None
    return Contest(candidates, sets[0].classes, settings.delta, mismatches(sets), has_groups)


def _candidate(bench: Workbench, settings: Settings, progress: Progress) -> Candidate:
    name = bench.feature_set.name
    cost = Cost.of(bench.feature_set)
    if not bench.feature_set.is_labelled:
        return Candidate(name, cost, None)
    try:
        tuned = tune(bench, settings, within(progress, 0, 1, name))
    except DeviceError:
        raise
    except InputError as error:
        return Candidate(name, cost, None, f"There is no probe for {name}. " + error.message)
    return Candidate(name, cost, tuned if tuned.has_test_labels else None)
