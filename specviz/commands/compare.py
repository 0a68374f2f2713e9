"""`specviz compare`: score and rank several encoders."""

import argparse
import sys
from dataclasses import replace

from specviz.commands import shared
from specviz.data.load import load
from specviz.studies.comparison import Comparison, compare
from specviz.studies.workbench import Workbench


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("files", metavar="FILE", nargs="+", help="features of the same images, one an encoder")
    add("--labels", metavar="FILE", help="labels for all of them, if in a file of their own")
    add("--max-labels", type=int, metavar="N", help="let the scores read only N labels")
    shared.add_shared_arguments(parser)


def run(arguments: argparse.Namespace) -> None:
    settings = shared.settings_from(arguments)
    shared.check_writable(arguments.report)
    options = shared.reading_options(arguments)
    sets = [load(file, labels=arguments.labels, **options) for file in arguments.files]
    names = [each.name for each in sets]
    sets = [  # a/features.npz and b/features.npz must not both be called "features"
        replace(each, name=file) if names.count(each.name) > 1 else each
        for each, file in zip(sets, arguments.files, strict=True)
    ]
    cache = shared.cache_from(arguments)
    with shared.progress_bar() as progress:
        benches = [Workbench(each, cache) for each in sets]
        comparison = compare(benches, settings, arguments.max_labels, progress=progress)
    for warning in comparison.warnings:
        print(f"Warning: {warning}", file=sys.stderr)
    if arguments.report:
        from specviz.figures.report import comparison_report

        shared.write(arguments.report, comparison_report(sets, comparison).encode())
    if arguments.json:
        shared.print_json(comparison.to_dict())
    else:
        _print_tables(comparison)


def _print_tables(comparison: Comparison) -> None:
    from specviz.figures import tables

    sections = {
        "By S (certificates follow the paper formula, which is no guarantee)": tables.ranking_by_s,
        "Scores": tables.scores,
        "Ranks": tables.ranks,
        "Agreement with held-out accuracy": tables.scoreboard,
    }
    for title, make in sections.items():
        print(title, tables.as_text(make(comparison)).to_string(index=False), "", sep="\n")
