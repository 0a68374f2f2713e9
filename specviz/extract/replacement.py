"""Putting a feature set in the place of a stored one, whole or not at all."""

import shutil
from pathlib import Path

from specviz.data import store
from specviz.data.atomic import remove_drafts
from specviz.data.featureset import FeatureSet

_DRAFT = ".update"


def save_over(feature_set: FeatureSet, path: Path) -> None:
    """Other files in the set's folder stay. No other writer of `path` may be running."""
    # A merge that was killed leaves a draft as large as the features.
    for target in (path, path / "features.npy"):
        remove_drafts(target)
    draft = path / _DRAFT
    shutil.rmtree(draft, ignore_errors=True)
    if not store.is_stored_folder(path):  # a single .npz is replaced in one step
        store.save(feature_set, path)
        return
    try:
        store.save(feature_set, draft / "new")
        (draft / "old").mkdir()
        _exchange(path, draft / "new", draft / "old")
    finally:
        if store.is_stored_folder(path):
            shutil.rmtree(draft, ignore_errors=True)


def _exchange(folder: Path, new: Path, old: Path) -> None:
    """The manifest leaves first and comes last, so that a mix of two sets can never be opened."""
    for name in store.FILES:
        shutil.copymode(folder / name, new / name)
    try:
        for name in reversed(store.FILES):
            (folder / name).replace(old / name)
        for name in store.FILES:
            (new / name).replace(folder / name)
    finally:
        if not store.is_stored_folder(folder):
            for name in store.FILES:
                if (old / name).exists():
                    (old / name).replace(folder / name)
