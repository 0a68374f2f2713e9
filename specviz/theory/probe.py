"""The linear probe: W minimises mean cross-entropy + |W|_F^2 / (2 C n), with no intercept."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from specviz.arrays import Floats, Ints
from specviz.progress import Progress, silent
from specviz.theory.curvature import Curvature
from specviz.theory.lbfgs import minimize
from specviz.theory.rows import Rows

DEFAULT_C = 0.316
TOLERANCE = 1e-8
MAX_ITERATIONS = 1000
MAX_ITERATIONS_UNPENALISED = 200


@dataclass(frozen=True)
class Probe:
    weights: Floats  # (d, k)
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
    max_iterations: int | None = None,
    last_is_bias: bool = False,
    progress: Progress = silent,
) -> Probe:
    """Fit on `rows` and nothing else. `last_is_bias` leaves the last row of W unpenalised."""
    problem = _Problem(rows, labels, classes, 1 / (C * rows.count), last_is_bias, progress)
    if max_iterations is None:
        max_iterations = MAX_ITERATIONS if np.isfinite(C) else MAX_ITERATIONS_UNPENALISED
    start = np.zeros((rows.width, classes)) if start is None else start
    found = minimize(
        problem.objective, start, tolerance, max_iterations, problem.preconditioner, problem.on_step
    )
    # Without a penalty, a loss this small means separable rows, which have no finite optimum.
    unbounded = not np.isfinite(C) and found.value < np.log(2) / rows.count
    weights = found.point - found.point.mean(axis=1, keepdims=True)
    return Probe(weights, C, found.value, found.iterations, found.converged and not unbounded)


class _Problem:
    def __init__(
        self,
        rows: Rows,
        labels: Ints,
        classes: int,
        penalty: float,
        last_is_bias: bool,
        progress: Progress,
    ) -> None:
        self._rows, self._classes = rows, classes
        self._labels = rows.backend.put(labels, rows.backend.xp.int64)
        self._penalties = np.full((rows.width, 1), penalty)
        self._penalties[-1] *= not last_is_bias
        self._progress, self._share = progress, 0.0
        self._curvature = Curvature(rows, classes, penalty)
        self._weights: Floats = np.zeros((rows.width, classes))  # the last that were evaluated
        self._precondition: Callable[[Floats], Floats] = lambda gradient: gradient

    def on_step(self, share: float) -> None:
        self._share = share

    def objective(self, weights: Floats) -> tuple[float, Floats]:
        rows, backend = self._rows, self._rows.backend
        xp = backend.xp
        self._weights = weights
        by_class = backend.put(weights.T)
        loss = xp.zeros((), dtype=backend.wide, device=backend.device)
        gradient = xp.zeros(by_class.shape, dtype=backend.wide, device=backend.device)
        for run, block in rows.blocks(self._classes):
            self._progress("Fitting the probe", self._share)
            own = self._labels[run], xp.arange(block.shape[0], device=backend.device)
            scores = by_class @ block.T  # (k, rows), so that sums over classes run along rows
            scores -= xp.max(scores, axis=0)
            shares = xp.exp(scores)
            totals = xp.sum(shares, axis=0)
            loss += xp.sum(xp.log(totals) - scores[own], dtype=backend.wide)
            shares /= totals
            shares[own] -= 1
            gradient += shares @ block
        pull = self._penalties * weights
        value = float(loss) / rows.count + float(np.vdot(pull, weights)) / 2
        mean_gradient = backend.get(gradient).T / rows.count
        return value, mean_gradient - mean_gradient.mean(axis=1, keepdims=True) + pull

    def preconditioner(self, iteration: int) -> Callable[[Floats], Floats]:
        if iteration != 1 and iteration & (iteration - 1) == 0:  # it settles: 0, 2, 4, 8, ...
            self._precondition = self._curvature.inverse_at(self._weights)
        return self._precondition
