"""`specviz predict`: saved weights applied to new images or features, as CSV."""

import argparse
import sys

from specviz.bounds import CERTIFICATES
from specviz.commands import shared
from specviz.data.arguments import take_choices
from specviz.display.frames import csv_line
from specviz.prediction import COLUMNS, predictions
from specviz.progress_bar import progress_bar
from specviz.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("weights", metavar="WEIGHTS", help="a file written by --save-weights")
    add("source", metavar="IMAGES|FILE", help="an image, a folder or zip of them, or features")
    keys = ", ".join(CERTIFICATES)
    add("--certificate", metavar="KEY", help=f"use the weights that this one covers: {keys}")
    add("--checkpoint", metavar="PATH", help="where the encoder's own weights are, if they moved")
    add("--device", default="auto", metavar="D", help="auto, cpu, cuda, cuda:1, mps")
    add("--workers", type=int, metavar="N", help="decoding processes")
    shared.add_benchmark_arguments(parser)
    shared.add_choices(parser)


def run(arguments: argparse.Namespace) -> None:
    with progress_bar() as progress:
        found = predictions(
            arguments.weights,
            arguments.source,
            arguments.certificate,
            arguments.checkpoint,
            arguments.device,
            arguments.workers,
            progress,
            take_choices(dict(vars(arguments))),
            arguments.root,
            arguments.download,
        )
    shared.print_notes(found.remarks())
    shared.print_notes(found.warnings, "Warning: ")
    is_terminal = sys.stdout.isatty()
    print(csv_line(COLUMNS))
    for name, predicted, probability in found.rows():
        texts = [str(name), predicted]
        if is_terminal:
            texts = [printable(text) for text in texts]
        print(csv_line([*texts, probability]))
    sys.stdout.flush()
