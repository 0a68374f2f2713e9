"""A quick estimate of the smoothed loss and its gradient, which steers training and proves nothing.

With b_c the distance of class c behind the row's top score, in units of the noise,

    1 - loss_y = int phi(g + b_y) prod_{c != y} N(g + b_c - theta sqrt(2)) dg.

This is the integral of loss.py, measured from the top score rather than from the label's. So one
product over all classes serves whichever labels are asked about.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special, stats

from specviz.theory.backend import Backend, DeviceArray

_NODES, _SPACING = np.linspace(-4.2, 4.8, 16, retstep=True)
_CELLS_PER_UNIT = 512
_LAST_CELL = 12 * _CELLS_PER_UNIT  # a class so far behind is no rival, even with the widest margin
_COARSE = 32  # cells that share one slope, since a direction needs less accuracy than a value
COARSE_CELLS = _LAST_CELL // _COARSE + 1
# Smaller factors would make denormal numbers of the products, which some processors crawl through.
_LEAST_LOG = -25.0


@dataclass(frozen=True)
class RaceTables:
    """Functions of a class's distance (rows) and the node (columns), for one margin level."""

    backend: Backend
    rival_logs: DeviceArray
    rival_slopes: DeviceArray  # coarse
    winner_logs: DeviceArray  # what turns a rival's factor into the winner's
    winner_slopes: DeviceArray

    @classmethod
    def of(cls, theta: float, backend: Backend) -> "RaceTables":
        places = np.add.outer(np.arange(_LAST_CELL + 1) / _CELLS_PER_UNIT, _NODES)
        short = places - theta * np.sqrt(2)
        logs = special.log_ndtr(short)
        slopes = np.exp(np.maximum(stats.norm.logpdf(short) - logs, _LEAST_LOG))
        return cls(
            backend,
            backend.put(np.minimum(logs, -np.exp(_LEAST_LOG))),
            backend.put(slopes[::_COARSE]),
            backend.put(np.log(_SPACING) + stats.norm.logpdf(places) - logs),
            backend.put(-places - slopes),
        )


class Race:
    """Between the classes' noisy scores, in each row of a block."""

    def __init__(self, tables: RaceTables, scores: DeviceArray, sharpness: DeviceArray) -> None:
        self.scores = scores
        self.backend = tables.backend
        self._tables = tables
        self._sharpness = sharpness
        xp = self.backend.xp
        self._each_row = xp.arange(scores.shape[0], device=self.backend.device)
        behind = xp.max(scores, axis=1, keepdims=True) - scores
        behind *= (sharpness * _CELLS_PER_UNIT)[:, None]
        behind += 0.5
        self._cells = xp.astype(xp.clip(behind, 0.0, float(_LAST_CELL)), xp.int32)
        self._logs = self.backend.mix_rows(tables.rival_logs, self._cells, xp.ones_like(scores))

    def losses(self, labels: DeviceArray) -> DeviceArray:
        """Each row's, with these labels. A sharpness of 0 stands for a loss of 1."""
        return 1 - self.backend.xp.sum(self._integrand(labels), axis=1) * (self._sharpness > 0)

    def gradient(self, labels: DeviceArray) -> DeviceArray:
        """Of each row's loss, by the row's scores."""
        xp = self.backend.xp
        tables = self._tables
        integrand = self._integrand(labels) * self._sharpness[:, None]
        # Integrating for every distance and then picking beats picking for every node.
        by_distance = xp.reshape(integrand @ tables.rival_slopes.T, (-1,))
        picks = (self._cells + _COARSE // 2) // _COARSE + COARSE_CELLS * self._each_row[:, None]
        gradient = xp.reshape(xp.take(by_distance, xp.reshape(picks, (-1,)), axis=0), picks.shape)
        own_slopes = self._look_up(tables.winner_slopes, labels)
        gradient[self._each_row, labels] += xp.sum(integrand * own_slopes, axis=1)
        return gradient

    def _integrand(self, labels: DeviceArray) -> DeviceArray:
        xp = self.backend.xp
        logs = self._logs + self._look_up(self._tables.winner_logs, labels)
        return xp.exp(xp.clip(logs, _LEAST_LOG, 0.0))

    def _look_up(self, table: DeviceArray, labels: DeviceArray) -> DeviceArray:
        return self.backend.xp.take(table, self._cells[self._each_row, labels], axis=0)
