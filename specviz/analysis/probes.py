"""Probes that a user holds and applies to raw rows: saved ones, and those of `fit_probe`."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np

from specviz.analysis.prepare import check_labels
from specviz.analysis.reader import Reader, Transform
from specviz.analysis.settings import Settings
from specviz.arrays import Array, Floats, row_slices
from specviz.brief import Brief
from specviz.data.labels import encode_labels, label_names
from specviz.data.load import from_arrays
from specviz.data.readers.torch_files import as_matrix
from specviz.data.scan import row_lengths
from specviz.data.scratch import ScratchFile
from specviz.errors import InputError
from specviz.theory import probe
from specviz.theory.backend import NUMPY, Backend, choose_backend, took_over
from specviz.theory.rows import Rows


@dataclass(frozen=True)
class SavedProbe(Brief):
    weights: Floats  # for transformed rows
    classes: tuple[str, ...]
    transform: Transform
    statements: dict[str, str]  # of the certificates that cover exactly these weights

    def __str__(self) -> str:
        probe = f"A probe from {self.width:,} features to {len(self.classes):,} classes."
        return "\n".join([probe, *self.statements.values()])

    @property
    def width(self) -> int:
        """Of the raw features."""
        projection = self.transform.projection
        return len(self.weights) - self.transform.appends if projection is None else len(projection)

    def predict(self, features: Any) -> Array:
        """The class name of each raw row."""
        rows = np.atleast_2d(as_matrix(features))
        if rows.ndim != 2 or rows.shape[1] != self.width or rows.dtype.kind not in "fiub":
            raise InputError(
                f"The probe takes rows of {self.width} numbers, not {rows.dtype} of shape "
                f"{rows.shape}."
            )
        top = np.empty(len(rows), int)
        for run in row_slices(len(rows), max(self.width, len(self.classes))):
            block = rows[run].astype(float)
            if len(broken := np.flatnonzero(~np.isfinite(block).all(axis=1))):
                raise InputError(f"Row {run.start + broken[0]} holds NaN or an infinite value.")
            top[run] = (self.transform.apply_to_raw(block) @ self.weights).argmax(axis=1)
        return np.asarray(np.array(self.classes)[top])

    def score(self, features: Any, labels: Any) -> float:
        """The accuracy on the labelled rows. Labels are read as `analyze` reads them."""
        predicted, names = self.predict(features), label_names(np.atleast_1d(as_matrix(labels)))
        if len(names) != len(predicted):
            raise InputError(f"There are {len(predicted):,} rows, but {len(names):,} labels.")
        labelled = encode_labels(names, self.classes)[0] >= 0
        if not np.isin(names, self.classes).any():
            known = ", ".join(self.classes[:5])
            raise InputError(f"No label is one of the probe's classes, such as {known}.")
        return float(np.mean(predicted[labelled] == names[labelled]))


@dataclass(frozen=True)
class FittedProbe(probe.Probe, Brief):
    classes: tuple[str, ...]  # the class of each column of `weights`

    def __str__(self) -> str:
        stop = "converged" if self.converged else "stopped without converging"
        return f"{self._applied} It has C = {self.C:g}, and {stop} at iteration {self.iterations}."

    def predict(self, features: Any) -> Array:
        """The class name of each row."""
        return self._applied.predict(features)

    def score(self, features: Any, labels: Any) -> float:
        """The accuracy on the labelled rows."""
        return self._applied.score(features, labels)

    @property
    def _applied(self) -> SavedProbe:
        return SavedProbe(self.weights, self.classes, Transform(), {})


def fit_probe(
    features: Any,
    labels: Any,
    C: float = probe.DEFAULT_C,
    *,
    tolerance: float = 3e-6,
    device: str = "auto",
) -> FittedProbe:
    """Fit the probe on all labelled rows, scaled to unit length. `weights` is (d, k).

    `tolerance` is roughly how far above its minimum the objective may stop, relative.
    """
    settings = Settings(C=C, device=device)
    if settings.cross_validate:
        raise InputError('fit_probe takes a number for C; analyze(..., C="cv").probe.C gives one.')
    feature_set = from_arrays(features, labels)
    check_labels(feature_set)
    used, classes = np.flatnonzero(feature_set.labels >= 0), feature_set.classes
    shape = len(used), feature_set.d
    reader = Reader(feature_set, row_lengths(feature_set))

    def fitted_on(backend: Backend) -> probe.Probe:
        fits = backend.has_room_for(4 * shape[0] * shape[1])
        rows = Rows(reader.blocks(used), shape, backend, None if fits else ScratchFile)
        with backend.full_precision():
            problem = rows, feature_set.labels[used], len(classes), settings.C
            return probe.fit(*problem, tolerance=tolerance)

    backend = choose_backend(settings.device, shape[0] * shape[1] * len(classes))
    try:
        fitted = fitted_on(backend)
    except RuntimeError as error:
        if device != "auto" or backend is NUMPY:
            raise
        warnings.warn(took_over(backend, error), stacklevel=2)
        fitted = fitted_on(NUMPY)
    return FittedProbe(**vars(fitted), classes=classes)
