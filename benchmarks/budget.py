"""How often the label budget's range, from a quarter of the rows, holds the true need."""

import numpy as np

import specviz
from benchmarks.measure import Options, report
from specviz.data import demo
from specviz.theory.extrapolation import first_below


def run(options: Options) -> None:
    for address in [*demo.ENCODERS, *([str(options.data)] if options.data else [])]:
        rows = specviz.load(address)
        draws = [needs_in_range(rows, seed) for seed in range(3)]
        hits = [hit for draw in draws for own in draw.values() for hit in own]
        told = [hit for hit in hits if hit is not None]
        measured = f"in range for {sum(told)} of {len(told)} targets; {hits.count(None)} not told"
        report(rows.name, measured, "most", 2 * sum(told) > len(told))


def needs_in_range(rows: specviz.FeatureSet, seed: int) -> dict[str, list[bool | None]]:
    """Four targets a certificate, evenly between its value on a quarter of the rows and on all."""
    order = np.random.default_rng(seed).permutation(np.flatnonzero(rows.labels >= 0))
    features, labels = rows.features[:][order], rows.labels[order]
    counts = np.geomspace(len(order) // 4, len(order), 6).round()
    budget = specviz.label_budget(features[: int(counts[0])], labels[: int(counts[0])])
    later = [specviz.analyze(features[: int(n)], labels[: int(n)]).to_dict() for n in counts]
    hits: dict[str, list[bool | None]] = {}
    for kind in budget.quotes:
        bounds = np.array([document["certificates"][kind]["bound"] for document in later])
        for target in np.linspace(bounds[0], bounds[-1], 6)[1:-1]:
            if (true := first_below(counts, bounds, target)) is not None:
                need = budget.need(kind, target)
                low, high = need.low, need.high
                hit = None if low is None or high is None else low <= true - counts[0] <= high
                hits.setdefault(kind, []).append(hit if hit is None else bool(hit))
    return hits
