"""The sidebar that all pages share. Every control lives in the page's address."""

from dataclasses import replace
from typing import Any

import streamlit as st

from specviz.analysis.declaration import Control, Number, Switch
from specviz.analysis.settings import DECLARED, TUNED, Settings
from specviz.data import demo
from specviz.data.synthetic import RANGES, Synthetic
from specviz.glossary import explain
from specviz.ui import catalog, grouping, lost_sets, own_head
from specviz.ui.links import linked

SET_KEY = "set"
FORMAT_KEY = "figures"
_MORE = "_more_settings"
_DEFAULTS = Settings().as_given()
_CONTROLS = {name: control for name in _DEFAULTS if (control := DECLARED[name].control)}
_SYNTHETIC_CONTROLS: dict[str, tuple[str, float]] = {
    "alpha": ("Decay α of the spectrum", 0.1),
    "d": ("Dimensions d", 16),
    "k": ("Classes k", 1),
    "n": ("Rows n", 500),
    "separation": ("Class separation", 0.1),
    "label_noise": ("Label noise", 0.05),
    "seed": ("Seed of the draw", 1),
}


def draw() -> tuple[catalog.Source, dict[str, catalog.Source], Settings]:
    """The chosen feature set, all that could be chosen, and the settings."""
    titles = list(catalog.sources(Synthetic()))
    lost = lost_sets.find(titles, SET_KEY)
    title = st.sidebar.selectbox(
        "Feature set", titles, help=explain("encoder", "features"), **linked(SET_KEY)
    )
    lost_sets.warn(lost, title, titles)
    with st.sidebar:
        groups = grouping.control(title)
        above = st.container()
        settings = _settings()
        own_head.controls()
        synthetic = Synthetic()
        if _synthetic_in_use(title):
            with above:
                synthetic = _synthetic()
        sources = {
            name: replace(source, groups=groups)
            for name, source in catalog.sources(synthetic).items()
        }
        st.caption(
            "A certificate holds for settings chosen beforehand. If you try several and keep the "
            "best, confirm it on new rows."
        )
        if sources[title].address.startswith(demo.PREFIX):
            origin = "scikit-learn's digits" if title.endswith("digits") else "Fashion-MNIST"
            above.caption(f"A demo: real features of {origin}.")
        return sources[title], sources, settings


def apply(settings: Settings) -> None:
    """Set the controls to `settings`. For use as a callback."""
    given = settings.as_given()
    for name, control in _CONTROLS.items():
        key, value = control.link or name, _shown(control, given[name])
        if key in st.session_state:
            st.session_state[key] = value
        elif given[name] != _DEFAULTS[name]:
            # Folded away so far, and a control that is new on the page does not reach the address.
            st.session_state[key] = value
            st.query_params[key] = str(value)


def _settings() -> Settings:
    chosen: dict[str, Any] = {}

    def ask(name: str, control: Control) -> None:
        is_disabled = name in TUNED and chosen["tune"]
        value = _widget(name, control, _shown(control, _DEFAULTS[name]), is_disabled)
        if value != _shown(control, None):
            chosen[name] = value

    for name, control in _CONTROLS.items():
        if not control.is_folded:
            ask(name, control)
    # Each control costs time on every run. Out of sight, only one that holds a value is needed.
    in_use = {*st.query_params, *st.session_state}
    folded = st.expander("More settings", key=_MORE, on_change="rerun")
    with folded:
        for name, control in _CONTROLS.items():
            if control.is_folded and (folded.open or (control.link or name) in in_use):
                ask(name, control)
        if folded.open or FORMAT_KEY in in_use:
            st.radio("Figures download as", ("SVG", "PNG"), horizontal=True, **linked(FORMAT_KEY))

    if "top_r" in chosen:
        chosen["ablate"] = ("top-r",)
    if chosen["tune"]:
        chosen["cross_validate"] = True  # whatever C the slider was left at
    if chosen["cross_validate"]:
        # Hidden and not left out, so that it keeps its value.
        st.html("<style>.st-key-C { display: none }</style>")
    return Settings(**chosen)


def _shown(control: Control, value: Any) -> Any:
    if value is None and control.unset:
        return control.unset
    return value


def _widget(name: str, control: Control, default: Any, is_disabled: bool) -> Any:
    kind, label = DECLARED[name].kind, control.label
    common = linked(control.link or name)
    common.update(help=control.help, disabled=is_disabled)
    if isinstance(kind, Switch):
        return st.toggle(label, **common)
    if isinstance(kind, Number) and not control.offers:
        number: Any = int if kind.whole else float
        low = None if kind.at_least is None else number(kind.at_least)
        high = None if kind.at_most is None else number(kind.at_most)
        return st.number_input(label, low, high, default, **common)
    if control.is_slider:
        return st.select_slider(label, control.offers, default, format_func="{:g}".format, **common)
    options = list(control.offers)
    if control.unset:
        options.insert(0, control.unset)
    index = None if default is None else options.index(default)
    return st.selectbox(label, options, index, placeholder="not said", **common)


def _synthetic_in_use(title: str) -> bool:
    """As the chosen set, or among those picked beside it, now or in the link."""
    picks = [value for value in st.session_state.values() if isinstance(value, list)]
    picks += [st.query_params.get_all(key) for key in st.query_params]
    return any(catalog.SYNTHETIC in titles for titles in [[title], *picks])


def _synthetic() -> Synthetic:
    default, values = Synthetic(), {}
    with st.expander("Synthetic data", expanded=True):
        st.caption("Made-up Gaussian classes, whose true error is known.")
        for name, (label, step) in _SYNTHETIC_CONTROLS.items():
            kind = type(getattr(default, name))
            low, high = map(kind, RANGES[name])
            values[name] = st.number_input(
                label, low, high, getattr(default, name), kind(step), **linked(f"syn_{name}")
            )
    return Synthetic(**values)
