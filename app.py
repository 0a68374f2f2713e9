"""The dashboard: streamlit run app.py"""

from specviz.ui.shell import run_chosen_page

run_chosen_page()
