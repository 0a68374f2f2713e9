"""Each score against a slow, literal reading of its definition."""

import numpy as np
import pytest
from scipy import optimize, special, stats
from sklearn.covariance import LedoitWolf
from sklearn.decomposition import PCA
from sklearn.linear_model import Ridge
from sklearn.mixture import GaussianMixture
from sklearn.model_selection import cross_val_predict

from specviz.data.synthetic import Synthetic
from specviz.theory import mixture, ranking
from specviz.theory.rows import unit_length
from specviz.theory.scores import Scorer, mean_margin
from tests.helpers import blobs


@pytest.fixture(params=[(150, 12), (40, 70)], ids=["tall", "wide"])
def data(request):
    rows, labels = blobs(*request.param, k=3, separation=0.8)
    return unit_length(rows.astype(float) + 0.2), labels


def test_logme(data):
    rows, labels = data
    (n, d), evidences = rows.shape, []
    gram = rows.T @ rows
    squares = np.linalg.eigvalsh(gram).clip(0)
    for target in np.eye(3)[labels].T:
        a = b = 1.0
        for _ in range(1000):
            mean = b * np.linalg.solve(a * np.eye(d) + b * gram, rows.T @ target)
            used = np.sum(b * squares / (a + b * squares))
            before = a / b
            a, b = used / (mean @ mean), (n - used) / np.sum((rows @ mean - target) ** 2)
            if abs(a / b / before - 1) < 1e-7 or a / b < 1e-7:
                break
        covariance = rows @ rows.T / a + np.eye(n) / b
        evidences.append(stats.multivariate_normal(cov=covariance).logpdf(target) / n)
    assert Scorer(rows, 3).logme(labels).value == pytest.approx(np.mean(evidences), abs=1e-5)


@pytest.mark.slow
def test_loo_is_what_refitting_without_each_row_gives(data):
    rows, labels = data
    targets, found = np.eye(3)[labels], []
    for ridge in np.geomspace(1e-3, 1e3, 13) * rows.var(axis=0).sum():
        guesses = cross_val_predict(Ridge(ridge), rows, targets, cv=len(rows))
        found.append((np.sum((guesses - targets) ** 2), np.mean(guesses.argmax(axis=1) == labels)))
    assert Scorer(rows, 3).loo(labels).value == min(found)[1]


def test_a_mixture_too_large_to_hold_takes_the_same_steps(monkeypatch):
    rows = blobs(300, 6)[0].astype(float)
    start = mixture.clusters(rows, 5, 0)
    whole = mixture.refine(rows, start)
    monkeypatch.setattr(mixture, "_HELD_PRODUCTS", 1000)
    np.testing.assert_allclose(mixture.refine(rows, start), whole, atol=1e-8)


@pytest.mark.slow
def test_shared_resamples_spread_like_scores_on_new_rows():
    source, count = Synthetic(d=250, k=3, separation=0.12), 1000

    def scored(stream):
        rows, labels = source.draw(count, stream)
        scorer = Scorer(unit_length(rows + 0.05), 3)
        return scorer.with_labels(labels) | scorer.without_labels()

    draws = [scored(stream) for stream in range(40)]
    generator = np.random.default_rng(0)
    halves = [generator.permutation(count)[: count // 2] for _ in range(15)]
    for key in draws[0]:
        spread = np.mean([np.std([draw[key].on(half) for half in halves]) for draw in draws[:4]])
        ratio = spread / np.std([draw[key].value for draw in draws])
        assert 0.65 < ratio < (3 if key == "nleep" else 1.5), key  # half the rows overfit a mixture


def test_zero_columns_leave_logme_unchanged(data):
    rows, labels = data
    padded = np.pad(rows, ((0, 0), (0, 200)))
    assert Scorer(padded, 3).logme(labels).value == pytest.approx(
        Scorer(rows, 3).logme(labels).value
    )


def test_hscore(data):
    rows, labels = data
    shrunk = LedoitWolf().fit(rows)
    means = np.array([rows[labels == label].mean(axis=0) for label in labels])
    between = np.cov(means.T, bias=True) * (1 - shrunk.shrinkage_)
    expected = np.trace(np.linalg.pinv(shrunk.covariance_) @ between)
    assert Scorer(rows, 3).hscore(labels).value == pytest.approx(expected)


def test_nleep(data):
    rows, labels = data
    reduced = PCA(0.8, svd_solver="full").fit_transform(rows)
    model = GaussianMixture(min(15, len(rows) // 5), covariance_type="full", random_state=0)
    soft = model.fit(reduced).predict_proba(reduced)
    logs = [
        np.log(sum(row[c] * soft[labels == y, c].sum() / soft[:, c].sum() for c in range(len(row))))
        for row, y in zip(soft, labels, strict=True)
    ]
    assert Scorer(rows, 3).nleep(labels).value == pytest.approx(np.mean(logs), abs=1e-6)


def test_pactran(data):
    rows, labels = data
    (n, d), k = rows.shape, 3
    b, padded = 10 * n, np.column_stack([rows - rows.mean(axis=0), np.ones(n)])

    def summed_loss(flat):
        logs = special.log_softmax(padded @ flat.reshape(d + 1, k), axis=1)
        return -logs[np.arange(n), labels].sum()

    best = optimize.minimize(
        lambda flat: summed_loss(flat) / n + np.sum(flat[:-k] ** 2) / (2 * b),
        np.zeros((d + 1) * k),
        method="L-BFGS-B",
        options={"ftol": 1e-14, "maxfun": 10**6},
    )
    steps = np.eye(len(best.x)) * 1e-2
    bends = [
        summed_loss(best.x + s) + summed_loss(best.x - s) - 2 * summed_loss(best.x) for s in steps
    ]
    trace = np.sum(bends) / 1e-4 + k * d / b
    expected = best.fun + k * 100 / (2 * b) * np.log(b * trace / (k * d))
    assert Scorer(rows, 3).pactran(labels).value == pytest.approx(expected, rel=1e-3)


def test_rankme(data):
    singular = np.linalg.svd(data[0], compute_uv=False)
    assert Scorer(data[0], 3).rankme().value == pytest.approx(np.exp(stats.entropy(singular)))
    assert Scorer(np.diag([3.0, 1]), 2).rankme().value == pytest.approx(1.755, abs=1e-3)


def test_alpha_req(data):
    rows = data[0]
    values = np.linalg.eigvalsh(np.cov(rows.T))[::-1]
    ranks = np.arange(2, 13) if rows.shape[1] == 12 else np.arange(11, 40)
    slope = np.polyfit(np.log(ranks), np.log(values[ranks - 1]), 1, w=ranks**-0.5)[0]
    assert Scorer(rows, 3).alpha_req().value == pytest.approx(-slope)


@pytest.mark.parametrize("seed", range(3))
def test_true_labels_beat_shuffled_ones_with_50_labels_in_2048_dimensions(seed):
    rows, labels = blobs(50, 2048, 5, separation=0.8, seed=seed)
    rows, shuffled = unit_length(rows), np.random.default_rng(seed).permutation(labels)
    scorer = Scorer(rows, 5)
    for score in (scorer.loo, scorer.logme, scorer.hscore, scorer.nleep):
        assert score(labels).value > score(shuffled).value
    assert scorer.pactran(labels).value < scorer.pactran(shuffled).value
    assert mean_margin(rows, labels, 5, 0.316) > mean_margin(rows, shuffled, 5, 0.316)


@pytest.mark.parametrize(("size", "target"), [(200, 400), (50, 50)])
def test_intervals_from_subsets_cover_a_known_mean(size, target):
    generator, covered = np.random.default_rng(0), 0
    for _ in range(400):
        pool = generator.standard_normal(400)
        means = np.array([generator.permutation(pool)[:size].mean() for _ in range(10)])
        covered += abs(pool[:target].mean()) <= ranking.half_width(means, size, target, 400)
    assert 0.91 <= covered / 400 <= 0.98


def test_ties_share_a_rank():
    ranks, tied = ranking.tied_ranks(np.array([1.0, 3.0, 2.95]), np.full((3, 3), 0.1))
    assert (ranks.tolist(), tied) == ([3, 1, 1], [[], [2], [1]])


def test_correlations_pass_over_what_is_missing():
    assert ranking.spearman([1, 2, np.nan, 4], [9, 5, 0, 1]) == pytest.approx(-1)
    assert np.isnan(ranking.weighted_kendall([1, 1, 1], [1, 2, 3]))
    swapped_on_top = ranking.weighted_kendall([1, 2, 4, 3], [1, 2, 3, 4])
    assert swapped_on_top < ranking.weighted_kendall([2, 1, 3, 4], [1, 2, 3, 4])
