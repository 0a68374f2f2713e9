"""Checks that every entry of BOUNDS must pass. test_coverage.py loops over them too."""

import io
import json
from dataclasses import replace

import numpy as np
import pytest

import specviz
from specviz import InputError, figures
from specviz.analysis.breakdown import steps
from specviz.analysis.export import certified_weights
from specviz.bounds import BOUNDS, CERTIFICATES
from specviz.bounds.problem import LABELLED_TEST, TRAIN
from specviz.display import html
from specviz.display.frames import to_csv
from specviz.studies import codec
from specviz.studies.ablations import Ablations, before_and_after
from specviz.theory.rows import unit_length
from tests.helpers import blobs

ROWS, LABELS = blobs(700, 10, 3, separation=1)
every_bound = pytest.mark.parametrize("kind", BOUNDS)
every_certificate = pytest.mark.parametrize("kind", CERTIFICATES)


def with_test(rows=ROWS[500:], labels=LABELS[500:], **settings):
    return specviz.analyze(ROWS[:500], LABELS[:500], test=(rows, labels), **settings)


CASES = {
    "plain": with_test,
    "trained": lambda: with_test(train_on_bound=True),
    "tiny": lambda: specviz.analyze(*blobs(14, 2, 2)),
    "noise": lambda: specviz.analyze(*blobs(60, 200, 20, separation=0)),
    "separable": lambda: specviz.analyze(*blobs(400, 8, 2, separation=20)),
}


@pytest.fixture(scope="module", params=CASES)
def case(request):
    return CASES[request.param]()


@every_bound
def test_it_has_a_title_and_a_sentence_for_people(kind):
    bound = BOUNDS[kind]
    assert bound.key == kind and "_" not in bound.title and bound.covers.endswith(".")


@every_certificate
def test_it_is_a_rate_that_its_own_probe_does_not_contradict(case, kind):
    certificate, probe = case.certificates[kind], case.classifier(kind)
    assert 0 < certificate.bound <= 1 and certificate.delta == 0.05
    assert certificate.bound >= min(probe.train.error, probe.test_error)
    assert getattr(case, kind) is certificate


@every_certificate
@pytest.mark.slow
def test_more_confidence_costs_more(kind):
    bounds = [with_test(delta=delta).certificates[kind].bound for delta in (0.2, 1e-4)]
    assert bounds[0] < bounds[1] < 1


@every_certificate
@pytest.mark.slow
def test_it_reads_only_the_rows_that_it_declares(kind):
    reads, usual = CERTIFICATES[kind].reads, with_test().certificates[kind].bound
    other_rows = with_test(blobs(200, 10, 3, separation=0)[0]).certificates[kind].bound
    other_labels = with_test(labels=(LABELS[500:] + 1) % 3).certificates[kind].bound
    assert (other_rows == usual) == (reads == (TRAIN,))
    assert (other_labels == usual) == (LABELLED_TEST not in reads)
    assert (getattr(with_test(labels=None), kind) is None) == (LABELLED_TEST in reads)


@every_certificate
def test_it_is_never_shown_lower_than_it_is(analysis, kind):
    changed = replace(analysis.certificates[kind], bound=0.35831)
    odd = replace(analysis, bounds=analysis.bounds | {kind: changed})
    assert "at most 0.3584." in odd.statement(kind)
    title = changed.title.capitalize()
    assert f"<b>{title} 0.359</b>" in figures.waterfall(odd, kind).data[-1].text
    assert f"<b>{title}</b> 0.359" in " ".join(figures.bounds(odd).data[-2].text)
    for table in (odd.table(), Ablations({"full": odd}).every_bound(), before_and_after(odd, odd)):
        assert "<td>0.359" in html.table(table) and "0.358" not in html.table(table)
        assert b"0.35831" in to_csv(table)
    for text in (str(odd), odd.to_markdown(), odd.to_latex()):
        assert "0.359" in text and "0.358" not in text


@every_bound
def test_it_survives_json_and_the_cache(case, kind, tmp_path):
    with (tmp_path / "result.npz").open("wb") as file:
        codec.dump(case, file)
    restored = codec.restore(tmp_path / "result.npz")
    assert type(restored.bounds[kind]) is BOUNDS[kind]
    assert json.loads(json.dumps(restored.to_dict(), allow_nan=False)) == case.to_dict()


@every_certificate
@pytest.mark.parametrize("trained", [False, True])
def test_its_exported_weights_have_its_test_error(kind, trained):
    analysis = with_test(train_on_bound=trained)
    saved = np.load(io.BytesIO(certified_weights(analysis)))
    predicted = (unit_length(ROWS[500:]) @ saved[f"weights_{kind}"]).argmax(axis=1)
    entry = analysis.to_dict()["certificates"][kind]
    assert np.mean(predicted != LABELS[500:]) == entry["test_error"]
    assert json.loads(str(saved["about"]))["statements"][kind] == entry["statement"]


@every_bound
def test_its_terms_end_on_it_and_every_figure_can_show_it(case, kind):
    if case.bounds[kind].bound is not None:
        assert steps(case, kind)[-1][0].level == pytest.approx(case.bounds[kind].bound, abs=1e-9)
    for draw in (figures.waterfall, figures.margin_histogram, figures.loss_by_class):
        assert draw(case, kind).data


def test_a_bound_that_is_not_there_is_named():
    with pytest.raises(InputError, match="'holdout' needs labelled test rows"):
        figures.waterfall(with_test(labels=None), "holdout")
    with pytest.raises(InputError, match="'hold' is not a bound; choose from"):
        figures.loss_by_class(with_test(), "hold")
    assert not hasattr(with_test(), "hold")
