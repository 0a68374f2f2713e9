"""The sidebar that all pages share. Every control lives in the page's address."""

from dataclasses import replace
from typing import Any

import streamlit as st

from specviz.analysis.settings import Settings
from specviz.data import demo
from specviz.data.repeats import READINGS
from specviz.data.synthetic import RANGES, Synthetic
from specviz.glossary import explain
from specviz.studies.remedies import PRIOR_SHARES, TRUNCATIONS
from specviz.theory.crossvalidation import CANDIDATES
from specviz.theory.waterfilling import BETAS
from specviz.ui import catalog, grouping, lost_sets, own_head
from specviz.ui.links import linked

SET_KEY = "set"
FORMAT_KEY = "figures"
_SEARCHED, _ALL = "search", "all"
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
        with above:
            sources = catalog.sources(_synthetic() if _synthetic_in_use(title) else Synthetic())
        sources = {name: replace(each, groups=groups) for name, each in sources.items()}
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
    untuned = not settings.is_tuned
    st.session_state.update(
        tune=settings.is_tuned,
        C=settings.C,
        cv=settings.cross_validate and untuned,
        center=settings.center and untuned,
        intercept=settings.intercept and untuned,
        on_bound=settings.train_on_bound,
        beta=_SEARCHED if settings.beta is None else settings.beta,
        prior_share=settings.prior_share,
        top=settings.top_r if "top-r" in settings.ablate else _ALL,
    )


def _settings() -> Settings:
    default = Settings()
    tune = st.toggle(
        "Tune the probe",
        help=explain("tuned"),
        **linked("tune"),
    )
    # Hidden and not left out while C is chosen for the user, so that it keeps its value.
    slider = st.container(key="C_slider")
    cross_validate = st.toggle("Choose C by cross-validation", disabled=tune, **linked("cv"))
    C = slider.select_slider(
        "C (larger means less penalty)",
        CANDIDATES.tolist(),
        default.C,
        format_func="{:g}".format,
        help=explain("C"),
        **linked("C"),
    )
    shown = "none" if tune or cross_validate else "flex"
    st.html(f"<style>div:has(> .st-key-C_slider) {{ display: {shown} }}</style>")
    center = st.toggle(
        "Centre the features",
        help=f"{explain('centred')} With unequal classes, add the intercept too.",
        disabled=tune,
        **linked("center"),
    )
    intercept = st.toggle("Add an intercept", disabled=tune, **linked("intercept"))
    balanced = st.toggle(
        "Weight the classes equally",
        help="A rare class then counts as much in the fit as a common one.",
        **linked("balanced"),
    )
    on_bound = st.toggle(
        "Train on the bound",
        help="Fit a further probe for each bound that uses KL, by making that bound small.",
        **linked("on_bound"),
    )
    with st.expander("More settings"):
        repeats = st.selectbox(
            "Exact repeats",
            READINGS,
            None,
            placeholder="not said",
            help="Drop them if they are copies of one measurement. Keep them if they are separate "
            "draws that happen to be equal, such as blank frames.",
            **linked("repeats"),
        )
        delta = st.selectbox(
            "δ, the chance that a certificate fails",
            (0.001, 0.01, 0.05, 0.1),
            2,
            help=explain("confidence"),
            **linked("delta"),
        )
        betas: list[Any] = [_SEARCHED, *BETAS]
        beta = st.selectbox(
            "Prior's shape β (1 is the paper's)",
            betas,
            help=explain("prior", "β"),
            **linked("beta"),
        )
        kept: list[Any] = [_ALL, *TRUNCATIONS]
        top = st.selectbox("Directions kept", kept, help=explain("direction"), **linked("top"))
        share = st.selectbox(
            "Prior's share of the rows",
            PRIOR_SHARES,
            1,
            help=explain("prior rows"),
            **linked("prior_share"),
        )
        seed = st.number_input("Seed of the split", 0, 2**31, **linked("seed"))
        device = st.selectbox(
            "Device",
            ("auto", "cpu", "cuda", "mps"),
            help="Auto takes a GPU for large sets, and goes back to the CPU if that fails.",
            **linked("device"),
        )
        st.radio("Figures download as", ("SVG", "PNG"), horizontal=True, **linked(FORMAT_KEY))
    return Settings(
        C=C,
        cross_validate=cross_validate or tune,
        delta=delta,
        seed=seed,
        ablate=() if top == _ALL else ("top-r",),
        top_r=default.top_r if top == _ALL else top,
        center=center,
        beta=None if beta == _SEARCHED else beta,
        prior_share=share,
        train_on_bound=on_bound,
        intercept=intercept,
        balanced=balanced,
        repeats=repeats,
        device=device,
        tune=tune,
    )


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
