"""The source's probe on a target: what it predicts there, and a held-out bound on its error."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.optimize import linear_sum_assignment

from specviz.analysis.checks import DUPLICATES, LEVEL, MANY_REPEATS, NEAR_COPIES, UNGROUPED
from specviz.analysis.layout import Layout
from specviz.analysis.results import Analysis
from specviz.analysis.settings import Settings
from specviz.arrays import Array, Floats, Ints
from specviz.data.groups import WIDER_GROUPS
from specviz.data.repeats import could_decide
from specviz.progress import Progress
from specviz.quote import Quote
from specviz.studies import shift_overlap as overlap
from specviz.studies.workbench import Workbench
from specviz.theory.confidence import chance_of_at_least, clopper_pearson

ALTERED_COPIES, RENUMBERED = "altered-copies", "renumbered"


@dataclass(frozen=True)
class HeldOut:
    """The probe's mistakes on labelled rows that it never saw, one row of each group."""

    count: int
    mistakes: int
    unknown: int  # of the mistakes, those whose class the source lacks
    bound: float
    vacuous_at: float
    counts_groups: bool
    partly_labelled: bool
    in_doubt: tuple[str, ...]  # the causes

    @property
    def error(self) -> float:
        return self.mistakes / self.count

    @property
    def quote(self) -> Quote:
        return Quote(
            self.bound,
            in_doubt=bool(self.in_doubt),
            vacuous_at=self.vacuous_at,
            counts_groups=self.counts_groups,
            only_like="labelled rows" if self.partly_labelled else "",
        )


@dataclass(frozen=True)
class Renumbering:
    """Another pairing of the target's classes with the source's, which fits far better."""

    error: float
    given: str  # a class of the target
    predicted: str  # and what the probe calls it


@dataclass(frozen=True)
class Transfer:
    mix: Floats  # (k,) the share of the rows that the probe puts in each of the source's classes
    draws: int  # distinct rows, or groups
    has_groups: bool
    labelled: int  # rows
    known_error: float | None = None  # on all labelled rows whose class the source knows by name
    shared: int = 0  # labelled rows that were left out, since the probe saw them or their group
    held_out: HeldOut | None = None
    renumbering: Renumbering | None = None

    @property
    def unit(self) -> str:
        return "group" if self.has_groups else "row"


def source_mix(source: Workbench, analysis: Analysis, progress: Progress) -> Floats:
    """Predicted, as a target's is, so that the probe's leanings are not taken for a shift."""

    def compute() -> Floats:
        layout = source.layout(analysis.settings.for_rows(), progress)
        rows = np.union1d(layout.split.test, _unfitted_labelled(layout))
        return _mix(_predicted(analysis, layout, rows, progress), analysis.k)

    return source.cached(("mix", analysis.settings), compute)


def transfer(
    source: Workbench, analysis: Analysis, target: Workbench, plain: Settings, progress: Progress
) -> Transfer:
    def compute() -> Transfer:
        fitted = source.layout(analysis.settings.for_rows(), progress)
        return _transfer(analysis, fitted, target.layout(plain, progress), progress)

    names = [overlap.digest_of_names(each.feature_set) for each in (source, target)]
    return target.cached(("transfer", analysis.digest, analysis.settings, *names), compute)


def _transfer(analysis: Analysis, source: Layout, target: Layout, progress: Progress) -> Transfer:
    rows, kept, settings = target.reader.feature_set, target.kept_rows, analysis.settings
    predicted = np.full(rows.n, -1)
    predicted[kept] = _predicted(analysis, target, kept, progress)
    labelled = kept[rows.labels[kept] >= 0]
    draws = len(np.unique(rows.group_codes[kept]))
    mix = _mix(predicted[kept], analysis.k)
    found = Transfer(mix, draws, rows.groups is not None, len(labelled))

    code_of = {name: code for code, name in enumerate(analysis.classes)}
    truth = np.array([*(code_of.get(name, -1) for name in rows.classes), -1])[rows.labels]
    known = labelled[truth[labelled] >= 0]
    if not len(known):
        return found
    wrong = predicted != truth
    seen = np.union1d(source.split.fit, source.split.prior)
    in_seen_group = overlap.in_seen_group(source.reader, seen, target.reader)
    is_copy = np.zeros(rows.n, dtype=bool)
    if settings.repeats != "keep":
        is_copy = overlap.with_seen_copy(source.reader, seen, target.reader) & ~in_seen_group
    unseen = labelled[~(in_seen_group | is_copy)[labelled]]
    shared = len(labelled) - len(unseen)
    found = replace(found, known_error=float(wrong[known].mean()), shared=shared)
    if not len(unseen):
        return found

    mixed = np.random.default_rng([settings.seed, 3]).permutation(unseen)
    counted = mixed[np.sort(np.unique(rows.group_codes[mixed], return_index=True)[1])]
    mistakes = int(wrong[counted].sum())
    bound = clopper_pearson(mistakes, len(counted), settings.delta)
    renumbering = _renumbering(
        rows.labels[counted], predicted[counted], wrong[counted], rows.classes, analysis.classes
    )
    left_out = (len(target.repeats.dropped) + is_copy[kept].sum()) / rows.n
    matters = left_out >= MANY_REPEATS or could_decide(left_out, bound)
    failed = {
        DUPLICATES: settings.repeats is None and matters,
        UNGROUPED: any(caveat.cause == WIDER_GROUPS for caveat in rows.caveats)
        or (rows.groups is None and bool(rows.possible_groups)),
        NEAR_COPIES: overlap.has_near_copies(target, counted),
        ALTERED_COPIES: overlap.has_altered_copies(source, seen, target, counted),
        RENUMBERED: renumbering is not None,
    }
    # A guess names the source's commonest class, or any class at random.
    commonest = np.bincount(analysis.train_labels).argmax()
    guess = min(float(np.mean(truth[counted] != commonest)), 1 - 1 / analysis.k)
    held_out = HeldOut(
        count=len(counted),
        mistakes=mistakes,
        unknown=int(np.sum(truth[counted] < 0)),
        bound=bound,
        vacuous_at=guess,
        counts_groups=found.has_groups,
        partly_labelled=len(labelled) < len(kept),
        in_doubt=tuple(cause for cause, has_failed in failed.items() if has_failed),
    )
    return replace(found, held_out=held_out, renumbering=renumbering)


def _renumbering(
    labels: Ints, predicted: Ints, wrong: Array, given: tuple[str, ...], known: tuple[str, ...]
) -> Renumbering | None:
    """Classes are paired on half of the rows, and the pairing is judged on the other half."""
    half = len(labels) // 2
    counts = np.zeros((len(given), len(known)))
    np.add.at(counts, (labels[:half], predicted[:half]), 1)
    is_namesake = np.array(given)[:, None] == np.array(known)
    ours, theirs = linear_sum_assignment(counts + is_namesake / 2, maximize=True)
    paired = np.full(len(given), -1)
    paired[ours] = theirs
    before, after = wrong[half:], paired[labels[half:]] != predicted[half:]
    gains, changes = int(np.sum(before & ~after)), int(np.sum(before != after))
    if chance_of_at_least(gains, changes) > LEVEL or after.mean() > 2 / 3 * before.mean():
        return None
    example = np.bincount(labels[half:][before & ~after]).argmax()
    return Renumbering(float(after.mean()), given[example], known[paired[example]])


def _unfitted_labelled(layout: Layout) -> Ints:
    rows = np.setdiff1d(layout.kept_rows, layout.split.fit)
    return np.asarray(rows[layout.reader.feature_set.labels[rows] >= 0])


def _predicted(analysis: Analysis, layout: Layout, rows: Ints, progress: Progress) -> Ints:
    blocks = replace(layout.reader, transform=analysis.transform).blocks(rows, progress)
    tops = [(block @ analysis.fitted.weights).argmax(axis=1) for block in blocks]
    return np.concatenate([np.empty(0, dtype=int), *tops])


def _mix(predicted: Ints, k: int) -> Floats:
    return np.bincount(predicted, minlength=k) / max(len(predicted), 1)
