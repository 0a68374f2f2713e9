"""`specviz shift`: what becomes of a source's probe on other images."""

import argparse

from specviz.commands import shared
from specviz.progress_bar import progress_bar
from specviz.studies.shift import study_shift


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help="features of the images that you know")
    add("targets", metavar="TARGET", nargs="+", help="other images, through the same encoder")
    shared.add_shared_arguments(parser, "shift")


def run(arguments: argparse.Namespace) -> None:
    settings = shared.settings_from(arguments)
    shared.check_files(arguments, arguments.source, *arguments.targets)
    benches = shared.benches_from([arguments.source, *arguments.targets], arguments)
    with progress_bar() as progress:
        study = study_shift(benches, settings, progress)
    shared.deliver(study, benches, settings, arguments)
    if arguments.json:
        shared.print_notes(study.warnings, "Warning: ")
        shared.print_json(study.to_dict())
