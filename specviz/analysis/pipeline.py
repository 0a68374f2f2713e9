"""The one pipeline: prepare the rows, fit the probe, compute every bound, diagnose."""

from dataclasses import replace

import numpy as np

from specviz.analysis.diagnosis import diagnose
from specviz.analysis.fitting import evaluate, fit_with_anchor
from specviz.analysis.prepare import Prepared
from specviz.analysis.results import Analysis
from specviz.analysis.settings import Settings
from specviz.analysis.statements import warnings
from specviz.bounds import BOUNDS
from specviz.bounds.base import Bound
from specviz.bounds.problem import Problem
from specviz.progress import Progress, silent, within
from specviz.theory.certifier import Certifier
from specviz.theory.search import Sample
from specviz.theory.waterfilling import Family


def run(prepared: Prepared, settings: Settings, progress: Progress = silent) -> Analysis:
    split, reader, basis = prepared.layout.split, prepared.layout.reader, prepared.prior_basis
    feature_set, labels = reader.feature_set, reader.feature_set.labels[split.train]
    fitted_by = 0.2 if settings.train_on_bound else 0.75
    probe, path, unseen, test = fit_with_anchor(prepared, settings, within(progress, 0, fitted_by))
    stage, share = "Scoring the rows", fitted_by

    def tick(*_: object) -> None:
        progress(stage, share)

    family = Family(basis.values, len(feature_set.classes), settings.betas, settings.water_filled)
    problem = Problem(
        Certifier(family, basis.vectors, prepared.train, labels, settings.delta, tick),
        prepared.test,
        evaluate(prepared, probe.weights, tick),
        lambda weights: evaluate(prepared, weights, tick),
        unseen,
        test,
        settings.seed,
        settings.isotropic,
        settings.train_on_bound,
    )
    share_of_each = (1 - fitted_by) / (2 * len(BOUNDS))
    for key, kind in BOUNDS.items():
        stage, share = f"Tightening the {key} bound", share + share_of_each
        if (posterior := kind.choose(problem)) is not None:
            problem.posteriors[key] = posterior
    bounds: dict[str, Bound] = {}
    for key, kind in BOUNDS.items():
        stage, share = f"Evaluating the {key} bound", min(share + share_of_each, 1)
        tick()
        if (bound := kind.compute(problem)) is not None:
            bounds[key] = bound

    analysis = Analysis(
        settings=settings,
        digest=feature_set.digest,
        classes=feature_set.classes,
        n_prior=len(split.prior),
        n_test=len(split.test),
        train_rows=split.train,
        train_labels=labels,
        transform=reader.transform,
        spectrum=prepared.spectrum,
        family=family,
        prior_vectors=basis.vectors.astype(np.float32),
        probe=probe,
        path=path,
        fitted=problem.fitted,
        sample=problem.search.sample,
        bounds=bounds,
    )
    if (own := analysis.randomized.own_probe) is not None:
        sample = Sample.draw(prepared.train, labels, own.train.margins, own.weights, basis.vectors)
        analysis = replace(analysis, sample=sample)
    return replace(analysis, warnings=warnings(analysis), diagnoses=diagnose(analysis))
