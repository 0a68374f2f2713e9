"""Each setting is declared once, and reaches the result by every road."""

import argparse
import json
import re
import shutil
import subprocess
import sys
import textwrap
from dataclasses import replace

import numpy as np
import pytest

import specviz
from specviz.analysis.settings import DECLARED, Settings
from specviz.commands import analyze, shared
from specviz.data.head import read_head
from specviz.data.load import from_arrays
from specviz.studies.cache import ResultCache
from specviz.studies.workbench import Workbench
from specviz.text import with_flags
from specviz.ui import wording
from tests.helpers import ROOT, blobs, bounds_of

X, Y = blobs(300, 8, 3)
ROWS = from_arrays(np.vstack([X, X[:20]]), np.concatenate([Y, Y[:20]]))
CUT = {"ablate": "top-r", "top_r": 5}
# For each setting another value, and the settings beside which it should matter.
CASES = {
    "C": (10, {}),
    "cross_validate": (True, {}),
    "delta": (0.01, {}),
    "seed": (1, {}),
    "ablate": (("isotropic", "hard-pca"), {}),
    "top_r": (3, CUT),
    "center": (True, {}),
    "beta": (0.25, {"beta": 1}),
    "prior_share": (0.4, {}),
    "max_train": (60, {}),
    "train_on_bound": (True, {}),
    "device": ("torch:cpu", {}),
    "intercept": (True, {}),
    "balanced": (True, {}),
    "repeats": ("keep", {}),
    "head": (read_head((np.eye(3, 8), np.zeros(3)), ROWS), {}),
    "max_labelled": (150, {}),
    "tune": (True, {}),
    "all_labels": (True, {}),
    "test_share": (0.4, {}),
}


def before_and_after(name):
    assert name in CASES, f"Give the setting {name} a case."
    value, beside = CASES[name]
    return Settings(**beside), Settings(**beside | {name: value})


@pytest.fixture(scope="module")
def cache_folder(tmp_path_factory):
    return tmp_path_factory.mktemp("results")


@pytest.mark.parametrize("name", DECLARED)
@pytest.mark.slow
def test_each_setting_changes_the_result_through_the_cache_too(name, cache_folder):
    before, after = before_and_after(name)
    bench = Workbench(ROWS, ResultCache(cache_folder))
    old = bounds_of(bench.uncached(before))  # which leaves its rows on the bench
    assert bounds_of(bench.analysis(before)) == old
    new = bench.analysis(after)
    if name == "device":  # the one setting that should leave the figures alone
        assert bench.layout(after.for_rows()).backend is not bench.layout(before).backend
        assert bounds_of(new) == pytest.approx(old, abs=0.01)
    else:
        assert bounds_of(new) != pytest.approx(old, abs=1e-6)

    later = ResultCache(cache_folder)
    restored = Workbench(ROWS, later).analysis(after)
    assert later.computed == 0 and restored.to_dict() == new.to_dict()
    assert restored.settings == after


@pytest.mark.parametrize("name", DECLARED)
def test_the_printed_flags_give_the_settings_back(name):
    _, settings = before_and_after(name)
    parser = argparse.ArgumentParser()
    analyze.add_arguments(parser)
    parsed = shared.settings_from(parser.parse_args(["FILE", *settings.flags.split()]))
    is_printed = name not in ("max_train", "max_labelled", "device", "head")
    assert parsed == (settings if is_printed else Settings())


def test_each_front_end_spells_the_options_in_its_own_way():
    settings = Settings(C="cv", balanced=True, seed=3, ablate=["no-l2", "isotropic"])
    assert settings.flags == "--C cv --balanced --ablate isotropic --ablate no-l2 --seed 3"
    assert with_flags(settings.options) == settings.flags
    assert settings.options == "C='cv', balanced=True, ablate=('isotropic', 'no-l2'), seed=3"
    assert wording.markdown(replace(settings, ablate=()).options) == wording.markdown(
        "“Choose C by cross-validation”, “Weight the classes equally”, set “Seed of the split” to 3"
    )


def test_a_head_keeps_what_goes_with_it_and_refuses_what_would_change_it():
    head = CASES["head"][0]
    settings = Settings(tune=True, balanced=True, delta=0.01, seed=2, **CUT)
    assert settings.for_head(head) == Settings(head=head, delta=0.01, seed=2)
    for name in ("center", "intercept", "cross_validate", "balanced", "train_on_bound", "tune"):
        with pytest.raises(specviz.InputError, match="certified as it is"):
            Settings(head=head, **{name: True})


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"prior_share": 0.8}, r"above 0 and at most 0.75, not 0.8 \(prior_share="),
        ({"delta": float("nan")}, "below 1, not nan"),
        ({"beta": 0.3}, "one of 0, 0.25, 0.5, 0.75, 1, not 0.3"),
        ({"top_r": 2.5}, "top_r must be a whole number"),
        ({"repeats": "yes"}, "one of drop, keep"),
        ({"ablate": None}, "one of isotropic"),
    ],
)
def test_a_value_outside_its_limits_is_told_them(given, message):
    with pytest.raises(specviz.InputError, match=message):
        Settings(**given)


USE_THE_NEW_SETTINGS = """
import argparse, json
import specviz
from streamlit.testing.v1 import AppTest
from specviz.commands import compare, shared
from specviz.studies.cache import exact_key

parser = argparse.ArgumentParser()
compare.add_arguments(parser)
by_flag = shared.settings_from(parser.parse_args("F --shuffle --spare-share 0.25".split()))

page = "import streamlit as st; from specviz.ui import sidebar; st.text(sidebar.draw()[2].flags)"
app = AppTest.from_string(page, default_timeout=240)
app.query_params.update(shuffle="true", spare_share="0.25")
app.run()
assert not app.exception, app.exception
tried = by_flag, by_flag.for_rows(), specviz.Settings(shuffle=True), specviz.Settings()
print(json.dumps({
    "flags": by_flag.flags,
    "by link": app.text[0].value,
    "controls": [each.label for each in (*app.toggle, *app.selectbox)],
    "keys": len(set(map(exact_key, tried))),
    "json": specviz.analyze("synthetic:n=200,d=8,k=2", spare_share=0.25).to_dict()["settings"],
}))
"""


@pytest.mark.slow
def test_a_setting_that_is_added_in_one_place_appears_everywhere(tmp_path):
    for folder in ("specviz", "assets"):
        shutil.copytree(ROOT / folder, tmp_path / folder)
    guide = (ROOT / "docs/development.md").read_text("utf-8")
    (recipe,) = re.findall(r"```py\n(.*?)```", guide, re.DOTALL)
    source = tmp_path / "specviz/analysis/settings.py"
    after_the_fields = "\n    def __post_init__"
    added = textwrap.indent(recipe, "    ") + after_the_fields
    source.write_text(source.read_text("utf-8").replace(after_the_fields, added), "utf-8")

    command = [sys.executable, "-c", USE_THE_NEW_SETTINGS]
    found = json.loads(subprocess.check_output(command, cwd=tmp_path))
    assert found["flags"] == found["by link"] == "--shuffle --spare-share 0.25"
    assert {"Shuffle the labels", "Share of spare rows"} <= set(found["controls"])
    assert found["keys"] == 4
    assert found["json"]["spare_share"] == 0.25
