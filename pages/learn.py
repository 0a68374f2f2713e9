"""A lesson in which each step explains, asks for a prediction and lets the reader try it."""

import streamlit as st

from specviz.ui import lesson_experiments, shell, show
from specviz.ui.lesson_text import FORMER_KEYS, STEPS
from specviz.ui.links import titled

shell.open_page("learn", "Why does linear probing work?")
keys = list(STEPS)
titles = titled("step", keys, lambda key: STEPS[key].title, FORMER_KEYS)
key = st.selectbox("Step", keys, label_visibility="collapsed", width=340, **titles)
step = STEPS[key]
at = keys.index(key)

with st.container(key="lesson"):
    reading, trying = show.halves("lesson")
with reading:
    for paragraph in step.paragraphs:
        st.markdown(paragraph)
    with st.container(border=True, key="predict"):
        guess = st.radio(
            f"**Predict.** {step.question}",
            step.choices,
            None,
            key=f"_guess_{key}",
            persist_state="session",
        )
        if guess is not None:
            right = step.choices[step.right]
            verdict = "**Right.**" if guess == right else f"**Not quite.** The answer is “{right}”."
            st.markdown(f"{verdict} {step.because}")
with trying:
    st.markdown("**Try it.**")
    lesson_experiments.run(key, has_predicted=guess is not None)

with st.container(horizontal=True, key="turn"):
    if at > 0:
        st.button("Previous", on_click=st.session_state.update, args=({"step": keys[at - 1]},))
    if at + 1 < len(keys):
        label = f"Next: {STEPS[keys[at + 1]].title}"
        turned = {"step": keys[at + 1]}
        st.button(label, type="primary", on_click=st.session_state.update, args=(turned,))
if step.formula:
    show.fine_print("The formula", step.formula)
