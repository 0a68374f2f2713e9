"""`specviz extract`: run an encoder over images."""

import argparse
import re
import sys
from contextlib import closing
from dataclasses import fields
from functools import partial
from pathlib import Path
from typing import Any

from tqdm import tqdm

from specviz.commands import shared
from specviz.data.encoder_record import encoder_title
from specviz.extract.overrides import NORMALISATIONS
from specviz.extract.presets import PIXELS, PRESETS
from specviz.extract.request import ENCODER_POOLINGS, TABLE_CHOICES, Request, several
from specviz.text import printable


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("images", metavar="IMAGES", help="a folder, a zip, an IDX file or torchvision:NAME")
    models = f"a timm name, hf:OWNER/MODEL, {PIXELS}, or a preset: {', '.join(PRESETS)}"
    add("--model", required=True, action="append", metavar="NAME", help=f"{models}; repeatable")
    add(
        "--out",
        required=True,
        metavar="PATH",
        help="a folder, or for one set a file ending in .npz",
    )
    add(
        "--update",
        action="store_true",
        help="bring the sets at --out up to date, encoding only new and changed images",
    )
    add("--labels", metavar="FILE", help="a table of file names and labels, or IDX labels")
    add("--test", metavar="LIST", help="a list or a table that names the test images")
    shared.add_choices(parser, TABLE_CHOICES)
    add_image_arguments(parser)
    add(
        "--weights",
        action="append",
        metavar="PATH",
        help="a checkpoint, or a folder for hf:; repeatable",
    )
    add("--weights-key", metavar="KEY", help="which backbone of a checkpoint, such as teacher")
    add(
        "--normalise",
        metavar=f"{'|'.join(NORMALISATIONS)}|MEAN/STD",
        help="how the pixels were normalised in training (default: the model's)",
    )
    add(
        "--model-option",
        action="append",
        metavar="KEY=VALUE",
        help="a setting of the architecture, such as num_heads=12; repeatable",
    )
    add(
        "--layer",
        action="append",
        dest="layers",
        metavar="NAME|all",
        help="one set a layer; repeatable",
    )
    add("--size", type=int, metavar="N", help="input size in pixels (default: the model's)")
    add("--pooling", choices=ENCODER_POOLINGS, help="default: the model's usual one")
    add("--half", action="store_true", help="store float16")
    add("--device", default="auto", metavar="D", help="auto, cpu, cuda, cuda:1, mps")
    add("--full-precision", action="store_true", help="no mixed precision on a GPU")
    add("--fast", action="store_true", help="use bfloat16 on a CPU that gains from it")
    add("--batch-size", type=int, metavar="N")
    add("--workers", type=int, metavar="N", help="decoding processes, or Ray workers with --ray")
    add("--shard", type=_shard, default=(0, 1), metavar="I/N", help="do share I (0 to N-1) of N")
    add("--ray", metavar="ADDRESS", help="run on this Ray cluster, or on 'local'")


def add_image_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    shared.add_benchmark_arguments(parser)
    add("--class-names", metavar="FILE", help="names for numbered classes, one a line")
    add("--class-level", metavar="N|all", help="which of nested folders is the class, from 1")
    scale = "the values that are black and white in images of more than 8 bits"
    add("--pixel-range", type=float, nargs=2, metavar=("LOW", "HIGH"), help=scale)
    add("--limit", type=int, metavar="N", help="take a seeded sample of N images")


def request_from(given: dict[str, Any]) -> Request:
    """Of the flags that are its fields."""
    return Request(
        **{each.name: given[each.name] for each in fields(Request) if each.name in given}
    )


def run(arguments: argparse.Namespace) -> None:
    from specviz.extract.run import extract_all
    from specviz.extract.update import NEW_BOUND

    weights = arguments.weights or []
    first = request_from(vars(arguments) | {"model": "", "weights": next(iter(weights), None)})
    requests = several(first, arguments.model, weights)
    with closing(_Bars()) as bars:
        outcomes = extract_all(
            requests,
            lambda each: partial(bars.count, each),
            arguments.shard,
            arguments.ray,
            progress=bars.prepare,
            remark=bars.remark,
        )
    if all(outcome.finished for outcome in outcomes):
        lines = [line for outcome in outcomes for out in outcome.sets for line in _describe(out)]
        for request, outcome in zip(requests, outcomes, strict=True):
            if outcome.changes:
                lines.append(f"{request.name or request.out}: {outcome.changes}")
        if any(outcome.changes and outcome.changes.replaced for outcome in outcomes):
            lines.append(NEW_BOUND)
        shared.print_notes(dict.fromkeys(lines))
    else:
        left = sum(outcome.parts_missing for outcome in outcomes)
        shared.print_notes(
            [
                f"This shard is done. {left} parts are left to the others; the last to finish "
                f"writes {first.out}."
            ]
        )


class _Bars:
    """One bar at a time: a passing one for each stage of preparation, a lasting one for a model."""

    def __init__(self) -> None:
        self._bar: tqdm[Any] | None = None
        self._subject: str | Request | None = None
        self._interval = 0.2 if sys.stderr.isatty() else 10
        self._said: set[str] = set()

    def prepare(self, stage: str, share: float) -> None:
        layout = "{desc}: {percentage:.0f}%" if share else "{desc}"
        bar = self._bar_of(stage, desc=stage, total=1.0, leave=False, bar_format=layout)
        bar.bar_format = layout
        bar.update(share - bar.n)

    def count(self, request: Request, done: int, total: int) -> None:
        name = printable(request.name or "")
        bar = self._bar_of(request, desc=name, initial=done, total=total, unit="image")
        bar.total = total
        bar.update(done - bar.n)

    def remark(self, sentence: str) -> None:
        if sentence not in self._said:  # several models may give the same one
            self._said.add(sentence)
            with tqdm.external_write_mode(sys.stderr):
                shared.print_notes([sentence])

    def close(self) -> None:
        if self._bar is not None:
            self._bar.close()

    def _bar_of(self, subject: str | Request, **looks: Any) -> "tqdm[Any]":
        if self._bar is None or subject != self._subject:
            self.close()
            self._subject = subject
            self._bar = tqdm(mininterval=self._interval, **looks)
        return self._bar


def _describe(out: Path) -> list[str]:
    from specviz.data.load import load

    stored = load(out)
    skipped = [
        f"Skipped {each['image']}: {each['reason']}" for each in stored.provenance["skipped"]
    ]
    is_own = "weights" in stored.provenance
    source = encoder_title(stored.provenance) if is_own else stored.provenance["checkpoint"]
    summary = (
        f"{out} holds {stored.n:,} rows of {stored.d} features in {len(stored.classes)} classes, "
        f"from {source}."
    )
    return [*stored.notes, *skipped, summary]


def _shard(text: str) -> tuple[int, int]:
    match = re.fullmatch(r"(\d+)/(\d+)", text)
    if match is None or int(match[1]) >= int(match[2]):
        raise argparse.ArgumentTypeError(f"{text} is not I/N with I from 0 to N-1, such as 0/4")
    return int(match[1]), int(match[2])
