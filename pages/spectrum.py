"""Eigenspectra with their power laws."""

import streamlit as st

from specviz.data import demo
from specviz.figures import eigenvalues, tables
from specviz.studies.workbench import spectra_of
from specviz.theory.powerlaw import DEFAULT_RANKS
from specviz.ui import shell, show
from specviz.ui.sidebar import linked

RANKS = (1, 2, 3, 5, 8, 11, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500, 1000, 2000, 4000)

app = shell.open_page("spectrum", "How many directions do these features really use?")
answer = st.container()
sources = app.with_others("Show beside it", "with", list(demo.ENCODERS.values()))
found = app.run_on(sources, spectra_of, app.settings)
spectra = {name: spectrum for name, (spectrum, _) in found.items()}
own = spectra[app.source.title]
with answer:
    decay = (
        ""
        if own.alpha is None
        else f" Its eigenvalues fall like rank to the power −{own.alpha:.2f}."
    )
    show.answer(
        f"Of {app.name}'s {own.d:,} dimensions, about **{own.d_eff:.1f}** carry the variance, or "
        f"**{own.d_eff_centered:.1f}** once the mean is removed.{decay}"
    )
    show.warnings(own.warnings)

left, right = st.columns([1, 2])
with left:
    centered = show.pick("Second moment", ("uncentred", "centred"), "moment") == "centred"
chosen = right.select_slider("Ranks to fit", RANKS, DEFAULT_RANKS, **linked("ranks"))
ranks = None if chosen == DEFAULT_RANKS else chosen
show.chart(eigenvalues.spectra(spectra, centered, ranks, app.colours), "spectra")
st.caption("Dashed lines are the power laws, fitted over the shaded ranks. Diamonds mark d_eff.")
show.table(tables.spectra(spectra, centered, ranks), "spectra")

tab, container = show.tab_of(["Cumulative variance", "Centred or not", "d_eff against rows"])
with container:
    if tab == "Cumulative variance":
        show.chart(eigenvalues.cumulative_variance(spectra, centered, app.colours), "variance")
    elif tab == "Centred or not":
        show.chart(eigenvalues.centring(spectra, app.colours), "centring")
        st.caption("A mean that all rows share is one huge direction, and can decide d_eff alone.")
    else:
        growth = {name: curve for name, (_, curve) in found.items()}
        show.chart(eigenvalues.growth(growth, app.colours), "growth")
        st.caption("Where a curve is flat, there are enough rows to trust the uncentred d_eff.")

show.fine_print(
    "The formulas",
    r"""
$$
\Sigma = \frac1m\sum z z^\top \qquad d_\text{eff} = \frac{(\sum_j\lambda_j)^2}{\sum_j\lambda_j^2}
\qquad \lambda_j \propto j^{-\alpha}
$$

The rows $z$ have unit length and $\lambda_j$ are the eigenvalues of $\Sigma$. The paper gives no
recipe for $\alpha$. Ours is least squares of $\ln\lambda_j$ on $\ln j$, each rank weighted $1/j$,
cut at the numerical rank. With hardly more rows than dimensions, $\alpha$ reads too high.
""",
)
