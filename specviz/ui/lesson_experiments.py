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
from specviz.ui import catalog, navigation, row_images, show
from specviz.ui.keeping import made
from specviz.ui.links import linked
from specviz.ui.waiting import result_of
from specviz.words import counted

_NATS = [10, 25, 50, 100, 200, 400, 800, 1600, 3200, 6400]
_ALL_ROWS = "all"
_NEIGHBOURS = 8


def _choose(label: str, options: list[Any], default: Any, key: str, place: Any = st) -> Any:
    def text(option: Any) -> str:
        return option if isinstance(option, str) else f"{option:g}"

    return place.select_slider(label, options, default, format_func=text, **linked(key))


def _say(sentence: str) -> None:
    with st.container(key="outcome"):
        show.prose(sentence)


def counting() -> None:
    width = _choose("Features", [2**p for p in range(3, 13)], 1024, "width")
    found = made(lesson.counting, width)
    _say(
        f"With {width:,} features and 10 classes, the gap is above 1 until you have "
        f"**{found.parameters:,} labelled rows**. Yet real probes do well with fewer. Why?"
    )
    show.chart("counting", pictures.counting, found)


def participation() -> None:
    alpha = st.slider("Steepness α", 0.0, 3.0, 1.0, 0.1, **linked("decay"))
    values, d_eff = lesson.participation(alpha)
    _say(f"These {len(values)} directions act like d_eff = **{d_eff:.1f}** equal ones.")
    show.chart("participation", pictures.participation, values, d_eff)


def shaking() -> None:
    strength = st.slider("Strength of the noise", 0.0, 2.0, 0.8, 0.1, **linked("shake"))
    margins = made(lesson.shaken, strength)
    plain, top, rest = (np.mean(each < 0) for each in margins.values())
    _say(
        f"The probe errs on {plain:.1%} of the rows. With noise in the top 4 directions it errs on "
        f"**{top:.1%}**, and with noise in all the other 60 on **{rest:.1%}**."
    )
    show.chart("margins", pictures.strips, margins)


def clouds() -> None:
    left, right = st.columns(2)
    scale = left.slider("Move the posterior", 0.0, 4.0, 1.5, 0.1, **linked("move"))
    nu = _choose("Squeeze it", [0, 0.3, 1, 3, 10, 30, 100, 1000], 1, "squeeze", right)
    found = made(lesson.plane, scale, nu)
    _say(
        f"The noisy probe errs on **{found.error:.1%}** of the rows, for **{found.kl:.1f} nats** "
        "of KL. Each dot in the posterior is a probe, and so one line between the two classes."
    )
    show.chart("clouds", pictures.plane, found)


def water_filling() -> None:
    levels = [1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003, 0.0001]
    found = made(lesson.filling, _choose("Water level", levels, 0.01, "level"))
    is_even = st.toggle("Cut every vessel by the same share instead", **linked("even"))
    left = f"leaves {found.posterior_noise.sum():.1%} of the noise"
    if is_even:
        _say(
            f"An even cut that also {left} costs **{found.even_kl:.1f} nats**, against "
            f"{found.kl:.1f} for water-filling."
        )
    else:
        _say(
            f"Water-filling {left}, for **{found.kl:.1f} nats**. Every vessel loses a part, which "
            f"is hatched. Those that stood above the level, here {found.above} of "
            f"{len(found.prior_noise)}, lose over half."
        )
    show.chart("filling", pictures.filling, found, is_even)


def inversion() -> None:
    first, second, third = st.columns(3)
    loss = first.slider("Noisy train error", 0.0, 0.8, 0.05, 0.01, **linked("loss"))
    kl = _choose("KL", _NATS, 200, "nats", second)
    rows = _choose("Rows", [250 * 2**power for power in range(8)], 2000, "rows", third)
    bound = lesson.bounds_from(loss, [kl], rows)[0]
    nats = np.geomspace(5, 10_000, 80)
    _say(
        f"With 95% confidence, the noisy probe's true error is at most **{rounded_up(bound, 2)}**."
    )
    curve = lesson.bounds_from(loss, nats, rows)
    show.chart("bound", pictures.bound_by_kl, nats, curve, loss, (kl, bound))


def chain() -> None:
    left, right = st.columns(2)
    alpha = _choose("Steepness α", [0, 0.5, 1, 1.5, 2], 0, "steepness", left)
    home = _choose("Direction of the classes", [1, 10, 100, 500], 1, "home", right)
    flat, found = (
        result_of(("chain", each, home), partial(lesson.chain, each, home)) for each in (0, alpha)
    )
    sentence = (
        f"At α = {alpha:g}, a noisy train error of **{found.loss:.3f}** and a KL of "
        f"**{found.kl:,.0f} nats** make a bound of {_bound(found)}."
    )
    if alpha > 0:
        sentence += f" A flat spectrum gives {_bound(flat)}."
    _say(sentence)
    show.chart("chain", pictures.chains, {"flat, α = 0": flat, f"yours, α = {alpha:g}": found})


def _bound(found: lesson.Chain) -> str:
    text = f"**{rounded_up(found.bound)}**"
    return f"{text} (vacuous)" if found.is_vacuous else text


def _source(address: str) -> catalog.Source:
    return catalog.Source(demo.ENCODERS[address], address)


def _demo(address: str, settings: Settings) -> Analysis:
    """Whatever the sidebar holds, since the lesson's words are about these features."""
    source = _source(address)
    key = "lesson", address, settings
    return result_of(key, lambda progress: source.bench().analysis(settings, progress))


def real_images() -> None:
    clothes = _source(demo.DEFAULT).open()
    row_images.classes(clothes, each=1)
    rows = _choose("Train rows", [100, 300, 1000, _ALL_ROWS], _ALL_ROWS, "train_rows")
    analysis = _demo(demo.DEFAULT, Settings(max_train=None if rows == _ALL_ROWS else rows))
    found = lesson.Chain.of(analysis)
    sentence = (
        f"The {analysis.d} features act like **{found.d_eff:.1f}** directions. The probe's "
        f"{analysis.d * analysis.k:,} weights cost **{found.kl:,.0f} nats**, so "
        f"{analysis.n_train:,} train rows prove a noisy-probe bound of {_bound(found)}. Guessing "
        f"errs on about {lesson.guessing_error(clothes):.1f}."
    )
    if found.is_vacuous:
        sentence += (
            " The bound counts as vacuous because, on these few rows, guessing their commonest "
            f"class happens to err on only {analysis.vacuous_at:.2f}."
        )
    _say(sentence)
    show.chart("real-images", some_bounds, analysis, ["randomized", "deployed", "holdout"])


def pointing() -> None:
    clothes = _source(demo.DEFAULT).open()
    analysis = _demo(demo.DEFAULT, Settings())
    found = made(lesson.Pointing.of, analysis)
    naming = found.pointed.naming
    _say(
        f"Describing the classes costs **{found.described.kl:,.0f} nats**. Pointing at these "
        f"{len(naming.rows)} of the {naming.pool:,} prior rows costs "
        f"**{found.pointed.nats:,.0f} nats**."
    )
    rows = {name: found.rows_of(code).tolist() for code, name in enumerate(clothes.classes)}
    row_images.strips(clothes, rows)

    name = st.selectbox("Look at the class", clothes.classes, width=200, **linked("pointed"))
    for row in rows[name]:
        row_images.strips(clothes, {"": [row, *found.neighbours(row)[:_NEIGHBOURS].tolist()]})
    show.caption(
        "The first picture of a line is pointed at. The rest are the nearest in its cluster of "
        f"{naming.members.shape[1]}."
    )
    show.chart("pointing", pictures.pointing, found)
    show.caption(
        f"On held-out rows, the probe that points errs on {found.test_error:.3f}, and the fitted "
        f"probe on {analysis.test_error:.3f}."
    )
    st.page_link(
        navigation.page("clusters"),
        label="See each class's clusters, also for your own features",
        icon=":material/bubble_chart:",
    )


def two_encoders() -> None:
    others = {title: address for address, title in demo.ENCODERS.items() if address != demo.DEFAULT}
    own = demo.ENCODERS[demo.DEFAULT]
    other = show.pick("Other encoder", list(others), "other", "MAE-B")
    first, second = (
        made(lesson.Chain.of, _demo(each, Settings())) for each in (demo.DEFAULT, others[other])
    )
    _say(
        f"{other} has a d_eff of **{second.d_eff:.1f}** and a bound of {_bound(second)}. {own} has "
        f"**{first.d_eff:.1f}** and {_bound(first)}."
    )
    colours = catalog.colours(list(demo.ENCODERS.values()))
    show.chart("encoders", pictures.chains, {own: first, other: second}, colours)


def counterexample() -> None:
    left, right = st.columns(2)
    classes = _choose("Classes", [2, 5, 10, 20, 50, 100, 200], 100, "noise_classes", left)
    seed = right.slider("Draw other rows", 0, 99, 0, **linked("noise_seed"))
    analysis, truth = result_of(
        ("counterexample", classes, seed), partial(lesson.counterexample, classes, seed)
    )
    paper = analysis.paper.bound
    if paper is None:
        says = (
            "does not apply, since it needs a mean margin above zero on the train rows. The probe "
            "has not memorised enough of these for that"
        )
    elif paper < truth:
        says = f"says **{paper:.3f}**, which is false"
    else:
        says = f"says **{paper:.3f}**, which happens to hold"
    _say(
        f"The true error is **{truth:.3f}**. The paper formula {says}. The margin bound "
        f"says **{rounded_up(analysis.certificates['deployed'].bound)}**."
    )
    show.chart("counterexample", some_bounds, analysis, ["randomized", "deployed", PAPER], truth)


def step_back() -> None:
    found = made(
        lesson.step_back, st.slider("Safety margin θ", 0.0, 2.5, 0.0, 0.25, **linked("theta"))
    )
    _say(f"Scaled up by **{found.factor:.2f}**, the chance of being unsafe covers every mistake.")
    show.chart("step-back", pictures.step_back, found)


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
    show.chart("draws", pictures.draws, draws)


BY_STEP: dict[str, Callable[[], None]] = {
    "puzzle": counting,
    "few-directions": participation,
    "noise": shaking,
    "price-of-learning": clouds,
    "water-filling": water_filling,
    "kl-to-bound": inversion,
    "chain": chain,
    "real-images": real_images,
    "pointing": pointing,
    "summary": two_encoders,
    "flaw-in-the-formula": counterexample,
    "back-to-the-probe": step_back,
    "confidence": confidence,
}
# The steps whose experiment shows the answer at first sight, with the keys of their controls.
TELLING = {
    "noise": ["shake"],
    "pointing": ["pointed"],
    "summary": ["other"],
    "flaw-in-the-formula": ["noise_classes", "noise_seed"],
}


def run(step: str, has_predicted: bool) -> None:
    """A telling experiment waits for a prediction, unless the reader or their link asks for it."""
    opened = st.session_state.setdefault("_opened_experiments", set())
    if has_predicted or any(key in st.query_params for key in TELLING.get(step, [])):
        opened.add(step)
    if step in TELLING and step not in opened:
        st.markdown("This experiment shows the answer, so it opens once you have predicted.")
        st.button("Open it without predicting", on_click=opened.add, args=(step,))
    else:
        BY_STEP[step]()
