"""`specviz inspect`: what would be read from a file or a folder of images, and why."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from specviz.commands import shared
from specviz.commands.extract import add_image_arguments, request_from
from specviz.data.images.contents import contents_of
from specviz.data.labels import decode_labels
from specviz.data.load import inspect, tally
from specviz.display.documents import strict
from specviz.display.terminal import paragraph
from specviz.errors import InputError
from specviz.extract.request import Request
from specviz.text import listed, option, with_flags

_MOST_CLASSES = 30
_OWN_ARGUMENTS = ("file", "json", "images")
# Extraction has a flag of this name too, but it is about the encoder.
_OF_THE_ENCODER = "pooling"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_file_arguments(parser)
    shared.add_reading_arguments(parser)
    add_image_arguments(parser)
    add = parser.add_argument
    add("--images", action="store_true", help="show its images, though it holds features too")
    add("--json", action="store_true", help="print one JSON document")


def run(arguments: argparse.Namespace) -> None:
    given = _given_flags(arguments)
    contents = contents_of(Path(arguments.file).expanduser())
    if arguments.images or not contents.has_features:
        document = _of_images(arguments.file, given)
        if contents.fault:
            document["notes"] += ("Its other files give no features: " + contents.fault,)
    else:
        document = _of_features(arguments, given)
        if contents.has_images:
            document["notes"] += (
                "It also holds images. To see what an extraction would read, say so ("
                + option("images", True)
                + ").",
            )
    if arguments.json:
        shared.print_json(strict(document))
    else:
        print(*(paragraph(with_flags(line), 2) for line in _lines(document)), sep="\n")


def _given_flags(arguments: argparse.Namespace) -> dict[str, Any]:
    parser = argparse.ArgumentParser()
    add_arguments(parser)
    defaults = vars(parser.parse_args(["FILE"]))
    return {
        name: getattr(arguments, name)
        for name, default in defaults.items()
        if name not in _OWN_ARGUMENTS and getattr(arguments, name) != default
    }


def _of_features(arguments: argparse.Namespace, given: dict[str, Any]) -> dict[str, Any]:
    options = shared.reading_options(arguments)
    document = inspect(arguments.file, **options).to_dict()  # first, as it may be neither kind
    if foreign := [option(name) for name in given if name not in options]:
        raise InputError(
            f"{arguments.file} is read as features. Leave out what applies only to images ("
            + listed(foreign)
            + ")."
        )
    return document


def _of_images(path: str, given: dict[str, Any]) -> dict[str, Any]:
    known = {each.name for each in fields(Request)} - {_OF_THE_ENCODER}
    if foreign := [option(name) for name in given if name not in known]:
        raise InputError(
            f"{path} holds images. Leave out what applies only to features ("
            + listed(foreign)
            + "), until you analyse those that you extract."
        )
    images = request_from(given | {"images": path, "model": "", "out": ""}).find_images()
    labels = decode_labels(images.labels[:5], images.classes)
    return {
        "name": images.name,
        "d": None,
        **tally(images.labels, images.classes, images.roles),
        "notes": images.notes,
        "caveats": [vars(caveat) for caveat in images.caveats],
        "possible_groups": list(images.possible_groups),
        "pixel_range": images.pixel_range,
        "first_rows": [
            {"id": str(i), "label": str(c)} for i, c in zip(images.ids, labels, strict=False)
        ],
    }


def _lines(document: dict[str, Any]) -> list[str]:
    counts, roles = document["class_counts"], document["roles"]
    what = f"rows of {document['d']:,} features" if document["d"] else "images"
    groups = f" and {document['n_groups']:,} groups" if document.get("n_groups") else ""
    lines = [
        f"{document['name']} has {document['n']:,} {what}, in {len(counts):,} classes{groups}."
    ]
    if roles["test"] or roles["prior"]:
        lines.append(
            f"Of these, {roles['test']:,} are for testing and {roles['prior']:,} for the prior."
        )
    lines += ["", *document["notes"], "", "First rows"]
    for row in document["first_rows"]:
        cells = [f"{key} {value or '(none)'}" for key, value in row.items() if key != "features"]
        if numbers := " ".join(f"{value:.4g}" for value in row.get("features", ())):
            cells.append(f"features {numbers} ...")
        lines.append("  " + ", ".join(cells))
    lines += ["", "Rows a class"]
    lines += [f"  {count:>9,}  {name}" for name, count in list(counts.items())[:_MOST_CLASSES]]
    if len(counts) > _MOST_CLASSES:
        lines.append(
            f"  There are {len(counts) - _MOST_CLASSES:,} more classes; --json lists them all."
        )
    return [*lines, f"  {document['unlabelled']:>9,}  (unlabelled)"]
