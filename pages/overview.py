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

app = shell.open_page("overview", "How wrong can this linear probe be?", takes_head=True)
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


def headline() -> str:
    """It quotes no certificate that is in doubt."""
    sound = {kind: each for kind, each in analysis.certificates.items() if not each.in_doubt}
    if not sound:
        return f"**Every certificate on {app.name} is in doubt**, so nothing is proved yet."

    def percent(kind: str) -> str:
        return f"**{rounded_up(100 * sound[kind].bound, 1)}%**"

    def remark(kind: str) -> str:
        return ", which is vacuous" * (sound[kind].bound >= analysis.vacuous_at)

    new = "new rows" + " like the train rows" * bool(analysis.scope("deployed"))
    sentences, subject = [], f"the {analysis.subject}"
    proof = f"The train rows alone prove, with {100 * (1 - app.settings.delta):g}% confidence, that"
    if error is not None:
        sentences.append(
            f"The {analysis.subject} on {app.name} errs on **{error:.1%}** of held-out rows."
        )
        subject = "it"
    if "deployed" in sound:
        sentences.append(
            f"{proof} {'a probe trained on the bound' if analysis.trained else subject} errs on at "
            f"most {percent('deployed')} of {new}{remark('deployed')}."
        )
    if "deployed" in sound and "drawn" in sound:
        own = sound["drawn"].quote.own_error
        sentences.append(
            f"For one probe drawn near it, they prove {percent('drawn')}{remark('drawn')}"
            + ("." if own is None else f"; that one errs on {own:.1%}.")
        )
    if doubted := len(analysis.certificates) - len(sound):
        sentences.append(
            f"**{doubted} of the certificates {'are' if doubted > 1 else 'is'} in doubt.**"
        )
    return " ".join(sentences)


show.answer(headline())
show.warnings(analysis.warnings)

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
counted = analysis.counted
st.caption(
    "Solid bars are certificates: proved upper bounds, each with what it covers. Hatched and empty "
    f"bars are no guarantee. There are {counted.train:,} train, {counted.prior:,} prior and "
    f"{counted.test:,} test {analysis.unit}, in {analysis.k:,} classes. The {analysis.subject}: "
    f"{analysis.origin}."
)
if analysis.trained:
    show.table(tables.certificates(analysis), "certificates")

with st.container(horizontal=True):
    show.download(
        "Report", lambda: report.analysis_report(feature_set, analysis, app.settings), "report.html"
    )
    show.download("Certified weights", lambda: certified_weights(analysis), "weights.npz")
    show.download("JSON", lambda: json.dumps(analysis.to_dict(), indent=1), "analysis.json")

if (by_class := analysis.per_class) is not None:
    st.subheader("By class", anchor=False)
    st.markdown(escape.markdown(statements.by_class(analysis)))
    if section := show.folded("Each class's error, and what it is taken for", "classes"):
        with section:
            show.table(tables.classes(by_class), "classes")
            if by_class.confusion is not None:
                show.chart(figures.confusion_matrix(analysis), "confusion")

st.subheader("Checks of the assumptions", anchor=False)
show.table(tables.checks(analysis), "checks")
st.caption(
    "The proofs assume independent rows from one distribution. A check that passes saw no sign of "
    "its fault; none can see rows that are merely related, such as different scans of one patient."
)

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
