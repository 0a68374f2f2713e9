"""Training on the bound with 100 classes, against a plain analysis."""

from dataclasses import replace

import specviz
from benchmarks.measure import Options, hundred_classes_beside, median_times, report
from specviz.data.synthetic import Synthetic

# On the CIFAR-100 features, from training with the exact loss and a tolerance of 1e-5.
CONVERGED = {"randomized": 0.7749, "drawn": 0.7678, "deployed": 0.9619, "deployed_gap": 0.9260}


def run(options: Options) -> None:
    if folder := hundred_classes_beside(options.data):
        _compare(specviz.load(folder), CONVERGED)
    else:
        _compare(Synthetic(d=384, k=100, n=20_000).feature_set(), {})


def _compare(features: specviz.FeatureSet, converged: dict[str, float]) -> None:
    found = {}

    def analyze(trained: bool) -> None:
        found[trained] = specviz.analyze(replace(features), train_on_bound=trained).bounds

    times = median_times({"plain": lambda: analyze(False), "trained": lambda: analyze(True)}, 3)
    ratio = times["trained"] / times["plain"]
    measured = f"{times['trained']:.1f} s against {times['plain']:.1f} s: {ratio:.1f} times as long"
    report(f"training on the bound, on {features.name}", measured, "at most 15", ratio <= 15)
    for key in CONVERGED:
        plain, trained = found[False][key], found[True][key]
        assert trained.bound is not None
        measured = f"{trained.bound:.4f}, from {plain.bound:.4f}"
        if key in converged:
            most = converged[key] + 0.003
            report(trained.title, measured, f"at most {most:.4f}", trained.bound <= most)
        else:
            report(trained.title, measured)
