"""The one pipeline: rows, spectrum, probe, paper formula, certificates."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from specviz.analysis.prepare import Prepared, Transform
from specviz.analysis.results import Analysis, Classifier, Spectrum
from specviz.analysis.settings import Settings
from specviz.arrays import Floats, Ints
from specviz.data.featureset import FeatureSet
from specviz.data.scan import Scan, scan
from specviz.data.split import check_enough_rows
from specviz.data.synthetic import Synthetic
from specviz.errors import InputError
from specviz.progress import Progress, silent, step, within
from specviz.theory import certificates, probe
from specviz.theory.certifier import Certifier
from specviz.theory.crossvalidation import RegularisationPath, cross_validate
from specviz.theory.margins import predict
from specviz.theory.paper import paper_formula
from specviz.theory.rows import Rows, unit_length
from specviz.theory.search import Sample
from specviz.theory.training import Kind, train_on_bound
from specviz.theory.waterfilling import Family, weight_energy

FRESH_ROWS = 50_000
_KINDS: tuple[Kind, ...] = ("randomized", "deployed", "deployed_gap")


class Pipeline:
    """Analyses of one feature set. Runs in a row that need the same rows read them once."""

    def __init__(self, feature_set: FeatureSet, also_drop: Ints | None = None) -> None:
        """`also_drop` holds the rows that are repeats under the other encoders being compared."""
        self.feature_set = feature_set
        self.also_drop = np.empty(0, np.int64) if also_drop is None else also_drop
        self._scan: Scan | None = None
        self._last: tuple[Settings, Prepared] | None = None

    def scan(self, progress: Progress = silent) -> Scan:
        if self._scan is None:
            own = scan(self.feature_set, progress)
            dropped = np.union1d(own.repeats.dropped, self.also_drop)
            self._scan = replace(own, repeats=replace(own.repeats, dropped=dropped))
        return self._scan

    def prepared(self, settings: Settings, progress: Progress = silent) -> Prepared:
        key = settings.for_rows()
        if self._last is None or self._last[0] != key:
            self._last = None  # free the old rows first
            scanned = self.scan(within(progress, 0, 0.5))
            self._last = key, Prepared(self.feature_set, scanned, key, within(progress, 0.5, 1))
        self._last[1].progress = progress
        return self._last[1]

    def spectrum(self, settings: Settings, progress: Progress = silent) -> Spectrum:
        prepared = self.prepared(settings, progress)
        count = prepared.all_moments.count
        if count < 2:
            raise InputError("Too few rows: a spectrum needs at least 2 distinct rows.")
        return Spectrum(*prepared.spectra, count, self.scan().repeats)

    def run(self, settings: Settings, progress: Progress = silent) -> Analysis:
        feature_set = self.feature_set
        check_labels(feature_set)
        prepared = self.prepared(settings, within(progress, 0, 0.05))
        split = prepared.split
        check_enough_rows(split, len(self.scan().repeats.dropped))
        prepared.progress = within(progress, 0.05, 0.1)
        data = _Data(
            prepared.train,
            feature_set.labels[split.train],
            prepared.test,
            feature_set.labels[split.test],
            feature_set,
            prepared.reader.transform,
        )
        spectrum = self.spectrum(settings, within(progress, 0.1, 0.15))
        fitted_by = 0.3 if settings.train_on_bound else 0.8
        fit = _fit(data, split.anchor_rows, settings, within(progress, 0.15, fitted_by - 0.02))
        fitted, test_top = data.evaluate(
            fit.probe.weights, within(progress, fitted_by - 0.02, fitted_by)
        )

        basis, classes, delta = prepared.prior_basis, len(feature_set.classes), settings.delta
        family = Family(basis.values, classes, settings.betas, settings.water_filled)
        certifier = Certifier(family, basis.vectors, data.train, data.labels, delta)
        certify = _certify_trained if settings.train_on_bound else _certify_fitted
        spectral, trained, sample = certify(certifier, data, fitted, within(progress, fitted_by, 1))
        energy, margins = weight_energy(basis.vectors, fitted.weights), fitted.train.margins
        holdout = None
        if fitted.test_error is not None:
            mistakes = round(fitted.test_error * data.test.count)
            holdout = certificates.holdout(mistakes, data.test.count, delta)
        return Analysis(
            settings=settings,
            digest=feature_set.digest,
            classes=feature_set.classes,
            n_prior=len(split.prior),
            n_test=len(split.test),
            train_rows=split.train,
            train_labels=data.labels,
            transform=data.transform,
            spectrum=spectrum,
            family=family,
            prior_vectors=basis.vectors.astype(np.float32),
            probe=fit.probe,
            path=fit.path,
            fitted=fitted,
            trained=trained,
            sample=sample,
            paper=paper_formula(
                basis.values,
                energy,
                margins,
                classes,
                delta,
                settings.isotropic,
                family.water_filled,
            ),
            anchored=certificates.anchored(fit.anchor_margins, fit.anchor_top, test_top, delta),
            holdout=holdout,
            **spectral,
        )


def check_labels(feature_set: FeatureSet) -> None:
    present = np.unique(feature_set.labels[feature_set.labels >= 0])
    if not len(present):
        raise InputError(f"{feature_set.name} has no labels, so only its spectrum can be shown.")
    if len(present) == 1:
        raise InputError(
            f"There is only one class ({feature_set.classes[present[0]]}) in {feature_set.name}; "
            "a probe needs at least two."
        )


@dataclass(frozen=True)
class _Data:
    train: Rows
    labels: Ints
    test: Rows
    test_labels: Ints
    feature_set: FeatureSet
    transform: Transform

    def evaluate(self, weights: Floats, progress: Progress) -> tuple[Classifier, Ints]:
        """How the weights do, and their predictions on the test rows."""
        on_test = predict(self.test, weights, self.test_labels, within(progress, 0, 0.25))
        test_error = on_test.error if (self.test_labels >= 0).all() else None
        on_train = predict(self.train, weights, self.labels, within(progress, 0.25, 1))
        return Classifier(weights, on_train, test_error, self._true_error(weights)), on_test.top

    def _true_error(self, weights: Floats) -> float | None:
        if not self.feature_set.is_synthetic:
            return None
        source, errors = Synthetic(**self.feature_set.provenance["synthetic"]), []
        for stream in range(1, 11):
            rows, labels = source.draw(FRESH_ROWS // 10, stream)
            fresh = Rows.of(self.transform.apply(unit_length(rows)))
            errors.append(predict(fresh, weights, labels).error)
        return float(np.mean(errors))


@dataclass(frozen=True)
class _Fit:
    probe: probe.Probe
    path: RegularisationPath | None
    anchor_margins: Floats  # on the train rows that the anchor never saw
    anchor_top: Ints  # on the test rows


def _fit(data: _Data, anchor_rows: int, settings: Settings, progress: Progress) -> _Fit:
    """Fit the anchor, then the probe. Knowledge may flow in that direction only."""
    classes = len(data.feature_set.classes)
    head, head_labels = data.train.head(anchor_rows), data.labels[:anchor_rows]
    C, path = np.inf if settings.unpenalised else settings.C, None
    if settings.cross_validate and not settings.unpenalised:
        # Inside the anchor's rows, so that one choice of C is sound for both fits.
        path = cross_validate(head, head_labels, classes, settings.seed, within(progress, 0, 0.8))
        C, progress = path.best, within(progress, 0.8, 1)
    # Any anchor gives a valid certificate, so it need not be exact.
    anchor_C, first_half = C * data.train.count / anchor_rows, step(progress, 0, 2, "Anchor")
    anchor = probe.fit(
        head, head_labels, classes, anchor_C, None, 1e-5, progress=first_half
    ).weights
    start = None if settings.unpenalised else anchor
    fitted = probe.fit(data.train, data.labels, classes, C, start, progress=step(progress, 1, 2))
    unseen, done = (
        data.train.subset(np.arange(anchor_rows, data.train.count)),
        within(progress, 1, 1),
    )
    margins = predict(unseen, anchor, data.labels[anchor_rows:], done).margins
    return _Fit(fitted, path, margins, predict(data.test, anchor, data.test_labels, done).top)


_Certified = tuple[dict[str, Any], dict[str, Classifier], Sample]


def _certify_fitted(
    certifier: Certifier, data: _Data, fitted: Classifier, progress: Progress
) -> _Certified:
    def at(stage: str, share: float) -> Certifier:
        return replace(certifier, tick=lambda: progress(stage, share))

    weights = fitted.weights
    sample = certifier.sample(weights, fitted.train.margins)
    search = at("Searching for the best posterior", 0).search(weights, sample)
    randomized, deployed = search.randomized(), search.deployed()
    gap, tau = search.deployed_gap(randomized, data.test.count)
    noise = at("Measuring the noise", 0.2).noise(data.train, [randomized, deployed, gap])
    stage = "Evaluating the certificates"
    found = {
        "randomized": at(stage, 0.3).randomized(weights, randomized, noise[0]),
        "deployed": at(stage, 0.5).deployed(weights, deployed, noise[1]),
        "deployed_gap": at(stage, 0.7).deployed_gap(weights, gap, tau, data.test, noise[2]),
    }
    return found, {}, sample


def _certify_trained(
    certifier: Certifier, data: _Data, fitted: Classifier, progress: Progress
) -> _Certified:
    randomized, deployed, gap = results = [
        train_on_bound(certifier, kind, fitted.weights, data.test.count, step(progress, index, 3))
        for index, kind in enumerate(_KINDS)
    ]
    certifier = replace(certifier, tick=lambda: progress("Evaluating the certificates", 1))
    found = {
        "randomized": certifier.randomized(randomized.weights, randomized.choice),
        "deployed": certifier.deployed(deployed.weights, deployed.choice),
        "deployed_gap": certifier.deployed_gap(gap.weights, gap.choice, gap.tau, data.test),
    }
    trained = {
        str(kind): data.evaluate(result.weights, within(progress, 1, 1))[0]
        for kind, result in zip(_KINDS, results, strict=True)
    }
    return found, trained, certifier.sample(randomized.weights, trained["randomized"].train.margins)
