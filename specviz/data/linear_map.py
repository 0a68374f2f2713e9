"""The linear map behind a fitted model, read off its scores and held against its predictions."""

import copy
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from specviz.arrays import Floats, Ints, row_slices
from specviz.data.featureset import FeatureSet
from specviz.data.labels import label_names
from specviz.errors import InputError, first_line

WHAT_FITS = "Only a linear head can be certified, with at most affine scalers before it."
_TRIED_ROWS = 512
_ROUNDING = 1e-6  # of a score, as a share of the sizes of its terms
_THRESHOLD_STEPS = 16  # of a search that narrows 16-fold with each

Scorer = Callable[[Floats], Floats]
Chooser = Callable[[Floats], Ints]


def linear_map(model: Any, feature_set: FeatureSet, order: Ints) -> tuple[Floats, Floats]:
    """The weight (k, d) and bias, for rows whose columns are the set's, taken in `order`.

    Any scaler or moved threshold is folded in. The map is tried on real rows, on far-off ones and
    on both sides of its boundaries, so that nothing which decides otherwise can pass for it.
    """
    name = _name_of(model)
    width = feature_set.d
    if not hasattr(model, "forward") and not hasattr(model, "decision_function"):
        raise InputError(f"The head, a {name}, is not a linear classifier. {WHAT_FITS}")
    spread = np.linspace(0, feature_set.n - 1, _TRIED_ROWS).astype(int)
    real = np.asarray(feature_set.features[np.unique(spread)], dtype=float)[:, order]
    tried = np.vstack([real, 100 * real * np.random.default_rng(0).standard_normal(real.shape)])
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of overflow on the far-off rows
            scores_of = _scorer(model)
            bias = scores_of(np.zeros((1, width)))[0]
            axes = (
                np.eye(run.stop - run.start, width, run.start) for run in row_slices(width, width)
            )
            weights = np.vstack([scores_of(rows) for rows in axes]) - bias
            misfit = np.abs(tried @ weights + bias - scores_of(tried))
            is_linear = weights.any() and np.all(misfit <= _rounding(tried, weights, bias))
            deciding = bias
            if is_linear and hasattr(model, "predict") and not hasattr(model, "forward"):
                deciding = _deciding_bias(_chooser(model, feature_set), weights, bias, real, tried)
    except Exception as error:
        reason = first_line(error, 200)
        raise InputError(f"The head, a {name}, fails on rows {width} wide: {reason}") from None
    if not is_linear:
        raise InputError(f"The head, a {name}, is not linear in the features. {WHAT_FITS}")
    if deciding is None:
        raise InputError(
            f"The head, a {name}, does not predict the class with the highest of its linear "
            "scores. Fold its thresholds or priors into a bias, and give (weight, bias)."
        )
    return weights.T, deciding


def _deciding_bias(
    choose: Chooser, weights: Floats, bias: Floats, real: Floats, tried: Floats
) -> Floats | None:
    """The bias with which the map predicts as the model does, or None."""
    if _agrees(choose, weights, bias, real, tried):
        return bias
    if len(bias) > 1:
        return None
    moved = bias - _threshold(choose, weights[:, 0], bias[0], tried)
    return moved if _agrees(choose, weights, moved, real, tried) else None


def _threshold(choose: Chooser, weight: Floats, bias: float, tried: Floats) -> float:
    """The single score above which the model turns to its second class."""
    start = tried[0] @ weight + bias
    high = np.abs(tried @ weight + bias).max()
    low = -high
    for _ in range(_THRESHOLD_STEPS):
        scores = np.linspace(low, high, 17)
        chosen = choose(tried[0] + np.outer(scores - start, weight / (weight @ weight)))
        turn = np.clip(np.sum(chosen == 0), 1, len(scores) - 1)
        low, high = scores[turn - 1], scores[turn]
    return float(low)


def _agrees(choose: Chooser, weights: Floats, bias: Floats, real: Floats, tried: Floats) -> bool:
    if len(bias) == 1:
        weights, bias = weights * (0, 1), bias * (0, 1)
    rows = np.vstack([tried, _beside_boundaries(real, weights, bias)])
    scores = rows @ weights + bias
    runner_up, top = np.sort(scores, axis=1)[:, -2:].T
    is_clear = top - runner_up > _rounding(rows, weights, bias).max(axis=1)
    return np.array_equal(choose(rows[is_clear]), scores[is_clear].argmax(axis=1))


def _beside_boundaries(real: Floats, weights: Floats, bias: Floats) -> Floats:
    """Rows just before and just after the top class changes.

    They lie on lines from real rows into each class in turn, since a rare class may have no real
    row near its boundary.
    """
    turns = np.arange(max(len(real), len(bias)))
    starts = real[turns % len(real)]
    scores = starts @ weights + bias
    wanted = np.eye(len(bias))[turns % len(bias)] * 2 * np.ptp(scores)
    ends = starts + wanted @ np.linalg.pinv(weights - weights.mean(axis=1, keepdims=True))
    starts, ends = np.vstack([starts, ends]), np.vstack([ends, starts])

    scores = starts @ weights + bias
    gains = (ends - starts) @ weights
    top = scores.argmax(axis=1, keepdims=True)
    lead = np.take_along_axis(scores, top, axis=1) - scores
    closing = gains - np.take_along_axis(gains, top, axis=1)
    overtaken_at = np.divide(lead, closing, out=np.full_like(lead, np.inf), where=closing > 0)
    lines = np.flatnonzero(overtaken_at.min(axis=1) < 1)
    rival = overtaken_at[lines].argmin(axis=1)
    along = (ends - starts)[lines]
    crossings = starts[lines] + overtaken_at[lines, rival, None] * along
    step = 2 * _rounding(crossings, weights, bias).max(axis=1) / closing[lines, rival]
    return np.vstack([crossings - step[:, None] * along, crossings + step[:, None] * along])


def _rounding(rows: Floats, weights: Floats, bias: Floats) -> Floats:
    return np.asarray(_ROUNDING * (np.abs(rows) @ np.abs(weights) + np.abs(bias)))


def _scorer(model: Any) -> Scorer:
    if not hasattr(model, "forward"):
        return lambda rows: np.reshape(
            model.decision_function(_as_fitted(model, rows)), (len(rows), -1)
        )
    import torch

    module = copy.deepcopy(model).cpu().double().eval()
    return lambda rows: module(torch.from_numpy(rows)).detach().numpy().reshape(len(rows), -1)


def _chooser(model: Any, feature_set: FeatureSet) -> Chooser:
    """The place of each row's predicted class among the model's classes."""
    classes = label_names(np.asarray(getattr(model, "classes_", feature_set.classes)))
    place = {name: at for at, name in enumerate(classes)}

    def choose(rows: Floats) -> Ints:
        names = label_names(model.predict(_as_fitted(model, rows)))
        return np.array([place.get(name, -1) for name in names])

    return choose


def _as_fitted(model: Any, rows: Floats) -> Any:
    """A pipeline may pick its columns by name."""
    if not hasattr(model, "feature_names_in_"):
        return rows
    import pandas as pd  # slow to import, so not at start-up

    return pd.DataFrame(rows, columns=model.feature_names_in_)


def _name_of(model: Any) -> str:
    parts = [step for _, step in getattr(model, "steps", ())]
    if hasattr(model, "children"):
        parts += model.children()
    inside = f" of {', '.join(type(part).__name__ for part in parts[:8])}" if parts else ""
    return type(model).__name__ + inside
