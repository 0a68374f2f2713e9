"""What the commands that analyse features have in common."""

import argparse
import json
import os
import sys
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

from tqdm import tqdm

from specviz.analysis.settings import Settings
from specviz.data import library
from specviz.data.atomic import atomic_file
from specviz.data.decision import Choices
from specviz.data.home import home_folder
from specviz.data.listing import sets_in
from specviz.data.load import FILES, load
from specviz.data.outputs import check_outputs
from specviz.data.repeats import READINGS
from specviz.display import terminal
from specviz.display.result import Result
from specviz.display.sections import Section, unfolded
from specviz.errors import InputError
from specviz.progress import Progress
from specviz.studies.alignment import named_apart
from specviz.studies.cache import ResultCache
from specviz.studies.workbench import Workbench
from specviz.text import printable, with_flags

_INPUTS = (*FILES, "head")
_OUTPUTS = {"report": "report", "save_weights": "weights"}
_STANDARD_OUTPUT = 1


def add_choices(parser: argparse.ArgumentParser, only: Collection[str] | None = None) -> None:
    for each in fields(Choices):
        if only is None or each.name in only:
            flag, options = f"--{each.name.replace('_', '-')}", each.metadata["options"]
            meaning = f"{each.metadata['title'].lower()}: {each.metadata['meaning']}"
            parser.add_argument(
                flag, choices=options or None, metavar=None if options else "KEY", help=meaning
            )


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a file, a folder, library:NAME, demo:NAME or synthetic:d=64")
    add("--labels", metavar="FILE", help="labels, if they are in a file of their own")
    add("--test", metavar="FILE", help="your own test rows")
    add("--test-labels", metavar="FILE", help="their labels, if in a file of their own")
    add("--prior", metavar="FILE", help="your own prior rows; labels in it are not read")


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    groups = "the patient, video or image behind each row, or none"
    parser.add_argument("--groups", metavar="COLUMN|FILE", help=groups)
    add_choices(parser)


def add_shared_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add_reading_arguments(parser)
    add("--repeats", choices=READINGS, help="equal rows are copies (drop) or separate draws (keep)")
    add("--tune", action="store_true", help="centre, add an intercept and cross-validate C")
    add("--intercept", action="store_true", help="give the probe an intercept")
    add("--balanced", action="store_true", help="weight the classes equally in the fit")
    add("--C", type=_penalty, metavar="X", help="inverse l2 strength (0.316), or cv to choose it")
    add("--delta", type=float, metavar="X", help="chance that a certificate fails (0.05)")
    add("--seed", type=int, metavar="N", help="seed of the split (0)")
    add("--center", action="store_true", help="subtract the prior rows' mean")
    add("--prior-share", type=float, metavar="X", help="share of rows that shape the prior (0.2)")
    add("--device", metavar="D", help="auto, cpu, cuda, cuda:1, mps or torch:cpu")
    add("--json", action="store_true", help="print one JSON document")
    add("--report", type=Path, metavar="FILE", help="also write a report: .html, .md or .tex")
    add("--details", action="store_true", help="print all that was found, not just the answer")
    add("--no-cache", action="store_true", help="neither read nor keep results on disk")


def add_bound_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--beta", type=float, metavar="X", help="pin the prior's shape: 0, 0.25, 0.5, 0.75 or 1")
    add("--train-on-bound", action="store_true", help="fit W by minimising each certificate")


def settings_from(arguments: argparse.Namespace) -> Settings:
    """All but the head, which can only be read beside its features."""
    given = {field.name: getattr(arguments, field.name, None) for field in fields(Settings)}
    given |= {"tune": arguments.tune, "head": None}
    if given["C"] == "cv":
        given |= {"C": None, "cross_validate": True}
    elif given["C"] is not None and arguments.tune:
        raise InputError("--tune chooses C. To fix it yourself, use --center --intercept --C X.")
    return Settings(**{name: value for name, value in given.items() if value is not None})


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    names = (*FILES, *(each.name for each in fields(Choices)))
    return {name: getattr(arguments, name, None) for name in names}


def benches_from(files: Sequence[str], arguments: argparse.Namespace) -> list[Workbench]:
    files = [str(each) for file in files for each in sets_in(file)]
    options, cache = reading_options(arguments), cache_from(arguments)
    sets = [load(library.resolved(file), **options) for file in files]
    for each in sets:
        print_notes(each.notes)
    return [Workbench(each, cache) for each in named_apart(sets, files)]


def cache_from(arguments: argparse.Namespace) -> ResultCache:
    return ResultCache(None if arguments.no_cache else home_folder("results"))


def check_files(arguments: argparse.Namespace, *sources: str) -> None:
    """Fail before the work, not after it. `sources` are the command's feature sets."""
    given = {name: value for name, value in vars(arguments).items() if value is not None}
    outputs = {what: given[name] for name, what in _OUTPUTS.items() if name in given}
    for what, path in outputs.items():
        if path.is_file() and os.path.samestat(path.stat(), os.fstat(_STANDARD_OUTPUT)):
            raise InputError(
                f"The {what} and the printed result would both be written to {path}. Give each a "
                "file of its own."
            )
    if outputs:
        check_outputs(outputs, [*sources, *(given[name] for name in _INPUTS if name in given)])


def write(path: Path, content: bytes | str) -> None:
    with atomic_file(path) as file:
        file.write(content.encode(errors="replace") if isinstance(content, str) else content)


def print_notes(notes: Iterable[str], lead: str = "") -> None:
    for note in notes:
        print(lead + printable(with_flags(note)), file=sys.stderr)


def deliver(
    result: Result, benches: Sequence[Workbench], settings: Settings, arguments: argparse.Namespace
) -> None:
    """Write the report if one is asked for, and print the result unless JSON is."""
    if arguments.report:
        from specviz.figures.report import report  # Plotly is slow to import

        sets = [bench.feature_set for bench in benches]
        write(arguments.report, report(result, sets, settings, arguments.report.suffix))
    if not arguments.json:
        print_sections(result.sections(), arguments.details)


def print_sections(sections: Iterable[Section], details: bool = True) -> None:
    print(terminal.render(unfolded(sections, details), with_flags))


def print_json(document: dict[str, Any]) -> None:
    print(json.dumps(document, indent=1, allow_nan=False))


@contextmanager
def progress_bar() -> Iterator[Progress]:
    """A bar on standard error that appears once the work has taken a second."""
    layout = "{percentage:3.0f}%|{bar:20}| {elapsed} {desc}"
    with tqdm(total=1.0, delay=1, leave=False, miniters=0, mininterval=1, bar_format=layout) as bar:

        def report(stage: str, share: float) -> None:
            bar.set_description_str(printable(stage), refresh=False)
            bar.update(max(min(share, 0.999) - bar.n, 0))

        yield report


def _penalty(text: str) -> float | str:
    try:
        return text if text == "cv" else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text} is neither a number nor cv") from None
