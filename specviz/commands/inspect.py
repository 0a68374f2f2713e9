"""`specviz inspect`: what would be read from a file or a folder of images, and why."""

import argparse
from dataclasses import fields
from pathlib import Path
from typing import Any

from specviz.commands import shared
from specviz.commands.extract import add_image_arguments
from specviz.data.images.find import holds_images
from specviz.data.labels import decode_labels
from specviz.data.listing import list_source
from specviz.data.load import inspect, tally
from specviz.data.readers.formats import NoArrays
from specviz.data.sidecar import may_be_facts
from specviz.display.documents import strict
from specviz.display.terminal import paragraph
from specviz.extract.request import Request
from specviz.text import with_flags

_MOST_CLASSES = 30


def add_arguments(parser: argparse.ArgumentParser) -> None:
    shared.add_file_arguments(parser)
    shared.add_reading_arguments(parser)
    add_image_arguments(parser)
    parser.add_argument("--json", action="store_true", help="print one JSON document")


def run(arguments: argparse.Namespace) -> None:
    try:
        _check_not_images_with_their_table(arguments)
        document = inspect(arguments.file, **shared.reading_options(arguments)).to_dict()
    except NoArrays as no_features:
        document = _of_images(arguments, no_features)
    if arguments.json:
        shared.print_json(strict(document))
    else:
        print(*(paragraph(with_flags(line), 2) for line in _lines(document)), sep="\n")


def _check_not_images_with_their_table(arguments: argparse.Namespace) -> None:
    """A table of labels among the images may have numeric columns, which are no features."""
    folder = Path(arguments.file).expanduser().resolve()
    is_inside = arguments.labels and folder in Path(arguments.labels).expanduser().resolve().parents
    if is_inside and holds_images(folder) and may_be_facts(list_source(folder).entries):
        raise NoArrays(f"{folder} holds no feature file.")


def _of_images(arguments: argparse.Namespace, no_features: NoArrays) -> dict[str, Any]:
    given = {each.name: getattr(arguments, each.name, None) for each in fields(Request)}
    given |= {"images": arguments.file, "model": "", "out": "", "pooling": None}
    if not holds_images(Path(arguments.file).expanduser()):
        raise no_features
    images = Request(
        **{key: value for key, value in given.items() if value is not None}
    ).find_images()
    labels = decode_labels(images.labels[:5], images.classes)
    return {
        "name": images.path.name,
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
