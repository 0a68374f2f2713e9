"""The feature sets that one visitor can choose from, and the caches behind them."""

import gc
import threading
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path

import numpy as np
import streamlit as st
from cachetools import LRUCache, cached

from specviz.data import demo, library
from specviz.data.decision import NONE
from specviz.data.featureset import FeatureSet
from specviz.data.groups import named_groups
from specviz.data.home import home_folder
from specviz.data.load import load
from specviz.data.synthetic import Synthetic
from specviz.figures.style import PALETTE
from specviz.studies.cache import ResultCache
from specviz.studies.workbench import Workbench
from specviz.ui.access import is_read_only
from specviz.ui.keeping import serial

SYNTHETIC = "Synthetic"
_OPEN_BYTES = 1 << 30


@dataclass(frozen=True)
class Source:
    """A feature set that may not have been opened yet."""

    title: str
    address: str = ""
    private: FeatureSet | None = None  # an upload that only this visitor's session holds
    groups: str | None = None  # what the visitor has said of the set's possible groups

    @property
    def library_name(self) -> str | None:
        return (
            self.address.removeprefix(library.PREFIX)
            if self.address.startswith(library.PREFIX)
            else None
        )

    @property
    def key(self) -> object:
        """Changes when the content does."""
        if self.private is not None:
            # Not its digest, which leaves out its notes and the names of its columns.
            return self.title, serial(self.private), self.groups
        stamp = self.library_name and library.stamp(self.library_name)
        return self.title, self.address, stamp, self.groups

    @property
    def is_open(self) -> bool:
        with _open.cache_lock:  # type: ignore[union-attr]
            return self.key in _open.cache  # type: ignore[operator]

    def open(self) -> FeatureSet:
        return _open(self) if self.private is None else _grouped(self.private, self.groups)

    def bench(self, is_private: bool = False) -> Workbench:
        results = _results(home_folder("results"))
        return Workbench(self.open(), results, on_disk=self.private is None and not is_private)


@cache
def _results(folder: Path) -> ResultCache:
    return ResultCache(folder)


def _weight(feature_set: FeatureSet) -> float:
    """Roughly its memory, but such that at least two sets and at most 32 stay open."""
    size = feature_set.n * feature_set.d * feature_set.features.dtype.itemsize
    if isinstance(feature_set.features, np.memmap):
        size = 0
    return min(max(size, _OPEN_BYTES / 32), _OPEN_BYTES / 2)


@cached(
    LRUCache(_OPEN_BYTES, _weight), key=lambda source: source.key, condition=threading.Condition()
)
def _open(source: Source) -> FeatureSet:
    opened = replace(load(library.resolved(source.address)), name=source.title)
    if is_read_only():  # or the weights that visitors download would name a path on the server
        provenance = {k: v for k, v in opened.provenance.items() if k != "weights_path"}
        opened = replace(opened, provenance=provenance)
    return _grouped(opened, source.groups)


def _grouped(feature_set: FeatureSet, said: str | None) -> FeatureSet:
    """One answer serves all the sets on a page, and some of them may have no such column."""
    if feature_set.possible_groups and said in (NONE, *feature_set.possible_groups):
        return named_groups(feature_set, said)
    return feature_set


def close(source: Source) -> None:
    """Windows neither removes nor moves a file that is still mapped."""
    with _open.cache_lock:  # type: ignore[union-attr]
        _open.cache.pop(source.key, None)  # type: ignore[union-attr]
    gc.collect()


def private_uploads() -> dict[str, FeatureSet]:
    uploads: dict[str, FeatureSet] = st.session_state.setdefault("_private_uploads", {})
    return uploads


def sources(synthetic: Synthetic) -> dict[str, Source]:
    """By title. Titles stand in links, so they must not depend on what else is listed."""
    found = [Source(title, address) for address, title in demo.ENCODERS.items()]
    found += [Source(library_title(name), library.PREFIX + name) for name in library.names()]
    found += [Source(title, private=upload) for title, upload in private_uploads().items()]
    found.append(Source(SYNTHETIC, synthetic.address))
    found += [Source(title, address) for address, title in demo.TARGETS.items()]
    return {source.title: source for source in found}


def library_title(name: str) -> str:
    shipped = {*demo.ENCODERS.values(), *demo.TARGETS.values(), SYNTHETIC}
    return f"{name} [library]" if name in shipped else name


def colours(titles: list[str]) -> dict[str, str]:
    """A colour for each title that is the same on every page."""
    targets = list(demo.TARGETS.values())
    own = [title for title in titles if title not in targets]
    found = {title: PALETTE[index % len(PALETTE)] for index, title in enumerate(own)}
    return found | dict(zip(targets, PALETTE[1:], strict=False))  # beside the source's blue
