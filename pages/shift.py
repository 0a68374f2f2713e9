"""One source against several targets."""

from dataclasses import replace

import streamlit as st

from specviz.data import demo
from specviz.display.sections import Answer
from specviz.figures import shift
from specviz.studies import shift_description
from specviz.studies.shift import study_shift
from specviz.ui import shell, show
from specviz.ui.keeping import made

app = shell.open_page("shift", "What happens when the images change?")
answer = st.container()
suggested = list(demo.TARGETS.values())
sources = app.with_others("Targets, from the same encoder", "targets", suggested, [demo.DEFAULT])
if len(sources) == 1:
    with answer:
        show.answer(f"Pick targets: other images through the encoder behind {app.name}.")
    st.info(f"To see an example, choose {demo.ENCODERS[demo.DEFAULT]} in the sidebar.")
    st.stop()

study = app.run_on(sources, study_shift, app.settings)
with answer:
    show.sections([Answer(made(study.finding))])
    app.warn(study.warnings, sources)

show.sections(show.kept(shift_description.what_to_do, study), app.colours)

st.subheader("How far do the features differ?", anchor=False)
show.caption(
    "The source is the set in the sidebar, and each target is another set of images through the "
    "same encoder. A target has shifted if its misalignment or its variance outside the source's "
    "top directions is larger than sampling noise. That can help a probe as well as harm it."
)
tab, container = show.tab_of(
    ["Shift and noise", "Does the shift predict trouble?", "Spectra", "Principal angles", "Classes"]
)
with container:
    if tab == "Spectra":
        show.chart("shift-spectra", shift.overlaid_spectra, study, app.colours)
    elif tab == "Principal angles":
        show.chart("principal-angles", shift.principal_angles, study, app.colours)
    elif tab == "Classes" and study.source_mix is None:
        st.info("The source has no probe, so no classes can be predicted.")
    elif tab == "Classes":
        show.chart("shift-classes", shift.predicted_mix, study, study.targets, app.colours)
        show.table(replace(shift_description.mix(study, study.targets), name="shift-classes"))
    elif tab == "Shift and noise":
        show.chart("shift-and-noise", shift.beside_noise, study, app.colours)
    else:
        show.chart("shift", shift.against_shift, study, app.colours)
show.table(made(study.table), of=study)
st.subheader("Probes fitted on each set", anchor=False)
show.sections(show.kept(shift_description.probes, study))
st.subheader("Do they rise together?", anchor=False)
show.sections(show.kept(shift_description.correlations, study))
app.report_button(study, sources)

show.fine_print(
    "The formulas",
    r"""
$$
\Delta_\text{shift} = 1 - \frac{|U_r^\top V_r|_F^2}{r} \qquad \text{variance outside} =
1 - \frac{\operatorname{tr}(U_r^\top\Sigma_T U_r)}{\operatorname{tr}\Sigma_T}
\qquad c_T = \frac{d_\text{eff}^T - d_\text{eff}^S}{\Delta_\text{shift}}
$$

$\Delta_\text{shift}$ is the misalignment, and $c_T$ the rise of d_eff per misalignment.
$U_r$ and $V_r$ are the top $r = \lceil d_\text{eff}^S\rceil$ eigenvectors of source and target. The
paper names these quantities without defining them, so the definitions are ours. It claims
$d_\text{eff}^T \ge d_\text{eff}^S + c_T\,\Delta_\text{shift}$; a negative $c_T$ means that
d_eff fell.
""",
)
