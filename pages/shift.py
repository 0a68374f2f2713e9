"""One source against several targets."""

import streamlit as st

from specviz.data import demo
from specviz.figures import shift, tables
from specviz.studies.shift import DRAWS, study_shift
from specviz.ui import escape, shell, show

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
    show.answer(study.answer(escape.bold))
    app.warn(study.warnings, sources)

show.caption(
    "The source is the set in the sidebar, and each target is another set of images through the "
    "same encoder. A target has shifted if its misalignment or its variance outside the source's "
    "top directions is larger than sampling noise."
)
tab, container = show.tab_of(
    ["Shift and noise", "Does the shift predict trouble?", "Spectra", "Principal angles"]
)
with container:
    if tab == "Spectra":
        show.chart(shift.overlaid_spectra(study, app.colours), "shift-spectra")
    elif tab == "Principal angles":
        show.chart(shift.principal_angles(study, app.colours), "principal-angles")
    elif tab == "Shift and noise":
        show.chart(shift.beside_noise(study, app.colours), "shift-and-noise")
    else:
        show.chart(shift.against_shift(study, app.colours), "shift")
measures = tables.shift(study)
sizes = [column for column in measures.columns if "d_eff" in column]
show.table(measures.drop(columns=sizes), "shift")
show.table(measures[["feature set", *sizes]], "shift-d_eff")
show.caption(
    f"Unshifted values are means over {DRAWS} parts of the source of the target's size, "
    "each held against the rest of the source. These measures use no centring or truncation, "
    "which would hide shift."
)
st.subheader("What does it do to a probe?", anchor=False)
show.table(tables.shift_probes(study), "shift-probes")
show.caption(
    "A certificate on the source says nothing about a target, so each target's comes from a probe "
    "fitted on that target, and depends on its rows and classes too. The source probe's error is "
    "measured where class names match. All these probes follow the sidebar's settings."
)
st.subheader("Do they rise together?", anchor=False)
show.table(tables.shift_correlations(study), "shift-correlations")
show.caption(
    "The paper claims that the first three measures do. A few targets prove little either way."
)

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
