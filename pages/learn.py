"""A lesson in eight steps, each with one formula and one figure to move."""

from functools import partial
from typing import Any

import streamlit as st

from specviz import figures
from specviz.bounds.base import rounded_up
from specviz.figures import lesson as pictures
from specviz.studies import lesson
from specviz.ui import shell, show
from specviz.ui.sidebar import linked
from specviz.ui.waiting import wait_for

MOST_DRAWS = 400

shell.open_page("learn", "Why does linear probing work?")


def choose(label: str, options: list[Any], default: Any, key: str) -> Any:
    return st.select_slider(label, options, default, format_func="{:g}".format, **linked(key))


def teach(idea: str, formula: str) -> None:
    show.answer(idea)
    st.latex(formula)


def counting() -> None:
    teach(
        "Classical bounds charge for every weight: d dimensions times k classes. For a modern "
        "encoder that is more than the labels at hand, so the bound passes 1 and says nothing.",
        r"\text{true error} \;\lesssim\; \text{train error} + \sqrt{d\,k\,/\,n}",
    )
    found = lesson.counting(choose("Dimensions d", [2**p for p in range(3, 13)], 1024, "width"))
    st.markdown(
        f"With 10 classes the gap stays above 1 up to **{found.parameters:,} labels**. Yet "
        f"eigenvalues that fall like 1/j fill only **{found.d_eff:.0f}** directions."
    )
    show.chart(pictures.counting(found), "counting")


def participation() -> None:
    teach(
        "Features do not use their dimensions evenly. The participation ratio of the eigenvalues λ "
        "counts the directions that matter: d if all are equal, 1 if one holds everything.",
        r"d_\text{eff} = \Big(\sum_j \lambda_j\Big)^2 \Big/ \sum_j \lambda_j^2",
    )
    alpha = st.slider("How fast the eigenvalues fall, α", 0.0, 3.0, 1.0, 0.1, **linked("decay"))
    values, d_eff = lesson.participation(alpha)
    st.markdown(f"These {len(values)} dimensions act like **{d_eff:.1f}**.")
    show.chart(pictures.participation(values, d_eff), "participation")


def ellipses() -> None:
    teach(
        "PAC-Bayes judges a cloud of classifiers. A prior cloud P is fixed before the labels are "
        "seen; you may then move and squeeze it into any posterior Q, and pay KL for the change.",
        r"\text{true error of } Q \;\le\; \text{train error of } Q"
        r" + \sqrt{\big(\mathrm{KL}(Q\,\|\,P) + \ln(2\sqrt n/\delta)\big) / (2n)}",
    )
    left, right = st.columns(2)
    scale = left.slider("Move it: scale t", 0.0, 4.0, 1.5, 0.1, **linked("move"))
    with right:
        nu = choose("Squeeze it: ν", [0, 0.3, 1, 3, 10, 30, 100, 1000], 3, "squeeze")
    found = lesson.plane(scale, nu)
    st.markdown(
        f"Classifiers drawn from Q err on **{found.error:.0%}** of the rows, for "
        f"**{found.kl:.1f} nats** of KL. Each dot on the left is one line on the right."
    )
    show.chart(pictures.plane(found), "ellipses")


def water_filling() -> None:
    teach(
        "Noise in the weights hurts only in directions where the features vary. So squeeze those "
        "down to one water level 1/ν, from the prior's variance s to p, and leave the rest for "
        "free.",
        r"\lambda_j\,p_j = \frac{1}{1/(\lambda_j s_j) + \nu}",
    )
    levels = [1, 0.3, 0.1, 0.03, 0.01, 0.003, 0.001, 0.0003, 0.0001]
    found = lesson.filling(choose("Water level 1/ν", levels, 0.01, "level"))
    st.markdown(
        f"**{found.above} of {len(found.costs)}** directions stand above the water. "
        f"{found.posterior_noise.sum():.0%} of the noise is left, for **{found.costs.sum():.1f} "
        "nats**."
    )
    show.chart(pictures.filling(found), "filling")


def margins() -> None:
    teach(
        "You deploy one probe, not a cloud. So count a noisy classifier as right only if it wins "
        "by a margin θ: wherever the probe errs, that loss is at least N(θ), the normal "
        "distribution function.",
        r"\text{error of the probe} \;\le\; \text{loss with noise} \;/\; N(\theta)",
    )
    found = lesson.step_back(st.slider("Margin θ", 0.0, 2.5, 0.0, 0.25, **linked("theta")))
    st.markdown(
        f"The blue curve always covers the probe's errors, at a factor of **{found.factor:.2f}**. "
        "A larger θ lowers the factor, but charges rows that were right."
    )
    show.chart(pictures.step_back(found), "step-back")


def inversion() -> None:
    teach(
        "The square root is a convenient relaxation. The theorem itself limits the kl between two "
        "coins, train loss q and true loss p; solving it for p is tighter and never passes 1.",
        r"q\ln\frac qp + (1-q)\ln\frac{1-q}{1-p} \;\le\; \frac{\mathrm{KL} + \text{confidence}}{n}",
    )
    loss = st.slider("Train loss q", 0.0, 0.8, 0.05, 0.01, **linked("loss"))
    st.markdown("The two part most where the loss is small, and where the bound nears 1.")
    show.chart(pictures.inversions(*lesson.inversions(loss)), "inversion")


def confidence() -> None:
    teach(
        "“With probability 95%” is about the draw of the data. Repeat the whole experiment, and a "
        "certificate may fall below the true error in at most a share δ of the repeats.",
        r"\Pr_{\text{data}}\big[\,\text{certificate} < \text{true error}\,\big] \;\le\; \delta",
    )
    left, right = st.columns(2)
    with left:
        delta = choose("δ", [0.01, 0.05, 0.1, 0.2, 0.5], 0.05, "risk")
    count = right.slider("Experiments", 20, MOST_DRAWS, 60, 20, **linked("draws"))
    tally, draws = st.empty(), []
    for seed in range(count):
        draws.append(lesson.draw(seed, delta))
        if seed % 5 == 4:
            tally.markdown(
                f"Failures in {len(draws)} experiments: **{lesson.failures(draws, 'holdout')}** of "
                f"holdout and **{lesson.failures(draws, 'deployed')}** of deployed. On average, "
                f"up to {delta * len(draws):.3g} are allowed."
            )
    show.chart(pictures.draws(draws), "draws")


def counterexample() -> None:
    teach(
        "Give random rows random labels from k classes: every classifier then errs with "
        "probability 1 − 1/k. The paper formula averages the classes' KL where it must sum it, "
        "and claims less.",
        r"\text{paper formula} = L + \sqrt{\big(d_\text{eff}\,\Phi + T"
        r" + \ln(2k\sqrt n/\delta)\big) / (2(n-1))}",
    )
    left, right = st.columns(2)
    with left:
        classes = choose("Classes k", [2, 5, 10, 20, 50, 100, 200], 100, "noise_classes")
    seed = right.slider("Draw", 0, 99, 0, **linked("noise_seed"))
    analysis, truth = wait_for(
        ("counterexample", classes, seed), partial(lesson.counterexample, classes, seed)
    )
    paper = analysis.paper.bound
    says = "does not apply" if paper is None else f"says **{paper:.3f}**"
    wrong = ", which is false" if paper is not None and paper < truth else ""
    st.markdown(
        f"The true error is **{truth:.3f}**. The paper formula {says}{wrong}. The deployed "
        f"certificate says **{rounded_up(analysis.certificates['deployed'].bound)}**."
    )
    show.chart(figures.bounds(analysis, truth), "counterexample")


STEPS = {
    "1 Counting": counting,
    "2 d_eff": participation,
    "3 Clouds": ellipses,
    "4 Water": water_filling,
    "5 Margins": margins,
    "6 kl inversion": inversion,
    "7 Confidence": confidence,
    "8 Where it breaks": counterexample,
}
step = show.pick("Step", list(STEPS), "step", label_visibility="collapsed", width="stretch")
STEPS[step]()
if later := list(STEPS)[list(STEPS).index(step) + 1 :]:
    st.button(f"Next: {later[0][2:]}", on_click=st.session_state.update, args=({"step": later[0]},))
st.caption("Every figure in this lesson is computed on synthetic data.")
