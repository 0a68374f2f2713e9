"""The small problems behind the Learn page. They run on the same code as the real ones."""

from dataclasses import dataclass
from functools import lru_cache
from threading import Lock

import numpy as np
from cachetools import LRUCache, cached
from numpy.typing import ArrayLike
from scipy import special

from specviz.analysis.results import Analysis
from specviz.analysis.settings import Settings
from specviz.arrays import Floats, Ints
from specviz.bounds.clusters import Clusters
from specviz.bounds.deployed import Deployed
from specviz.bounds.pac_bayes import certify
from specviz.data.featureset import FeatureSet, Role
from specviz.progress import Progress, silent
from specviz.studies.workbench import Workbench
from specviz.theory import probe
from specviz.theory.basis import eigenbasis
from specviz.theory.certifier import Certifier
from specviz.theory.confidence import clopper_pearson, kl_inverse_grid
from specviz.theory.margins import majority_error, predict
from specviz.theory.rows import Rows, unit_length
from specviz.theory.spectrum import effective_dimension, moments_of
from specviz.theory.training import Posterior
from specviz.theory.waterfilling import Family, confidence_price, variance_cost


@dataclass(frozen=True)
class Counting:
    counts: Floats
    gaps: Floats
    parameters: int


def counting(d: int, classes: int = 10) -> Counting:
    counts = np.geomspace(100, 1e6, 60)
    return Counting(counts, np.sqrt(d * classes / counts), d * classes)


def power_spectrum(alpha: float, d: int) -> Floats:
    values = np.arange(1.0, d + 1) ** -alpha
    return np.asarray(values / values.sum())


def participation(alpha: float, d: int = 40) -> tuple[Floats, float]:
    values = power_spectrum(alpha, d)
    return values, effective_dimension(values)


def shaken(strength: float, top: int = 4, d: int = 64) -> dict[str, Floats]:
    """Margins of rows with a steep spectrum, under equally strong noise in different directions."""
    generator = np.random.default_rng(0)
    rows = generator.standard_normal((200, d))
    rows[:, 0] = (rows[:, 0] + 2) / np.sqrt(5)  # as seen from each row's own class
    rows *= np.sqrt(power_spectrum(2, d))
    margins = rows[:, 0]
    pushes = rows * strength * generator.standard_normal(rows.shape)
    return {
        "no noise": margins,
        f"noise in the top {top} directions": margins + pushes[:, :top].sum(axis=1),
        f"noise in the other {d - top}": margins + pushes[:, top:].sum(axis=1),
    }


@dataclass(frozen=True)
class Plane:
    """Two classes in two dimensions, where a classifier is one vector: w_1 - w_0."""

    rows: Floats
    labels: Ints
    mean: Floats
    prior_outline: Floats  # (points, 2) at two standard deviations
    posterior_outline: Floats
    drawn: Floats  # (classifiers, 2)
    kl: float
    error: float  # the posterior's mean error on the rows


def plane(scale: float, nu: float) -> Plane:
    generator = np.random.default_rng(0)
    labels = np.arange(120) % 2
    rows = generator.standard_normal((120, 2)) * (0.3, 0.3)
    rows[:, 0] += (2 * labels - 1) * 0.8
    basis = eigenbasis(rows.T @ rows / len(rows))
    weights = probe.fit(Rows.of(rows), labels, 2, C=0.015).weights  # small, so noise matters
    family = Family(basis.values, 2)
    prior, posterior = family.prior(0.5), family.posterior(0.5, nu)
    kl = family.kl_mean_terms(basis.energy(weights), 0.5, scale).sum()
    mean = scale * (weights[:, 1] - weights[:, 0])

    def spread(points: Floats, variances: Floats) -> Floats:
        return np.asarray(points * np.sqrt(2 * variances) @ basis.vectors.T)

    turn = np.linspace(0, 2 * np.pi, 80)
    circle = 2 * np.column_stack([np.cos(turn), np.sin(turn)])
    noise = np.sqrt((rows @ basis.vectors) ** 2 @ (2 * posterior))
    return Plane(
        rows,
        labels,
        mean,
        spread(circle, prior),
        mean + spread(circle, posterior),
        mean + spread(generator.standard_normal((20, 2)), posterior),
        float(kl + family.kl_variance_terms(0.5, nu).sum()),
        float(special.ndtr(-(2 * labels - 1) * (rows @ mean) / noise).mean()),
    )


@dataclass(frozen=True)
class Filling:
    level: float
    prior_noise: Floats
    posterior_noise: Floats
    kl: float
    even_noise: Floats  # the same total, from cutting every direction by the same share
    even_kl: float

    @property
    def above(self) -> int:
        """The vessels that stand above the level, which are those that lose over half."""
        return int(np.sum(self.prior_noise > self.level))


def filling(level: float) -> Filling:
    values = power_spectrum(2, 24)
    family = Family(values, 2)
    prior, posterior = family.prior(0), family.posterior(0, 1 / level)
    even = prior * (values @ posterior) / (values @ prior)
    kl, even_kl = (float(variance_cost(prior, each).sum()) for each in (posterior, even))
    return Filling(level, values * prior, values * posterior, kl, values * even, even_kl)


@dataclass(frozen=True)
class StepBack:
    margins: Floats  # in standard deviations of the noise
    loss: Floats
    factor: float


def step_back(theta: float) -> StepBack:
    margins = np.linspace(-3, 6, 181)
    return StepBack(margins, special.ndtr(theta - margins), 1 / float(special.ndtr(theta)))


def bounds_from(loss: float, kl: ArrayLike, rows: int) -> Floats:
    """What the theorem makes of a noisy train error and a KL, at 95% confidence."""
    return kl_inverse_grid(loss, (np.asarray(kl) + confidence_price(rows, 0.05, 1)) / rows)


@dataclass(frozen=True)
class Chain:
    """The links from the spectrum to the noisy-probe bound."""

    d_eff: float
    loss: float
    kl: float
    bound: float
    is_vacuous: bool

    @classmethod
    def of(cls, analysis: Analysis) -> "Chain":
        found = analysis.randomized
        kl = found.kl_mean + found.kl_variance
        is_vacuous = found.quote.is_vacuous
        return cls(
            analysis.spectrum.d_eff, float(found.row_losses.mean()), kl, found.bound, is_vacuous
        )


@cached(LRUCache(64), key=lambda alpha, home, progress=None: (alpha, home), lock=Lock())
def chain(alpha: float, home: int, progress: Progress = silent) -> Chain:
    """A whole analysis of two classes that differ only along the direction `home`."""
    generator = np.random.default_rng(0)
    rows = generator.standard_normal((2500, 512))
    labels = generator.integers(2, size=2500)
    rows[:, home - 1] = (rows[:, home - 1] + 2 * (2 * labels - 1)) / np.sqrt(5)
    rows *= np.sqrt(power_spectrum(alpha, 512))
    toy = FeatureSet("toy", rows, labels, ("0", "1"), np.full(2500, Role.FREE))
    return Chain.of(Workbench(toy).uncached(Settings(C=1), progress))


def guessing_error(feature_set: FeatureSet) -> float:
    """By all its labels: among a few train rows, some class is common by chance."""
    return majority_error(feature_set.labels[feature_set.labels >= 0])


@dataclass(frozen=True)
class Pointing:
    """Two ways to pay for the same classes: describing them by weights, and pointing at rows."""

    described: Chain
    pointed: Clusters
    train_error: float  # of the probe that points
    test_error: float

    @classmethod
    def of(cls, analysis: Analysis) -> "Pointing":
        probe = analysis.clusters.own_probe
        assert probe is not None and probe.test_error is not None
        return cls(Chain.of(analysis), analysis.clusters, probe.train.error, probe.test_error)

    def rows_of(self, code: int) -> Ints:
        naming = self.pointed.naming
        return np.asarray(naming.rows[naming.classes == code])

    def neighbours(self, row: int) -> Ints:
        """The rest of the cluster of a row that is pointed at, the nearest first."""
        naming = self.pointed.naming
        members = naming.members[naming.rows == row][0]
        return np.asarray(members[members != row])


@dataclass(frozen=True)
class Draw:
    true_error: float
    bounds: dict[str, float]


@lru_cache(maxsize=4096)
def draw(seed: int, delta: float) -> Draw:
    """One whole experiment on two Gaussian classes, whose true error has a closed form."""
    generator = np.random.default_rng([seed, 7])
    centre = np.array([1.0, 0.5, 0, 0])
    labels = generator.integers(2, size=500)
    rows = unit_length(generator.standard_normal((500, 4)) + np.outer(2 * labels - 1, centre))
    basis = moments_of([rows[:100]], 4).basis()
    train = Rows.of(rows[100:300])
    train_labels = labels[100:300]
    test = Rows.of(rows[300:])
    weights = probe.fit(train, train_labels, 2, probe.DEFAULT_C).weights
    certifier = Certifier(Family(basis.values, 2), basis, train, train_labels, delta)
    search = certifier.search(weights, predict(train, weights, train_labels).margins)
    mistakes = predict(test, weights, labels[300:]).mistakes
    bounds = {
        "holdout": clopper_pearson(mistakes, test.count, delta),
        "deployed": certify(certifier, Posterior(weights, Deployed.aim(search, 0))).bound,
    }
    normal = weights[:, 1] - weights[:, 0]
    return Draw(float(special.ndtr(-normal @ centre / np.linalg.norm(normal))), bounds)


def failures(draws: list[Draw], kind: str) -> int:
    return sum(each.bounds[kind] < each.true_error for each in draws)


def random_labels(classes: int, seed: int) -> FeatureSet:
    generator = np.random.default_rng(seed)
    rows = generator.standard_normal((500, 32))
    labels = generator.integers(classes, size=500)
    roles = np.repeat([Role.PRIOR, Role.FREE, Role.TEST], [100, 300, 100])
    return FeatureSet("random labels", rows, labels, tuple(map(str, range(classes))), roles)


@cached(LRUCache(32), key=lambda classes=100, seed=0, progress=None: (classes, seed), lock=Lock())
def counterexample(
    classes: int = 100, seed: int = 0, progress: Progress = silent
) -> tuple[Analysis, float]:
    """An analysis of labels that are pure noise, and the true error of any classifier on them."""
    bench = Workbench(random_labels(classes, seed))
    return bench.uncached(Settings(), progress), 1 - 1 / classes
