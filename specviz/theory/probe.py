"""The linear probe: W minimises mean cross-entropy + |W|_F^2 / (2 C n), with no intercept."""

from dataclasses import dataclass, field
from functools import partial

import numpy as np

from specviz.arrays import Floats, Ints
from specviz.progress import Progress, silent
from specviz.theory.curvature import Curvature
from specviz.theory.lbfgs import minimize
from specviz.theory.margins import equal_class_weights
from specviz.theory.rows import Rows

DEFAULT_C = 0.316
TOLERANCE = 1e-8
MAX_ITERATIONS = 1000
MAX_ITERATIONS_UNPENALISED = 200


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
    importance = backend.put(equal_class_weights(labels) if balanced else np.ones(rows.count))

    def objective(weights: Floats) -> tuple[float, Floats]:
        by_class = backend.put(weights.T)
        loss = xp.zeros((), dtype=backend.wide, device=backend.device)
        gradient = xp.zeros(by_class.shape, dtype=backend.wide, device=backend.device)
        for run, block in rows.blocks(classes):
            progress("Fitting the probe", share)
            own = on_device[run], xp.arange(block.shape[0], device=backend.device)
            scores = by_class @ block.T  # (k, rows), so that sums over classes run along rows
            scores -= xp.max(scores, axis=0)
            chances = xp.exp(scores)
            totals = xp.sum(chances, axis=0)
            loss += xp.sum(importance[run] * (xp.log(totals) - scores[own]), dtype=backend.wide)
            chances *= importance[run] / totals
            chances[own] -= importance[run]
            gradient += chances @ block
        pull = penalties * weights
        value = float(loss) / rows.count + float(np.vdot(pull, weights)) / 2
        mean_gradient = backend.get(gradient).T / rows.count
        return value, mean_gradient - mean_gradient.mean(axis=1, keepdims=True) + pull

    def on_step(done: float) -> None:
        nonlocal share
        share = done

    most = MAX_ITERATIONS if np.isfinite(C) else MAX_ITERATIONS_UNPENALISED
    curvature = curvature or Curvature(rows, classes)
    start = np.zeros((rows.width, classes)) if start is None else start
    inverse_at = partial(curvature.inverse_at, penalty=penalty)
    found = minimize(objective, start, tolerance, most, inverse_at, on_step)
    # Without a penalty, a loss this small means separable rows, which have no finite optimum.
    unbounded = not np.isfinite(C) and found.value < np.log(2) / rows.count
    weights = found.point - found.point.mean(axis=1, keepdims=True)
    return Probe(weights, C, found.value, found.iterations, found.converged and not unbounded)
