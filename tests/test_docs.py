import re

import pytest

from tests.helpers import ROOT

DOCS = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md")), *ROOT.glob("assets/**/*.md")]


@pytest.mark.slow
def test_the_python_in_the_docs_runs(tmp_path, monkeypatch):
    shown = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr("plotly.graph_objects.Figure.show", lambda figure: shown.append(figure))
    for doc in DOCS:
        for block in re.findall(r"```python\n(.*?)```", doc.read_text(), re.DOTALL):
            exec(block, {})
    assert len(shown) >= 4 and all(figure.data for figure in shown)


def test_links_between_the_docs_lead_somewhere():
    links = [(doc, to) for doc in DOCS for to in re.findall(r"\]\(([^)#:]+)[)#]", doc.read_text())]
    assert links
    assert [to for doc, to in links if not (doc.parent / to).exists()] == []
