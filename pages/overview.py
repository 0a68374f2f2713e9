"""The held-out error beside everything that claims to bound it."""

import json

import streamlit as st

from specviz import figures
from specviz.analysis import statements
from specviz.analysis.export import certified_weights
from specviz.bounds.base import rounded_up
from specviz.figures import report, tables
from specviz.studies.workbench import Workbench
from specviz.ui import escape, shell, show

app = shell.open_page("overview", "How wrong can this linear probe be?")
feature_set = app.features()

if not feature_set.is_labelled:
    spectrum = app.run(Workbench.spectrum, app.settings)
    show.answer(
        f"{app.name} has no labels, so there is no probe. Its {spectrum.d:,} dimensions act like "
        f"**{spectrum.d_eff:.1f}**."
    )
    show.chart(figures.spectra({app.source.title: spectrum}, colours=app.colours), "spectrum")
    show.download(
        "Report", lambda: report.analysis_report(feature_set, spectrum, app.settings), "report.html"
    )
    st.stop()

analysis = app.analysis()
spectrum, error = analysis.spectrum, analysis.test_error
seen = (
    "" if error is None else f"The probe on {app.name} errs on **{error:.1%}** of held-out rows. "
)
subject = "a probe trained on the bound" if analysis.trained else "it" if seen else "the probe"
kept = analysis.certificates["drawn"].quote
drawn = f"For one probe drawn near it, they prove **{rounded_up(100 * kept.bound, 1)}%**"
drawn += "." if kept.own_error is None else f"; that one errs on {kept.own_error:.1%}."
show.answer(
    f"{seen}The train rows alone prove, with {100 * (1 - analysis.settings.delta):g}% confidence, "
    f"that {subject} errs on at most "
    f"**{rounded_up(100 * analysis.certificates['deployed'].bound, 1)}%** of new ones. {drawn}"
)
show.warnings(analysis.warnings)

with st.container(horizontal=True):
    st.metric(
        "Held-out error",
        "no test labels" if error is None else f"{error:.3f}",
        help=f"On {analysis.n_test:,} test rows. On train rows it is {analysis.train_error:.3f}.",
    )
    if analysis.fitted.true_error is not None:
        st.metric(
            "True error (synthetic)",
            f"{analysis.fitted.true_error:.3f}",
            help="Measured on 50,000 fresh rows, so within about 0.004.",
        )
    st.metric(
        "Effective dimension d_eff",
        f"{spectrum.d_eff:.1f} of {spectrum.d:,}",
        help="How many directions the variance is spread over, against the width d.",
    )
    st.metric(
        "d_eff without the mean",
        f"{spectrum.d_eff_centered:.1f}",
        help=f"The mean row alone takes {spectrum.mean_share:.0%} of the variance.",
    )
    st.metric(
        "Score S",
        f"{analysis.score:.3g}",
        help=f"The squared mean margin ({analysis.mean_margin:.2f}) over d_eff. Higher is better.",
    )

show.chart(figures.bounds(analysis), "bounds")
st.caption(
    "Solid bars are certificates: proved upper bounds, each with what it covers. The hatched bar "
    f"is no guarantee. Rows: {analysis.n_train:,} train, {analysis.n_prior:,} prior, "
    f"{analysis.n_test:,} test, in {analysis.k:,} classes; C = {analysis.probe.C:g}."
)
if analysis.trained:
    show.table(tables.certificates(analysis), "certificates")

with st.container(horizontal=True):
    show.download(
        "Report", lambda: report.analysis_report(feature_set, analysis, app.settings), "report.html"
    )
    show.download("Certified weights", lambda: certified_weights(analysis), "weights.npz")
    show.download("JSON", lambda: json.dumps(analysis.to_dict(), indent=1), "analysis.json")

exact = [f"**{kind}**. {analysis.statement(kind)}" for kind in analysis.certificates]
assumed = "".join(f"- {escape.markdown(line)}\n" for line in statements.ASSUMPTIONS)
show.fine_print("What exactly each certificate says", "\n\n".join([*exact, assumed]), "statements")
show.fine_print(
    "Why the paper formula is no guarantee",
    r"""
$$
L + \sqrt{\frac{d_\text{eff}\,\Phi + T + \ln(2k\sqrt n/\delta)}{2(n-1)}}
$$

$L$ is the share of train rows below the *mean* margin, which is near one half on real features.
$\Phi$ measures the weights against the spectrum and $T$ the posterior's variances.

1. $\Phi$ lacks the prior's width, so shrinking the weights, which changes no prediction, drives
   it to 0.
2. It averages the classes' KL terms, where they must be summed.
3. It limits the noise on the average row, not on each row, so the step back to the probe is
   unproved.

The last step of the Learn page shows it falling below a known true error.
""",
)
