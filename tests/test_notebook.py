"""The teaching notebook. Its answers assert what they claim."""

import nbformat
import pytest
from nbclient import NotebookClient

from tests.helpers import ROOT


def notebook():
    return nbformat.read(ROOT / "docs" / "lesson.ipynb", as_version=4)


def test_it_is_stored_without_outputs_and_every_exercise_has_an_answer_that_checks_itself():
    cells = notebook().cells
    assert not any(cell.get("outputs") for cell in cells)
    answers = [cell.source for cell in cells if "answer" in cell.metadata.get("tags", ())]
    assert len(answers) == sum("### Exercise" in cell.source for cell in cells) > 0
    assert all("assert " in answer for answer in answers)


@pytest.mark.slow
def test_it_runs_from_top_to_bottom(tmp_path):
    ran = NotebookClient(notebook(), timeout=600).execute(cwd=tmp_path)
    outputs = [output for cell in ran.cells for output in cell.get("outputs", ())]
    kinds = {kind for output in outputs for kind in output.get("data", ())}
    assert {"text/html", "application/vnd.plotly.v1+json"} <= kinds
