"""What is seen of the features: one direction, where the labels live, and a cell of mistakes."""

import numpy as np
import pytest
from sklearn.linear_model import LinearRegression

import specviz
from specviz.analysis.breakdown import confused_rows, phi_share
from specviz.analysis.export import certified_weights
from specviz.data.load import from_arrays
from specviz.studies.directions import prior_direction, reported_direction
from specviz.studies.workbench import Workbench
from specviz.theory.rows import unit_length
from tests.helpers import blobs

ROWS, LABELS = blobs(900, 12, 3)
ROWS += 0.3
UNIT = unit_length(ROWS.astype(float))
BENCH, SETTINGS = Workbench(from_arrays(ROWS, LABELS)), specviz.Settings()


@pytest.mark.parametrize("centered", [False, True])
def test_a_direction_is_the_eigenvector_with_the_rows_at_its_ends(centered):
    values, vectors = np.linalg.eigh(np.cov(UNIT.T, bias=True) if centered else UNIT.T @ UNIT / 900)
    found = reported_direction(BENCH, SETTINGS, 3, centered)
    assert abs(found.vector @ vectors[:, -3]) == pytest.approx(1, abs=1e-5)
    assert found.value == pytest.approx(values[-3], rel=1e-4)
    assert found.variance_share == pytest.approx(values[-3] / values.sum(), rel=1e-4)
    places = UNIT @ found.vector
    order = np.argsort(places)
    assert list(found.lowest) == list(order[:6]) and list(found.highest) == list(order[::-1][:6])
    assert found.spreads["1"][2] == pytest.approx(np.median(places[LABELS == 1]), abs=1e-5)


def test_the_shares_of_phi_are_its_terms_and_add_up_to_one_in_any_basis():
    analysis = BENCH.analysis(SETTINGS)
    own = [phi_share(analysis, prior_direction(BENCH, SETTINGS, j).vector) for j in range(1, 13)]
    np.testing.assert_allclose(own, analysis.paper.phi_terms / analysis.paper.phi, atol=1e-5)
    others = [reported_direction(BENCH, SETTINGS, j, True).vector for j in range(1, 13)]
    assert sum(phi_share(analysis, each) for each in others) == pytest.approx(1, abs=1e-4)


def test_the_top_directions_explain_what_least_squares_on_them_does():
    shares = specviz.label_spectrum({"x": (ROWS, LABELS)}).shares["x"]
    train = BENCH.layout(SETTINGS).split.fit
    centred, indicators = UNIT[train] - UNIT[train].mean(axis=0), np.eye(3)[LABELS[train]]
    along = centred @ np.linalg.svd(centred, full_matrices=False)[2].T
    for top in (1, 3, 12):
        fitted = LinearRegression().fit(along[:, :top], indicators).predict(along[:, :top])
        explained = fitted.var(axis=0).sum() / indicators.var(axis=0).sum()
        assert shares.labels[top - 1] == pytest.approx(explained, abs=1e-4)
    assert shares.shuffled[-1] == pytest.approx(12 / len(train), abs=0.015)


def test_d_eff_is_blamed_only_where_the_narrowest_set_hides_its_labels():
    nuisance = 3 * np.random.default_rng(1).standard_normal((900, 3))
    sets = {"plain": (ROWS, LABELS), "distracted": (np.c_[nuisance, ROWS], LABELS)}
    assert "distracted has the smallest centred d_eff" in specviz.label_spectrum(sets).answer()
    tied = {"one": (ROWS, LABELS), "same": (ROWS, LABELS)}
    assert "d_eff" not in specviz.label_spectrum(tied).answer()
    with pytest.raises(specviz.InputError, match="two classes"):
        specviz.label_spectrum([ROWS])


def test_each_cell_of_the_confusion_matrix_opens_its_own_rows(tmp_path):
    analysis = BENCH.analysis(SETTINGS)
    (tmp_path / "w.npz").write_bytes(certified_weights(analysis))
    said = specviz.load_probe(tmp_path / "w.npz").predict(ROWS).astype(int)
    for (true, predicted), count in np.ndenumerate(analysis.per_class.confusion):
        rows = confused_rows(analysis, true, predicted)
        assert len(rows) == count and all(LABELS[rows] == true) and all(said[rows] == predicted)
