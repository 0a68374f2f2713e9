"""The step from the randomized classifier to W itself, paid for with unlabelled rows.

With a the loss if W's top class were the label and b = a + g the loss if the runner-up were,

    tau * [W errs] <= loss + max(tau - b, -a).
"""

import numpy as np
from numpy.typing import ArrayLike

from specviz.arrays import Floats
from specviz.theory.backend import Backend, DeviceArray
from specviz.theory.confidence import bernstein_slack
from specviz.theory.loss import OVERSHOOT

TAUS = np.linspace(0.05, 1, 20)


def top_two(scores: DeviceArray, backend: Backend) -> tuple[DeviceArray, DeviceArray]:
    xp = backend.xp
    top = xp.argmax(scores, axis=1)
    is_top = xp.arange(scores.shape[1], device=backend.device) == top[:, None]
    return top, xp.argmax(xp.where(is_top, -xp.inf, scores), axis=1)


def correction(
    top_losses: Floats, runner_up_losses: Floats, tau: ArrayLike, count: int, delta: float
) -> Floats:
    """An upper limit of E[max(tau - b, -a)], as `count` unlabelled rows like these would give."""
    terms = np.maximum(np.subtract.outer(tau, runner_up_losses.astype(float)), -top_losses)
    slack = bernstein_slack(terms.var(axis=-1, ddof=1), count, np.add(1, tau), delta)
    # These losses are subtracted, so here it is their excess that must be made up for.
    return np.asarray(terms.mean(axis=-1) + slack + OVERSHOOT)
