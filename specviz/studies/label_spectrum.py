"""Where the labels live: how much of them the top directions of each encoder explain."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
from scipy import sparse

from specviz.analysis.settings import Settings
from specviz.arrays import Floats, row_slices
from specviz.display.result import Result
from specviz.display.sections import Answer, Chart, Rate, Section, Table
from specviz.errors import InputError
from specviz.progress import Progress, silent, step
from specviz.studies.workbench import Workbench
from specviz.text import Text, named
from specviz.theory.spectrum import cumulative_share, effective_dimension, label_shares
from specviz.words import counted

_CLEAR_LEAD = 0.03  # of the labels' variance


@dataclass(frozen=True)
class Shares:
    """Running sums over the directions of the centred train rows, by rank."""

    labels: Floats
    shuffled: Floats
    variance: Floats
    d_eff: float
    classes: int

    def in_top(self, count: int) -> tuple[float, float, float]:
        at = min(count, len(self.labels)) - 1
        return self.labels[at], self.shuffled[at], self.variance[at]


@dataclass(frozen=True)
class LabelSpectra(Result):
    shares: dict[str, Shares]

    @property
    def top(self) -> int:
        """As many directions as there are classes, since fewer could not explain them all."""
        first = next(iter(self.shares.values()))
        return min(first.classes, len(first.labels))

    title = "Where the labels live"

    def sections(self) -> Iterator[Section]:
        yield Answer(self._finding())
        caption = (
            "A linear probe works where few directions explain most of the labels. The curves come "
            "from the centred train rows. Many directions explain even shuffled labels a little, "
            "which the dotted lines show."
        )
        yield Chart("labels", "directions:label_panels", (self,), caption)
        top = {
            f"labels_in_top_{self.top}": f"labels in the top {self.top}",
            f"shuffled_in_top_{self.top}": "shuffled labels",
            f"variance_in_top_{self.top}": "variance",
        }
        rows = [
            {"name": name, "d_eff_centered": each.d_eff}
            | dict(zip(top, map(Rate, each.in_top(self.top)), strict=True))
            for name, each in self.shares.items()
        ]
        yield Table("labels", rows, {"name": "encoder", "d_eff_centered": "centred d_eff"} | top)

    def _finding(self) -> Text:
        """About the first set, and whether the smallest d_eff goes with the best top directions."""
        (title, first) = next(iter(self.shares.items()))
        top = counted(self.top, "direction")
        labels, shuffled, variance = first.in_top(self.top)
        finding = f"The top {top} of " + named(title)
        finding += (
            f" hold {variance:.0%} of its variance and explain {labels:.0%} of the labels, where "
            f"shuffled labels give {shuffled:.1%}."
        )
        beyond_chance = {
            key: np.subtract(*each.in_top(self.top)[:2]) for key, each in self.shares.items()
        }
        narrowest = min(self.shares, key=lambda key: self.shares[key].d_eff)
        best = max(beyond_chance, key=beyond_chance.__getitem__)
        if beyond_chance[best] - beyond_chance[narrowest] < _CLEAR_LEAD:
            return finding
        worse, better = (self.shares[key].in_top(self.top)[0] for key in (narrowest, best))
        finding += " " + named(narrowest) + f" has the smallest centred d_eff, yet its top {top} "
        finding += f"explain {worse:.0%}, against {better:.0%} for " + named(best)
        return finding + ". d_eff cannot see that, since it reads no label."


def label_spectra(
    benches: Sequence[Workbench], settings: Settings, progress: Progress = silent
) -> LabelSpectra:
    """Of the sets that have two or more classes among train rows that are not all alike."""
    rows = settings.for_rows()
    found = {}
    for index, bench in enumerate(benches):
        name = bench.feature_set.name
        measure = partial(_shares, bench, rows, step(progress, index, len(benches), name))
        if bench.feature_set.is_labelled and (shares := bench.cached(("labels", rows), measure)):
            found[name] = shares
    if not found:
        raise InputError("To see where the labels live, a set needs train rows of two classes.")
    return LabelSpectra(found)


def _shares(bench: Workbench, settings: Settings, progress: Progress) -> Shares | None:
    """From the train rows alone, so that choosing an encoder by it reads no test label."""
    layout = bench.layout(settings, progress).without_constant()
    rows = np.sort(layout.split.fit)
    reader = layout.reader
    k = len(bench.feature_set.classes)
    labels = bench.feature_set.labels[rows]
    if np.count_nonzero(counts := np.bincount(labels, minlength=k)) < 2:
        return None
    orders = labels, np.random.default_rng([settings.seed, 3]).permutation(labels)
    sums = np.zeros((2, k, reader.width))
    runs = row_slices(len(rows), bench.feature_set.d)
    for run, block in zip(runs, reader.blocks(rows, progress), strict=True):
        wide = block.astype(float)
        for own, order in zip(sums, orders, strict=True):
            own += sparse.eye_array(k, format="csc")[:, order[run]] @ wide
    basis = layout.scatter(rows, progress).basis(centered=True)
    real, shuffled = (np.cumsum(label_shares(basis, own, counts)) for own in sums)
    if not len(real):
        return None
    variance = cumulative_share(basis.values)[: len(real)]
    return Shares(real, shuffled, variance, effective_dimension(basis.values), k)
