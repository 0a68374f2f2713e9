"""The water level moving across the eigendirections, with the bound in step."""

import streamlit as st

from specviz.analysis.breakdown import paper_variance_term
from specviz.analysis.statements import doubts
from specviz.figures.waterfilling import animation
from specviz.studies.workbench import Workbench
from specviz.theory.waterfilling import BETAS
from specviz.ui import shell, show
from specviz.ui.sidebar import linked

app = shell.open_page(
    "water_filling", "How much noise should each direction keep?", takes_head=True
)
analysis = app.analysis()
certificate = analysis.randomized
answer, picture = st.container(), st.container()
shapes = ["best", *(f"{beta:g}" for beta in BETAS)]
shape = show.pick("Prior's shape β (0 is isotropic, 1 is the paper's)", shapes, "shape")
beta = certificate.choice.beta if shape == "best" else float(shape)
land = app.run(Workbench.landscape, app.settings, beta)

with answer:
    above = land.directions_above(land.minimum[0])
    show.answer(
        f"At β = {beta:g}, the best level for {app.name} cuts the noise in **{above:,} of "
        f"{len(analysis.energy):,}** directions. The rest stay close to their prior and cost "
        "little."
    )
    show.warnings(doubts(analysis))
with picture:
    show.chart(animation(land), "water-filling")
st.caption(
    f"Press play, or drag the level. At each level, t takes its best value. The picture is drawn "
    f"from {len(analysis.sample.labels):,} train {analysis.unit}, so it is an estimate; the "
    f"randomized certificate, on all {analysis.counted.train:,}, is {certificate.quote.text()} "
    f"(at β = {certificate.choice.beta:g}). The paper allows only the region below its line."
)

show.fine_print(
    "The formulas",
    r"""
Direction $j$ has eigenvalue $\lambda_j$ and prior variance $s_j \propto \lambda_j^\beta$, so it
would like to hold the score noise $\lambda_j s_j$. Noise costs accuracy and removing it costs KL.
The cheapest way to a given total is to cap every direction at one level $1/\nu$:

$$
\lambda_j p_j = \frac{1}{1/(\lambda_j s_j) + \nu} \qquad
\mathrm{KL} = \underbrace{\frac{t^2}{2}\sum_j \frac{|W^\top u_j|^2}{s_j}}_{\text{kl\_mean}}
+ \underbrace{\frac{k-1}{2}\sum_j \Big(\frac{p_j}{s_j} - 1 - \ln\frac{p_j}{s_j}\Big)}
_{\text{kl\_variance}}
$$

The posterior has variances $p_j$ and mean $tW$. A larger $t$ lifts the margins above the noise, at
the price of kl_mean. The paper's margin budget is $\sum_j\lambda_j p_j \le (t\gamma)^2 / (8\ln
2kn)$.
""",
)
if analysis.paper.bound and (section := show.folded("The paper's own variance term T", "paper_T")):
    with section:
        left, right = st.columns(2)
        widths = [10.0**power for power in range(-3, 6)]
        sigma_squared = left.select_slider(
            "Prior width σ²", widths, 100.0, format_func="{:g}".format, **linked("sigma2")
        )
        share = right.slider("ε, as a share of its budget", 0.02, 1.0, 1.0, 0.02, **linked("eps"))
        st.markdown(
            f"T = **{paper_variance_term(analysis, sigma_squared, share):,.4g}** nats. Nothing "
            "else in the paper formula depends on σ², so its search always narrows the prior "
            "until T = 0. In the certificate, that would raise kl_mean."
        )
