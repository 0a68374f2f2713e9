"""The dashboard's shell, caches and jobs: the only Streamlit in the package."""
