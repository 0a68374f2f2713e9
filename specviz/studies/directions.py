"""One eigendirection, seen through the rows at its two ends and each class's place along it."""

from dataclasses import dataclass

import numpy as np

from specviz.analysis.layout import Layout
from specviz.analysis.settings import Settings
from specviz.arrays import Floats, Ints
from specviz.progress import Progress, silent
from specviz.studies.workbench import Workbench
from specviz.theory.basis import Eigenbasis

MOST_ROWS = 20_000
AT_EACH_END = 6
_MOSTLY = 0.5
QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)


@dataclass(frozen=True)
class Direction:
    vector: Floats
    value: float  # its eigenvalue
    variance_share: float
    lowest: Ints  # positions in the feature set, the most extreme first
    highest: Ints
    spreads: dict[str, list[float]]  # by class, the QUANTILES of its rows along the direction
    rows: int  # that were looked at
    mean_share: float = 0  # of its eigenvalue, the part that comes from the mean row

    @property
    def is_mostly_the_mean(self) -> bool:
        return self.mean_share > _MOSTLY


def reported_direction(
    bench: Workbench, settings: Settings, rank: int, centered: bool, progress: Progress = silent
) -> Direction:
    """Of the spectrum of all rows. Ranks start at 1."""
    settings = settings.for_rows()

    def compute() -> Direction:
        layout = bench.layout(settings, progress).without_constant()

        def decomposed() -> Eigenbasis:
            return layout.whole_scatter(progress).basis(centered)

        basis = bench.cached(("basis", settings, centered), decomposed)
        return _along(layout, basis, rank, settings.seed, progress, centered)

    return bench.cached(("direction", settings, centered, rank), compute)


def prior_direction(
    bench: Workbench, settings: Settings, rank: int, progress: Progress = silent
) -> Direction:
    """Of the prior rows, along which the bounds and Phi are measured."""

    def compute() -> Direction:
        basis = bench.analysis(settings, progress).prior_basis
        return _along(bench.layout(settings, progress), basis, rank, settings.seed, progress)

    return bench.cached(("prior direction", settings.for_rows(), rank), compute)


def _along(
    layout: Layout,
    basis: Eigenbasis,
    rank: int,
    seed: int,
    progress: Progress,
    centered: bool = False,
) -> Direction:
    vector = basis.columns(rank - 1, rank)[:, 0]
    value = float(basis.values[rank - 1])
    # An eigenvector's sign is arbitrary, and would swap the two ends between machines.
    vector = vector * np.sign(vector[np.abs(vector).argmax()])
    rows = np.sort(np.random.default_rng(seed).permutation(layout.kept_rows)[:MOST_ROWS])
    places = np.concatenate([block @ vector for block in layout.reader.blocks(rows, progress)])
    mean = 0.0 if centered else float(places.mean())
    mean_share = mean**2 / (float(np.mean(places**2)) or 1)
    if mean_share > _MOSTLY and mean < 0:  # so that it points along the mean row
        vector, places = -vector, -places
    feature_set = layout.reader.feature_set
    ordered = rows[np.argsort(places, kind="stable")]
    labels = feature_set.labels[rows]
    shown = min(AT_EACH_END, len(rows) // 2)
    spreads = {
        feature_set.classes[code]: np.quantile(places[labels == code], QUANTILES).tolist()
        for code in np.unique(labels[labels >= 0])
    }
    share = value / (float(basis.values.sum()) or 1)
    return Direction(
        vector, value, share, ordered[:shown], ordered[::-1][:shown], spreads, len(rows), mean_share
    )
