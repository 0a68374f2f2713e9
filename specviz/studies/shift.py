"""One source against several targets of the same encoder."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import combinations

import numpy as np

from specviz.analysis.results import Analysis
from specviz.analysis.settings import Settings
from specviz.analysis.statements import doubt
from specviz.arrays import Floats
from specviz.errors import InputError
from specviz.progress import Progress, silent, step, within
from specviz.studies.workbench import Workbench
from specviz.theory.ranking import spearman
from specviz.theory.shift import Shift, measure_shift


@dataclass(frozen=True)
class Target:
    name: str
    values: Floats
    shift: Shift
    analysis: Analysis | None  # of a probe fitted on the target; None if it cannot have one
    source_probe_error: float | None  # on the rows whose class the source knows by name

    @property
    def bound(self) -> float:
        """NaN where there is none to trust."""
        certificate = self.analysis and self.analysis.randomized
        return certificate.bound if certificate and not certificate.in_doubt else np.nan


@dataclass(frozen=True)
class ShiftStudy:
    source: Target
    targets: list[Target]
    warnings: list[str]

    def measures(self) -> dict[str, Floats]:
        rows = [
            (t.shift.delta_shift, t.shift.d_eff, t.bound, t.source_probe_error)
            for t in self.targets
        ]
        names = "Δ_shift", "target d_eff", "target's certificate", "source probe's error"
        return dict(zip(names, np.array(rows, dtype=float).T, strict=True))

    def correlations(self) -> list[tuple[str, str, float, int]]:
        """Spearman's correlation for each pair of measures, and how many targets have both."""
        return [
            (first, second, spearman(x, y), int(np.isfinite(x + y).sum()))
            for (first, x), (second, y) in combinations(self.measures().items(), 2)
        ]


def study_shift(
    benches: Sequence[Workbench], settings: Settings, progress: Progress = silent
) -> ShiftStudy:
    """The first is the source. No transform is applied: learnt on each set, it would hide shift."""
    source, *targets = benches
    settings = Settings(
        C=settings.C, delta=settings.delta, seed=settings.seed, repeats=settings.repeats
    )
    warnings = _check_encoders(source, targets)
    basis, found = source.basis(settings, within(progress, 0, 0)), []
    key = "shift from", source.feature_set.digest, settings.repeats
    own = _analysis(source, settings, warnings, step(progress, 0, len(targets) + 1))
    for index, bench in enumerate(targets, 1):
        report = step(progress, index, len(targets) + 1, bench.feature_set.name)
        target = bench.basis(settings, report)
        analysis = _analysis(bench, settings, warnings, report)
        error = None if own is None else _source_probe_error(own, bench)
        shift = bench.cached(key, partial(measure_shift, basis, target))
        found.append(Target(bench.feature_set.name, target.values, shift, analysis, error))
        bench.release()
    itself = source.cached(key, partial(measure_shift, basis, basis))
    own_error = own.test_error if own else None
    return ShiftStudy(
        Target(source.feature_set.name, basis.values, itself, own, own_error), found, warnings
    )


def _check_encoders(source: Workbench, targets: Sequence[Workbench]) -> list[str]:
    warnings, ours = [], source.feature_set
    for theirs in (bench.feature_set for bench in targets):
        if theirs.d != ours.d:
            raise InputError(
                f"{theirs.name} is {theirs.d} wide and {ours.name} is {ours.d}; "
                "source and target must come from one encoder."
            )
        for key in ("checkpoint", "pooling", "size"):
            one, other = ours.provenance.get(key), theirs.provenance.get(key)
            if one and other and one != other:
                warnings.append(f"{theirs.name} has the {key} {other}, and the source {one}.")
    return warnings


def _analysis(
    bench: Workbench, settings: Settings, warnings: list[str], progress: Progress
) -> Analysis | None:
    try:
        analysis = bench.analysis(settings, progress)
    except InputError as error:
        warnings.append(f"No probe for {bench.feature_set.name}. {error}")
        return None
    for check in analysis.failed_checks.values():
        warnings.append(f"{bench.feature_set.name}: {doubt(analysis, check)}")
    return analysis


def _source_probe_error(source: Analysis, target: Workbench) -> float | None:
    feature_set = target.feature_set
    code_of = {name: code for code, name in enumerate(source.classes)}
    labels = np.array([*(code_of.get(name, -1) for name in feature_set.classes), -1])
    labels = labels[feature_set.labels]
    if (labels < 0).all():
        return None

    def compute() -> float:
        layout = target.layout(source.settings)
        rows = np.intersect1d(layout.kept_rows, np.flatnonzero(labels >= 0))
        blocks = layout.reader.blocks(rows)
        top = np.concatenate([(block @ source.fitted.weights).argmax(axis=1) for block in blocks])
        return float(np.mean(top != labels[rows]))

    return target.cached(("error of", source.digest, source.settings), compute)
