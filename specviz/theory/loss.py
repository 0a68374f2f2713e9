"""The margin loss of a classifier drawn from the posterior, averaged exactly, without sampling.

    loss = 1 - E_g prod_{c != y} N(g + a_c),    a_c = sharpness * (w_y - w_c).z - theta sqrt(2)

where sharpness = t / sqrt(v). The mean over g is a trapezoid rule. ln N(g + a) is read from a table
in a by linear interpolation; it is concave, so that can only raise the loss. So can clipping a at
the table's top, which is how hopeless rivals and the row's own class drop out.
"""

from functools import cache

import numpy as np
from scipy import special

from specviz.arrays import Floats
from specviz.theory.backend import NUMPY, Backend, DeviceArray

TOLERANCE = 1e-5  # the most by which the computed loss falls short; added to every result
OVERSHOOT = 5e-5  # the most by which a result then exceeds the true loss

_LOWEST = -8
_HIGHEST = 10
_CELLS_PER_UNIT = 512
_CELLS = (_HIGHEST - _LOWEST) * _CELLS_PER_UNIT


class SmoothedLoss:
    def __init__(self, classes: int, backend: Backend = NUMPY) -> None:
        self.backend = backend
        # The integrand sharpens as rivals are added.
        weights, table = _tables(33 if classes <= 300 else 49)
        self._weights = backend.put(weights)
        self._table = backend.put(table)

    def leads(self, scores: DeviceArray, labels: DeviceArray) -> DeviceArray:
        """(w_y - w_c).z for each row and class, infinite for the row's own class."""
        xp = self.backend.xp
        own = xp.arange(scores.shape[0], device=self.backend.device), labels
        leads = scores[own][:, None] - scores
        leads[own] = xp.inf
        return leads

    def __call__(self, leads: DeviceArray, sharpness: DeviceArray, theta: float) -> DeviceArray:
        """Each row's loss. A sharpness of 0 stands for a row without noise, whose loss is 1."""
        xp = self.backend.xp
        position = leads * (sharpness * _CELLS_PER_UNIT + 1e-30)[:, None]
        position += float((-theta * np.sqrt(2) - _LOWEST) * _CELLS_PER_UNIT)
        position = xp.clip(position, 0.0, float(_CELLS))
        below = xp.floor(position)
        position -= below
        cells = xp.astype(below, xp.int32)
        logs = self.backend.mix_rows(
            self._table,
            xp.concat([cells, cells + 1], axis=1),
            xp.concat([1 - position, position], axis=1),
        )
        wins = (xp.exp(logs) @ self._weights) * (sharpness > 0)
        return xp.clip(1 + TOLERANCE - wins, 0.0, 1.0)


def sharpness_of(scale: float, noise: Floats) -> Floats:
    """t / sqrt(v), and 0 where v = 0."""
    return np.asarray(scale / np.sqrt(np.where(noise > 0, noise, np.inf)), dtype=np.float32)


@cache
def _tables(node_count: int) -> tuple[Floats, Floats]:
    nodes, spacing = np.linspace(-4.8, 4.8, node_count, retstep=True)
    weights = spacing * np.exp(-(nodes**2) / 2) / np.sqrt(2 * np.pi)
    weights[[0, -1]] /= 2
    table = special.log_ndtr(np.add.outer(_LOWEST + np.arange(_CELLS + 2) / _CELLS_PER_UNIT, nodes))
    # Far smaller values only turn into denormal numbers, which are slow.
    table = np.minimum(table, -1e-20)
    return weights.astype(np.float32), table.astype(np.float32)
