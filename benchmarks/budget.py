"""How often the label budget's range holds the true need, and how wide it is."""

import math
import statistics
from collections.abc import Iterable

import numpy as np

import specviz
from benchmarks.measure import Options, report
from specviz.data.featureset import Role
from specviz.studies.budget import Need
from specviz.theory.extrapolation import first_below

MANY_CLASSES = "synthetic:alpha=0,d=64,k=100,separation=0.8,n=15000"
SEEDS = range(100, 104)  # the curves' habits were set on seeds under 20
Outcome = tuple[Need, float]  # what the budget said, and the further rows that it really took


def run(options: Options) -> None:
    cases = [("demo:dinov2-small", 120), ("demo:dinov2-small", 1500), (MANY_CLASSES, 1500)]
    if options.data:
        cases.append((str(options.data), 2000))
    for address, start in cases:
        rows = specviz.load(address)
        found = [each for seed in SEEDS for each in outcomes(rows, seed, start)]
        report(
            f"{rows.name}, from {start:,}", summary(found, start), "85%", hit_rate(found) >= 0.85
        )


def outcomes(rows: specviz.FeatureSet, seed: int, start: int) -> list[Outcome]:
    """Four targets a certificate, evenly between its value on `start` labelled rows and on all.

    The set's own test and prior rows stay as they are.
    """
    is_free = (rows.roles == Role.FREE) & (rows.labels >= 0)
    order = np.random.default_rng(seed).permutation(np.flatnonzero(is_free))
    features = rows.features[:]

    def first(count: float) -> specviz.FeatureSet:
        at = np.concatenate([order[: int(count)], np.flatnonzero(~is_free)])
        parts = features[at], rows.labels[at], rows.classes, rows.roles[at]
        return specviz.FeatureSet(rows.name, *parts)

    steps = math.ceil(math.log(len(order) / start, 1.6))
    counts = np.geomspace(start, len(order), steps + 1).round()
    budget = specviz.label_budget(first(start))
    later = [specviz.analyze(first(count)).certificates for count in counts[1:]]
    found = []
    for kind, so_far in budget.bounds.items():
        bounds = np.array([so_far[-1], *(each[kind].bound for each in later)])
        for target in np.linspace(bounds[0], bounds[-1], 6)[1:-1]:
            if (true := first_below(counts, bounds, target)) is not None:
                found.append((budget.need(kind, target), true - start))
    return found


def told(found: Iterable[Outcome]) -> list[tuple[float, float, float]]:
    """The low end, the truth and the high end, wherever the budget gave a range."""
    return [
        (need.low, true, need.high)
        for need, true in found
        if need.low is not None and need.high is not None
    ]


def hit_rate(found: list[Outcome]) -> float:
    return statistics.fmean(low <= true <= high for low, true, high in told(found))


def summary(found: list[Outcome], start: int) -> str:
    ranges = told(found)
    open_ended = sum(math.isinf(high) for _, _, high in ranges)
    return (
        f"in range for {hit_rate(found):.0%} of {len(ranges)} targets; cannot tell for "
        f"{len(found) - len(ranges)} more; the high end is open for {open_ended}, and typically "
        f"{typical_width(found, 0):.1f} times the low end in further rows, or "
        f"{typical_width(found, start):.1f} times in all rows"
    )


def typical_width(found: list[Outcome], start: int) -> float:
    """The median of the high end over the low end, with `start` rows added to each."""
    return statistics.median(
        (start + high) / max(start + low, 1) if math.isfinite(high) else math.inf
        for low, _, high in told(found)
    )
