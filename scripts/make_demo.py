"""Remake assets/demo from Fashion-MNIST, through `specviz extract` itself.

    python scripts/make_demo.py /usr/share/datasets/fashion-mnist [NAME ...]

A feature set that is already there is left alone, and an interrupted one resumes.
"""

import argparse
import gzip
import struct
import subprocess
import sys
from pathlib import Path

import numpy as np
from scipy import ndimage
from sklearn.datasets import load_digits

from specviz.arrays import Array
from specviz.data.images.containers import read_idx

DEMO = Path(__file__).resolve().parent.parent / "assets" / "demo"
IMAGES = 6000
TARGET_IMAGES = 1500
ENCODERS = {
    "pixels": "pixels",
    "resnet18": "resnet18",
    "dinov2-small": "hf:facebook/dinov2-small",
    "vit-base": "hf:google/vit-base-patch16-224",
    "mae-base": "hf:facebook/vit-mae-base",
}
FOOTWEAR = (5, 7, 9)


def write_idx(folder: Path, name: str, images: Array, labels: Array) -> Path:
    for kind, array in (("labels-idx1", labels), ("images-idx3", images)):
        header = bytes([0, 0, 8, array.ndim]) + struct.pack(f">{array.ndim}I", *array.shape)
        values = np.clip(np.rint(array), 0, 255).astype(np.uint8).tobytes()
        path = folder / f"{name}-{kind}-ubyte.gz"
        path.write_bytes(gzip.compress(header + values, mtime=0))
    return path


def shift_targets(images: Array, labels: Array) -> dict[str, tuple[Array, Array]]:
    """Seven targets, from images that the source does not hold."""
    clean, truth = images[:TARGET_IMAGES].astype(float), labels[:TARGET_IMAGES]
    noise = np.random.default_rng(0).normal(0, 40, clean.shape)
    shoes = np.flatnonzero(np.isin(labels, FOOTWEAR))[:TARGET_IMAGES]
    digits = load_digits()
    return {
        "held-out": (clean, truth),
        "blur": (ndimage.gaussian_filter(clean, (0, 1.2, 1.2)), truth),
        "noise": (clean + noise, truth),
        "rotation": (ndimage.rotate(clean, 45, axes=(1, 2), reshape=False, order=1), truth),
        "inversion": (255 - clean, truth),
        "footwear": (images[shoes], labels[shoes]),
        "digits": (digits.images[:TARGET_IMAGES] * 255 / 16, digits.target[:TARGET_IMAGES]),
    }


def extract(images: Path, model: str, out: Path, named: bool = True) -> None:
    command = [sys.executable, "-m", "specviz", "extract", str(images), "--model", model]
    command += ["--out", str(out), "--half", "--full-precision"]
    if named:
        command += ["--class-names", str(DEMO / "classes.txt")]
    subprocess.run(command, check=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path, help="the four Fashion-MNIST files")
    parser.add_argument("names", nargs="*", help="make only these (default: all)")
    arguments = parser.parse_args()
    images = read_idx(arguments.folder / "train-images-idx3-ubyte.gz")
    labels = read_idx(arguments.folder / "train-labels-idx1-ubyte.gz")
    source = write_idx(DEMO, "fashion", images[:IMAGES], labels[:IMAGES])
    targets = shift_targets(images[IMAGES:], labels[IMAGES:])
    (DEMO / "shift").mkdir(exist_ok=True)
    for name in arguments.names or [*ENCODERS, *targets]:
        if name in ENCODERS:
            extract(source, ENCODERS[name], DEMO / f"{name}.npz")
        else:
            target = write_idx(DEMO / "shift", name, *targets[name])
            out = DEMO / "shift" / f"{name}.npz"
            extract(target, ENCODERS["dinov2-small"], out, named=name != "digits")
            for idx_file in target.parent.glob(f"{name}-*-ubyte.gz"):  # too large to ship
                idx_file.unlink()


if __name__ == "__main__":
    main()
