"""The one pipeline: prepare the rows, fit the probe, compute every bound, check, diagnose."""

from dataclasses import replace

from specviz.analysis.checks import run_checks
from specviz.analysis.diagnosis import diagnose
from specviz.analysis.few_labels import LabelUse
from specviz.analysis.fitting import evaluate, fit_with_anchor
from specviz.analysis.perclass import per_class
from specviz.analysis.prepare import Prepared
from specviz.analysis.results import Analysis
from specviz.analysis.settings import Settings
from specviz.analysis.statements import warnings
from specviz.analysis.trial import run_trial
from specviz.bounds import BOUNDS
from specviz.bounds.base import Bound, Certificate
from specviz.bounds.best import best_from_train_rows, best_without_test_labels
from specviz.bounds.problem import LABELLED_TEST, Problem
from specviz.progress import Progress, silent, within
from specviz.theory.certifier import Certifier
from specviz.theory.cluster_search import Naming
from specviz.theory.margins import majority_error
from specviz.theory.search import Sample
from specviz.theory.waterfilling import Family


class _Stages:
    """Steps of equal length, whose inner loops report without knowing where they are."""

    def __init__(self, progress: Progress, count: int) -> None:
        self._progress, self._count, self._done, self._name = progress, count, 0, "Scoring the rows"

    def enter(self, name: str) -> None:
        self._name, self._done = name, self._done + 1
        self.tick()

    def tick(self, *_: object) -> None:
        self._progress(self._name, self._done / self._count)


def run(
    prepared: Prepared, settings: Settings, naming: Naming | None, progress: Progress = silent
) -> Analysis:
    with prepared.layout.backend.full_precision():
        analysis = _measure(prepared, settings, naming, progress)
    return replace(analysis, warnings=warnings(analysis), diagnoses=diagnose(analysis))


def _measure(
    prepared: Prepared, settings: Settings, naming: Naming | None, progress: Progress
) -> Analysis:
    split, reader, basis = prepared.layout.split, prepared.layout.reader, prepared.prior_basis
    feature_set, classes = reader.feature_set, reader.feature_set.classes
    labels, test_labels = feature_set.labels[split.train], feature_set.labels[split.test]
    fitted_by = 0.2 if settings.train_on_bound else 0.75
    fits = fit_with_anchor(prepared, settings, within(progress, 0, fitted_by))

    stages = _Stages(within(progress, fitted_by, 1), 2 * len(BOUNDS) + 2)
    family = Family(basis.values, len(classes), settings.betas, settings.water_filled)
    problem = Problem(
        Certifier(family, basis, prepared.train, labels, settings.delta, stages.tick),
        prepared.test,
        test_labels,
        evaluate(prepared, fits.probe.weights, stages.tick),
        lambda weights: evaluate(prepared, weights, stages.tick),
        fits.anchor_on_unseen,
        fits.anchor_on_test,
        settings.seed,
        settings.isotropic,
        settings.train_on_bound,
        naming,
    )
    bounds = _bounds(problem, stages)

    stages.enter("Checking the assumptions")
    guess, has_groups = majority_error(labels), feature_set.groups is not None
    certificates = {
        key: replace(each, vacuous_at=guess, counts_groups=has_groups)
        for key, each in bounds.items()
        if isinstance(each, Certificate)
    }
    by_class = None
    if problem.has(LABELLED_TEST):
        by_class = per_class(classes, problem.fitted.test, test_labels, labels, settings.delta)
    checks, certificates, by_class = run_checks(
        prepared.layout, settings, problem, certificates, by_class
    )

    stages.enter("Diagnosing")
    trial = run_trial(
        prepared.fit.head(split.anchor_fit),
        fits.unseen,
        (feature_set.labels[split.fit[: split.anchor_fit]], labels[split.anchor_train :]),
        len(classes),
        fits.anchor_on_unseen.wrong,
    )

    analysis = Analysis(
        settings=settings,
        digest=feature_set.digest,
        classes=classes,
        columns=feature_set.columns,
        reordered=feature_set.reordered,
        rows=split.rows,
        n_groups=None if feature_set.groups is None else split.groups,
        prior_rows=split.prior,
        train_rows=split.train,
        train_labels=labels,
        test_rows=split.test,
        test_labels=test_labels,
        transform=reader.transform,
        spectrum=prepared.spectrum,
        family=family,
        prior_basis=basis.in_float32(),
        probe=fits.probe,
        path=fits.path,
        fitted=problem.fitted,
        sample=problem.search.sample,
        bounds=bounds | certificates,
        best_without_test_labels=best_without_test_labels(problem, certificates),
        best_from_train_rows=best_from_train_rows(problem, certificates),
        checks=checks,
        per_class=by_class,
        trial=trial,
        label_use=LabelUse.of(feature_set, split),
        caveats=feature_set.caveats,
    )
    if (own := analysis.randomized.own_probe) is not None:
        sample = Sample.draw(prepared.train, labels, own.train.margins, own.weights, basis)
        analysis = replace(analysis, sample=sample)
    return analysis


def _bounds(problem: Problem, stages: _Stages) -> dict[str, Bound]:
    possible = {key: kind for key, kind in BOUNDS.items() if kind.is_possible(problem)}
    for key, kind in possible.items():
        stages.enter(f"Tightening the {kind.title}")
        if (posterior := kind.choose(problem)) is not None:
            problem.posteriors[key] = posterior
    bounds = {}
    for key, kind in possible.items():
        stages.enter(f"Evaluating the {kind.title}")
        bounds[key] = kind.compute(problem)
    return bounds
