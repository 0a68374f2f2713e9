"""`specviz analyze`: one feature set, from spectrum to certificates."""

import argparse
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path
from typing import TypeVar

from specviz.analysis.export import certified_weights
from specviz.analysis.results import Analysis, Spectrum
from specviz.commands import shared
from specviz.data import library
from specviz.data.head import read_head
from specviz.data.load import load
from specviz.display.documents import strict
from specviz.display.sections import Heading, Section
from specviz.progress_bar import progress_bar
from specviz.studies.budget import check_target, label_budget
from specviz.studies.remedies import remedies
from specviz.studies.workbench import Workbench

Value = TypeVar("Value")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    shared.add_file_arguments(parser)
    add("--remedies", action="store_true", help="also try changes, and list those that help")
    add("--budget", type=float, metavar="X", help="also estimate the labels for a certificate of X")
    add("--save-weights", type=Path, metavar="FILE", help="write the certified weights as .npz")
    shared.add_shared_arguments(parser, "analyze")


def run(arguments: argparse.Namespace) -> None:
    settings = shared.settings_from(arguments)
    shared.check_files(arguments, arguments.file)
    if arguments.budget is not None:
        check_target(arguments.budget)
    feature_set = load(library.resolved(arguments.file), **shared.reading_options(arguments))
    shared.print_notes(feature_set.notes)
    if arguments.head:
        settings = replace(settings, head=read_head(arguments.head, feature_set))
    bench = Workbench(feature_set, shared.cache_from(arguments))
    needs_probe = arguments.save_weights or arguments.remedies or arguments.budget

    def computed(work: Callable[..., Value]) -> Value:
        with progress_bar() as progress:
            return work(bench, settings, progress)

    result: Analysis | Spectrum
    if feature_set.is_labelled or needs_probe:
        result = computed(Workbench.analysis)
    else:
        result = computed(Workbench.spectrum)
    document = result.to_dict()
    further: list[Section] = []
    if arguments.remedies:
        tried = computed(remedies)
        document["remedies"] = strict(tried.to_dict())
        further += [Heading(tried.title), *tried.sections()]
    if arguments.budget:
        budget = computed(label_budget)
        document["budget"] = budget.to_dict(arguments.budget)
        further += [Heading(budget.title), *budget.sections(), budget.needs(arguments.budget)]
    if arguments.save_weights and isinstance(result, Analysis):
        shared.write(arguments.save_weights, certified_weights(result))
    shared.deliver(result, [bench], settings, arguments)
    if arguments.json:
        shared.print_json(document)
    elif further:
        print()
        shared.print_sections(further)
