"""Tuning and comparing, against scikit-learn's LogisticRegressionCV and the first release."""

import subprocess
import sys
import warnings
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.linear_model import LogisticRegressionCV

import specviz
from benchmarks import first_release
from benchmarks.measure import Options, median_times, report
from specviz.data import demo
from specviz.studies.workbench import Workbench
from specviz.theory.crossvalidation import CANDIDATES, FOLDS


def run(options: Options) -> None:
    warnings.simplefilter("ignore", FutureWarning)
    if options.data:
        _tuned_analysis(specviz.load(options.data), 3)
    _tuned_analysis(specviz.load(demo.DEFAULT), 1.5)
    _quick_comparison()
    _full_comparison(options.scratch)


def _rival(features: specviz.FeatureSet, solver: str) -> Callable[[], float]:
    """It gets our rows ready-made, with our folds, and gives its held-out error."""
    layout = Workbench(features).layout(specviz.Settings(tune=True))
    split, labels = layout.split, features.labels
    train, test = layout.reader.read(split.fit), layout.reader.read(split.test)
    fold_of = np.random.default_rng(0).permutation(split.anchor_fit) % FOLDS
    folds = [(np.flatnonzero(fold_of != i), np.flatnonzero(fold_of == i)) for i in range(FOLDS)]
    model = LogisticRegressionCV(
        Cs=CANDIDATES, cv=folds, solver=solver, fit_intercept=False, max_iter=1000
    )
    return lambda: float(1 - model.fit(train, labels[split.fit]).score(test, labels[split.test]))


def _tuned_analysis(features: specviz.FeatureSet, target: float) -> None:
    def ours() -> float:
        return float(specviz.analyze(replace(features), tune=True).to_dict()["probe"]["test_error"])

    rivals = {solver: _rival(features, solver) for solver in ("lbfgs", "newton-cg")}
    times = median_times({**rivals, "specviz": ours}, 3)
    fastest = min(rivals, key=times.__getitem__)
    ratio, own, theirs = times[fastest] / times["specviz"], ours(), rivals[fastest]()
    report(
        f"tuned analyze of {features.name}",
        f"{times['specviz']:.2f} s (error {own:.4f}) against {times[fastest]:.2f} s "
        f"({theirs:.4f}) for {fastest}: {ratio:.2f} times as fast",
        f"at least {target}, and an error within 0.005",
        ratio >= target and own <= theirs + 0.005,
    )


def _quick_comparison() -> None:
    sets = [specviz.load(address) for address in demo.ENCODERS]
    rivals = [_rival(each, "newton-cg") for each in sets]
    times = median_times(
        {
            "rival": lambda: [rival() for rival in rivals],
            "specviz": lambda: specviz.compare([replace(e) for e in sets], quick=True).to_dict(),
        },
        3,
    )
    ratio = times["rival"] / times["specviz"]
    measured = f"{times['specviz']:.1f} s against {times['rival']:.1f} s: {ratio:.2f} times as fast"
    report("quick comparison of the demo", measured, "at least 2", ratio >= 2)


def _full_comparison(scratch: Path) -> None:
    """Both as whole commands. The release is taken from the repository's history."""
    release = first_release.unpacked(scratch)
    if release is None:
        return
    command = [sys.executable, "-m", "specviz", "compare", *demo.ENCODERS, "--json", "--no-cache"]
    run_in = partial(subprocess.run, command, check=True, capture_output=True)
    times = median_times(
        {"old": partial(run_in, cwd=release), "new": partial(run_in, cwd=first_release.REPOSITORY)},
        1,
    )
    ratio = times["old"] / times["new"]
    measured = f"{times['new']:.1f} s against {times['old']:.1f} s: {ratio:.2f} times as fast"
    work = f"full comparison of the demo, against {first_release.COMMIT}"
    report(work, measured, "at least 3", ratio >= 3)
