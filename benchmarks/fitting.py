"""The probe and the whole analysis against scikit-learn; the spectrum against BLAS and LAPACK."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from itertools import product

import numpy as np
from scipy import special
from sklearn.linear_model import LogisticRegression

import specviz
from benchmarks import mapped
from benchmarks.measure import Options, median_times, report
from specviz.arrays import Floats, Ints
from specviz.data.featureset import Role
from specviz.theory.basis import eigenbasis
from specviz.theory.rows import Rows, unit_length
from specviz.theory.spectrum import moments_of

_ACCURACY = 1e-5


def run(options: Options) -> None:
    features = specviz.load(options.data or "demo:dinov2-small")
    features = replace(features, features=np.asarray(features.features[:]))
    everything = unit_length(features.features[:].astype(np.float32))
    train = features.roles == Role.FREE
    rows, labels = everything[train], features.labels[train]
    report("data", f"{features.name}, {len(rows):,} rows to fit, d = {features.d}")
    for C in (0.316, 10):
        excess = _excess_over_optimum(rows, labels, C)
        rivals = _tuned_rivals(rows, labels, C, excess)
        ours = partial(specviz.fit_probe, rows, labels, C)
        own: dict[str, Callable[[], object]] = {"specviz": ours}
        if C == 0.316:
            own["analyze"] = lambda: specviz.analyze(replace(features))  # a copy has no digest yet
        times = median_times({**rivals, **own})
        fastest = min(rivals, key=times.__getitem__)
        ratio, reached = times[fastest] / times["specviz"], excess(ours().weights)
        report(
            f"probe at C = {C}",
            f"{times['specviz']:.3f} s (within {reached:.0e}) against {times[fastest]:.3f} s "
            f"for {fastest}: {ratio:.2f} times as fast",
            "at least 3",
            ratio >= 3 and reached <= _ACCURACY,
        )
        if "analyze" in times:
            ratio = times["analyze"] / times[fastest]
            measured = f"{times['analyze']:.3f} s: {ratio:.2f} such fits"
            report("whole analyze", measured, "at most 2", ratio <= 2)
    _spectrum(everything)
    runs = [mapped.cost_of(options.data or "demo:dinov2-small") for _ in range(7)]
    sorted(runs, key=lambda cost: cost.seconds)[3].report_additions("the median analysis")


def _excess_over_optimum(rows: Floats, labels: Ints, C: float) -> Callable[[Floats], float]:
    wide = rows.astype(np.float64)

    def objective(weights: Floats) -> float:
        logs = special.log_softmax(wide @ weights, axis=1)[np.arange(len(wide)), labels]
        return float(-logs.mean() + np.sum(weights.astype(float) ** 2) / (2 * C * len(wide)))

    optimum = objective(_scikit_learn(wide, labels, C, "newton-cg", 1e-10))
    return lambda weights: objective(weights) / optimum - 1


def _tuned_rivals(
    rows: Floats, labels: Ints, C: float, excess: Callable[[Floats], float]
) -> dict[str, Callable[[], Floats]]:
    """Each solver in each precision, at the loosest tolerance that is accurate enough."""
    rivals: dict[str, Callable[[], Floats]] = {}
    for solver, dtype in product(("lbfgs", "newton-cg"), ("float32", "float64")):
        for tolerance in np.geomspace(1e-3, 1e-7, 13):
            fit = partial(_scikit_learn, rows.astype(dtype), labels, C, solver, tolerance)
            if excess(fit()) <= _ACCURACY:
                rivals[f"{solver} in {dtype}"] = fit
                break
    return rivals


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
