"""Certified weights, with all that is needed to apply them, and the probe that does."""

import io
import json
import os
import warnings
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from specviz.analysis.probes import SavedProbe
from specviz.analysis.reader import Transform
from specviz.analysis.results import Analysis
from specviz.analysis.statements import doubt
from specviz.bounds.anchored import Anchored
from specviz.bounds.randomized import Randomized
from specviz.data.readers import read_entries
from specviz.display.documents import strict
from specviz.errors import InputError
from specviz.keywords import checks_keywords
from specviz.text import from_flags

_FLAGS = ["groups", "repeats"]  # those that the advice in a saved doubt may name
_RECIPE = (
    "specviz.load_probe(path, certificate).predict(rows) does all of this. If 'columns' is "
    "present, take the features of those names, in that order. If 'raw_constant' is "
    "present, append it to each row z. Scale z to unit length. If 'mean' is present, subtract it "
    "and rescale. If 'projection' is present, multiply by it and rescale. If 'constant' is "
    "present, append it and rescale. Predict classes[argmax(z @ W)], with W = "
    "weights_<certificate>. The randomized certificate is about W = scale * weights_randomized + "
    "basis @ (posterior_std[:, None] * standard normal noise of W's shape), drawn afresh each "
    "time. weights_drawn is one such draw, kept: use it as it is."
)


def certified_weights(analysis: Analysis, picked_among: int = 1) -> bytes:
    """The content of an .npz file. Its delta must already be divided by `picked_among`."""
    choice = analysis.randomized.choice
    about = {
        "recipe": _RECIPE,
        "statements": {k: analysis.statement(k, picked_among) for k in analysis.certificates},
        "picked_among": picked_among,
        "in_doubt": {kind: each.in_doubt for kind, each in analysis.certificates.items()},
        "doubts": {cause: doubt(analysis, c) for cause, c in analysis.failed_checks.items()},
        "checks": {check.cause: check.passed for check in analysis.checks},
        "caveats": [caveat.message for caveat in analysis.caveats],
        "encoder": analysis.encoder,
        "fitted_on": analysis.name,
        "settings": analysis.settings.to_dict(),
        "digest": analysis.digest,
        "reordered": analysis.reordered,
        "has_groups": analysis.n_groups is not None,
        "certificates": analysis.to_dict()["certificates"],
    }
    arrays: dict[str, Any] = {
        "classes": np.array(analysis.classes),
        "weights": analysis.fitted.weights,
        **{f"weights_{kind}": analysis.classifier(kind).weights for kind in analysis.certificates},
        **{name: value for name, value in vars(analysis.transform).items() if value is not None},
        "scale": choice.scale,
        "basis": analysis.prior_vectors,
        "posterior_std": np.sqrt(analysis.family.posterior(choice.beta, choice.nu)),
        "rows_prior": analysis.prior_rows,
        "rows_train": analysis.train_rows,
        "rows_test": analysis.test_rows,
        "about": np.array(json.dumps(strict(about))),
    }
    if analysis.clusters is not None:
        naming = analysis.clusters.naming
        arrays["naming_rows"] = naming.rows
        arrays["naming_classes"] = naming.classes
        arrays["naming_clusters"] = naming.members
    if analysis.columns is not None:
        arrays["columns"] = np.array(analysis.columns)
    file = io.BytesIO()
    np.savez(file, **arrays)
    return file.getvalue()


@checks_keywords()
def load_probe(path: str | os.PathLike[str], certificate: str | None = None) -> SavedProbe:
    """Open saved weights: the fitted probe, or the one that `certificate` covers."""
    probe = read_probe(Path(path).expanduser(), certificate)
    for each in probe.doubts:
        warnings.warn(each, stacklevel=3)
    return probe


def read_probe(path: Path, certificate: str | None) -> SavedProbe:
    entries = read_entries(path)
    if not {"about", "classes", f"weights_{Randomized.key}"} <= entries.keys():
        raise InputError(
            f"{path.name} holds no certified weights, as `specviz analyze` saves them."
        )
    about = json.loads(str(entries["about"].read()))
    saved = {kind: np.array(entries[f"weights_{kind}"].read()) for kind in about["statements"]}
    # Files of the first release have the fitted probe only under a certificate's key.
    fitted = np.array(entries["weights"].read()) if "weights" in entries else saved[Anchored.key]
    if certificate is None:
        weights = fitted
    elif certificate in saved:
        weights = saved[certificate]
    else:
        raise InputError(f"{path.name} has no {certificate!r}; choose from {', '.join(saved)}.")

    covering = [k for k in saved if k != Randomized.key and np.array_equal(saved[k], weights)]
    no_probability = ""
    if not np.array_equal(weights, fitted):
        no_probability = (
            f"There is no probability, because the weights of the certificate {certificate!r} were "
            "not fitted to give one. The fitted probe has probabilities."
        )
    if about["settings"].get("head"):
        no_probability = (
            "There is no probability, because these weights are a head of your own, rescaled. The "
            "head itself may give one."
        )
    names = [field.name for field in fields(Transform) if field.name in entries]
    parts: dict[str, Any] = {name: np.array(entries[name].read()) for name in names}
    transform = Transform(
        **{name: each if each.ndim else each.item() for name, each in parts.items()}
    )
    classes = tuple(map(str, entries["classes"].read()))
    columns = tuple(map(str, entries["columns"].read())) if "columns" in entries else None
    statements = {kind: about["statements"][kind] for kind in covering}
    figures = about.get("certificates", {})  # earlier releases saved none
    return SavedProbe(
        weights,
        classes,
        transform,
        statements,
        columns,
        about.get("reordered", False),
        encoder=about.get("encoder"),
        fitted_on=about.get("fitted_on", ""),
        vacuous=tuple(kind for kind, each in figures.items() if each.get("vacuous")),
        no_probability=no_probability,
        doubts=_doubts(about, [certificate] if certificate else covering),
        caveats=tuple(from_flags(each, _FLAGS) for each in about.get("caveats", ())),
    )


def _doubts(about: dict[str, Any], kinds: list[str]) -> tuple[str, ...]:
    found = []
    if Randomized.key in kinds:
        found.append(
            "The randomized certificate covers a noisy classifier, and this probe is only its "
            "centre. For one fixed probe with such a bound, load 'drawn'."
        )
    in_doubt = about.get("in_doubt", {})
    for cause in dict.fromkeys(cause for kind in kinds for cause in in_doubt.get(kind, ())):
        found.append(from_flags(about["doubts"][cause], _FLAGS))
    return tuple(found)
