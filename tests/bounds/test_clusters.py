"""The cluster bound, against a slow and plain reading of its definition."""

import math
from itertools import combinations

import numpy as np
import pytest

import specviz
from specviz.bounds import clusters
from specviz.data.load import from_arrays
from specviz.studies import workbench
from specviz.theory import clusters as prior
from specviz.theory.confidence import kl_inverse
from specviz.theory.rows import unit_length
from tests.helpers import blobs, patients

ROWS, LABELS = blobs(1300, 20, 5, separation=1)
PRIOR, TRAIN, TEST = slice(300), slice(300, 1100), slice(1100, None)


def analyze(labels=LABELS, **settings):
    test = ROWS[TEST], labels[TEST]
    return specviz.analyze(ROWS[TRAIN], labels[TRAIN], test=test, prior=ROWS[PRIOR], **settings)


def by_definition(naming, first_prior_row):
    rows = unit_length(ROWS[PRIOR].astype(float))
    values, vectors = np.linalg.eigh(rows.T @ rows / 300)
    whiten = vectors * (values + values[:-1].mean() + 1e-12) ** (-naming.power / 2)
    x = unit_length(rows @ whiten)
    a = unit_length(x[np.argsort(-x @ x.T, axis=1)[:, : 300 // 10]].sum(axis=1))
    names = [naming.rows[naming.classes == code] - first_prior_row for code in range(5)]
    assert all(len(set(own)) == len(own) > 0 for own in names)
    weights = whiten @ unit_length(np.array([a[own].sum(axis=0) for own in names])).T
    nats = sum(math.log(math.comb(300, len(own)) * 2 ** len(own)) for own in names)
    return weights, nats


def test_its_weights_nats_and_bound_are_those_of_the_definition():
    found = analyze(delta=0.01).clusters
    weights, nats = by_definition(found.naming, 1000)
    np.testing.assert_allclose(found.own_probe.weights, weights, atol=1e-4)
    error = np.mean((ROWS[TRAIN] @ weights).argmax(axis=1) != LABELS[TRAIN])
    assert found.nats == pytest.approx(nats)
    assert found.bound == pytest.approx(kl_inverse(error, (nats + math.log(200)) / 800))
    assert found.own_error == np.mean((ROWS[TEST] @ weights).argmax(axis=1) != LABELS[TEST])


def test_the_weights_of_all_namings_of_a_class_sum_to_less_than_one():
    sizes = [len(own) for size in range(1, 11) for own in combinations(range(10), size)]
    assert np.exp(-prior.nats_to_name(10, np.array(sizes))).sum() == pytest.approx(1 - 2**-10)


@pytest.mark.parametrize(
    ("count", "classes", "kept"), [(900, 10, 900), (20_000, 10, 5000), (256_000, 1000, 50_000)]
)
def test_the_cap_on_the_prior_rows_reads_only_the_shape(count, classes, kept):
    assert len(np.unique(prior.pool_places(count, classes))) == kept


@pytest.mark.slow
@pytest.mark.parametrize("pays", [True, False])
def test_it_holds_on_random_labels_and_fails_without_its_nats(pays, monkeypatch):
    if not pays:
        monkeypatch.setattr(clusters.Naming, "nats_by_class", np.zeros(10))
    bounds = []
    for seed in range(15):
        generator = np.random.default_rng(seed)
        rows, labels = generator.standard_normal((402, 200)), generator.integers(10, size=300)
        found = specviz.analyze(rows[100:400], labels, prior=rows[:100], test=(rows[400:], None))
        bounds.append(found.clusters.bound)
    assert np.sum(np.array(bounds) < 0.9) == (0 if pays else 15)


def test_no_setting_that_keeps_the_rows_searches_again(monkeypatch):
    searches, search = [], workbench.name_classes
    monkeypatch.setattr(workbench, "name_classes", lambda *a: searches.append(1) or search(*a))
    bench = workbench.Workbench(from_arrays(ROWS, LABELS))
    for change in ({}, {"C": 10}, {"delta": 0.01}, {"beta": 1}, {"balanced": True}):
        bench.analysis(specviz.Settings(**change))
    assert len(searches) == 1
    bench.analysis(specviz.Settings(seed=1))
    assert len(searches) == 2


def test_the_lower_of_the_two_is_quoted_at_half_of_delta():
    analysis, stricter = analyze(), analyze(delta=0.025)
    best = analysis.best_from_train_rows
    lowest = min(analysis.clusters, analysis.drawn, key=lambda each: each.bound)
    assert (best.kind, best.among) == (lowest.key, 2) and best.bound > lowest.bound
    assert best.bound == pytest.approx(stricter.certificates[best.kind].bound)
    assert f"for {lowest.other_probe} (held-out error {lowest.own_error:.1%})" in analysis.answer()


def test_with_two_broad_classes_the_drawn_probe_is_the_one_picked():
    rows = specviz.load("demo:dinov2-small")
    analysis = specviz.analyze(rows.features[:], rows.labels == 0)
    best = analysis.best_from_train_rows
    assert best.kind == "drawn" and analysis.drawn.bound < best.bound < analysis.clusters.bound
    nats = analysis.drawn.log_ratio + analysis.drawn.confidence + math.log(2)
    assert best.bound == pytest.approx(
        kl_inverse(analysis.drawn.own_probe.train.error, nats / 3600)
    )


def test_with_groups_it_counts_one_row_of_each_and_names_by_prior_groups_only():
    rows, labels, groups = patients(np.random.default_rng(0))
    analysis = specviz.analyze(rows, labels, groups=groups)
    assert len(analysis.clusters.own_probe.train.margins) == 120
    seen = groups[np.concatenate([analysis.train_rows, analysis.test_rows])]
    assert not np.isin(groups[analysis.clusters.naming.members], seen).any()
    assert analysis.clusters.bound > 0.5


def test_a_class_without_train_rows_is_named_too_and_a_head_gets_no_such_bound():
    labels = np.where(np.arange(1300) >= 1290, 5, LABELS)
    assert set(analyze(labels).clusters.naming.classes) == set(range(6))
    own = analyze(head=np.eye(5, 20))
    assert own.clusters is None and own.to_dict()["certificates"]["clusters"]["bound"] is None


@pytest.mark.slow
def test_on_the_demo_pointing_costs_less_than_describing():
    analysis = specviz.analyze("demo:dinov2-small")
    assert analysis.clusters.bound <= 0.28 < analysis.drawn.bound
    assert analysis.clusters.nats < 120 and analysis.randomized.kl > 200
