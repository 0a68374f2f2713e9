"""Where a bound comes from: by term, by direction, by class and by row."""

from dataclasses import dataclass

import numpy as np

from specviz.analysis.results import Analysis
from specviz.arrays import Floats, Ints
from specviz.bounds.base import Term
from specviz.bounds.paper import variance_term_at
from specviz.theory.waterfilling import margin_budget


def steps(analysis: Analysis, kind: str) -> list[tuple[Term, float]]:
    """Each term of a bound, with what it adds."""
    terms = analysis.bound(kind).terms(analysis.classifier(kind))
    return list(zip(terms, np.diff([0, *(term.level for term in terms)]).tolist(), strict=True))


def class_losses(analysis: Analysis, kind: str) -> tuple[Ints, Floats, Floats]:
    """Each class's train rows, its error on them, and its mean loss under the bound."""
    labels, probe = analysis.train_labels, analysis.classifier(kind)
    counts = np.bincount(labels, minlength=analysis.k)
    errors, losses = (
        np.bincount(labels, values, analysis.k) / np.maximum(counts, 1)
        for values in (probe.train.wrong, analysis.bound(kind).losses(probe))
    )
    return counts, errors, losses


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
    probe = analysis.classifier(kind)
    on_train, losses = probe.train, analysis.bound(kind).losses(probe)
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
    basis = analysis.prior_basis
    squares = basis.evened(basis.coordinates(analysis.fitted.weights) ** 2)
    shares = squares / np.maximum(squares.sum(axis=1, keepdims=True), 1e-300)
    return np.asarray((shares * analysis.paper.phi_terms[:, None]).T)


def paper_variance_term(analysis: Analysis, sigma_squared: float, budget_share: float) -> float:
    """The paper's T at sigma^2, with eps at this share of the most that it allows."""
    budget = margin_budget(analysis.mean_margin, analysis.k, analysis.counted.train) * budget_share
    return variance_term_at(analysis.family.values, budget, sigma_squared)


def phi_share(analysis: Analysis, direction: Floats) -> float:
    """The share of Phi along any unit direction. For the prior's u_j that is phi_j / Phi.

    Phi is the squared length of the whitened weights, so the shares of any basis add up to 1.
    """
    basis, weights = analysis.prior_basis, analysis.fitted.weights
    rotated = basis.coordinates(weights - weights.mean(axis=1, keepdims=True))
    whitened = (
        rotated * np.sqrt(analysis.paper.phi_terms / np.maximum(analysis.energy, 1e-30))[:, None]
    )
    # A direction among the features has no part along an intercept's column, which comes last.
    along = direction @ basis.combine(whitened)[: len(direction)]
    return float(along @ along) / (analysis.paper.phi or 1)


def confused_rows(analysis: Analysis, true: int, predicted: int) -> Ints:
    """The test rows behind a cell of the confusion matrix, the surest prediction first."""
    found = analysis.fitted.test
    inside = np.flatnonzero((analysis.test_labels == true) & (found.top == predicted))
    return analysis.test_rows[inside[np.argsort(-np.abs(found.margins[inside]), kind="stable")]]


def commonest_confusions(analysis: Analysis, count: int) -> tuple[Ints, Ints, Ints]:
    """The true class, the class that it is taken for and the test rows, of the worst such pairs."""
    labels, top = analysis.test_labels.astype(int), analysis.fitted.test.top
    is_confused = (labels >= 0) & (labels != top)
    cells, rows = np.unique((labels * analysis.k + top)[is_confused], return_counts=True)
    order = np.argsort(-rows, kind="stable")[:count]
    true, predicted = np.divmod(cells[order], analysis.k)
    return true, predicted, rows[order]
