"""What analyses of fewer labels show of how a probe learns, for the label budget to continue."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from specviz.analysis.reader import Reader
from specviz.analysis.results import Analysis
from specviz.arrays import Floats
from specviz.bounds.anchored import Anchored
from specviz.bounds.clusters import Clusters
from specviz.bounds.holdout import Holdout
from specviz.data.featureset import Role
from specviz.data.split import ANCHOR_SHARE
from specviz.theory.confidence import clopper_pearson
from specviz.theory.extrapolation import Measured
from specviz.theory.margins import predict
from specviz.theory.rows import Rows

_MOST_ADDED_ROWS = 5000
_FALSE_HOPE = 0.002  # the chance that one analysis of pure noise seems to beat a guess


@dataclass(frozen=True)
class HeldOut:
    """Errors on labelled rows that an analysis did not fit."""

    rows: int
    fitted: float | None  # None without test labels
    own: dict[str, float]  # of the fixed probes that certificates bring


def held_out_errors(run: Analysis, full: Analysis, reader: Reader) -> HeldOut:
    """A subset has few test rows of its own, so the rows that it left out serve too."""
    probes = {
        kind: each.own_probe
        for kind, each in run.certificates.items()
        if each.own_probe and not each.is_noisy
    }
    feature_set = reader.feature_set
    if run is full or run.test_error is None or (feature_set.roles == Role.TEST).any():
        own = {kind: p.test_error for kind, p in probes.items() if p.test_error is not None}
        return HeldOut(run.counted.test, run.test_error, own)
    added = np.random.default_rng(0).permutation(full.train_rows)[:_MOST_ADDED_ROWS]
    at = np.concatenate([full.test_rows, added])
    groups = feature_set.group_codes
    at = at[~np.isin(groups[at], groups[run.train_rows])]
    rows, labels = (
        Rows.of(replace(reader, transform=run.transform).read(at)),
        feature_set.labels[at],
    )
    own = {kind: predict(rows, probe.weights, labels).error for kind, probe in probes.items()}
    return HeldOut(len(at), predict(rows, run.fitted.weights, labels).error, own)


def measure(
    kind: str,
    runs: Sequence[Analysis],
    held_out: Sequence[HeldOut],
    counts: Floats,
    has_own_test: bool,
) -> Measured:
    """`counts` are the labelled rows that each run shared out."""
    errors, rows = np.array([_starting_error(run, kind) for run in runs]).T
    closer_errors, closer_rows = errors, rows
    if kind == Holdout.key:
        closer_errors, closer_rows = np.array([(e.fitted, e.rows) for e in held_out], float).T
    is_learning = any(_beats_a_guess(*pair, kind) for pair in zip(runs, held_out, strict=True))
    return Measured(
        counts,
        np.array([run.certificates[kind].bound for run in runs]),
        errors,
        rows,
        closer_errors,
        closer_rows,
        is_unseen=kind in (Holdout.key, Anchored.key),
        nats_grow=kind not in (Holdout.key, Anchored.key, Clusters.key),
        price_falls=not (kind == Holdout.key and has_own_test),
        least=0 if is_learning else runs[-1].vacuous_at,
    )


def _starting_error(run: Analysis, kind: str) -> tuple[float, float]:
    """The error that the certificate adds its price to, and the rows that it is counted on."""
    terms = run.certificates[kind].terms(run.classifier(kind))
    if kind == Anchored.key:
        return terms[1].level, _unseen_by_anchor(run)
    return terms[0].level, run.counted.test if kind == Holdout.key else run.counted.train


def _beats_a_guess(run: Analysis, held_out: HeldOut, kind: str) -> bool:
    if held_out.fitted is None:
        error, rows = run.trial.anchor_error, _unseen_by_anchor(run)
    else:
        error, rows = min(held_out.fitted, held_out.own.get(kind, 1)), held_out.rows
    return clopper_pearson(round(error * rows), rows, _FALSE_HOPE) < run.vacuous_at


def _unseen_by_anchor(run: Analysis) -> int:
    return run.counted.train - int(ANCHOR_SHARE * run.counted.train)
