"""Phi, direction by direction and class by class."""

import streamlit as st

from specviz import figures
from specviz.figures.phi import MOST_CLASSES
from specviz.figures.tables import cell_text
from specviz.ui import shell, show

app = shell.open_page("complexity", "Which directions make the probe complex?", takes_head=True)
analysis = app.analysis()
paper = analysis.paper
show.answer(
    f"On {app.name}, the paper's complexity Φ is **{cell_text(paper.phi)}**, and "
    f"**{paper.share_beyond_d_eff:.1%}** of it comes from directions beyond d_eff = "
    f"{paper.d_eff:.1f}."
)
show.warnings(analysis.warnings)
show.chart(figures.complexity(analysis), "complexity")
st.caption(
    "Each φⱼ is a weight energy (bottom left) over an eigenvalue (bottom right). A direction with "
    "little weight can still be dear if it has even less variance."
)

st.subheader("By class", anchor=False)
show.chart(figures.class_heat_map(analysis), "complexity-by-class")
if analysis.k > MOST_CLASSES:
    st.caption(f"The {MOST_CLASSES} of {analysis.k:,} classes that add most to Φ.")

show.fine_print(
    "The formula",
    r"""
$$
\varphi_j = \frac{|W^\top u_j|^2 / k}{d_\text{eff}\,(\lambda_j + 10^{-6})} \qquad \Phi =
\sum_j \varphi_j
$$

$u_j$ and $\lambda_j$ are the eigenpairs of the prior rows, $W$ is the probe and $k$ the number of
classes. $\Phi$ belongs to the paper formula, which is no guarantee. At $\beta = 1$ the
certificates' kl_mean has the same terms, rescaled; the Debugger shows those.
""",
)
