"""The `specviz` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence

from specviz import __version__
from specviz.commands import analyze, compare, extract, inspect, predict, serve, shift
from specviz.commands.shared import print_notes
from specviz.errors import InputError

_COMMANDS = {
    "analyze": (analyze, "spectrum, probe, paper formula and certificates of one feature set"),
    "compare": (compare, "recommend, score and rank several encoders"),
    "predict": (predict, "apply saved weights to new images or features"),
    "shift": (shift, "what becomes of a source's probe on other images"),
    "inspect": (inspect, "what would be read from a file or from images, and why"),
    "extract": (extract, "run an encoder over images"),
}


def main(argv: Sequence[str] | None = None) -> int:
    parser = argparse.ArgumentParser(
        prog="specviz", description="With no command, opens the dashboard."
    )
    parser.add_argument("--version", action="version", version=f"specviz {__version__}")
    serve.add_arguments(parser)
    parser.set_defaults(run=serve.run)
    commands = parser.add_subparsers(metavar="COMMAND")
    for name, (module, summary) in _COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=summary)
        module.add_arguments(command)
        command.set_defaults(run=module.run)
    arguments = parser.parse_args(argv)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a class name may not fit the terminal's encoding
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        arguments.run(arguments)
    except InputError as error:
        print_notes([error.message], "specviz: ")
        return 2
    except BrokenPipeError:  # the reader, such as head, has seen enough
        # Or Python would fail once more as it exits, on what is still in the buffer.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except OSError as error:
        print_notes([f"{error.filename or 'a file'}: {error.strerror or error}."], "specviz: ")
        return 2
    except KeyboardInterrupt:
        print("specviz: stopped.", file=sys.stderr)
        return 130
    return 0
