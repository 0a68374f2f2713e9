"""python -m benchmarks.gpu [--device NAME] [--stand-in]"""

import argparse
import os
import sys
import tempfile
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from pkgutil import resolve_name
from unittest import mock

import torch

from benchmarks.gpu import certificates, features, timings
from benchmarks.gpu.session import Session
from benchmarks.gpu.sizes import REAL, SMALL
from specviz import InputError
from specviz.devices import DevicePicker

STAND_IN = "The stand-in computes on the CPU. No GPU is tested, and the times mean nothing."


def main(words: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(prog="make gpu")
    parser.add_argument("--device", help="such as cuda:1 or mps (default: torch's accelerator)")
    parser.add_argument("--stand-in", action="store_true", help="a small run without a GPU")
    arguments = parser.parse_args(words)
    with ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        stack.enter_context(mock.patch.dict(os.environ, SPECVIZ_HOME=str(folder / "home")))
        try:
            if arguments.stand_in:
                device = arguments.device or "cuda"
                stack.enter_context(resolve_name("tests.stand_in:stand_in")(device))
                return _run(Session(device, SMALL, folder), STAND_IN)
            device = _gpu(arguments.device or "auto")
            return _run(Session(device, REAL, folder), f"These are the results of {device}.")
        except InputError as error:
            print(f"FAILED: {error}", file=sys.stderr)
            return 2


def _gpu(asked: str) -> str:
    device = DevicePicker().pick(asked)
    if torch.device(device).type == "cpu":
        raise InputError(
            f"This needs a GPU, and torch {torch.__version__} was given none that works. Name one "
            "with ARGS='--device cuda:1', or try the command itself with ARGS=--stand-in."
        )
    return device


def _run(session: Session, scope: str) -> int:
    print(f"{session.device_name}, torch {torch.__version__}, {os.cpu_count()} cores. {scope}")
    print("\nExtraction against the CPU")
    features.check(session)
    print("\nCertificates against the CPU")
    certificates.check(session)
    if session.failures:
        print(f"\nFAILED: {'; '.join(session.failures)}.", file=sys.stderr)
        return 1
    print(f"\nBenchmarks. {scope}")
    timings.run(session)
    print(f"\nAll {session.checks} checks passed. {scope}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
