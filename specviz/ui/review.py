"""What was understood of some files or images, with the controls that change it."""

from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import fields
from typing import Any, TypeVar

import numpy as np
import streamlit as st

from specviz.analysis.prepare import check_can_be_analysed
from specviz.analysis.settings import Settings
from specviz.data import library, limits
from specviz.data.decide.offers import offers
from specviz.data.decision import Choices
from specviz.data.featureset import FeatureSet
from specviz.data.images import ImageSet
from specviz.data.images.thumbnails import thumbnails_of
from specviz.data.listing import list_source
from specviz.data.load import Reading, inspect, tally
from specviz.display import html
from specviz.display.sections import Table
from specviz.errors import InputError
from specviz.progress import Progress
from specviz.studies.workbench import Workbench
from specviz.ui import memo, show, wording
from specviz.ui.waiting import wait_for

Result = TypeVar("Result")
_A_ROW = 3
_CLASSES_SHOWN = 8
_PICTURES_A_CLASS = 3


def kept(slot: str, key: object, work: Callable[[Progress], Result]) -> Result:
    """Slow work whose result the session remembers."""
    return memo.kept(slot, key, lambda: wait_for((slot, key), work))


def of_files(files: dict[str, Any], form: str, limit: int) -> tuple[dict[str, Any], FeatureSet]:
    """The arguments of `load`, and what they give."""
    paths = [p for own in files.values() for p in (own if isinstance(own, list) else [own])]
    stamp = library.stamp_of(paths)

    def offered(progress: Progress) -> dict[str, list[str]]:
        with limits.unpacked_limit(limit):
            return offers({name: list_source(file) for name, file in files.items()}, pieces)

    def read(progress: Progress) -> tuple[Reading, str]:
        progress("Reading the files", 0)
        with limits.unpacked_limit(limit):
            reading = inspect(**options)
        return reading, _obstacle(reading.feature_set, progress)

    pieces = Choices(
        **{name: st.session_state.get(f"_{form}_{name}") for name in ("pooling", "pieces")}
    )
    outcome = st.container()
    st.markdown("**To read it otherwise**")
    options = files | choices(form, kept("offers", (files, stamp, pieces), offered))
    with outcome:
        try:
            reading, obstacle = kept("preview", (options, stamp), read)
        except InputError as error:
            st.error(wording.markdown(error.message))
            st.stop()
        found = reading.feature_set
        groups = "" if found.groups is None else f" in {len(np.unique(found.group_codes)):,} groups"
        _summary(f"{found.n:,} rows of {found.d:,} features", groups, found, obstacle)
        rows = reading.first_rows()
        for row in rows:
            row["features"] = " ".join(f"{value:.3g}" for value in row["features"]) + " …"
        st.html(html.table(Table("first-rows", rows)))
    return options, found


def of_images(images: ImageSet) -> None:
    _summary(f"{len(images):,} images", "", images, "")
    codes = [*range(min(len(images.classes), _CLASSES_SHOWN)), -1]
    rows = [
        int(row)
        for code in codes
        for row in np.flatnonzero(images.labels == code)[:_PICTURES_A_CLASS]
    ]
    names = {row: str(images.ids[row]) for row in rows}
    captions = {
        row: ([*images.classes, "no label"][images.labels[row]], names[row]) for row in rows
    }
    show.pictures(thumbnails_of(images.container, names, images.pixel_range), captions)


def choices(
    form: str, keys: Mapping[str, Sequence[str]], only: Collection[str] | None = None
) -> dict[str, str]:
    """A control for each of `Choices`. `keys` are the arrays and columns that they may name."""
    wanted = [each for each in fields(Choices) if only is None or each.name in only]
    chosen = {}
    for at, each in enumerate(wanted):
        if at % _A_ROW == 0:
            columns = st.columns(_A_ROW)
        meaning = each.metadata["meaning"]
        chosen[each.name] = columns[at % _A_ROW].selectbox(
            each.metadata["title"],
            each.metadata["options"] or keys.get(each.name, []),
            index=None,
            placeholder="work it out",
            help=f"{meaning[0].upper()}{meaning[1:]}.",
            accept_new_options=not each.metadata["options"],
            key=f"_{form}_{each.name}",
        )
    return {name: value for name, value in chosen.items() if value is not None}


def _summary(what: str, groups: str, found: FeatureSet | ImageSet, obstacle: str) -> None:
    counted = tally(found.labels, found.classes, found.roles)
    counts = [
        f"{wording.markdown(name)} {count:,}"
        for name, count in list(counted["class_counts"].items())[:_CLASSES_SHOWN]
    ]
    if len(found.classes) > _CLASSES_SHOWN:
        counts.append("…")
    classes = f"{len(found.classes):,} classes ({', '.join(counts)})" if counts else "no labels"
    test = ""
    if test_rows := counted["roles"]["test"]:
        test = f", and {test_rows:,} set aside for testing"
    notes = "".join(f"\n- {wording.markdown(note)}" for note in found.notes)
    say = st.warning if obstacle else st.success
    say(f"**{what}**{groups}, with {classes}{test}. {wording.markdown(obstacle)}{notes}")


def _obstacle(feature_set: FeatureSet, progress: Progress) -> str:
    """Why no probe could be fitted, if so. Broken rows are an error."""
    layout = Workbench(feature_set).layout(Settings(device="cpu"), progress)
    try:
        check_can_be_analysed(layout)
    except InputError as error:
        return error.message
    return ""
