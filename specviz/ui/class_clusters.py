"""Each class beside the prior rows that name it, a few classes at a time."""

from collections.abc import Mapping, Sequence
from html import escape

import numpy as np
import streamlit as st

from specviz.analysis import named_classes
from specviz.analysis.named_classes import NamedClass
from specviz.arrays import Ints
from specviz.data.featureset import FeatureSet
from specviz.text import listed
from specviz.ui.links import choice_or, clear_on_change
from specviz.ui.row_images import row_name, trusted_thumbnails
from specviz.words import counted

AT_A_TIME = 10
_FIRST = "from_class"
_NAMING_ROWS = 3
_OF_A_CLUSTER = 7
_NAMED_OF_A_CLUSTER = 2  # where there are no images
_SHARES = 3


def start_at(name: str) -> None:
    st.session_state[_FIRST] = name


def pager(feature_set: FeatureSet, found: Sequence[NamedClass]) -> range:
    """The positions in `found` to show. It has controls only where they do not all fit."""
    if len(found) <= AT_A_TIME:
        return range(len(found))
    clear_on_change(feature_set.name, _FIRST)
    names = [each.name for each in found]
    controls = st.container(horizontal=True, vertical_alignment="bottom")
    label = "Start at the class (or click its bar)"
    start = names.index(choice_or(names[0], controls, label, feature_set.classes, _FIRST))
    stop = min(start + AT_A_TIME, len(names))
    worse, better = names[max(start - AT_A_TIME, 0)], names[min(stop, len(names) - 1)]
    controls.button("Worse", on_click=start_at, args=(worse,), disabled=start == 0)
    controls.button("Better", on_click=start_at, args=(better,), disabled=stop == len(names))
    return range(start, stop)


def gallery(feature_set: FeatureSet, found: Sequence[NamedClass], shown: range, unit: str) -> None:
    samples = {at: _samples(found[at]) for at in shown}
    rows = {int(row) for own in samples.values() for sample in own for row in sample}
    images = trusted_thumbnails(feature_set, rows)
    blocks = []
    for at in shown:
        each = found[at]
        strips = [_strip(feature_set, sample, images) for sample in samples[at]]
        if more := len(each.rows) - len(strips):
            strips.append(f"<p>It has {counted(more, 'more naming row')}.</p>")
        blocks.append(
            f'<div class="named-class"><p><b>{at + 1:,}. {escape(each.name)}</b> · '
            f"{each.nats:.1f} nats<br>{escape(named_classes.in_words(each, unit))}</p>"
            f"<div>{''.join(strips)}{_contents(feature_set, each)}</div></div>"
        )
    st.html("".join(blocks))


def _samples(each: NamedClass) -> list[Ints]:
    """A naming row, then rows from the middle of its cluster out to the edge."""
    samples = []
    for row, members in zip(each.rows[:_NAMING_ROWS], each.members, strict=False):
        others = members[members != row]
        places = np.linspace(0, len(others) - 1, min(len(others), _OF_A_CLUSTER))
        samples.append(np.array([row, *others[places.round().astype(int)]]))
    return samples


def _strip(feature_set: FeatureSet, rows: Ints, images: Mapping[int, str]) -> str:
    names = {row: escape(_with_label(feature_set, row)) for row in map(int, rows)}
    if not names.keys() & images.keys():
        first, *others = names.values()
        some = listed(others[:_NAMED_OF_A_CLUSTER])
        return f"<p>Named by <b>{first}</b>, whose cluster includes {some}.</p>"
    cells = [
        f'<img src="{images[row]}" alt="{name}" title="{name}">'
        if row in images
        else f"<span>{name}</span>"
        for row, name in names.items()
    ]
    return f'<div class="cluster">{"".join(cells)}</div>'


def _with_label(feature_set: FeatureSet, row: int) -> str:
    name, label = row_name(feature_set, row), feature_set.labels[row]
    return name if label < 0 else f"{name} ({feature_set.classes[label]})"


def _contents(feature_set: FeatureSet, each: NamedClass) -> str:
    shares = named_classes.turns_out(each, feature_set.labels, feature_set.classes)
    if not shares:
        return ""
    parts = [f"{share:.0%} {name}" for name, share in list(shares.items())[:_SHARES]]
    return f"<p>Its clusters turn out to be {escape(', '.join(parts))}.</p>"
