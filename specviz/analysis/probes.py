"""Probes that a user holds and applies to raw rows: saved ones, and those of `fit_probe`."""

import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import compress
from typing import Any

import numpy as np
from scipy.special import softmax

from specviz.analysis.prepare import check_labels
from specviz.analysis.reader import Reader, Transform
from specviz.analysis.settings import Settings
from specviz.arrays import Array, Floats, Ints, Matrix, row_slices
from specviz.brief import Brief
from specviz.data.column_matching import are_names, as_titles, places_of, sorted_on_reading
from specviz.data.decide.columns import is_series
from specviz.data.encoder_record import (
    EncoderRecord,
    encoder_difference,
    encoder_record,
    encoder_title,
)
from specviz.data.featureset import FeatureSet
from specviz.data.head import GivenHead
from specviz.data.labels import decode_labels, encode_labels, label_names, natural_key
from specviz.data.load import from_arrays, load
from specviz.data.memory import as_values, is_pandas
from specviz.data.names import numbered_stem
from specviz.data.pandas_order import Order, aligned
from specviz.data.readers.torch_files import as_matrix
from specviz.data.scan import row_lengths
from specviz.data.scratch import ScratchFile
from specviz.devices import DevicePicker
from specviz.errors import InputError
from specviz.keywords import checks_keywords
from specviz.theory import probe
from specviz.theory.backend import choose_backend
from specviz.theory.rows import Rows


@dataclass(frozen=True)
class SavedProbe(Brief):
    weights: Floats  # for transformed rows
    classes: tuple[str, ...]
    transform: Transform
    statements: dict[str, str]  # of the certificates that cover exactly these weights
    columns: tuple[str, ...] | None = None  # the raw features' names, if they had any
    reordered: bool = False  # whether the reader sorted the columns that it was fitted on
    encoder: EncoderRecord | None = None  # what made the features that it was fitted on
    no_probability: str = ""  # why the softmax of these weights means nothing, if so
    doubts: tuple[str, ...] = ()  # about its certificates
    caveats: tuple[str, ...] = ()  # what was assumed in reading its training rows
    fitted_on: str = ""  # the name of the feature set
    vacuous: tuple[str, ...] = ()  # the certificates that are no better than a guess

    def __str__(self) -> str:
        probe = f"A probe from {self.width:,} features to {len(self.classes):,} classes."
        return "\n".join([probe, *self.statements.values()])

    @property
    def width(self) -> int:
        """Of the raw features."""
        projection = self.transform.projection
        return len(self.weights) - self.transform.appends if projection is None else len(projection)

    def predict(self, features: Any) -> Array:
        """The class name of each raw row. A DataFrame or `FeatureSet` is matched by its names."""
        classes, _, cautions = self.apply(features)
        for caution in cautions:
            warnings.warn(caution, stacklevel=2)
        return classes

    def predict_proba(self, features: Any) -> Floats:
        """The probe's own probabilities, (n, k) in the order of `classes`. Nothing bounds them."""
        if self.no_probability:
            raise InputError(self.no_probability)
        rows, places, cautions = self._matched(features)
        for caution in cautions:
            warnings.warn(caution, stacklevel=2)
        found = np.empty((rows.shape[0], len(self.classes)))
        for run, scores in self._scores(rows, places):
            found[run] = softmax(scores, axis=1)
        return found

    def apply(self, features: Any) -> tuple[Array, Floats | None, list[str]]:
        """Each row's class, its probability if there is one, and any doubt about the columns."""
        rows, places, cautions = self._matched(features)
        top = np.empty(rows.shape[0], int)
        probabilities = np.empty(rows.shape[0])
        for run, scores in self._scores(rows, places):
            top[run] = scores.argmax(axis=1)
            probabilities[run] = softmax(scores, axis=1).max(axis=1)
        classes = np.asarray(np.array(self.classes)[top])
        return classes, None if self.no_probability else probabilities, cautions

    def _scores(self, rows: Matrix, places: Ints) -> Iterator[tuple[slice, Floats]]:
        if len(rows.shape) != 2 or rows.shape[1] != self.width or rows.dtype.kind not in "fiub":
            raise InputError(
                f"The probe takes rows of {self.width} numbers, not {rows.dtype} of shape "
                f"{rows.shape}."
            )
        for run in row_slices(rows.shape[0], max(self.width, len(self.classes))):
            block = np.asarray(rows[run], dtype=float)[:, places]
            if len(broken := np.flatnonzero(~np.isfinite(block).all(axis=1))):
                raise InputError(f"Row {run.start + broken[0]} holds NaN or an infinite value.")
            yield run, self.transform.apply_to_raw(block) @ self.weights

    def score(self, features: Any, labels: Any = None) -> float:
        """The accuracy on the labelled rows. Labels are read as `analyze` reads them."""
        predicted, names = self.predict(features), _label_names(features, labels)
        if len(names) != len(predicted):
            raise InputError(f"There are {len(predicted):,} rows, but {len(names):,} labels.")
        labelled = encode_labels(names, self.classes)[0] >= 0
        if not np.isin(names, self.classes).any():
            known = ", ".join(self.classes[:5])
            raise InputError(f"No label is one of the probe's classes, such as {known}.")
        return float(np.mean(predicted[labelled] == names[labelled]))

    def as_head(self) -> GivenHead:
        """Scaling a row changes no prediction, unless something is added to it afterwards."""
        transform, weights, bias = self.transform, self.weights, None
        if transform.mean is not None or transform.constant:
            raise InputError(
                "A probe that was centred or given an intercept is not linear in the raw features, "
                "so it cannot be a head. Its `score` measures it on new rows."
            )
        if transform.raw_constant:
            weights, bias = weights[:-1], transform.raw_constant * weights[-1]
        if transform.projection is not None:
            weights = transform.projection @ weights
        return GivenHead(weights.T, bias, np.array(self.classes), self.columns)

    def _matched(self, features: Any) -> tuple[Matrix, Ints, list[str]]:
        """The rows, which of their columns goes with each weight, and any doubt about that."""
        if hasattr(features, "to_pandas"):  # a table of Polars or Arrow
            features = features.to_pandas()
        if hasattr(features, "toarray"):  # sparse rows
            features = features.toarray()
        if is_pandas(features):
            is_one_row = features.ndim == 1
            features = self._of_table(features.to_frame().T if is_one_row else features)
        if isinstance(features, FeatureSet):
            self._check_encoder(features)
            rows, columns, is_sorted = features.features, features.columns, features.reordered
        else:
            rows, columns, is_sorted = np.atleast_2d(as_matrix(features)), None, False
        if self.columns is not None and columns is not None:
            return rows, places_of(self.columns, columns, "the probe", features.name), []
        cautions = []
        if columns is not None or is_sorted:
            cautions.append(_by_position(columns, is_sorted))
        elif self.reordered:
            cautions.append(
                "These rows do not name their columns, so they go by position, but the probe's "
                f"columns {sorted_on_reading(self.columns)}. Give a DataFrame to match by name."
            )
        return rows, np.arange(self.width), cautions

    def _check_encoder(self, features: FeatureSet) -> None:
        theirs = encoder_record(features.provenance)
        if self.encoder is None or theirs is None:
            return
        if difference := encoder_difference(self.encoder, theirs):
            raise InputError(
                f"{features.name} holds features of another encoder: {difference}. The probe takes "
                f"those of {encoder_title(self.encoder)}, extracted as its own were."
            )

    def _of_table(self, table: Any) -> FeatureSet:
        """Its features, without its labels, ids and other columns."""
        titles = as_titles(table.columns)
        if self.columns is not None and are_names(titles):
            # Further columns of the same series are another encoder's, and must not pass unseen.
            own = set(as_titles(self.columns))
            stems = {numbered_stem(title) for title in own} - {None}
            kept = [title in own or numbered_stem(title) in stems for title in titles]
            if any(kept):
                table, titles = table.loc[:, kept], tuple(compress(titles, kept))
            places_of(self.columns, titles, "the probe", "the table")
        elif len(titles) != self.width:
            return load(table)
        try:
            rows = table.to_numpy(dtype=float, na_value=np.nan)
        except (TypeError, ValueError) as error:
            raise InputError(f"The table's features are not all numbers: {error}.") from None
        is_counted = not are_names(titles) and list(titles) == sorted(titles, key=natural_key)
        nothing = np.zeros(len(rows), int)
        columns = None if is_counted else titles
        return FeatureSet("the table", rows, nothing - 1, (), nothing, columns=columns)


def _by_position(columns: Sequence[str] | None, is_sorted: bool) -> str:
    lead = "The probe does not know its columns' names, so it takes these by position"
    if is_sorted:
        return f"{lead}, and they {sorted_on_reading(columns)}."
    advice = "They must be in the order of the fit."
    if columns and list(columns) != sorted(columns, key=natural_key) and is_series(list(columns)):
        advice += (
            " If it was fitted on a file, that order is by number, as in "
            "specviz.load(table).features."
        )
    return f"{lead}. {advice}"


def _label_names(features: Any, labels: Any) -> Array:
    """`labels` may name a table's column, or be left out where the features hold them."""
    is_table = is_pandas(features) and features.ndim == 2
    if is_table and isinstance(labels, str):
        if labels not in features.columns:
            raise InputError(f"The table has no column {labels!r}.")
        labels = features[labels]
    elif labels is None:
        found = load(features) if is_table else features
        if not isinstance(found, FeatureSet) or not found.is_labelled:
            raise InputError("These rows hold no labels; give them as the second argument.")
        return decode_labels(found.labels, found.classes)
    elif isinstance(features, FeatureSet) and labels is features.labels:
        return decode_labels(features.labels, features.classes)
    if is_table:
        labels = aligned(labels, "labels", [Order("the table's index", [features.index])], None)
    return label_names(np.atleast_1d(as_values(labels)))


@dataclass(frozen=True)
class FittedProbe(probe.Probe, Brief):
    classes: tuple[str, ...]  # the class of each column of `weights`
    columns: tuple[str, ...] | None = None  # the feature of each row of `weights`, if it had a name
    reordered: bool = False

    def __str__(self) -> str:
        stop = "converged" if self.converged else "stopped without converging"
        return f"{self._applied} It has C = {self.C:g}, and {stop} at iteration {self.iterations}."

    def predict(self, features: Any) -> Array:
        """The class name of each row. A DataFrame or `FeatureSet` is matched by its names."""
        return self._applied.predict(features)

    def predict_proba(self, features: Any) -> Floats:
        """The probe's own probabilities, (n, k) in the order of `classes`. Nothing bounds them."""
        return self._applied.predict_proba(features)

    def score(self, features: Any, labels: Any = None) -> float:
        """The accuracy on the labelled rows."""
        return self._applied.score(features, labels)

    def as_head(self) -> GivenHead:
        return self._applied.as_head()

    @property
    def _applied(self) -> SavedProbe:
        return SavedProbe(self.weights, self.classes, Transform(), {}, self.columns, self.reordered)


@checks_keywords()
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
    picker = DevicePicker()

    def fit() -> probe.Probe:
        backend = choose_backend(picker, settings.device, shape[0] * shape[1] * len(classes))
        fits = backend.has_room_for(4 * shape[0] * shape[1])
        rows = Rows(reader.blocks(used), shape, backend, None if fits else ScratchFile)
        with backend.full_precision():
            problem = rows, feature_set.labels[used], len(classes), settings.C
            return probe.fit(*problem, tolerance=tolerance)

    fitted = picker.run(fit)
    if picker.note:
        warnings.warn(picker.note, stacklevel=3)
    return FittedProbe(
        **vars(fitted),
        classes=classes,
        columns=feature_set.columns,
        reordered=feature_set.reordered,
    )
