"""The images behind the numbers: of a direction, of a mistake and of each class."""

from collections.abc import Iterable
from html import escape as html

import numpy as np
import streamlit as st

from specviz.analysis.breakdown import commonest_confusions, confused_rows
from specviz.analysis.description import confusion_chart
from specviz.analysis.results import Analysis
from specviz.data.featureset import FeatureSet
from specviz.data.images.changes import State
from specviz.data.images.thumbnails import image_states, thumbnails
from specviz.figures.directions import MOST_CLASSES, class_spreads
from specviz.glossary import explain
from specviz.studies.directions import Direction
from specviz.text import named
from specviz.ui import show, wording
from specviz.ui.keeping import made
from specviz.ui.links import choice_or, clear_on_change, linked
from specviz.words import counted

FIRST_RANK = 2  # the first is mostly the mean row, which tells no classes apart
_RANK = "direction"
_WAS_CLICKED = "_direction_was_clicked"
_TRUE = "true"
_PREDICTED = "taken_for"
_IN_A_CELL = 12
_OF_A_CLASS = 4
_LEFT_OUT = {
    State.CHANGED: (
        "The images have changed since they were encoded, and all figures are of the old ones. "
        "Extract the features again."
    ),
    State.UNSURE: (
        "The images were changed or copied after an earlier release encoded them, and it kept no "
        "record of their contents. Extract the features again."
    ),
}


def rank_control(count: int) -> int:
    label = "Direction to look at (or click a dot)"
    first = min(FIRST_RANK, count)
    meaning = explain("direction")
    return int(st.number_input(label, 1, count, first, help=meaning, width=260, **linked(_RANK)))


def choose_rank(rank: int) -> None:
    st.session_state[_RANK] = rank
    st.session_state[_WAS_CLICKED] = True


def direction(feature_set: FeatureSet, found: Direction, rank: int, phi: float | None) -> None:
    """`phi` is its share of Phi, if there is a probe."""
    of_phi = "" if phi is None else f" and **{phi:.1%}** of the probe's complexity Φ"
    sentences = (
        f"Direction {rank:,} has the eigenvalue {found.value:.3g}. It holds "
        f"**{found.variance_share:.1%}** of the variance{of_phi}."
    )
    ends = "farthest to the left", "farthest to the right"
    if found.is_mostly_the_mean:
        sentences += (
            f" It is mostly the mean row: **{found.mean_share:.0%}** of its eigenvalue comes from "
            "what all rows share, whatever their class."
        )
        ends = "least like the mean row", "most like the mean row"
    with st.container(key="direction_in_words"):
        show.prose(sentences)
    with show.abreast("direction", gap="medium"):
        with st.container():
            for end, rows in zip(ends, (found.lowest, found.highest), strict=True):
                st.markdown(f"**The rows {end}**")
                cards(feature_set, rows)
        if found.spreads:
            with st.container():
                show.chart(f"direction-{rank}", class_spreads, found)
                caption = (
                    "A dot is a class's median. The thick bar holds half of its rows, and the thin "
                    "one 90%. Where the bars of two classes do not overlap, this direction alone "
                    "tells them apart."
                )
                if len(found.spreads) > MOST_CLASSES:
                    caption += f" These are the {MOST_CLASSES} classes nearest its ends."
                show.caption(caption)
    if st.session_state.pop(_WAS_CLICKED, False):
        # The rank makes it a new script, which the browser runs even after the same one.
        scroll = 'document.querySelector(".st-key-direction_in_words").scrollIntoView'
        how = '{block: "center", behavior: "smooth"}'
        st.html(f"<script>{scroll}({how}) // {rank}</script>", unsafe_allow_javascript=True)


def cards(feature_set: FeatureSet, rows: Iterable[int]) -> None:
    """Each row's image if it is at hand, its class and its id."""
    classes = feature_set.classes
    labels = feature_set.labels
    unlabelled = "no label" if feature_set.is_labelled else ""
    captions = {
        row: (classes[labels[row]] if labels[row] >= 0 else unlabelled, row_name(feature_set, row))
        for row in map(int, rows)
    }
    show.pictures(trusted_thumbnails(feature_set, captions), captions)


def trusted_thumbnails(feature_set: FeatureSet, rows: Iterable[int]) -> dict[int, str]:
    """Says on the page why an image that is at hand is left out."""
    states = image_states(feature_set, rows)
    for state, reason in _LEFT_OUT.items():
        if count := list(states.values()).count(state):
            st.warning(f"{counted(count, 'image')} cannot be shown here. {reason}")
    return made(thumbnails, feature_set, [row for row in states if states[row] is State.SAME])


def row_name(feature_set: FeatureSet, row: int) -> str:
    name = str(row if feature_set.ids is None else feature_set.ids[row])
    return f"row {name}" if name.isdigit() else name


def confusions(feature_set: FeatureSet, analysis: Analysis) -> None:
    """Which classes are confused, and the rows of one pair: at first the commonest mistake."""
    classes = analysis.classes
    clear_on_change(feature_set.name, _TRUE, _PREDICTED)

    def choose(cell: int) -> None:
        row, column = divmod(cell, analysis.k)
        st.session_state.update({_TRUE: classes[row], _PREDICTED: classes[column]})

    true = predicted = classes[0]
    worst_true, worst_predicted, _ = made(commonest_confusions, analysis, 1)
    if len(worst_true):
        true, predicted = classes[worst_true[0]], classes[worst_predicted[0]]
    with show.abreast("confusion", gap="medium"):
        show.chart_of(confusion_chart(analysis), on_click=choose)
        with st.container(key="cell"):
            show.caption("Click on the chart, or choose two classes, to see their test rows.")
            controls = st.container(horizontal=True)
            true = choice_or(true, controls, "Rows of the class", classes, _TRUE)
            predicted = choice_or(predicted, controls, "that are taken for", classes, _PREDICTED)
            rows = made(confused_rows, analysis, classes.index(true), classes.index(predicted))
            sentence = f"The {analysis.subject} says " + named(predicted)
            sentence += f" for {counted(len(rows), 'test row')} of the class " + named(true) + "."
            if len(rows) > _IN_A_CELL:
                sentence += f" These are the {_IN_A_CELL} that it is surest of."
            st.markdown(wording.markdown(sentence))
            cards(feature_set, rows[:_IN_A_CELL])


def classes(feature_set: FeatureSet, each: int = _OF_A_CLASS) -> None:
    """The first images of the first classes; nothing if the images are not at hand."""
    labels = feature_set.labels
    shown = dict(enumerate(feature_set.classes[:MOST_CLASSES])) or {-1: "no labels"}
    rows = {name: np.flatnonzero(labels == code)[:each].tolist() for code, name in shown.items()}
    if strips(feature_set, rows) and len(feature_set.classes) > MOST_CLASSES:
        st.caption(f"These are the first {MOST_CLASSES} of {len(feature_set.classes):,} classes.")


def strips(feature_set: FeatureSet, rows: dict[str, list[int]]) -> bool:
    """A strip of images over each caption. Returns whether any image was at hand."""
    found = trusted_thumbnails(feature_set, [row for own in rows.values() for row in own])
    if not found:
        return False

    def strip(name: str) -> str:
        images = "".join(f'<img src="{found[row]}" alt="">' for row in rows[name] if row in found)
        return f'<div class="strip">{images}<br>{html(name)}</div>'

    st.html(f'<div class="cards">{"".join(map(strip, rows))}</div>')
    return True
