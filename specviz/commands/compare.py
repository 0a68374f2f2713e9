"""`specviz compare`: recommend, score and rank several encoders."""

import argparse
from dataclasses import replace
from pathlib import Path

from specviz.commands import shared
from specviz.data.layers import layer_sets
from specviz.progress_bar import progress_bar
from specviz.studies.comparison import compare
from specviz.studies.pick import weights_of_the_pick


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add(
        "files",
        metavar="FILE",
        nargs="+",
        help="features of the same images, or a folder of such sets",
    )
    add("--labels", metavar="FILE", help="labels for all of them, if in a file of their own")
    add("--max-labels", type=int, metavar="N", help="let the scores read only N labels")
    add("--quick", action="store_true", help="all but the resampled rival scores")
    add("--ordered", action="store_true", help="in the report, draw the sets as lines in order")
    layers = "a set for each layer of an array (n, layers, d), or of files called layer_N"
    add("--by-layer", action="store_true", help=layers)
    add("--save-weights", type=Path, metavar="FILE", help="write the pick's tuned probe as .npz")
    shared.add_shared_arguments(parser, "compare")


def run(arguments: argparse.Namespace) -> None:
    settings = shared.settings_from(arguments)
    shared.check_files(arguments, *arguments.files)
    if arguments.by_layer:
        sets, origins = layer_sets(arguments.files, **shared.reading_options(arguments))
        benches = shared.benches_of(sets, origins, arguments)
    else:
        benches = shared.benches_from(arguments.files, arguments)
    shows_scores = arguments.details or arguments.json or arguments.report
    with progress_bar() as progress:
        scored = None if shows_scores and not arguments.quick else 0
        comparison = compare(benches, settings, arguments.max_labels, scored, progress)
    if arguments.ordered or arguments.by_layer:
        comparison = replace(comparison, is_ordered=True)
    shared.deliver(comparison, benches, settings, arguments)
    if arguments.json:
        shared.print_notes(comparison.warnings, "Warning: ")
        shared.print_json(comparison.to_dict())
    if arguments.save_weights:
        with progress_bar() as progress:
            weights = weights_of_the_pick(benches, comparison, progress)
        shared.write(arguments.save_weights, weights)
        shared.print_notes([f"The pick's probe and its bound are in {arguments.save_weights}."])
