"""The linear probe: W minimises mean cross-entropy + |W|_F^2 / (2 C n), with no intercept."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np
from scipy import optimize

from specviz.arrays import Floats, Ints
from specviz.progress import Progress, silent
from specviz.theory.backend import DeviceArray
from specviz.theory.curvature import Curvature
from specviz.theory.lbfgs import minimize
from specviz.theory.margins import equal_class_weights
from specviz.theory.rows import Rows

DEFAULT_C = 0.316
TOLERANCE = 1e-8
MAX_ITERATIONS = 1000
MAX_ITERATIONS_UNPENALISED = 200
_ROWS_FOR_A_LENGTH = 1024


@dataclass(frozen=True)
class Probe:
    weights: Floats = field(repr=False)  # (d, k)
    C: float
    objective: float
    iterations: int
    converged: bool


def fit(
    rows: Rows,
    labels: Ints,
    classes: int,
    C: float,
    start: Floats | None = None,
    tolerance: float = TOLERANCE,
    last_is_bias: bool = False,
    balanced: bool = False,
    progress: Progress = silent,
    curvature: Curvature | None = None,
) -> Probe:
    """Fit on `rows` and nothing else.

    `last_is_bias` leaves the last row of W unpenalised. `balanced` weights the classes equally.
    `curvature` guides the steps. It must come from rows that span these, and by default from these.
    """
    penalty = 1 / (C * rows.count)
    backend = rows.backend
    xp = rows.backend.xp
    penalties = np.full((rows.width, 1), penalty)
    if last_is_bias:
        penalties[-1] = 0
    on_device = backend.put(labels, xp.int64)
    share = 0.0
    row_weights = equal_class_weights(labels) if balanced else np.ones(rows.count)
    importance = backend.put(row_weights)

    def objective(weights: Floats) -> tuple[float, Floats]:
        # Products run in groups of four columns, and spare ones cost less than a broken group.
        columns = backend.put(np.pad(weights, ((0, 0), (0, -classes % 4))))
        loss = xp.zeros((), dtype=backend.wide, device=backend.device)
        gradient = xp.zeros(columns.shape, dtype=backend.wide, device=backend.device)
        for run, block in rows.blocks(classes):
            progress("Fitting the probe", share)
            own = on_device[run], xp.arange(block.shape[0], device=backend.device)
            padded = columns.T @ block.T
            scores = padded[:classes]  # (k, rows), so that sums over classes run along rows
            scores -= xp.max(scores, axis=0)
            own_scores = scores[own]
            chances = xp.exp(scores, out=scores)
            totals = xp.sum(chances, axis=0)
            loss += xp.sum(importance[run] * (xp.log(totals) - own_scores), dtype=backend.wide)
            chances *= importance[run] / totals
            chances[own] -= importance[run]
            gradient += block.T @ padded.T  # which holds the chances by now
        pull = penalties * weights
        value = float(loss) / rows.count + float(np.vdot(pull, weights)) / 2
        return value, per_row(gradient[:, :classes]) + pull

    def gradient_at_zero() -> Floats:
        """All classes are equally likely there, so it takes no product with the rows."""
        sums = xp.zeros((classes, rows.width), dtype=backend.wide, device=backend.device)
        for run, block in rows.blocks(classes):
            progress("Fitting the probe", share)
            sums += backend.class_sums(block, on_device[run], importance[run], classes)
        return -per_row(sums.T)

    def per_row(sums: DeviceArray) -> Floats:
        return _centred(np.ascontiguousarray(backend.get(sums), dtype=float)) / rows.count

    def on_step(done: float) -> None:
        nonlocal share
        share = done

    most = MAX_ITERATIONS if np.isfinite(C) else MAX_ITERATIONS_UNPENALISED
    curvature = curvature or Curvature(rows, classes)
    if start is None or not start.any():
        step = curvature.step_from_zero(gradient_at_zero(), penalty)
        start = step * _best_length(step, rows, labels, row_weights, penalty)
    inverse_at = partial(curvature.inverse_at, penalty=penalty)
    start = _centred(start.astype(np.float64))  # steps are in float32, but their sum is not
    found = minimize(objective, start, tolerance, most, inverse_at, on_step, convex=True)
    # Without a penalty, a loss this small means separable rows, which have no finite optimum.
    unbounded = not np.isfinite(C) and found.value < np.log(2) / rows.count
    weights = _centred(found.point)
    return Probe(weights, C, found.value, found.iterations, found.converged and not unbounded)


def _best_length(
    step: Floats, rows: Rows, labels: Ints, row_weights: Floats, penalty: float
) -> float:
    """Roughly the multiple of `step` with the least objective, on a sample of the rows."""
    picked = np.unique(np.linspace(0, rows.count - 1, _ROWS_FOR_A_LENGTH).astype(int))
    scores = step.T.astype(np.float32) @ rows.take(picked).T
    scores -= scores.max(axis=0)
    own = scores[labels[picked], np.arange(len(picked))]
    shares = row_weights[picked] / row_weights[picked].sum()
    unit_penalty = penalty * float(np.vdot(step, step)) / 2

    def objective(log_length: float) -> float:
        length = float(np.exp(log_length))
        losses = np.log(np.exp(length * scores).sum(axis=0)) - length * own
        return float(shares @ losses) + unit_penalty * length**2

    best = optimize.minimize_scalar(objective, bounds=(-5, 0), options={"xatol": 0.1})
    return float(np.exp(best.x))


def _centred(weights: Floats) -> Floats:
    """Adding one vector to every class changes no chance, so the columns are kept to a sum of 0."""
    return np.asarray(weights - weights.mean(axis=1, keepdims=True))
