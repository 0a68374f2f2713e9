"""What the commands that analyse features have in common."""

import argparse
import json
import os
import sys
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from specviz.analysis.declaration import FromFile, Kind, Name, Number, OneOf, SeveralOf, Switch
from specviz.analysis.settings import DECLARED, Settings
from specviz.data import library
from specviz.data.atomic import atomic_file
from specviz.data.benchmarks import BENCHMARKS
from specviz.data.decision import Choices
from specviz.data.featureset import FeatureSet
from specviz.data.home import home_folder
from specviz.data.listing import sets_in
from specviz.data.load import FILES, load
from specviz.data.outputs import check_outputs
from specviz.display import terminal
from specviz.display.result import Result
from specviz.display.sections import Section, unfolded
from specviz.errors import InputError
from specviz.studies.alignment import named_apart
from specviz.studies.cache import ResultCache
from specviz.studies.workbench import Workbench
from specviz.text import Option, as_flag, joined, option, printable, with_flags

_INPUTS = (*FILES, "head")
_OUTPUTS = {"report": "report", "save_weights": "weights"}
_STANDARD_OUTPUT = 1


def add_choices(parser: argparse.ArgumentParser, only: Collection[str] | None = None) -> None:
    for each in fields(Choices):
        if only is not None and each.name not in only:
            continue
        flag, options = Option(each.name).as_flag, each.metadata["options"]
        meaning = f"{each.metadata['title'].lower()}: {each.metadata['meaning']}"
        if options:
            parser.add_argument(flag, choices=options, help=meaning)
        else:
            parser.add_argument(flag, metavar="KEY", help=meaning)


def add_file_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("file", metavar="FILE", help="a file, a folder, library:NAME, demo:NAME or synthetic:d=64")
    add("--labels", metavar="FILE", help="labels, if they are in a file of their own")
    add("--test", metavar="FILE", help="your own test rows")
    add("--test-labels", metavar="FILE", help="their labels, if in a file of their own")
    add("--prior", metavar="FILE", help="your own prior rows; labels in it are not read")


def add_benchmark_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    names = ", ".join(benchmark.name for benchmark in BENCHMARKS)
    add("--root", metavar="DIR", help=f"torchvision's root, for torchvision:NAME: {names}")
    add("--download", action="store_true", help="let torchvision fetch the benchmark to its root")


def add_reading_arguments(parser: argparse.ArgumentParser) -> None:
    groups = "the patient, video or image behind each row, or none"
    parser.add_argument("--groups", metavar="COLUMN|FILE", help=groups)
    add_choices(parser)


def add_settings(parser: argparse.ArgumentParser, command: str) -> None:
    for name, declaration in DECLARED.items():
        flag, kind = declaration.flag, declaration.kind
        if flag is None or command not in flag.commands:
            continue
        meaning, default = flag.help, getattr(Settings, name)
        if isinstance(kind, Number) and default is not None:
            meaning += f" (default {default:g})"
        parser.add_argument(Option(name).as_flag, help=meaning, **_parsing(kind))


def _parsing(kind: Kind) -> dict[str, Any]:
    match kind:
        case Switch():
            return {"action": "store_true"}
        case Number(whole=True):
            return {"type": int, "metavar": "N"}
        case Number(or_word=""):
            return {"type": float, "metavar": "X"}
        case Number():
            return {"type": partial(_number_or, kind.or_word), "metavar": "X"}
        case OneOf():
            return {"choices": kind.words}
        case SeveralOf():
            return {"action": "append", "choices": kind.words}
        case Name():
            return {"metavar": "NAME"}
        case FromFile():
            return {"metavar": "FILE"}


def add_shared_arguments(parser: argparse.ArgumentParser, command: str) -> None:
    add = parser.add_argument
    add_settings(parser, command)
    add_reading_arguments(parser)
    add("--json", action="store_true", help="print one JSON document")
    add("--report", type=Path, metavar="FILE", help="also write a report: .html, .md or .tex")
    add("--details", action="store_true", help="print all that was found, not just the answer")
    add("--no-cache", action="store_true", help="neither read nor keep results on disk")


def settings_from(arguments: argparse.Namespace) -> Settings:
    """All but the head, which can only be read beside its features."""
    if arguments.tune and arguments.C not in (None, "cv"):
        by_hand = joined([option("center", True), option("intercept", True), option("C", "X")])
        raise InputError(
            option("tune", True) + " chooses C. To fix it yourself, use " + by_hand + "."
        )
    given = {}
    for name, declaration in DECLARED.items():
        value = getattr(arguments, name, None)
        if value is not None and not isinstance(declaration.kind, FromFile):
            given[name] = value
    return Settings(**given)


def reading_options(arguments: argparse.Namespace) -> dict[str, Any]:
    names = (*FILES, *(each.name for each in fields(Choices)))
    return {name: getattr(arguments, name, None) for name in names}


def benches_from(files: Sequence[str], arguments: argparse.Namespace) -> list[Workbench]:
    files = [str(each) for file in files for each in sets_in(file)]
    sets = [load(library.resolved(file), **reading_options(arguments)) for file in files]
    return benches_of(sets, files, arguments)


def benches_of(
    sets: Sequence[FeatureSet], origins: Sequence[str], arguments: argparse.Namespace
) -> list[Workbench]:
    print_notes(dict.fromkeys(note for each in sets for note in each.notes))
    cache = cache_from(arguments)
    return [Workbench(each, cache) for each in named_apart(sets, origins)]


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
    print(terminal.render(unfolded(sections, details), as_flag))


def print_json(document: dict[str, Any]) -> None:
    print(json.dumps(document, indent=1, allow_nan=False))


def _number_or(word: str, text: str) -> float | str:
    try:
        return text if text == word else float(text)
    except ValueError:
        raise argparse.ArgumentTypeError(f"{text} is neither a number nor {word}") from None
