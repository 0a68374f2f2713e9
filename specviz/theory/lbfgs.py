"""L-BFGS with a preconditioner that may change as it goes.

SciPy's takes no preconditioner, and its line search fails on the rounding noise of float32 sums.
"""

from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from specviz.arrays import Floats

_HISTORY = 10
_RENEW_AT = (1, 8, 16, 32, 64, 128, 256, 512)  # ever less often, as the point settles
_RENEW_BEYOND = 0.07  # and only once the point has moved by this share of its length
_NOISE = 1e-6  # relative differences in the objective below this may be rounding
_RATE_STEPS = 4
_SLOWEST_RATE = 0.95


@dataclass(frozen=True)
class Minimum:
    point: Floats
    value: float
    iterations: int
    converged: bool


class _Step(NamedTuple):
    move: Floats
    change: Floats  # of the gradient
    curvature: float  # their inner product


def minimize(
    objective: Callable[[Floats], tuple[float, Floats]],
    start: Floats,
    tolerance: float,
    max_iterations: int,
    preconditioner_at: Callable[[Floats], Callable[[Floats], Floats]],
    on_step: Callable[[float], None] = lambda share: None,
    convex: bool = False,
) -> Minimum:
    """Stop once the decrease that is still expected is below `tolerance`, relative.

    The objective must be positive. `preconditioner_at(point)` gives a function that applies a
    rough inverse Hessian. A `convex` objective is near a quadratic, so its earlier steps tell more:
    they correct the next one, and show how much all further steps will bring.
    """
    point = start
    value, gradient = objective(point)
    precondition, measured_at = preconditioner_at(point), point
    history: deque[_Step] = deque(maxlen=_HISTORY)
    promises: deque[float] = deque(maxlen=_RATE_STEPS + 1)
    share = 0.0
    for iteration in range(max_iterations):
        if value < _NOISE:  # float32 cannot tell this from 0, so there is nothing left to go by
            return Minimum(point, value, iteration, False)
        if iteration in _RENEW_AT and _has_moved(point, measured_at):
            precondition, measured_at = preconditioner_at(point), point
        direction = -_inverse_hessian_times(gradient, history, precondition)
        slope = float(np.vdot(gradient, direction))
        promises.append(-slope / value)
        remaining = _sum_to_come(promises) if convex else promises[-1]
        if remaining <= tolerance:
            return Minimum(point, value, iteration, True)
        share = max(share, iteration / max_iterations, np.log(remaining) / np.log(tolerance))
        on_step(float(share))
        length = 1.0
        if convex and not history:  # as in a damped Newton step: one that promises much is too long
            length = 1 / (1 + float(np.sqrt(promises[-1])))
        found = _line_search(objective, point, value, direction, slope, length)
        if found is None:
            return Minimum(point, value, iteration, promises[-1] <= 10 * _NOISE)
        move, value, new_gradient = found
        change = new_gradient - gradient
        if (curvature := float(np.vdot(move, change))) > 0:
            step = _Step(move.astype(np.float32), change.astype(np.float32), curvature)
            history.append(_conjugate(step, history[-1]) if convex and history else step)
        point = point + move
        gradient = new_gradient
    return Minimum(point, value, max_iterations, False)


def _has_moved(point: Floats, before: Floats) -> bool:
    return bool(np.linalg.norm(point - before) > _RENEW_BEYOND * np.linalg.norm(point))


def _sum_to_come(promises: deque[float]) -> float:
    """A step brings about half of what its slope promises, and the promises shrink geometrically.

    The later ones count in full, since they shrink ever more slowly.
    """
    if len(promises) == 1 or promises[-1] <= 0:
        return promises[-1]
    rate = float((promises[-1] / promises[0]) ** (1 / (len(promises) - 1)))
    return promises[-1] * (1 / (1 - min(rate, _SLOWEST_RATE)) - 0.5)


def _conjugate(step: _Step, last: _Step) -> _Step:
    """The part of `step` that is conjugate to the last, as an exact line search would leave it.

    The steps then shrink steadily instead of zigzagging (Vlcek and Luksan 2012, "A conjugate
    directions approach to improve the limited-memory BFGS method").
    """
    forward = float(np.vdot(step.move, last.change))
    backward = float(np.vdot(last.move, step.change))
    curvature = step.curvature - forward * backward / last.curvature
    is_quadratic = (forward - backward) ** 2 < 0.01 * step.curvature * last.curvature
    if not is_quadratic or curvature < 0.01 * step.curvature:
        return step
    move = step.move - forward / last.curvature * last.move
    return _Step(move, step.change - backward / last.curvature * last.change, curvature)


def _inverse_hessian_times(
    gradient: Floats,
    history: deque[_Step],
    precondition: Callable[[Floats], Floats],
) -> Floats:
    """The two-loop recursion (Nocedal and Wright, algorithm 7.4). Float32 does for a direction."""
    result = gradient.astype(np.float32)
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
    length: float,
) -> tuple[Floats, float, Floats] | None:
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
