"""Where a bound comes from: by term, by direction, by class and by row."""

from dataclasses import dataclass
from itertools import accumulate

import numpy as np

from specviz.analysis.results import Analysis
from specviz.arrays import Floats, Ints
from specviz.theory.confidence import kl_inverse, square_root_bound
from specviz.theory.landscape import Landscape, landscape
from specviz.theory.loss import sharpness_of
from specviz.theory.paper import margin_budget, variance_term_at
from specviz.theory.waterfilling import weight_energy


def certificate_steps(analysis: Analysis, kind: str) -> dict[str, float]:
    """Parts that add up to the bound. kl inversion is concave, so earlier terms look dearer."""
    certificate = analysis.spectral(kind)
    loss = certificate.empirical_loss
    nats = accumulate((certificate.kl_mean, certificate.kl_variance, certificate.confidence))
    names = ["train error", "noise", "kl_mean", "kl_variance", "confidence"]
    levels = [analysis.classifier(kind).train.error, loss]
    levels += [kl_inverse(loss, total / analysis.n_train) for total in nats]
    if kind != "randomized":
        names.append("step to the probe")
        levels.append(certificate.bound)
    return dict(zip(names, np.diff([0, *levels]).tolist(), strict=True))


def paper_steps(analysis: Analysis) -> dict[str, float]:
    """Parts that add up to the paper formula, where it applies."""
    paper = analysis.paper
    nats = np.cumsum([paper.d_eff * paper.phi, paper.variance_term, paper.confidence])
    names = ["train error", "below the mean margin", "d_eff · Φ", "T", "confidence"]
    levels = [analysis.train_error, paper.margin_loss]
    levels += square_root_bound(paper.margin_loss, nats / (analysis.n_train - 1)).tolist()
    return dict(zip(names, np.diff([0, *levels]).tolist(), strict=True))


def noise_margins(analysis: Analysis, kind: str) -> Floats:
    """Each train row's margin in standard deviations of the noise, the unit that theta is in."""
    certificate = analysis.spectral(kind)
    sharpness = sharpness_of(certificate.choice.scale, 2 * certificate.row_noise)
    return analysis.classifier(kind).train.margins * sharpness


@dataclass(frozen=True)
class ClassLosses:
    counts: Ints
    errors: Floats
    losses: Floats


def class_losses(analysis: Analysis, kind: str) -> ClassLosses:
    labels = analysis.train_labels
    counts = np.bincount(labels, minlength=analysis.k)
    wrong = analysis.classifier(kind).train.margins <= 0
    errors, losses = (
        np.bincount(labels, values, analysis.k) / np.maximum(counts, 1)
        for values in (wrong, analysis.spectral(kind).row_losses)
    )
    return ClassLosses(counts, errors, losses)


@dataclass(frozen=True)
class WorstRow:
    row: int  # position in the feature set
    label: str
    predicted: str
    margin: float
    loss: float


def worst_rows(
    analysis: Analysis, kind: str, count: int, label: int | None = None
) -> list[WorstRow]:
    on_train, losses = analysis.classifier(kind).train, analysis.spectral(kind).row_losses
    order = np.lexsort((on_train.margins, -losses))
    if label is not None:
        order = order[analysis.train_labels[order] == label]
    return [
        WorstRow(
            int(analysis.train_rows[at]),
            analysis.classes[analysis.train_labels[at]],
            analysis.classes[on_train.top[at]],
            float(on_train.margins[at]),
            float(losses[at]),
        )
        for at in order[:count]
    ]


def phi_by_class(analysis: Analysis) -> Floats:
    """(k, d) terms whose sums over classes are the phi_j."""
    squares = (analysis.prior_vectors.T @ analysis.fitted.weights) ** 2
    shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
    return np.asarray((shares * analysis.paper.phi_terms[:, None]).T)


def paper_variance_term(analysis: Analysis, sigma_squared: float, budget_share: float) -> float:
    """The paper's T at sigma^2, with eps at this share of the most that it allows."""
    budget = margin_budget(analysis.mean_margin, analysis.k, analysis.n_train) * budget_share
    return variance_term_at(analysis.family.values, budget, sigma_squared)


def landscape_of(analysis: Analysis, beta: float) -> Landscape:
    classifier = analysis.classifier("randomized")
    return landscape(
        analysis.family,
        beta,
        analysis.sample,
        weight_energy(analysis.prior_vectors, classifier.weights),
        classifier.train.mean_margin,
        analysis.n_train,
        analysis.settings.delta,
    )
