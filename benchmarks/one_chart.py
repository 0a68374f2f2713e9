"""The baseline of the dashboard's timings: the least that a Streamlit page with a chart can do."""

import plotly.graph_objects as go
import streamlit as st


def show(name: str) -> None:
    height = st.sidebar.select_slider("C", range(9), 4) + 10 * st.sidebar.toggle(
        "Centre the features"
    )
    st.title(name)
    height += 100 * st.select_slider("Ranks to fit", range(9), 4)
    st.plotly_chart(go.Figure(go.Bar(y=[1, height], text=[name, height])), key=name)


def first() -> None:
    show("Overview")


def second() -> None:
    show("Spectrum")


pages = {"": [st.Page(first, title="Overview")], "Understand": [st.Page(second, title="Spectrum")]}
st.navigation(pages, position="top").run()
