"""The held-out error beside everything that claims to bound it."""

import json

import streamlit as st

from specviz.analysis import description, statements
from specviz.analysis.export import certified_weights
from specviz.bounds import titled
from specviz.display.sections import Answer, Heading, Paragraph
from specviz.glossary import explain
from specviz.studies.workbench import Workbench
from specviz.ui import navigation, row_images, shell, show
from specviz.ui.keeping import made
from specviz.ui.links import linked

app = shell.open_page("overview", "How wrong can this linear probe be?", takes_head=True)
show.caption(
    "specviz measures how well a linear probe on an encoder's features will do on new images, and "
    "proves a limit on its error. It explores the paper “Why Linear Probing Works: Non-Vacuous "
    "Generalization Bounds via Effective Dimension”."
)
with st.container(horizontal=True, key="invitation"):
    st.page_link(
        navigation.page("features"), label="Use your own features", icon=":material/upload:"
    )
    st.page_link(
        navigation.page("learn"), label="New here? Take the lesson", icon=":material/school:"
    )
feature_set = app.features()

if not feature_set.is_labelled:
    spectrum = app.run(Workbench.spectrum, app.settings)
    show.sections(spectrum.sections(), app.colours)
    app.report_button(spectrum)
    st.stop()

analysis = app.analysis()
spectrum = analysis.spectrum
error = analysis.test_error
show.sections([Answer(made(analysis.finding))])
app.warn(analysis.warnings)
bars = st.container()
folded = made(description.seldom_quoted, analysis)
with st.container(horizontal=True, vertical_alignment="center", gap="medium"):
    if folded and st.toggle(f"Also show {titled(folded)}", **linked("all_bounds")):
        folded = []
    if analysis.clusters is not None:
        st.page_link(
            navigation.page("clusters"),
            label="See the clusters that name the classes",
            icon=":material/bubble_chart:",
        )
with bars:
    show.sections([made(description.bounds_chart, analysis, folded)])

with st.container(horizontal=True):
    st.metric(
        "Held-out error",
        "no test labels" if error is None else f"{error:.3f}",
        help=f"On {analysis.counted.test:,} test {analysis.unit}. The train error is "
        f"{analysis.train_error:.3f}.",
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
        help=explain("direction", "eigenvalue", "d_eff"),
    )
    st.metric(
        "d_eff without the mean",
        f"{spectrum.d_eff_centered:.1f}",
        help=f"The mean row alone takes {spectrum.mean_share:.0%} of the variance.",
    )
    st.metric(
        "Score S",
        f"{analysis.score:.3g}",
        help=f"{explain('margin', 'S')} The mean margin is {analysis.mean_margin:.2f}.",
    )

st.subheader("Which certificate should you quote?", anchor=False)
show.table(made(description.certificates, analysis, folded), of=analysis)
with st.container(horizontal=True):
    app.report_button(analysis)
    show.download("Certified weights", lambda: certified_weights(analysis), "weights.npz")
    show.download("JSON", lambda: json.dumps(analysis.to_dict(), indent=1), "analysis.json")

if (by_class := analysis.per_class) is not None:
    show.sections(
        [Heading("Where does it go wrong?"), Paragraph(made(statements.by_class, analysis))]
    )
    row_images.confusions(feature_set, analysis)
    if section := show.folded("Each class's error and its bound", "classes"):
        with section:
            show.table(made(description.classes, by_class))

show.sections([Heading("Checks of the assumptions"), made(description.checks, analysis)])
if section := show.folded("What exactly each certificate says", "statements"):
    with section:
        show.sections(description.exact_statements(analysis))
show.fine_print(
    "Why the paper formula is no guarantee",
    r"""
$$
L + \sqrt{\frac{d_\text{eff}\,\Phi + T + \ln(2k\sqrt n/\delta)}{2(n-1)}}
$$

$L$ is the share of train rows below the *mean* margin, which is near one half on real features.
$\Phi$ measures the weights against the spectrum and $T$ the posterior's variances. There are $n$
train rows and $k$ classes. We know the paper only through a summary, and this is that summary's
formula. It has three flaws.

1. $\Phi$ lacks the prior's width, so shrinking the weights, which changes no prediction, drives
   it to 0.
2. It averages the classes' KL terms, where they must be summed.
3. It limits the noise on the average row, not on each row, so the step back to the probe is
   unproved.

Step 11 of the lesson shows it falling below a known true error.
""",
)
