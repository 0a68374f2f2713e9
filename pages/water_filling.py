"""The water level moving across the eigendirections, with the bound in step."""

import streamlit as st

from specviz.analysis.breakdown import paper_variance_term
from specviz.analysis.statements import doubts
from specviz.figures.waterfilling import animation, is_vacuous_throughout
from specviz.glossary import explain
from specviz.studies.workbench import Workbench
from specviz.theory.waterfilling import BETAS
from specviz.ui import shell, show
from specviz.ui.links import linked

app = shell.open_page(
    "water_filling", "How much noise should each direction keep?", takes_head=True
)
analysis = app.analysis()
certificate = analysis.randomized
answer = st.container()
picture = st.container()
shapes = ["best", *(f"{beta:g}" for beta in BETAS)]
shape = show.pick("The prior's shape β", shapes, "shape", help=explain("prior", "β"))
beta = certificate.choice.beta if shape == "best" else float(shape)
land = app.run(Workbench.landscape, app.settings, beta)
is_vacuous = is_vacuous_throughout(analysis, land)

with answer:
    above = land.directions_above(land.minimum[0])
    opening = f"For {app.name}, the best water level"
    if is_vacuous:
        opening = f"For {app.name}, the bound is **vacuous** at every water level. The lowest bound"
    show.answer(
        f"{opening} cuts the noise in **{above:,} of "
        f"{len(analysis.energy):,}** directions, which pay **{land.kl_share_above():.0%}** of "
        "the KL."
    )
    app.warn(doubts(analysis))
with picture:
    show.chart("water-filling", animation, land, is_vacuous)
show.caption(
    "Each vessel holds the noise that the prior puts into the scores along one direction, on a "
    "log scale. Lowering the level takes noise away, so the noisy probe errs less, but the "
    "posterior moves from the prior, which costs KL. The lowest plot shows the bound for every "
    "level and every scale of the weights; the paper allows only the part above its line."
)
show.caption(
    f"The picture is for β = {beta:g} and uses {len(analysis.sample.labels):,} train "
    f"{analysis.unit}, so it is an estimate. The {certificate.title}, proved on all "
    f"{analysis.counted.train:,} at β = {certificate.choice.beta:g}, is {certificate.quote.text()}."
)

show.fine_print(
    "The formulas",
    r"""
Direction $j$ has eigenvalue $\lambda_j$ and prior variance $s_j \propto \lambda_j^\beta$, so it
would like to hold the score noise $\lambda_j s_j$. Noise costs accuracy and removing it costs KL.
The cheapest way to a given total is to cap every direction at one level $1/\nu$:

$$
\lambda_j p_j = \frac{1}{1/(\lambda_j s_j) + \nu} \qquad
\mathrm{KL} = \underbrace{\frac{t^2}{2}\sum_j \frac{|W^\top u_j|^2}{s_j}}_{\text{weights}}
+ \underbrace{\frac{k-1}{2}\sum_j \Big(\frac{p_j}{s_j} - 1 - \ln\frac{p_j}{s_j}\Big)}
_{\text{less noise}}
$$

The posterior has variances $p_j$ along the directions $u_j$, and its mean is the probe's weights
$W$ times a scale $t$. A larger $t$ lifts the margins above the noise, and raises the KL for the
weights. With $k$ classes, $n$ train rows and a mean margin $\gamma$, the paper limits the noise to
$\varepsilon = \sum_j\lambda_j p_j \le (t\gamma)^2 / (8\ln 2kn)$.
""",
)
if analysis.paper.bound and (section := show.folded("The paper's own variance term T", "paper_T")):
    with section:
        left, right = st.columns(2)
        widths = [10.0**power for power in range(-3, 6)]
        sigma_squared = left.select_slider(
            "Prior width σ²", widths, 100.0, format_func="{:g}".format, **linked("sigma2")
        )
        share = right.slider(
            "Noise ε, as a share of the paper's limit", 0.02, 1.0, 1.0, 0.02, **linked("eps")
        )
        st.markdown(
            f"T = **{paper_variance_term(analysis, sigma_squared, share):,.4g}** nats. Nothing "
            "else in the paper formula depends on σ², so its search always narrows the prior "
            "until T = 0. In the certificate, that would raise the KL for the weights."
        )
