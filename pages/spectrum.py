"""Eigenspectra with their power laws."""

from dataclasses import replace

import streamlit as st

from specviz.analysis import description
from specviz.analysis.breakdown import phi_share
from specviz.data import demo
from specviz.display.sections import Chart, Paragraph
from specviz.figures import eigenvalues
from specviz.glossary import explain
from specviz.studies.directions import reported_direction
from specviz.studies.label_spectrum import label_spectra
from specviz.studies.workbench import Workbench, growth_of, spectra_of
from specviz.theory.powerlaw import DEFAULT_RANKS, fit_power_law
from specviz.theory.spectrum import numerical_rank
from specviz.ui import row_images, shell, show
from specviz.ui.keeping import made
from specviz.ui.links import linked

MOMENTS = "uncentred", "centred"
RANKS = (1, 2, 3, 5, 8, 11, 15, 20, 30, 50, 75, 100, 150, 200, 300, 500, 1000, 2000, 4000)

app = shell.open_page("spectrum", "How many directions do these features really use?")
answer = st.container()
picture = st.container()
seen = st.container()
with picture:
    sources = app.with_others("Show beside it", "with", list(demo.ENCODERS.values()))
    with show.abreast("fit"):
        if app.settings.center:
            why = "The sidebar's settings centre the rows."
            st.segmented_control("Rows", MOMENTS, default="centred", disabled=True, help=why)
            centered = False  # the spectrum is that of centred rows already
        else:
            centered = show.pick("Rows", MOMENTS, "moment", help=explain("centred")) == "centred"
        chosen = st.select_slider(
            "Directions that the power law is fitted to",
            RANKS,
            DEFAULT_RANKS,
            help=explain("α"),
            **linked("ranks"),
        )
ranks = None if chosen == DEFAULT_RANKS else chosen
spectra = app.run_on(sources, spectra_of, app.settings)
own = spectra[app.source.title]
shares = own.shares(centered)
fit = made(fit_power_law, shares, ranks)
in_use = numerical_rank(shares)

with answer:
    if app.settings.center:
        sentence = (
            f"Centred as the sidebar asks, the {own.d:,} features of {app.name} act like d_eff = "
            f"**{own.d_eff:.1f}** directions."
        )
    elif centered:
        sentence = (
            f"Once they are centred, the {own.d:,} features of {app.name} have a d_eff of "
            f"**{own.d_eff_centered:.1f}**."
        )
    else:
        sentence = (
            f"The {own.d:,} features of {app.name} act like d_eff = **{own.d_eff:.1f}** "
            f"directions, or **{own.d_eff_centered:.1f}** once they are centred."
        )
    if fit is not None:
        sentence += (
            f" From direction {fit.first:,} to {fit.last:,}, the eigenvalues fall like a power "
            f"law with α = **{fit.alpha:.2f}**."
        )
    show.answer(sentence)
    show.warnings(own.warnings)
    if chosen[0] == chosen[1]:
        st.warning("No power law is fitted to a single direction. Move the slider's ends apart.")
    elif fit is None:
        st.warning(
            f"No power law is fitted: too few of the directions from {chosen[0]:,} to "
            f"{chosen[1]:,} have any variance. {app.name} uses {in_use:,}."
        )

rank = None
if in_use:
    with seen:
        st.subheader("What does one direction mean?", anchor=False)
        rank = row_images.rank_control(in_use)
with picture:
    drawn = spectra, centered, ranks, app.colours, rank
    show.chart("spectra", eigenvalues.spectra_to_click, *drawn, on_click=row_images.choose_rank)
    show.caption("Dashed lines are the power laws, fitted where it is shaded. Diamonds mark d_eff.")
if rank is not None:
    with seen:
        direction = app.run(reported_direction, app.settings, rank, centered)
        analysis = app.run(shell.unless_refused(Workbench.analysis), app.settings)
        phi = made(phi_share, analysis, direction.vector) if analysis else None
        row_images.direction(app.features(), direction, rank, phi)

st.subheader("More about these spectra", anchor=False)
tab, container = show.tab_of(
    ["Where the labels live", "Cumulative variance", "Centred or not", "d_eff against rows"]
)
with container:
    if tab == "Where the labels live":
        if labels := app.run_on(sources, shell.unless_refused(label_spectra), app.settings):
            chart = next(each for each in show.kept(labels.sections) if isinstance(each, Chart))
            show.sections([Paragraph(made(labels.finding)), chart], app.colours)
        else:
            st.info("To see where the labels live, a set needs train rows of two classes.")
    elif tab == "Cumulative variance":
        show.chart("variance", eigenvalues.cumulative_variance, spectra, centered, app.colours)
    elif tab == "Centred or not":
        as_given = app.run_on(sources, spectra_of, replace(app.settings.for_rows(), center=False))
        show.chart("centring", eigenvalues.centring, as_given, app.colours)
        show.caption(
            "A mean that all rows share is one huge direction, and can decide d_eff alone."
        )
    else:
        growth = app.run_on(sources, growth_of, app.settings)
        show.chart("growth", eigenvalues.growth, growth, app.colours)
        which = "centred" if app.settings.center else "uncentred"
        show.caption(f"Where a curve is flat, there are enough rows to trust the {which} d_eff.")
show.table(made(description.spectra, spectra, centered, ranks))

show.fine_print(
    "The formulas",
    r"""
$$
\Sigma = \frac1m\sum z z^\top \qquad d_\text{eff} = \frac{(\sum_j\lambda_j)^2}{\sum_j\lambda_j^2}
\qquad \lambda_j \propto j^{-\alpha}
$$

The $m$ rows $z$ have unit length, and $\lambda_j$ are the eigenvalues of $\Sigma$. The paper gives
no recipe for $\alpha$. Ours is least squares of $\ln\lambda_j$ on $\ln j$, each rank weighted
$1/j$, cut at the numerical rank. With hardly more rows than dimensions, $\alpha$ reads too high.
""",
)
