"""The library as it is used in a notebook: short results, tables, and errors that say why."""

import json
from functools import cache

import numpy as np
import pytest
import torch
from scipy import sparse
from tqdm import tqdm

import specviz
from specviz import progress_bar
from specviz.analysis.export import certified_weights
from specviz.text import printable
from tests.helpers import blobs, bounds_of

X, Y = blobs(400, 12, 3)
SETS = {"<b>wide\x1b[31m": (X, Y), "narrow": (X[:, :4], Y)}
STUDIES = {
    "analysis": (lambda: specviz.analyze(X, Y), 6),
    "spectrum": (lambda: specviz.analyze(X), 1),
    "ablations": (lambda: specviz.ablations(X, Y), 5),
    "remedies": (lambda: specviz.remedies(X, Y), 5),
    "budget": (lambda: specviz.label_budget(X, Y), 5),
    "comparison": (lambda: specviz.compare(SETS, quick=True), 2),
    "claims": (lambda: specviz.claims(SETS), 8),
    "labels": (lambda: specviz.label_spectrum(SETS), 2),
    "shift": (lambda: specviz.shift((X, Y), {"<b>moved\x1b[31m": (X + 1, Y)}), 1),
}


@cache
def result_of(study):
    return STUDIES[study][0]()


@pytest.mark.slow
@pytest.mark.parametrize("study", STUDIES)
def test_a_result_is_a_few_lines_an_html_table_and_a_frame_with_names_as_text(study):
    result = result_of(study)
    text, html, frame = repr(result), result._repr_html_(), result.to_frame()
    assert len(text.splitlines()) <= 25 and len(text) < 2500 and "\x1b" not in text
    assert (
        len(frame) >= STUDIES[study][1]
        and html.split("</table>")[0].count("<tr>") == len(frame) + 1
    )
    assert "<b>" not in html and "<b>" not in result.to_markdown(details=True).replace("\\<", "")
    assert " ".join(text.split()).startswith(printable(result.answer()))
    assert json.dumps(result.to_dict(), allow_nan=False) and result.to_latex().isascii()


def test_the_parts_of_a_result_print_no_arrays(analysis):
    parts = analysis.spectrum, analysis.probe, analysis.fitted, *analysis.bounds.values()
    for part in (*parts, specviz.load("demo:pixels"), specviz.fit_probe(X, Y)):
        assert len(repr(part)) < 400


def test_a_frame_keeps_every_digit(analysis):
    frame = analysis.to_frame()
    assert dict(zip(frame["key"], frame["bound"], strict=True)) == bounds_of(analysis)
    no_l2 = result_of("ablations").to_frame().set_index("setting").loc["no l2"]
    expected = specviz.analyze(X, Y, beta=1, ablate=["no-l2"])
    assert no_l2["randomized"] == pytest.approx(expected.randomized.bound)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: specviz.analyze(X, Y, test=X), "as a pair"),
        (lambda: specviz.load(X), "Give arrays to analyze"),
        (lambda: specviz.compare("demo:pixels"), "in a list"),
        (lambda: specviz.analyze(X, Y, seed=None), "seed must be a whole number"),
        (lambda: specviz.fit_probe(X, Y, C="cv"), "a number for C"),
        (lambda: specviz.ablations(X, Y, tune=True), "set the probe and prior"),
    ],
)
def test_a_wrong_argument_is_named(call, message):
    with pytest.raises(specviz.InputError, match=message):
        call()


def test_what_a_user_would_try_works():
    assert "without labelled test rows" in specviz.compare([X, X]).answer()
    assert specviz.analyze(X, Y, C="cv").settings == specviz.Settings(cross_validate=True)
    on_cpu = specviz.analyze(X, Y, device=torch.device("cpu"))
    assert bounds_of(on_cpu) == bounds_of(result_of("analysis"))


@pytest.mark.parametrize("is_saved", [False, True])
def test_a_probe_names_classes_scores_and_refuses_rows_that_it_cannot_read(is_saved, tmp_path):
    names = np.array(["owl", "cat", "dog"])[Y]
    (tmp_path / "w.npz").write_bytes(certified_weights(specviz.analyze(X, names)))
    probe = specviz.load_probe(tmp_path / "w.npz") if is_saved else specviz.fit_probe(X, names)
    predicted = probe.predict(X)
    assert 0.7 < probe.score(X, names) == np.mean(predicted == names) < 1
    assert list(probe.predict(X[7])) == [predicted[7]]
    with pytest.raises(specviz.InputError, match="rows of 12 numbers"):
        probe.predict(X[:, :5])
    with pytest.raises(specviz.InputError, match="Row 1 holds NaN"):
        probe.predict([X[0], X[1] * np.nan])


def test_one_array_of_labels_serves_all_the_sets():
    shared = specviz.compare([X, X[:, :4]], labels=Y, quick=True)
    paired = specviz.compare([(X, Y), (X[:, :4], Y)], quick=True)
    assert shared.to_dict() == paired.to_dict()
    with pytest.raises(specviz.InputError, match="set 1 has its own too"):
        specviz.compare([(X, Y), X], labels=Y)


def test_rows_may_be_a_list_of_tensors_with_gradients():
    rows = list(torch.tensor(X, requires_grad=True))
    assert bounds_of(specviz.analyze(rows, list(torch.tensor(Y)))) == bounds_of(
        result_of("analysis")
    )
    probe = specviz.fit_probe(rows, Y)
    assert probe.score(rows, Y) == probe.score(X, Y)


def test_a_probe_takes_sparse_rows():
    probe = specviz.fit_probe(sparse.csr_matrix(X), Y)
    assert probe.score(sparse.csr_matrix(X), Y) == probe.score(sparse.coo_array(X), Y)
    assert probe.score(sparse.csr_matrix(X), Y) == probe.score(X, Y)


def test_progress_may_be_a_bar_or_nothing(capsys, monkeypatch):
    at_once = {"delay": 0}
    monkeypatch.setattr(progress_bar, "tqdm", lambda **options: tqdm(**options | at_once))
    for progress in (None, False, True):
        assert specviz.analyze(X, progress=progress).d_eff == result_of("spectrum").d_eff
        assert ("%|" in capsys.readouterr().err) == bool(progress)
    with pytest.raises(specviz.InputError, match="progress must be"):
        specviz.analyze(X, progress="yes")


def test_the_statement_of_an_absent_certificate_says_what_it_needs():
    result = specviz.analyze(X[:300], Y[:300], test=(X[300:], None))
    with pytest.raises(specviz.InputError, match="'holdout' needs labelled test rows"):
        result.statement("holdout")
    with pytest.raises(specviz.InputError, match="is no certificate"):
        result.statement(specviz.PaperEstimate.key)


def test_the_function_extract_does_not_hide_the_modules_of_its_package():
    import specviz.extract.jobs as jobs
    import specviz.extract.run as run

    assert (jobs.__name__, run.__name__) == ("specviz.extract.jobs", "specviz.extract.run")
