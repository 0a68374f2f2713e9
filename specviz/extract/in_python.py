"""`specviz.extract`: features in memory, from a named encoder or from the user's own module."""

import os
import tempfile
import warnings
from collections.abc import Sequence
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any, TypedDict, Unpack

import numpy as np

from specviz.data.featureset import FeatureSet
from specviz.data.listing import Location
from specviz.data.load import load
from specviz.errors import InputError
from specviz.extract import run
from specviz.extract.overrides import ModelOptions
from specviz.extract.request import ALL_LAYERS, Request
from specviz.keywords import check_keywords
from specviz.text import option

_KEYWORDS = {each.name for each in fields(Request)} - {"images", "model", "out", "layers"}


class ExtractKeywords(TypedDict, total=False):
    """For editors and type checkers. A test holds them to the fields of `Request`."""

    labels: Location | None
    test: Location | None
    class_names: Location | None
    weights: Location | None
    weights_key: str | None
    normalise: str | None
    model_option: ModelOptions | None
    size: int | None
    pooling: str | None
    limit: int | None
    half: bool
    device: Any  # a name or a torch.device
    full_precision: bool
    fast: bool
    batch_size: int | None
    workers: int | None
    class_level: str | None
    pixel_range: Sequence[float] | None
    labels_key: str | None
    ids_key: str | None
    split_key: str | None
    minus_one: str | None
    spellings: str | None
    update: bool
    root: Location | None
    download: bool


def extract(
    images: Any,
    model: Any,
    transform: Any = None,
    *,
    layer: str | None = None,
    out: Location | None = None,
    **options: Unpack[ExtractKeywords],
) -> FeatureSet:
    """Run `model` over `images`: a folder, a zip, an IDX file, torchvision:NAME or a `Dataset`.

    `model` is a name as the command takes it, or an `nn.Module`, whose `transform` turns a PIL
    image into its input. A dataset's items are images or `(image, label)`, and tensors among them
    count as transformed. `layer` names one layer. `out` also stores the set, and `update=True`
    brings the one stored there up to date. The other keywords are the command's flags.
    """
    check_keywords(extract, options, _KEYWORDS)
    if layer == ALL_LAYERS:
        raise InputError("This gives one set, so name one layer. The command extracts all at once.")
    is_named = isinstance(model, str)
    is_path = isinstance(images, str | os.PathLike)
    if is_named and transform is not None:
        raise InputError(f"{model} has its own transform; give one only with a module of your own.")
    if is_path and not is_named and transform is None:
        raise InputError("A module of your own needs its transform, from a PIL image to a tensor.")
    if options.get("update") and out is None:
        raise InputError("An update needs the place of the stored set (" + option("out") + ").")
    if out is not None and not (is_named and is_path):
        raise InputError(
            "Only a named encoder on a path of images can be stored and updated, since a change of "
            "your own module or dataset would go unseen. Leave out the place ("
            + option("out")
            + ")."
        )
    given: dict[str, Any] = {
        key: os.fspath(each) if isinstance(each, os.PathLike) else each
        for key, each in options.items()
    }
    given |= {"device": str(given.get("device", "auto")), "workers": given.get("workers", 0)}
    name = model if is_named else type(model).__name__
    request = Request(
        os.fspath(images) if is_path else "", name, "", layers=[layer] if layer else (), **given
    )
    if out is not None:
        outcome = run.extract(replace(request, out=os.fspath(out)), remark=_warn)
        return _in_memory(outcome, request.model)
    if is_named:
        return _run(request, images)
    from specviz.extract.users_module import lent

    with lent(model, transform, request) as runner:
        return _run(request, images, runner)


def _run(request: Request, images: Any, runner: Any = None) -> FeatureSet:
    """A named model is loaded only once the images have passed their checks."""
    if not request.images:
        from specviz.extract.users_module import of_dataset

        runner = runner or run.load_runner(request)
        run.remark_if_not_fast(request, runner, _warn)
        return of_dataset(images, runner, request)
    with tempfile.TemporaryDirectory(prefix="specviz-", ignore_cleanup_errors=True) as folder:
        outcome = run.extract(replace(request, out=f"{folder}/set"), runner=runner, remark=_warn)
        return replace(_in_memory(outcome, request.model), folder=Path.cwd())


def _warn(sentence: str) -> None:
    warnings.warn(str(sentence), stacklevel=2)


def _in_memory(outcome: run.Outcome, name: str) -> FeatureSet:
    (out,) = outcome.sets
    stored = load(out)
    provenance = dict(stored.provenance)
    if outcome.changes:
        provenance["update"] = asdict(outcome.changes)
    return replace(stored, name=name, features=np.array(stored.features), provenance=provenance)
