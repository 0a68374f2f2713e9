"""What editors and type checkers see of the library, and what a mistyped keyword is told."""

import inspect
import re
import subprocess
import sys
from dataclasses import fields

import pytest

import specviz
from specviz.analysis.results import CertificatesByKey
from specviz.analysis.settings import DECLARED, SettingKeywords
from specviz.bounds import CERTIFICATES
from specviz.data.keywords import CHOICES, ChoiceKeywords, ReadingKeywords
from specviz.data.load import FILES
from specviz.extract.in_python import ExtractKeywords
from specviz.extract.request import Request
from tests.helpers import ROOT

USERS_PROGRAM = """\
import numpy as np
import specviz

X, y = np.zeros((9, 3)), np.zeros(9, int)
result: specviz.Analysis = specviz.analyze(X, y, C="cv", minus_one="class", progress=True)
bound: float = specviz.analyze(X, y).holdout.bound
error: float | None = specviz.analyze(X, y).test_error
quote: specviz.Quote = specviz.analyze("rows.npz").drawn.quote
width: float = specviz.analyze(X).d_eff
ranking: specviz.Comparison = specviz.compare([X, X], labels=y, tune=True)
probe: specviz.FittedProbe = specviz.fit_probe(X, y)
rows: specviz.FeatureSet = specviz.load("rows.csv", ids_key="id")
specviz.analyze(X, y).holdot  # wrong
specviz.analyze(X, y).holdout.bond  # wrong
specviz.analyze("rows.npz").test_eror  # wrong
specviz.analyze(X, y, centre=True)  # wrong
specviz.compare([X, X], seed="one")  # wrong
specviz.load("rows.csv", id_key="id")  # wrong
specviz.extract("images", "pixels", batchsize=8)  # wrong
specviz.Settings(detla=0.1)  # wrong
"""


@pytest.mark.slow
def test_mypy_passes_a_users_program_and_finds_its_mistakes(tmp_path):
    program = tmp_path / "program.py"
    program.write_text(USERS_PROGRAM)
    command = [sys.executable, "-m", "mypy", program]
    printed = subprocess.run(command, cwd=ROOT, capture_output=True, text=True).stdout
    found = {int(line) for line in re.findall(r"program.py:(\d+): error", printed)}
    lines = enumerate(USERS_PROGRAM.splitlines(), 1)
    assert found == {number for number, line in lines if line.endswith("# wrong")}, printed


def test_the_typed_keywords_are_those_that_the_functions_take():
    assert set(SettingKeywords.__annotations__) == set(DECLARED) - {"head"}
    assert set(ChoiceKeywords.__annotations__) == set(CHOICES)
    assert set(ReadingKeywords.__annotations__) == {*CHOICES, *FILES}
    set_by_extract = {"images", "model", "out", "layers", "name", "place"}
    assert (
        set(ExtractKeywords.__annotations__) == {f.name for f in fields(Request)} - set_by_extract
    )


def test_each_certificate_is_a_typed_attribute():
    assert {*CertificatesByKey.__annotations__, "randomized"} == set(CERTIFICATES)


def test_every_kind_of_result_is_exported():
    own = [
        each for each in specviz.Result.__subclasses__() if each.__module__.startswith("specviz")
    ]
    assert len(own) >= 9
    assert {each.__name__ for each in own} <= set(specviz.__all__)


FUNCTIONS = [name for name in specviz.__all__ if inspect.isfunction(getattr(specviz, name))]
MISTYPED = {
    "load": ("lables", "labels"),
    "inspect": ("id_key", "ids_key"),
    "extract": ("batchsize", "batch_size"),
    "fit_probe": ("c", "C"),
    "predict": ("certificat", "certificate"),
    "load_probe": ("certificat", "certificate"),
}


@pytest.mark.parametrize("name", [*FUNCTIONS, "Settings"])
def test_a_mistyped_keyword_is_told_the_right_one_before_anything_is_read(name):
    function = getattr(specviz, name)
    wrong, right = MISTYPED.get(name, ("centre", "center"))
    parameters = inspect.signature(function).parameters.values()
    required = [p for p in parameters if p.default is p.empty and p.kind is not p.VAR_KEYWORD]
    message = f"{name} has no keyword '{wrong}'. Did you mean '{right}'?"
    with pytest.raises(specviz.InputError, match=re.escape(message)):
        function(*["nowhere"] * len(required), **{wrong: 1})


def test_a_keyword_like_no_other_is_told_all_of_them():
    with pytest.raises(specviz.InputError, match="It takes C, device, features, labels, tolerance"):
        specviz.fit_probe([], [], n_jobs=2)
