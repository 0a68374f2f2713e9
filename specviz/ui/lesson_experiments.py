"""What the reader can try in each step of the lesson: controls, a sentence and a figure."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import streamlit as st

from specviz.analysis.results import Analysis
from specviz.analysis.settings import Settings
from specviz.data import demo
from specviz.figures import lesson as pictures
from specviz.figures.bound_bars import PAPER, some_bounds
from specviz.quote import rounded_up
from specviz.studies import lesson
from specviz.ui import catalog, row_images, show
from specviz.ui.links import linked
from specviz.ui.waiting import wait_for
from specviz.words import counted

_NATS = [10, 25, 50, 100, 200, 400, 800, 1600, 3200, 6400]
_ALL_ROWS = "all"


def _choose(label: str, options: list[Any], default: Any, key: str, place: Any = st) -> Any:
    def text(option: Any) -> str:
        return option if isinstance(option, str) else f"{option:g}"

    return place.select_slider(label, options, default, format_func=text, **linked(key))


def _say(sentence: str) -> None:
    with st.container(key="outcome"):
        show.prose(sentence)


def counting() -> None:
    found = lesson.counting(_choose("Features", [2**p for p in range(3, 13)], 1024, "width"))
    _say(
        f"With 10 classes the probe has {found.parameters:,} weights, so the gap is above 1 until "
        f"you have **{found.parameters:,} labelled rows**. Yet real probes do well with fewer rows "
        "than weights. Why?"
    )
    show.chart(pictures.counting(found), "counting")


def participation() -> None:
    alpha = st.slider("Steepness α", 0.0, 3.0, 1.0, 0.1, **linked("decay"))
    values, d_eff = lesson.participation(alpha)
    _say(f"These {len(values)} directions act like d_eff = **{d_eff:.1f}** equal ones.")
    show.chart(pictures.participation(values, d_eff), "participation")


def shaking() -> None:
    strength = st.slider("Strength of the noise", 0.0, 2.0, 0.0, 0.1, **linked("shake"))
    margins = lesson.shaken(strength)
    plain, top, rest = (np.mean(each < 0) for each in margins.values())
    _say(
        f"The probe errs on {plain:.1%} of the rows. With noise in the top 4 directions it errs on "
        f"**{top:.1%}**, and with noise in all the other 60 on **{rest:.1%}**."
    )
    show.chart(pictures.strips(margins), "margins")


def clouds() -> None:
    left, right = st.columns(2)
    scale = left.slider("Move the posterior", 0.0, 4.0, 1.5, 0.1, **linked("move"))
    nu = _choose("Squeeze it", [0, 0.3, 1, 3, 10, 30, 100, 1000], 3, "squeeze", right)
    found = lesson.plane(scale, nu)
    _say(
        f"The noisy probe errs on **{found.error:.0%}** of the rows, for **{found.kl:.1f} nats** "
        "of KL. Each dot in the posterior is a probe, and so one line between the two classes."
    )
    show.chart(pictures.plane(found), "clouds")


def water_filling() -> None:
    levels = [1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003, 0.0001]
    found = lesson.filling(_choose("Water level", levels, 0.01, "level"))
    is_even = st.toggle("Cut every vessel by the same share instead", **linked("even"))
    left = f"leaves {found.posterior_noise.sum():.1%} of the noise"
    if is_even:
        _say(
            f"An even cut that also {left} costs **{found.even_kl:.1f} nats**, against "
            f"{found.kl:.1f} for water-filling."
        )
    else:
        _say(
            f"The level cuts **{found.above} of {len(found.prior_noise)}** vessels and {left}, for "
            f"**{found.kl:.1f} nats**."
        )
    show.chart(pictures.filling(found, is_even), "filling")


def inversion() -> None:
    first, second, third = st.columns(3)
    loss = first.slider("Noisy train error", 0.0, 0.8, 0.05, 0.01, **linked("loss"))
    kl = _choose("KL", _NATS, 200, "nats", second)
    rows = _choose("Rows", [250 * 2**power for power in range(8)], 2000, "rows", third)
    bound = lesson.bounds_from(loss, [kl], rows)[0]
    nats = np.geomspace(5, 10_000, 80)
    _say(
        f"That is {kl / rows:.3g} nats per row. With 95% confidence, the noisy probe's true error "
        f"is at most **{rounded_up(bound, 2)}**."
    )
    curve = lesson.bounds_from(loss, nats, rows)
    show.chart(pictures.bound_by_kl(nats, curve, loss, (kl, bound)), "bound")


def chain() -> None:
    left, right = st.columns(2)
    alpha = _choose("Steepness α", [0, 0.5, 1, 1.5, 2], 0, "steepness", left)
    home = _choose("Direction of the classes", [1, 10, 100], 1, "home", right)
    flat, found = (
        wait_for(("chain", each, home), partial(lesson.chain, each, home)) for each in (0, alpha)
    )
    sentence = (
        f"At α = {alpha:g}, d_eff is **{found.d_eff:.1f}**, the KL is **{found.kl:,.0f} nats** and "
        f"the bound is {_bound(found)}."
    )
    if alpha > 0:
        sentence += f" A flat spectrum gives {_bound(flat)}."
    _say(sentence)
    show.chart(pictures.chains({"flat, α = 0": flat, f"yours, α = {alpha:g}": found}), "chain")


def _bound(found: lesson.Chain) -> str:
    text = f"**{rounded_up(found.bound)}**"
    return f"{text} (vacuous)" if found.is_vacuous else text


def _demo(address: str, settings: Settings) -> Analysis:
    """Whatever the sidebar holds, since the lesson's words are about these features."""
    source = catalog.Source(demo.ENCODERS[address], address)
    key = "lesson", address, settings
    return wait_for(key, lambda progress: source.bench().analysis(settings, progress))


def real_images() -> None:
    row_images.classes(catalog.Source(demo.ENCODERS[demo.DEFAULT], demo.DEFAULT).open(), each=1)
    rows = _choose("Train rows", [100, 300, 1000, _ALL_ROWS], _ALL_ROWS, "train_rows")
    analysis = _demo(demo.DEFAULT, Settings(max_train=None if rows == _ALL_ROWS else rows))
    found = lesson.Chain.of(analysis)
    _say(
        f"The {analysis.d} features act like **{found.d_eff:.1f}** directions. The probe's "
        f"{analysis.d * analysis.k:,} weights cost **{found.kl:,.0f} nats**, so "
        f"{analysis.n_train:,} train rows prove a noisy-probe bound of {_bound(found)}. Guessing "
        f"errs on about {analysis.vacuous_at:.1f}."
    )
    show.chart(some_bounds(analysis, ["randomized", "deployed", "holdout"]), "real-images")


def two_encoders() -> None:
    others = {title: address for address, title in demo.ENCODERS.items() if address != demo.DEFAULT}
    own = demo.ENCODERS[demo.DEFAULT]
    other = show.pick("Other encoder", list(others), "other")
    first, second = (
        lesson.Chain.of(_demo(each, Settings())) for each in (demo.DEFAULT, others[other])
    )
    _say(
        f"{other} has a d_eff of **{second.d_eff:.1f}** and a bound of {_bound(second)}. {own} has "
        f"**{first.d_eff:.1f}** and {_bound(first)}."
    )
    colours = catalog.colours(list(demo.ENCODERS.values()))
    show.chart(pictures.chains({own: first, other: second}, colours), "encoders")


def counterexample() -> None:
    left, right = st.columns(2)
    classes = _choose("Classes", [2, 5, 10, 20, 50, 100, 200], 100, "noise_classes", left)
    seed = right.slider("Draw other rows", 0, 99, 0, **linked("noise_seed"))
    analysis, truth = wait_for(
        ("counterexample", classes, seed), partial(lesson.counterexample, classes, seed)
    )
    paper = analysis.paper.bound
    says = "does not apply" if paper is None else f"says **{paper:.3f}**"
    wrong = ", which is false" if paper is not None and paper < truth else ""
    _say(
        f"The true error is **{truth:.3f}**. The paper formula {says}{wrong}. The margin bound "
        f"says **{rounded_up(analysis.certificates['deployed'].bound)}**."
    )
    show.chart(some_bounds(analysis, ["randomized", "deployed", PAPER], truth), "counterexample")


def step_back() -> None:
    found = lesson.step_back(st.slider("Safety margin θ", 0.0, 2.5, 0.0, 0.25, **linked("theta")))
    _say(f"Scaled up by **{found.factor:.2f}**, the chance of being unsafe covers every mistake.")
    show.chart(pictures.step_back(found), "step-back")


def confidence() -> None:
    left, right = st.columns(2)
    delta = _choose("δ", [0.01, 0.05, 0.1, 0.2, 0.5], 0.05, "risk", left)
    count = right.slider("Experiments", 20, 400, 60, 20, **linked("draws"))
    tally = st.empty()
    draws = []
    for seed in range(count):
        draws.append(lesson.draw(seed, delta))
        if seed % 5 == 4:
            tally.markdown(
                f"In {len(draws)} experiments, the held-out bound fails "
                f"**{counted(lesson.failures(draws, 'holdout'), 'time')}** and the margin bound "
                f"**{counted(lesson.failures(draws, 'deployed'), 'time')}**. On average, up to "
                f"{delta * len(draws):.3g} failures are allowed."
            )
    show.chart(pictures.draws(draws), "draws")


BY_STEP: dict[str, Callable[[], None]] = {
    "puzzle": counting,
    "few-directions": participation,
    "noise": shaking,
    "price-of-learning": clouds,
    "water-filling": water_filling,
    "kl-to-bound": inversion,
    "chain": chain,
    "real-images": real_images,
    "summary": two_encoders,
    "flaw-in-the-formula": counterexample,
    "back-to-the-probe": step_back,
    "confidence": confidence,
}
