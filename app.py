"""The dashboard: streamlit run app.py"""

from specviz.ui.navigation import navigation

navigation().run()
