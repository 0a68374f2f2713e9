"""`specviz extract`: run an encoder over images."""

import argparse
import re
import sys
from dataclasses import fields
from typing import Any

from tqdm import tqdm

from specviz.commands import shared
from specviz.extract.presets import PIXELS, PRESETS
from specviz.extract.request import ENCODER_POOLINGS, TABLE_CHOICES, Request


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("images", metavar="IMAGES", help="a folder, a zip or an IDX file")
    models = f"a timm name, hf:OWNER/MODEL, {PIXELS}, or a preset: {', '.join(PRESETS)}"
    add("--model", required=True, metavar="NAME", help=models)
    add("--out", required=True, metavar="PATH", help="a folder, or a file ending in .npz")
    add("--labels", metavar="FILE", help="a table of file names and labels, or IDX labels")
    shared.add_choices(parser, TABLE_CHOICES)
    add_image_arguments(parser)
    add("--weights", metavar="PATH", help="local weights: a file for timm, a folder for hf:")
    add("--size", type=int, metavar="N", help="input size in pixels (default: the model's)")
    add("--pooling", choices=ENCODER_POOLINGS, help="default: the model's usual one")
    add("--limit", type=int, metavar="N", help="take a seeded sample of N images")
    add("--half", action="store_true", help="store float16")
    add("--device", default="auto", metavar="D", help="auto, cpu, cuda, cuda:1, mps")
    add("--full-precision", action="store_true", help="no mixed precision on a GPU")
    add("--batch-size", type=int, metavar="N")
    add("--workers", type=int, metavar="N", help="decoding processes, or Ray workers with --ray")
    add("--shard", type=_shard, default=(0, 1), metavar="I/N", help="do share I (0 to N-1) of N")
    add("--ray", metavar="ADDRESS", help="run on this Ray cluster, or on 'local'")


def add_image_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("--class-names", metavar="FILE", help="names for numbered classes, one a line")
    add("--class-level", metavar="N|all", help="which of nested folders is the class, from 1")
    scale = "the values that are black and white in images of more than 8 bits"
    add("--pixel-range", type=float, nargs=2, metavar=("LOW", "HIGH"), help=scale)


def run(arguments: argparse.Namespace) -> None:
    from specviz.extract.run import extract

    request = Request(**{field.name: getattr(arguments, field.name) for field in fields(Request)})
    bars: list[tqdm[Any]] = []

    def count(done: int, total: int) -> None:
        if not bars:
            interval = 0.2 if sys.stderr.isatty() else 10
            bars.append(tqdm(initial=done, total=total, unit="image", mininterval=interval))
        bars[0].update(done - bars[0].n)

    try:
        outcome = extract(request, count, arguments.shard, arguments.ray)
    finally:
        for bar in bars:
            bar.close()
    if outcome.finished:
        _describe(request.out)
    else:
        print(
            f"This shard is done. {outcome.parts_missing} parts are left to the others; "
            f"the last to finish writes {request.out}.",
            file=sys.stderr,
        )


def _describe(out: str) -> None:
    from specviz.data.load import load

    stored = load(out)
    skipped = [
        f"Skipped {each['image']}: {each['reason']}" for each in stored.provenance["skipped"]
    ]
    summary = (
        f"{out} holds {stored.n:,} rows of {stored.d} features in {len(stored.classes)} classes, "
        f"from {stored.provenance['checkpoint']}."
    )
    shared.print_notes([*stored.notes, *skipped, summary])


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if match is None or int(match[1]) >= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text} is not I/N with I from 0 to N-1, such as 0/4")
    return int(match[1]), int(match[2])
