"""A new bound takes one file and one line, as docs/development.md says."""

import json
import math
import re
import shutil
import subprocess
import sys

import pytest

from tests.helpers import ROOT

OPEN_THE_OVERVIEW = """
from streamlit.testing.v1 import AppTest
app = AppTest.from_file("app.py", default_timeout=240).run()
assert not app.exception
print(app.get("plotly_chart")[0].proto.spec)
"""


@pytest.mark.slow
def test_a_toy_bound_appears_on_the_overview_in_the_json_and_in_the_report(tmp_path):
    for folder in ("specviz", "pages", "assets"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    shutil.copy(ROOT / "app.py", tmp_path)
    guide = (ROOT / "docs/development.md").read_text("utf-8")
    blocks = re.findall(r"```python\n(.*?)```", guide, re.DOTALL)
    (source,) = (block for block in blocks if "class Hoeffding" in block)
    (tmp_path / "specviz/bounds/hoeffding.py").write_text(source)
    listing = tmp_path / "specviz/bounds/__init__.py"
    line = '    "hoeffding:Hoeffding",\n'
    listing.write_text(listing.read_text().replace("_LISTED = (\n", f"_LISTED = (\n{line}"))

    def python(*arguments):
        return subprocess.check_output([sys.executable, *arguments], cwd=tmp_path, text=True)

    command = "-m specviz analyze demo:dinov2-small --json --report report.html"
    document = json.loads(python(*command.split()))
    entry, slack = document["certificates"]["hoeffding"], math.log(20) / (2 * document["n_test"])
    assert entry["bound"] == pytest.approx(document["probe"]["test_error"] + math.sqrt(slack))
    assert entry["statement"].replace("'", "&#x27;") in (tmp_path / "report.html").read_text(
        "utf-8"
    )
    chart = python("-c", OPEN_THE_OVERVIEW)
    (bar,) = [trace for trace in json.loads(chart)["data"] if trace.get("name") == "hoeffding"]
    assert "Hoeffding" in chart and bar["x"] == pytest.approx([entry["bound"]])
