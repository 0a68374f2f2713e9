"""`specviz.predict`: saved weights applied to new images or features."""

import warnings
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from specviz.analysis.export import read_probe
from specviz.analysis.probes import SavedProbe
from specviz.arrays import Array, Floats
from specviz.bounds.holdout import Holdout
from specviz.data import store
from specviz.data.arguments import one_set
from specviz.data.benchmarks import benchmark_named, check_root
from specviz.data.encoder_record import encoder_record, encoder_title
from specviz.data.featureset import FeatureSet
from specviz.data.images.containers import is_image
from specviz.data.images.find import holds_images
from specviz.data.images.from_torchvision import find_benchmark
from specviz.data.images.unlabelled import unlabelled_images
from specviz.data.keywords import CHOICES, ChoiceKeywords
from specviz.data.listing import Location, is_location, sets_in
from specviz.data.memory import is_frame
from specviz.data.names import NUMBERED_LAYER
from specviz.data.readers.formats import NoArrays
from specviz.display.documents import strict
from specviz.display.result import Result
from specviz.display.sections import Answer, Caution, Paragraph, Section, Table
from specviz.errors import InputError
from specviz.extract.recorded import encode_as_recorded
from specviz.keywords import checks_keywords
from specviz.progress import Progress, silent
from specviz.progress_bar import reporting
from specviz.text import option

COLUMNS = ("id", "class", "probability")
_ROWS_SHOWN = 10
_SCOPE = "The bound is for data drawn like the labelled rows, and says nothing about any one row."
_OWN_PROBABILITY = "The probability is the probe's own estimate, and no certificate covers it."


@dataclass(frozen=True, eq=False)
class Predictions(Result):
    """`to_frame()` has the columns of the command's CSV."""

    ids: Array  # (n,) the rows' own, or else their positions
    classes: Array  # (n,) the class predicted for each row
    probabilities: Floats | None  # (n,) of that class; None if the weights' softmax means nothing
    statement: str  # of a certificate that covers these weights; "" if there is none
    skipped: dict[str, str]  # why each unreadable image has no row
    notes: tuple[str, ...]
    warnings: tuple[str, ...]

    @property
    def title(self) -> str:
        return "Predictions"

    def remarks(self) -> list[str]:
        """What the certificate covers, and then the notes."""
        covered = [f"{self.statement} {_SCOPE}"] if self.statement else []
        return [*covered, *self.notes]

    def rows(self, part: slice = slice(None)) -> Iterator[tuple[Any, str, float | None]]:
        ids, given = self.ids[part], self.probabilities
        probabilities = [None] * len(ids) if given is None else given[part].tolist()
        return zip(ids.tolist(), self.classes[part].tolist(), probabilities, strict=True)

    def table(self) -> Table:
        return Table("predictions", [dict(zip(COLUMNS, row, strict=True)) for row in self.rows()])

    def sections(self) -> Iterator[Section]:
        answer = f"Rows with a predicted class: {len(self.ids):,}."
        if self.skipped:
            answer += f" Images that could not be read: {len(self.skipped):,}."
        yield Answer(answer)
        yield from map(Caution, self.warnings)
        rows = self.rows(slice(_ROWS_SHOWN))
        first = [dict(zip(COLUMNS, row, strict=True)) for row in rows]
        yield Table("predictions", first, caption="The first rows.")
        yield from map(Paragraph, self.remarks())

    def to_dict(self) -> dict[str, Any]:
        more = {"statement": self.statement, "skipped": self.skipped, "notes": self.notes}
        return super().to_dict() | dict(strict(more))


@checks_keywords(*CHOICES)
def predict(
    weights: Location,
    source: Any,
    *,
    certificate: str | None = None,
    checkpoint: Location | None = None,
    root: Location | None = None,
    download: bool = False,
    device: str = "auto",
    workers: int | None = 0,
    progress: Progress | bool | None = silent,
    **choices: Unpack[ChoiceKeywords],
) -> Predictions:
    """Apply saved weights to images, or to features: a file, a `FeatureSet`, a table or an array.

    Images are one file, a folder, a zip, an IDX file or torchvision:NAME with its `root`, and go
    through the encoder that the weights record. `certificate` takes the weights that this
    certificate covers. `checkpoint` says where an encoder's own weights are now. The other keywords
    are the choices that `load` takes.
    """
    with reporting(progress) as report:
        found = predictions(
            weights,
            source,
            certificate,
            checkpoint,
            device,
            workers,
            report,
            dict(choices),
            root,
            download,
        )
    for warning in found.warnings:
        warnings.warn(warning, stacklevel=3)
    return found


def predictions(
    weights: Location,
    source: Any,
    certificate: str | None,
    checkpoint: Location | None,
    device: str,
    workers: int | None,
    progress: Progress,
    choices: dict[str, Any],
    root: Location | None = None,
    download: bool = False,
) -> Predictions:
    benchmark = benchmark_named(source) if isinstance(source, str) else None
    check_root(benchmark, root, download)
    path = Path(weights).expanduser()
    probe = read_probe(path, certificate)
    layer = _own_layer(probe, path.name)
    if layer and choices.get("pooling"):  # a stack of layers looks just like one layer's tokens
        raise InputError(f"{layer} If that layer has tokens, pool them beforehand.")
    try:
        rows = None if benchmark else _features(source, choices)
    except InputError as error:
        if layer:
            raise InputError(f"{layer} " + error.message) from None
        raise
    skipped = {}
    if rows is None:
        if probe.encoder is None or "model" not in probe.encoder:
            raise _no_encoder(path.name, probe)
        if chosen := [name for name, value in choices.items() if value is not None]:
            raise InputError(
                "Images go through the encoder as the weights record it, so they take no choice "
                "about reading features (" + option(chosen[0]) + ")."
            )
        if benchmark:
            images = replace(find_benchmark(benchmark, Path(root or ""), download), notes=())
        else:
            images = unlabelled_images(Path(source).expanduser())
        own = None if checkpoint is None else Path(checkpoint).expanduser()
        rows = encode_as_recorded(images, probe.encoder, own, str(device), workers, progress)
        notes = list(rows.notes)
    else:
        notes = _about_features(rows, probe, path.name)
    if isinstance(rows, FeatureSet):
        skipped = {each["image"]: each["reason"] for each in rows.provenance.get("skipped", ())}
    classes, probabilities, by_position = probe.apply(rows)
    unread = [f"{name} has no prediction: {reason}." for name, reason in skipped.items()]
    return Predictions(
        _ids(rows, len(classes)),
        classes,
        probabilities,
        _statement(probe, certificate),
        skipped,
        (*notes, probe.no_probability or _OWN_PROBABILITY),
        (*probe.doubts, *probe.caveats, *by_position, *unread),
    )


def _features(source: Any, choices: dict[str, Any]) -> Any:
    """None where `source` is images."""
    if not is_location(source):
        is_chosen = any(value is not None for value in choices.values())
        return one_set(source, **choices) if is_chosen else source
    path = Path(source).expanduser()
    if path.is_dir():
        is_stored = store.is_stored_folder(path) or sets_in(path) != [path]
        if not is_stored and holds_images(path):
            return None
    elif path.is_file() and is_image(path.name):
        return None
    try:
        return one_set(source, **choices)
    except NoArrays:
        if holds_images(path):
            return None
        if path.is_dir():
            raise InputError(f"{path} holds no images and no feature file.") from None
        raise


def _own_layer(probe: SavedProbe, name: str) -> str:
    """A sentence, if only the name of its features says which layer the probe takes."""
    if probe.encoder is not None or not NUMBERED_LAYER.search(probe.fitted_on):
        return ""
    return (
        f"{name} was fitted on {probe.fitted_on}, so give it the rows of that layer alone, and "
        "never pool over the layers."
    )


def _no_encoder(name: str, probe: SavedProbe) -> InputError:
    if probe.encoder is None:
        cause = f"{name} does not record its encoder"
    else:
        cause = f"{name} was fitted on features from {encoder_title(probe.encoder)}, which it "
        cause += "cannot load by name"
    return InputError(
        f"{cause}, so it cannot take images. Give it their features instead, from the encoder that "
        "it was fitted on. Or save the weights again from a set that `specviz extract` made."
    )


def _about_features(rows: Any, probe: SavedProbe, name: str) -> list[str]:
    is_set = isinstance(rows, FeatureSet)
    theirs = encoder_record(rows.provenance) if is_set else None
    # A set that specviz extracted has notes on its images' labels, which are not read here.
    notes = list(rows.notes) if is_set and theirs is None else []
    checked = "so only their width and any names of their columns were checked."
    if probe.encoder is None:
        notes.append(
            f"{name} does not record its encoder, {checked} The features must come from the "
            "encoder that it was fitted on."
        )
        if layer := _own_layer(probe, name):
            notes.append(layer)
        elif probe.fitted_on:
            notes.append(f"It was fitted on the set {probe.fitted_on}.")
    elif theirs is None:
        notes.append(
            f"These features do not record their encoder, {checked} They must come from "
            f"{encoder_title(probe.encoder)}."
        )
    elif "model" not in theirs:
        notes.append(
            "These features come from a module of your own, so its name was checked, but not its "
            "weights or its transform."
        )
    return notes


def _ids(rows: Any, count: int) -> Array:
    if isinstance(rows, FeatureSet) and rows.ids is not None:
        return rows.ids
    return np.asarray(rows.index) if is_frame(rows) else np.arange(count)


def _statement(probe: SavedProbe, certificate: str | None) -> str:
    """One that is named in advance, since the lowest of several would need a smaller delta."""
    if certificate is None:
        has_holdout = Holdout.key in probe.statements
        certificate = Holdout.key if has_holdout else next(iter(probe.statements), "")
    statement = probe.statements.get(certificate, "")
    if certificate in probe.vacuous:
        statement += " That is vacuous: no better than a guess."
    return statement
