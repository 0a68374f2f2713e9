"""A linear classifier that the user already has, as the matrix that it applies to raw rows."""

import copy
import hashlib
import os
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from specviz.arrays import Array, Floats, row_slices
from specviz.data.decide.columns import column_sets
from specviz.data.featureset import FeatureSet
from specviz.data.labels import label_names, natural_key
from specviz.data.names import may_name_classes, numbered_stem, plain_words
from specviz.data.readers import read_entries
from specviz.data.readers.entry import Entries, Entry
from specviz.data.readers.torch_files import as_matrix
from specviz.errors import InputError, first_line

_TRIED_ROWS = 512
_WHAT_FITS = "Only a linear head can be certified, with at most affine scalers before it."


@dataclass(frozen=True)
class Head:
    """It predicts argmax(x @ weights + bias). The columns follow the feature set's classes."""

    digest: str
    weights: Floats = field(compare=False, repr=False)  # (d, k)
    bias: Floats = field(compare=False, repr=False)  # (k,)


def read_head(source: Any, feature_set: FeatureSet) -> Head:
    """From a fitted scikit-learn model, a torch module, (weight, bias), or a file of those two."""
    if not feature_set.is_labelled:
        raise InputError(f"{feature_set.name} has no labels, so no head can be certified on it.")
    if isinstance(source, Head):
        source = source.weights.T, source.bias
    names = None
    if isinstance(source, str | os.PathLike):
        path = Path(source).expanduser()
        weight, bias, names = _from_entries(read_entries(path), path.name)
    elif isinstance(source, Mapping):  # such as a state dict
        entries = {key: Entry.of(np.asarray(as_matrix(value))) for key, value in source.items()}
        weight, bias, names = _from_entries(entries, "The head")
    elif hasattr(source, "fit") or hasattr(source, "forward"):
        weight, bias = _from_model(source, feature_set)
        names = getattr(source, "classes_", None)
    elif isinstance(source, tuple | list) and len(source) == 2:
        weight, bias = source
    else:
        weight, bias = source, None
    weights, bias = _as_columns(weight, bias, feature_set)
    order = _class_order(names, len(bias), feature_set.classes)
    weights, bias = weights[:, order], bias[order]
    return Head(hashlib.sha256(weights.tobytes() + bias.tobytes()).hexdigest(), weights, bias)


def _as_columns(weight: Any, bias: Any, feature_set: FeatureSet) -> tuple[Floats, Floats]:
    try:
        matrix = np.atleast_2d(np.asarray(as_matrix(weight), dtype=float))
        offsets = None if bias is None else np.asarray(as_matrix(bias), dtype=float).reshape(-1)
    except (TypeError, ValueError):
        raise InputError(f"A {type(weight).__name__} is no head. {_WHAT_FITS}") from None
    if matrix.ndim != 2 or feature_set.d not in matrix.shape:
        raise InputError(
            f"The head's weight has shape {matrix.shape}, but the features are {feature_set.d} "
            f"wide; it must be ({len(feature_set.classes)}, {feature_set.d}), a row for each class."
        )
    weights = matrix.T if matrix.shape[1] == feature_set.d else matrix
    offsets = np.zeros(weights.shape[1]) if offsets is None else offsets
    if len(offsets) != weights.shape[1]:
        raise InputError(f"The head has {weights.shape[1]} outputs but {len(offsets)} biases.")
    if not (np.isfinite(weights).all() and np.isfinite(offsets).all()):
        raise InputError("The head holds NaN or infinite values.")
    if len(offsets) == 1:  # one logit, which names the second class where it is positive
        return weights * (0, 1), offsets * (0, 1)
    return weights, offsets


def _class_order(names: Any, outputs: int, classes: Sequence[str]) -> list[int]:
    """The head's output for each of `classes`."""
    own = list(classes) if names is None else label_names(names).tolist()
    if unshared := sorted(set(own) ^ set(classes)):
        side = "head" if unshared[0] in own else "labels"
        raise InputError(f"Of the head and the labels, only the {side} know {unshared[0]!r}.")
    if outputs != len(own) or outputs != len(classes):
        raise InputError(f"The head has {outputs} outputs, and there are {len(classes)} classes.")
    return [own.index(name) for name in classes]


def _from_entries(entries: Entries, name: str) -> tuple[Array, Array | None, Array | None]:
    biases = [key for key in entries if plain_words(key)[-1:] in (["bias"], ["b"], ["intercept"])]
    names = [key for key in entries if may_name_classes(key) or plain_words(key) == ["class"]]
    for key in [*biases, *(key for key in entries if numbered_stem(key) == "weight")]:
        if not entries[key].is_numeric:
            raise InputError(f"In {name}, {key!r} holds something that is not a number.")
    others = [key for key in entries if key not in (*biases, *names) and entries[key].is_numeric]
    series = sorted((key for key in others if numbered_stem(key) == "weight"), key=natural_key)
    sets = [series] if series else column_sets(entries, {*biases, *names}, has_labels=True)
    others = [
        key
        for key in others
        if entries[key].shape and not entries[key].is_column and key not in series
    ]
    if len(biases) < 2 and len(sets) == 1 and not others:
        if fault := next(filter(None, (entries[key].fault for key in sets[0])), ""):
            raise InputError(fault)
        weight = np.column_stack([entries[key].values for key in sets[0]])
    elif len(biases) < 2 and len(others) == 1 and not sets:
        weight = np.asarray(entries[others[0]].read())
    else:
        raise InputError(
            f"{name} holds {', '.join(list(entries)[:8])}; a head is one weight and one bias. "
            + _WHAT_FITS
        )
    bias, classes = (
        np.asarray(entries[keys[0]].read()) if keys else None for keys in (biases, names)
    )
    return weight, bias, classes


def _from_model(model: Any, feature_set: FeatureSet) -> tuple[Floats, Floats]:
    """Read the map off the model's own scores, and try it on real rows and on far-off ones.

    So any scaler is folded in, and nothing that bends the scores can pass for linear.
    """
    name, width = _name_of(model), feature_set.d
    spread = np.linspace(0, feature_set.n - 1, _TRIED_ROWS).astype(int)
    real = np.asarray(feature_set.features[np.unique(spread)], dtype=float)
    tried = np.vstack([real, 100 * real * np.random.default_rng(0).standard_normal(real.shape)])
    if not hasattr(model, "forward") and not hasattr(model, "decision_function"):
        raise InputError(f"The head, a {name}, is not a linear classifier. {_WHAT_FITS}")
    try:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore")  # about the names of columns
            scores_of = _scorer(model)
            bias = scores_of(np.zeros((1, width)))[0]
            axes = (
                np.eye(run.stop - run.start, width, run.start) for run in row_slices(width, width)
            )
            weights, scores = np.vstack([scores_of(rows) for rows in axes]) - bias, scores_of(tried)
            predicted = model.predict(tried) if hasattr(model, "classes_") else None
    except Exception as error:
        reason = first_line(error, 200)
        raise InputError(f"The head, a {name}, fails on rows {width} wide: {reason}") from None
    size = np.abs(tried) @ np.abs(weights) + np.abs(bias)
    is_linear = weights.any() and np.all(np.abs(tried @ weights + bias - scores) <= 1e-6 * size)
    if is_linear and predicted is not None:
        top = scores.argmax(axis=1) if scores.shape[1] > 1 else (scores[:, 0] > 0).astype(int)
        is_linear = len(model.classes_) > top.max() and np.array_equal(
            model.classes_[top], predicted
        )
    if not is_linear:
        raise InputError(f"The head, a {name}, is not linear in the features. {_WHAT_FITS}")
    return weights.T, bias


def _scorer(model: Any) -> Callable[[Floats], Floats]:
    if not hasattr(model, "forward"):
        return lambda rows: np.reshape(model.decision_function(rows), (len(rows), -1))
    import torch

    module = copy.deepcopy(model).cpu().double().eval()
    return lambda rows: module(torch.from_numpy(rows)).detach().numpy().reshape(len(rows), -1)


def _name_of(model: Any) -> str:
    parts = [step for _, step in getattr(model, "steps", ())]
    parts += list(model.children()) if hasattr(model, "children") else []
    inside = f" of {', '.join(type(part).__name__ for part in parts[:8])}" if parts else ""
    return type(model).__name__ + inside
