"""The probe and the whole analysis against scikit-learn; the spectrum against BLAS and LAPACK."""

import time
from bisect import bisect_left
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product
from pathlib import Path

import numpy as np
from scipy import special
from sklearn.linear_model import LogisticRegression

import specviz
from benchmarks import mapped
from benchmarks.measure import Options, hundred_classes_beside, median_times, report
from specviz.arrays import Floats, Ints
from specviz.data.featureset import Role
from specviz.theory.basis import eigenbasis
from specviz.theory.rows import Rows, unit_length
from specviz.theory.spectrum import moments_of

_ACCURACY = 1e-5
_TOLERANCES = np.geomspace(1e-3, 1e-7, 13).tolist()
_TARGET = 4


def run(options: Options) -> None:
    source = options.data or "demo:dinov2-small"
    features = _in_memory(source)
    _probe(features, with_analysis=True)
    _spectrum(unit_length(features.features[:].astype(np.float32)))
    runs = [mapped.cost_of(source) for _ in range(7)]
    sorted(runs, key=lambda cost: cost.seconds)[3].report_additions("the median analysis")
    hundred = hundred_classes_beside(options.data)
    if hundred and hundred != options.data:
        _probe(_in_memory(hundred), with_analysis=False)


def _in_memory(source: Path | str) -> specviz.FeatureSet:
    features = specviz.load(source)
    return replace(features, features=np.asarray(features.features[:]))


def _probe(features: specviz.FeatureSet, with_analysis: bool) -> None:
    train = features.roles == Role.FREE
    rows, labels = unit_length(features.features[train].astype(np.float32)), features.labels[train]
    classes = len(features.classes)
    report("data", f"{features.name}, {len(rows):,} rows to fit, d = {features.d}, k = {classes}")
    for C in (0.316, 10):
        ours = partial(specviz.fit_probe, rows, labels, C)
        weights = ours().weights
        excess = _excess_over_optimum(rows, labels, C, weights)
        rivals = _tuned_rivals(rows, labels, C, excess)
        own: dict[str, Callable[[], object]] = {"specviz": ours}
        if with_analysis and C == 0.316:
            own["analyze"] = lambda: specviz.analyze(replace(features))  # a copy has no digest yet
        times = median_times({**rivals, **own}, 5)
        fastest = min(rivals, key=times.__getitem__)
        ratio, reached = times[fastest] / times["specviz"], excess(weights)
        report(
            f"probe of {classes} classes at C = {C}",
            f"{times['specviz']:.3f} s (within {reached:.0e}) against {times[fastest]:.3f} s "
            f"for {fastest}: {ratio:.2f} times as fast",
            f"at least {_TARGET}",
            ratio >= _TARGET and reached <= _ACCURACY,
        )
        if "analyze" in times:
            ratio = times["analyze"] / times[fastest]
            measured = f"{times['analyze']:.3f} s: {ratio:.2f} such fits"
            report("whole analyze", measured, "at most 2", ratio <= 2)


def _excess_over_optimum(
    rows: Floats, labels: Ints, C: float, near: Floats
) -> Callable[[Floats], float]:
    """The optimum is scikit-learn's, in float64. Starting it `near` there only saves time."""
    wide = rows.astype(np.float64)

    def objective(weights: Floats) -> float:
        logs = special.log_softmax(wide @ weights, axis=1)[np.arange(len(wide)), labels]
        return float(-logs.mean() + np.sum(weights.astype(float) ** 2) / (2 * C * len(wide)))

    model = LogisticRegression(
        C=C, solver="newton-cg", tol=1e-8, fit_intercept=False, warm_start=True
    )
    model.coef_ = near.T.copy()
    optimum = objective(model.fit(wide, labels).coef_.T)
    return lambda weights: objective(weights) / optimum - 1


def _tuned_rivals(
    rows: Floats, labels: Ints, C: float, excess: Callable[[Floats], float]
) -> dict[str, Callable[[], Floats]]:
    """Each solver in each precision, unless it is too inaccurate or clearly not the fastest."""
    rivals: dict[str, Callable[[], Floats]] = {}
    seconds: dict[str, float] = {}
    for solver, dtype in product(("lbfgs", "newton-cg"), ("float32", "float64")):
        fit = partial(_scikit_learn, rows.astype(dtype), labels, C, solver)
        if found := _loosest_tolerance(fit, excess):
            name = f"{solver} in {dtype}"
            tolerance, seconds[name] = found
            rivals[name] = partial(fit, tolerance)
    least = min(seconds.values())
    return {name: rival for name, rival in rivals.items() if seconds[name] < 1.4 * least}


def _loosest_tolerance(
    fit: Callable[[float], Floats], excess: Callable[[Floats], float]
) -> tuple[float, float] | None:
    """With its time. A tighter one only goes further along the same path, so bisection finds it."""
    seconds: dict[float, float] = {}

    def is_accurate(tolerance: float) -> bool:
        start = time.perf_counter()
        weights = fit(tolerance)
        seconds[tolerance] = time.perf_counter() - start
        return excess(weights) <= _ACCURACY

    place = bisect_left(_TOLERANCES, True, key=is_accurate)
    if place == len(_TOLERANCES):
        return None
    return _TOLERANCES[place], seconds[_TOLERANCES[place]]


def _scikit_learn(rows: Floats, labels: Ints, C: float, solver: str, tolerance: float) -> Floats:
    model = LogisticRegression(
        C=C, solver=solver, tol=tolerance, fit_intercept=False, max_iter=5000
    )
    return np.asarray(model.fit(rows, labels).coef_.T)


def _spectrum(rows: Floats) -> None:
    stored, wide = Rows.of(rows), rows.astype(np.float64)

    def ours() -> object:
        moments = moments_of((block for _, block in stored.blocks()), stored.width)
        return eigenbasis(moments.second_moment)

    times = median_times({"ours": ours, "bare": lambda: np.linalg.eigh(wide.T @ wide)}, 11)
    ratio = times["ours"] / times["bare"]
    report(
        "second moment and eigenpairs",
        f"{times['ours']:.3f} s from float32 chunks against {times['bare']:.3f} s on a ready "
        f"float64 array: {ratio:.2f} times",
        "at most 1.3",
        ratio <= 1.3,
    )
