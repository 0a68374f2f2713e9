"""With fewer rows than features, the rows' side must give what the d x d matrices give."""

import tracemalloc
from collections import Counter

import numpy as np
import pytest
from scipy import special

import specviz
from specviz.analysis import breakdown
from specviz.analysis.layout import Layout
from specviz.bounds import CERTIFICATES
from specviz.theory.discriminant import discriminant
from specviz.theory.spectrum import FewRows, d_eff_by_rows, moments_of, participation
from tests.helpers import blobs

ROWS, LABELS = blobs(150, 200, 3, separation=0.9)


def awkward_rows():
    """Of rank 5, with a repeat, and with first features that are always zero."""
    generator = np.random.default_rng(0)
    rows = generator.normal(size=(12, 5)) @ generator.normal(size=(5, 40))
    rows[:, :8] = 0
    rows[3] = rows[2]
    return rows


@pytest.mark.parametrize("centered", [False, True])
@pytest.mark.parametrize("rows", [ROWS[:30].astype(float), awkward_rows(), np.eye(9)[:8]])
def test_the_basis_is_orthonormal_and_gives_back_the_matrix(rows, centered):
    width = rows.shape[1]
    basis = FewRows(rows).basis(centered)
    whole = basis.columns(0, width)
    np.testing.assert_allclose(whole.T @ whole, np.eye(width), atol=1e-12)
    matrix = moments_of([rows], width).matrix(centered)
    np.testing.assert_allclose(whole * basis.values @ whole.T, matrix, atol=1e-10)
    some = np.random.default_rng(1).normal(size=(width, 3))
    np.testing.assert_allclose(basis.coordinates(some), whole.T @ some, atol=1e-12)
    np.testing.assert_allclose(basis.columns(width - 1, width), whole[:, -1:], atol=1e-12)
    expected = basis.evened((whole.T @ some) ** 2).T
    np.testing.assert_allclose(basis.squares(some.T.astype(np.float32)), expected, atol=1e-4)


def test_a_row_inside_the_span_has_no_length_in_the_block():
    rows = awkward_rows()
    rows /= np.linalg.norm(rows, axis=1, keepdims=True)
    squares = FewRows(rows).basis().squares(rows.astype(np.float32))
    assert squares[:, 12:].sum(axis=1).max() < 1e-12


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings", [{}, {"tune": True}, {"train_on_bound": True}, {"ablate": ["hard-pca"]}]
)
def test_every_bound_agrees_with_the_whole_decomposition(monkeypatch, settings):
    ours = specviz.analyze(ROWS, LABELS, **settings)
    monkeypatch.setattr(Layout, "scatter", Layout.moments)
    whole = specviz.analyze(ROWS, LABELS, **settings)
    assert whole.prior_basis.mirror is None
    assert ours.prior_basis.mirror is not None or "ablate" in settings
    np.testing.assert_allclose(ours.spectrum.values, whole.spectrum.values, atol=1e-8)
    assert ours.spectrum.d_eff_centered == pytest.approx(whole.spectrum.d_eff_centered)
    for key, bound in whole.bounds.items():
        slack = 0.06 if key == "drawn" else 2e-3  # the same noise lies along other directions
        assert ours.bounds[key].bound == pytest.approx(bound.bound, rel=1e-4, abs=slack), key
    direction = np.eye(200)[0] if "ablate" not in settings else np.eye(ours.d)[0]
    assert breakdown.phi_share(ours, direction) == pytest.approx(
        breakdown.phi_share(whole, direction), rel=1e-3
    )


def test_a_shift_agrees_with_the_whole_decomposition(monkeypatch, tmp_path):
    np.save(tmp_path / "source.npy", ROWS[:100])
    np.save(tmp_path / "target.npy", ROWS[100:140] + 0.05)

    def measured():
        study = specviz.shift(tmp_path / "source.npy", [tmp_path / "target.npy"])
        target = study.targets[0]
        shift, noise = target.shift, target.noise
        return shift.delta_shift, shift.outside_mass, *noise.delta_shift, *noise.d_eff_centered

    ours = measured()
    monkeypatch.setattr(Layout, "scatter", Layout.moments)
    assert ours == pytest.approx(measured())


def test_growth_and_the_quick_classifier_agree_with_the_features_side():
    rows = ROWS.astype(float)
    expected = [participation(rows[:count].T @ rows[:count]) for count in (2, 40, 150)]
    np.testing.assert_allclose(d_eff_by_rows(rows, [2, 40, 150]), expected)
    means = np.array([rows[label == LABELS].mean(axis=0) for label in range(3)])
    within = np.cov((rows - means[LABELS]).T, bias=True)
    within += 200 / 150 * np.trace(within) / 200 * np.eye(200)
    expected = np.linalg.solve(within, (means - rows.mean(axis=0)).T)
    np.testing.assert_allclose(discriminant(rows, LABELS, 3)[0], expected, atol=1e-8)


@pytest.mark.slow
def test_the_certificates_hold_where_the_true_errors_are_known():
    """Two Gaussian classes that differ mostly along directions that no prior row touches."""
    width = 300
    centre = np.full(width, 2.2 / np.sqrt(width))
    failures = Counter()
    for seed in range(30):
        generator = np.random.default_rng(seed)
        labels = generator.integers(2, size=250)
        rows = generator.standard_normal((250, width)) + np.outer(2 * labels - 1, centre)
        analysis = specviz.analyze(rows, labels, seed=seed)
        choice = analysis.randomized.choice
        spread = np.sqrt(2 * analysis.family.posterior(choice.beta, choice.nu))
        noise = generator.standard_normal((500, width)) * spread @ analysis.prior_vectors.T
        for key, certificate in analysis.certificates.items():
            normals = (analysis.classifier(key).weights @ (-1, 1))[None]
            if certificate.is_noisy:
                normals = choice.scale * normals + noise
            truth = special.ndtr(-normals @ centre / np.linalg.norm(normals, axis=1)).mean()
            failures[key] += truth > certificate.bound
    assert len(failures) == len(CERTIFICATES)
    assert max(failures.values()) <= 4  # each may fail in 5% of the runs


def test_no_square_matrix_is_made():
    width = 4096
    rows, labels = blobs(60, width, 2, separation=1.5)
    tracemalloc.start()
    try:
        specviz.analyze(rows, labels, tune=True)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * width**2  # one such matrix in float32
