"""The sidebar that all pages share. Every control lives in the page's address."""

from typing import Any

import streamlit as st

from specviz.analysis.settings import Settings
from specviz.data import demo
from specviz.data.repeats import READINGS
from specviz.data.synthetic import RANGES, Synthetic
from specviz.studies.remedies import PRIOR_SHARES, TRUNCATIONS
from specviz.theory.crossvalidation import CANDIDATES
from specviz.theory.waterfilling import BETAS
from specviz.ui import catalog, own_head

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


def linked(key: str) -> dict[str, Any]:
    """Arguments that keep a widget's value in the address, and so through switches and reloads."""
    return {"key": key, "bind": "query-params", "persist_state": "session"}


def draw() -> tuple[catalog.Source, dict[str, catalog.Source], Settings]:
    """The chosen feature set, all that could be chosen, and the settings."""
    with st.sidebar:
        titles = list(catalog.sources(Synthetic()))
        # Only the first run comes from a link. Later, the address may lag behind a removal.
        wanted = None if SET_KEY in st.session_state else st.query_params.get(SET_KEY)
        title = st.selectbox("Feature set", titles, **linked(SET_KEY))
        if wanted is not None and wanted not in titles:
            st.warning("The link names a feature set that is not here, so another is shown.")
        above = st.container()
        settings = _settings()
        own_head.controls()
        with above:
            sources = catalog.sources(_synthetic() if _synthetic_in_use(title) else Synthetic())
        st.caption(
            "Keeping the best of several seeds or transforms is not covered by any certificate, "
            "and tuning while watching the held-out error voids those that use test rows."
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
        help="Centre the features, add an intercept and choose C by cross-validation. The "
        "defaults are the paper's, and they often under-fit.",
        **linked("tune"),
    )
    C = st.select_slider(
        "C (larger means less penalty)",
        CANDIDATES.tolist(),
        default.C,
        format_func="{:g}".format,
        help="The probe's inverse l2 strength, as in scikit-learn.",
        disabled=tune,
        **linked("C"),
    )
    cross_validate = st.toggle("Choose C by cross-validation", disabled=tune, **linked("cv"))
    center = st.toggle(
        "Centre the features",
        help="Subtract the prior rows' mean and rescale. With unequal classes, add the intercept.",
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
        help="Give each spectral certificate a probe of its own, fitted by minimising it.",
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
            "δ, the chance that a certificate fails", (0.001, 0.01, 0.05, 0.1), 2, **linked("delta")
        )
        betas: list[Any] = [_SEARCHED, *BETAS]
        beta = st.selectbox("Prior's shape β (1 is the paper's)", betas, **linked("beta"))
        kept: list[Any] = [_ALL, *TRUNCATIONS]
        top = st.selectbox("Directions kept", kept, **linked("top"))
        share = st.selectbox("Prior's share of the rows", PRIOR_SHARES, 1, **linked("prior_share"))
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
        cross_validate=cross_validate,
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
