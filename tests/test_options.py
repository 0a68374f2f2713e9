"""Messages name options, and each front end spells them in its own way."""

import ast
import json
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import specviz
from specviz.cli import main
from specviz.data import store
from specviz.extract import jobs
from specviz.extract.request import Request
from specviz.text import Option, from_flags, with_flags
from specviz.ui import wording

PACKAGE = Path(specviz.__file__).parent
WRITE_COMMANDS = ("cli.py", "commands/", "ui/shell.py", "analysis/settings.py")


def nodes_of(path):
    """All but the docstrings."""
    nodes = list(ast.walk(ast.parse(path.read_text())))
    docstrings = [node.value for node in nodes if isinstance(node, ast.Expr)]
    return [n for n in nodes if not (isinstance(n, ast.Constant) and n in docstrings)]


def test_no_string_of_the_library_spells_a_flag():
    found = [
        (path.name, node.value)
        for path in PACKAGE.rglob("*.py")
        if not path.relative_to(PACKAGE).as_posix().startswith(WRITE_COMMANDS)
        for node in nodes_of(path)
        if isinstance(node, ast.Constant) and isinstance(node.value, str)
        if re.search(r"(^|[\s(`])(?<!var\()--[a-z][a-z-]*(?![a-z:-])", node.value)
    ]
    assert found == []


def test_the_dashboard_has_a_control_for_each_option_of_reading_and_extraction():
    names = {
        node.args[0].value
        for path in [*PACKAGE.glob("data/**/*.py"), *PACKAGE.glob("extract/*.py")]
        for node in nodes_of(path)
        if isinstance(node, ast.Call) and ast.unparse(node.func) == "option"
        if isinstance(node.args[0], ast.Constant)
    }
    # Its jobs are whole, local and never float16. Predicting and taking layers apart are commands.
    without = {name for name in names if "“" not in wording.control_for(Option(name))}
    assert without == {"half", "ray", "shard", "checkpoint", "by_layer", "full_precision"}


@pytest.mark.parametrize(
    "name",
    [
        *("labels", "class_level", "pixel_range", "weights", "weights_key", "out"),
        *("root", "download", "normalise", "model_option", "size"),
        *("test", "class_names", "fast"),
    ],
)
def test_the_form_of_an_extraction_has_the_controls_that_messages_name(name):
    form = nodes_of(PACKAGE / "ui" / "extraction.py")
    titles = {node.value for node in form if isinstance(node, ast.Constant)}
    named = re.findall("“(.*?)”", wording.control_for(Option(name)))
    assert named and set(named) <= titles


def table(tmp_path, **columns):
    features = np.random.default_rng(0).normal(size=(40, 3))
    frame = pd.DataFrame(features, columns=["f0", "f1", "f2"]).assign(**columns)
    frame.to_csv(tmp_path / "rows.csv", index=False)
    return tmp_path / "rows.csv"


def test_an_error_in_its_three_spellings(tmp_path, capsys):
    path = table(tmp_path, label=["cat"] * 20 + ["dog"] * 19 + ["Dog"])
    with pytest.raises(specviz.InputError) as caught:
        specviz.load(path)
    assert str(caught.value).endswith("(spellings='merge', or spellings='keep').")
    assert "set “Spellings” to merge, or" in wording.markdown(caught.value.message).replace(
        "\\", ""
    )
    assert main(["inspect", str(path)]) == 2
    assert "(--spellings merge, or --spellings keep)." in capsys.readouterr().err


def test_notes_are_stored_with_flags_and_come_back_with_options(tmp_path):
    rows = specviz.load(table(tmp_path, label=[-1, 0, 1, 1] * 10, patient=np.arange(40) // 2))
    store.save(rows, tmp_path / "set")
    manifest = json.loads((tmp_path / "set" / store.MANIFEST).read_text())
    assert manifest["notes"][-1].endswith("say so (--groups none).")
    assert manifest["caveats"][0]["message"].endswith("say so (--minus-one class).")
    stored = specviz.load(tmp_path / "set")
    assert (stored.notes, stored.caveats) == (rows.notes, rows.caveats)
    assert stored.caveats[0].message.endswith("say so (minus_one='class').")
    assert not any("say so (groups" in n for n in specviz.load(stored, groups="patient").notes)


def test_the_json_spells_flags(tmp_path, capsys):
    path = table(tmp_path, label=[-1, 0, 1, 1] * 10)
    for command in ("inspect", "analyze"):
        main([command, str(path), "--json"])
        (caveat,) = json.loads(capsys.readouterr().out)["caveats"]
        assert caveat["message"].endswith("(--minus-one class).")


def test_what_only_looks_like_a_flag_stays_text():
    stored = "a (--copy).png and --join are odd names (--join id, or --join position)."
    text = from_flags(stored, ["join"])
    assert text == "a (--copy).png and --join are odd names (join='id', or join='position')."
    assert with_flags(text) == stored


def test_a_failed_job_names_the_control(tmp_path, monkeypatch):
    monkeypatch.setattr(jobs.threading.Thread, "start", lambda self: None)
    (tmp_path / "out").mkdir()
    (tmp_path / "out" / "other.txt").touch()
    request = Request(str(tmp_path / "images"), "pixels", str(tmp_path / "out"))
    (tmp_path / "request.json").write_text(json.dumps(vars(request)))
    job = jobs.Job(tmp_path)
    job.work()
    assert "(--out)" in (tmp_path / "status.json").read_text()
    assert "“Name”" in wording.markdown(job.status().message)
