"""python -m benchmarks [NAME ...] [--data FOLDER]"""

import argparse
import importlib
import os
import platform
import tempfile
from pathlib import Path

from benchmarks.measure import Options

USUAL = (
    "fitting",
    "tuning",
    "training",
    "picking",
    "scaling",
    "wide",
    "budget",
    "extraction",
    "dashboard",
    "redraws",
    "visitors",
)
SLOW = ("imagenet",)


def main() -> None:
    parser = argparse.ArgumentParser(prog="benchmarks")
    parser.add_argument("names", nargs="*", help=f"default: {' '.join(USUAL)}; also {SLOW[0]}")
    parser.add_argument(
        "--data",
        type=Path,
        default=os.environ.get("SPECVIZ_REFERENCE_DATA"),
        help="a folder with train.npz, test.npz and prior.npz (default: the DINOv2-S demo)",
    )
    parser.add_argument("--device", default="cpu", help="for extraction and ImageNet's shape")
    arguments = parser.parse_args()
    if unknown := set(arguments.names) - {*USUAL, *SLOW}:
        parser.error(f"there is no benchmark {unknown.pop()}")
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    for name in arguments.names or USUAL:
        print(f"\n{name}", flush=True)
        with tempfile.TemporaryDirectory() as folder:
            os.environ["SPECVIZ_HOME"] = str(Path(folder) / "home")
            options = Options(Path(folder), arguments.data, arguments.device)
            importlib.import_module(f"benchmarks.{name}").run(options)


if __name__ == "__main__":
    main()
