import numpy as np
import pytest

import specviz
from specviz.data.load import from_arrays
from specviz.studies.ablations import TOGGLES, ablated, paper_table
from specviz.studies.workbench import Workbench
from specviz.theory.rows import unit_length
from tests.helpers import blobs

ROWS, LABELS = blobs(900, 60, 4)
ROWS += 0.1
PRIOR = unit_length(ROWS[:200].astype(float))
BENCH = Workbench(from_arrays(ROWS[200:], LABELS[200:], prior=ROWS[:200]))


def run(*toggles):
    return BENCH.analysis(ablated(specviz.Settings(), toggles))


def by_hand(transform, **settings):
    rows = transform(unit_length(ROWS.astype(float)))
    return specviz.analyze(rows[200:], LABELS[200:], prior=rows[:200], **settings)


def assert_alike(one, other):
    found, expected = ((a.d, a.paper.bound, a.randomized.bound, a.score) for a in (one, other))
    assert found == pytest.approx(expected, rel=1e-3)


def test_the_full_method_has_the_papers_prior():
    assert run().randomized.choice.beta == run().deployed.choice.beta == 1


def test_isotropic():
    found = run("isotropic")
    assert (found.randomized.choice.beta, found.paper.d_eff) == (0, 60)
    assert 60 * found.paper.phi == pytest.approx(60 * np.sum(found.fitted.weights**2) / 4)


def test_projections_are_learnt_on_the_prior_rows():
    directions = np.linalg.svd(PRIOR)[2].T
    top = int(np.ceil(run().paper.d_eff))
    assert_alike(run("hard-pca"), by_hand(lambda z: z @ directions[:, :top], ablate=["isotropic"]))
    assert_alike(run("top-r"), by_hand(lambda z: z @ directions[:, :50], beta=1))


def test_centring_is_learnt_on_the_prior_rows():
    assert_alike(run("center"), by_hand(lambda z: z - PRIOR.mean(axis=0), beta=1))


def test_no_l2_says_that_it_stopped():
    document = specviz.analyze(*blobs(100, 200), ablate=["no-l2"]).to_dict()
    assert document["probe"]["C"] is None and not document["probe"]["converged"]
    assert any("no finite optimum" in warning for warning in document["warnings"])


def test_no_water_filling_pays_for_every_direction():
    flat = run("no-water-filling")
    assert np.ptp(flat.family.posterior(1, flat.randomized.choice.nu)) == 0
    assert flat.paper.variance_term > 0 == run().paper.variance_term
    assert flat.randomized.bound > run().randomized.bound


def test_all_toggles_combine():
    found = run(*TOGGLES)
    assert found.d < 50 and np.isinf(found.probe.C) and found.transform.mean is not None
    assert (found.family.betas, found.family.water_filled) == ((0,), False)


def test_the_papers_five_rows():
    rows = paper_table(BENCH, specviz.Settings()).analyses
    assert list(rows) == [
        "full method",
        "isotropic prior",
        "hard PCA",
        "no l2",
        "top-50 directions",
    ]
    assert len({analysis.paper.bound for analysis in rows.values()}) == 5
