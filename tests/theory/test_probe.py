import numpy as np
import pytest
from scipy import special
from sklearn.linear_model import LogisticRegression

import specviz
from specviz.theory import probe
from specviz.theory.crossvalidation import CANDIDATES, cross_validate
from specviz.theory.curvature import Curvature
from specviz.theory.margins import predict, s_score
from specviz.theory.rows import Rows, unit_length
from tests.helpers import blobs


def reference(rows, labels, C, intercept=False):
    model = LogisticRegression(C=C, fit_intercept=intercept, solver="newton-cg", tol=1e-10)
    return model.fit(unit_length(rows.astype(float)), labels)


@pytest.mark.parametrize("C", [0.01, 0.316, 100])
@pytest.mark.parametrize(("n", "d"), [(600, 20), (40, 100)])
def test_weights_are_scikit_learns(C, n, d):
    rows, labels = blobs(n, d, 5)
    fitted = specviz.fit_probe(rows, labels, C=C, tolerance=probe.TOLERANCE)
    expected = reference(rows, labels, C).coef_.T
    assert fitted.converged
    assert fitted.weights.dtype == np.float64
    assert np.linalg.norm(fitted.weights - expected) < 1e-3 * np.linalg.norm(expected)


@pytest.mark.parametrize("C", [0.316, 10])
@pytest.mark.slow
def test_the_default_tolerance_reaches_the_optimum_to_1e_5(C):
    demo = specviz.load("demo:resnet18")
    quick, exact = (
        specviz.fit_probe(demo.features, demo.labels, C, **t) for t in ({}, {"tolerance": 1e-10})
    )
    assert quick.objective <= exact.objective * (1 + 1e-5)


def classes_in_families(count, width, classes):
    """Each class is easily taken for four others, which makes a fit converge slowly."""
    generator = np.random.default_rng(0)
    families = generator.standard_normal((classes // 5, width)).repeat(5, axis=0)
    means = families + 0.5 * generator.standard_normal((classes, width))
    labels = np.arange(count) % classes
    rows = means[labels] + 0.8 * generator.standard_normal((count, width)) + 1
    return unit_length(rows / np.sqrt(np.arange(1, width + 1))), labels


@pytest.mark.parametrize(
    ("count", "width", "classes", "C"),
    [(2000, 48, 100, 10), (1000, 48, 100, 300), (2000, 48, 10, 300), (100, 300, 10, 1000)],
)
def test_a_slow_fit_stops_within_its_tolerance_of_the_optimum(count, width, classes, C):
    rows, labels = classes_in_families(count, width, classes)

    def objective(weights):
        logs = special.log_softmax(rows @ weights, axis=1)[np.arange(count), labels]
        return -logs.mean() + np.sum(weights**2) / (2 * C * count)

    optimum = objective(reference(rows, labels, C).coef_.T)
    for tolerance in (3e-6, 1e-4):
        fitted = specviz.fit_probe(rows, labels, C, tolerance=tolerance)
        assert fitted.converged
        assert objective(fitted.weights) / optimum - 1 <= tolerance


@pytest.mark.parametrize(("count", "width", "classes"), [(500, 30, 100), (20, 60, 5), (90, 3, 5)])
@pytest.mark.parametrize("penalty", [0, 1e-5])
def test_the_preconditioner_is_symmetric_and_leads_downhill(count, width, classes, penalty):
    rows, labels = classes_in_families(count, width, classes)
    rows = Rows.of(rows)
    weights = probe.fit(rows, labels, classes, 10).weights
    inverse = Curvature(rows, classes).inverse_at(weights, penalty)
    gradients = np.random.default_rng(0).standard_normal((12, width, classes))
    gradients -= gradients.mean(axis=2, keepdims=True)
    products = np.array([[np.vdot(a, inverse(b)) for b in gradients] for a in gradients])
    np.testing.assert_allclose(products, products.T, atol=1e-4 * products.max())
    assert np.linalg.eigvalsh(products).min() > 0


def test_two_classes_have_two_columns_and_match_twice_the_C():
    rows, labels = blobs(400, 10, 2)
    weights = specviz.fit_probe(rows, labels, C=1, tolerance=1e-8).weights
    assert weights.shape == (10, 2)
    expected = reference(rows, labels, 2).coef_[0]
    np.testing.assert_allclose(weights[:, 1] - weights[:, 0], expected, atol=2e-3)


def test_predictions_are_class_names():
    rows, labels = blobs(300, 10, 2, separation=9)
    names = np.array(["z", "a"])[labels]
    np.testing.assert_array_equal(specviz.fit_probe(rows, names).predict(rows), names)


def test_an_absent_class_keeps_its_column_and_is_never_predicted():
    rows, labels = blobs(300, 8, 3, separation=3)
    rows = Rows.of(unit_length(rows))
    weights = probe.fit(rows, labels, 4, 1).weights
    assert weights.shape == (8, 4)
    assert 3 not in predict(rows, weights, labels).top


def test_separable_rows_without_a_penalty_do_not_claim_to_converge():
    rows, labels = blobs(30, 100, 3)
    fitted = specviz.fit_probe(rows, labels, C=np.inf)
    assert not fitted.converged
    assert fitted.iterations <= probe.MAX_ITERATIONS_UNPENALISED
    assert np.isfinite(fitted.weights).all()


def test_overlapping_rows_without_a_penalty_converge():
    assert specviz.fit_probe(*blobs(2000, 5, 3), C=np.inf).converged


def test_margins_and_ties():
    rows = Rows.of(np.array([[1.0, 0], [0, 1], [1, 1]]))
    found = predict(rows, np.array([[3.0, 1, 0], [0, 2, 1]]), np.array([0, 0, 1]))
    np.testing.assert_allclose(found.margins, [2, -2, 0])
    assert found.mistakes == 2


def test_s_is_zero_without_a_positive_margin():
    assert (s_score(2, 8), s_score(-2, 8)) == (0.5, 0)


def test_cross_validation_finds_a_signal_that_needs_a_large_C():
    generator = np.random.default_rng(0)
    labels = generator.integers(2, size=600)
    loud = generator.standard_normal(600) + 0.5 * (2 * labels - 1)
    rows = Rows.of(unit_length(np.column_stack([loud, np.ones(600), 0.01 * (2 * labels - 1)])))
    path = cross_validate(rows, labels, 2, seed=0)
    assert path.best >= 10
    assert path.errors[0] > 0.2 > 0.02 > path.errors.min()
    assert path.errors.shape == CANDIDATES.shape
