"""Bringing a stored set up to date with its table of labels, without encoding anything again."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from specviz.data import store
from specviz.data.images import ImageSet
from specviz.data.load import load


def renew(path: Path, images: ImageSet, encoder_notes: Sequence[str]) -> None:
    """The set at `path` is of these very images and labels, but may lack a column of groups."""
    stored = load(path)
    assert stored.ids is not None
    kept = images.subset(np.flatnonzero(np.isin(images.ids, stored.ids)))
    then, now = (
        {title: names.tolist() for title, names in each.items()}
        for each in (stored.possible_groups, kept.possible_groups)
    )
    if then != now or stored.caveats != kept.caveats:
        notes = (*kept.notes, *encoder_notes)
        store.save(
            replace(
                stored, notes=notes, caveats=kept.caveats, possible_groups=kept.possible_groups
            ),
            path,
        )
