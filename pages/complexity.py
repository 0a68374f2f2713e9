"""Phi, direction by direction and class by class."""

import streamlit as st

from specviz import figures
from specviz.analysis import description
from specviz.analysis.breakdown import phi_share
from specviz.display.sections import cell_text
from specviz.figures import phi
from specviz.studies.directions import prior_direction
from specviz.ui import row_images, shell, show
from specviz.ui.keeping import made
from specviz.words import counted

app = shell.open_page("complexity", "Which directions make the probe complex?", takes_head=True)
analysis = app.analysis()
paper = analysis.paper
show.answer(
    f"On {app.name}, the paper's complexity Φ is **{cell_text(paper.phi)}**, and "
    f"**{paper.share_beyond_d_eff:.1%}** of it comes from beyond the top "
    f"{counted(paper.directions_within_d_eff, 'direction')} (d_eff = {paper.d_eff:.1f} on the "
    "prior rows, rounded up)."
)
app.warn(analysis.warnings)
picture = st.container()

st.subheader("What does one direction mean?", anchor=False)
rank = row_images.rank_control(len(paper.phi_terms))
with picture:
    show.chart("phi", phi.by_direction_to_click, analysis, rank, on_click=row_images.choose_rank)
    show.caption(
        "A direction adds to Φ where the probe puts much weight on little variance. The axis packs "
        "the many later directions together, so small parts there can add up to most of Φ. These "
        "are the directions of the prior rows, so they differ a little from those on the Spectrum "
        "page."
    )
    if analysis.prior_basis.written < len(paper.phi_terms):
        show.caption(
            f"No prior row touches the directions after {analysis.prior_basis.written:,}, so which "
            "is which is arbitrary. The charts share their part of Φ equally among them."
        )
direction = app.run(prior_direction, app.settings, rank)
share = made(phi_share, analysis, direction.vector)
row_images.direction(app.features(), direction, rank, share)

st.subheader("More about Φ", anchor=False)
tab, container = show.tab_of(["By class", "What it is made of", "Table"])
with container:
    if tab == "By class":
        show.chart("complexity-by-class", figures.class_heat_map, analysis)
        caption = "The brighter a cell, the more that class's weights add to Φ in that direction."
        if analysis.k > phi.MOST_CLASSES:
            caption += f" These are the {phi.MOST_CLASSES} of {analysis.k:,} classes that add most."
        show.caption(caption)
    elif tab == "What it is made of":
        show.chart("complexity", phi.complexity_panels, analysis)
        show.caption(
            "A direction's part of Φ is its squared weight over its eigenvalue. One with little "
            "weight can still cost much, if it has even less variance."
        )
    else:
        show.table(made(description.phi_by_direction, analysis))

show.fine_print(
    "The formula",
    r"""
$$
\varphi_j = \frac{|W^\top u_j|^2 / k}{d_\text{eff}\,(\lambda_j + 10^{-6})} \qquad \Phi =
\sum_j \varphi_j
$$

$u_j$ and $\lambda_j$ are the eigenpairs of the prior rows, $W$ is the probe and $k$ the number of
classes. $\Phi$ belongs to the paper formula, which is no guarantee. At $\beta = 1$ the
certificates' KL for the weights has the same terms, rescaled. The Debugger shows those.
""",
)
