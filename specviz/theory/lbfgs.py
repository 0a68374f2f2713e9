"""L-BFGS with a preconditioner that may change as it goes.

SciPy's takes no preconditioner, and its line search fails on the rounding noise of float32 sums.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from specviz.arrays import Floats

_HISTORY = 10
_RENEW_AT = (0, 2, 4, 8, 16, 32, 64, 128, 256, 512)  # ever less often, as the point settles
_NOISE = 1e-6  # relative differences in the objective below this may be rounding


@dataclass(frozen=True)
class Minimum:
    point: Floats
    value: float
    iterations: int
    converged: bool


def minimize(
    objective: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    tolerance: float,
    max_iterations: int,
    preconditioner_at: Callable[[Floats], Callable[[Floats], Floats]],
    on_step: Callable[[float], None] = lambda share: None,
) -> Minimum:
    """Stop once the decrease that the quadratic model still expects is below `tolerance`, relative.

    The objective must be positive. `preconditioner_at(point)` gives a function that applies a
    rough inverse Hessian.
    """
    point = start
    value, gradient = objective(point)
    history: deque[tuple[Floats, Floats, float]] = deque(maxlen=_HISTORY)
    share = 0.0
    for iteration in range(max_iterations):
        if value < _NOISE:  # float32 cannot tell this from 0, so there is nothing left to go by
            return Minimum(point, value, iteration, False)
        if iteration in _RENEW_AT:
            precondition = preconditioner_at(point)
        direction = -_inverse_hessian_times(gradient, history, precondition)
        slope = float(np.vdot(gradient, direction))
        remaining = -slope / value
        if remaining <= tolerance:
            return Minimum(point, value, iteration, True)
        share = max(share, iteration / max_iterations, np.log(remaining) / np.log(tolerance))
        on_step(float(share))
        found = _line_search(objective, point, value, direction, slope)
        if found is None:
            return Minimum(point, value, iteration, remaining <= 10 * _NOISE)
        move, value, new_gradient = found
        change = new_gradient - gradient
        if (curvature := float(np.vdot(move, change))) > 0:
            history.append((move, change, curvature))
        point = point + move
        gradient = new_gradient
    return Minimum(point, value, max_iterations, False)


def _inverse_hessian_times(
    gradient: Floats,
    history: deque[tuple[Floats, Floats, float]],
    precondition: Callable[[Floats], Floats],
) -> Floats:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4)."""
    result = gradient.copy()
    weights = []
    for move, change, curvature in reversed(history):
        weights.append(np.vdot(move, result) / curvature)
        result -= weights[-1] * change
    result = precondition(result)
    if history:
        _, change, curvature = history[-1]
        result = result * (curvature / np.vdot(change, precondition(change)))
    for (move, change, curvature), weight in zip(history, reversed(weights), strict=True):
        result += (weight - np.vdot(change, result) / curvature) * move
    return result


def _line_search(
    objective: Callable[[Floats], tuple[float, Floats]],
    point: Floats,
    value: float,
    direction: Floats,
    slope: float,
) -> tuple[Floats, float, Floats] | None:
    length = 1.0
    for _ in range(25):
        move = length * direction
        new_value, gradient = objective(point + move)
        fell = new_value < value + 1e-4 * length * slope
        # Where the values are too close to compare, the slope still tells if the step was sane.
        level = new_value <= value + _NOISE * value
        if fell or (level and abs(np.vdot(gradient, direction)) < 0.9 * -slope):
            return move, new_value, gradient
        vertex = -slope * length / (2 * max(new_value - value - slope * length, 1e-300))
        length *= float(np.clip(np.nan_to_num(vertex), 0.1, 0.5))
    return None
