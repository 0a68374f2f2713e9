"""The prior rows that name each class. They depend on the rows alone, and on no other setting."""

from dataclasses import replace

import numpy as np

from specviz.analysis.prepare import Prepared
from specviz.progress import Progress
from specviz.theory.cluster_search import Naming, find_naming
from specviz.theory.clusters import fits_in_memory, pool_places

STAGE = "Naming the classes by clusters"


def can_be_named(prepared: Prepared) -> bool:
    k = len(prepared.layout.reader.feature_set.classes)
    return fits_in_memory(len(prepared.layout.split.prior), prepared.train.width, k)


def name_classes(prepared: Prepared, progress: Progress) -> Naming:
    """Its rows are positions in the feature set."""
    split, reader = prepared.layout.split, prepared.layout.reader
    labels, k = reader.feature_set.labels[split.train], len(reader.feature_set.classes)
    places = split.prior[pool_places(len(split.prior), k)]

    def tick(*_: object) -> None:
        progress(STAGE, 0)

    pool = np.concatenate(list(reader.blocks(places, tick)))
    found = find_naming(pool, prepared.prior_basis, prepared.train, labels, k, tick)
    return replace(found, rows=places[found.rows], members=places[found.members])
