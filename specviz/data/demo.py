"""What ships in assets: real features of Fashion-MNIST, and the paper's table."""

import csv
from pathlib import Path

from specviz.data.home import dashboard_folder
from specviz.errors import InputError

PREFIX = "demo:"
ENCODERS = {
    "demo:dinov2-small": "DINOv2-S",
    "demo:vit-base": "ViT-B supervised",
    "demo:mae-base": "MAE-B",
    "demo:resnet18": "ResNet-18",
    "demo:pixels": "Raw pixels",
}
DEFAULT = "demo:dinov2-small"
TARGETS = {
    f"demo:shift/{name}": f"DINOv2-S, {name}"
    for name in ("held-out", "blur", "noise", "rotation", "inversion", "footwear", "digits")
}
"""Other images through the default encoder."""


def demo_path(address: str) -> Path:
    if address not in ENCODERS and address not in TARGETS:
        raise InputError(f"There is no {address}; the demos are {', '.join(ENCODERS | TARGETS)}.")
    return dashboard_folder() / "assets" / "demo" / f"{address.removeprefix(PREFIX)}.npz"


def paper_table(which: str) -> list[dict[str, str]]:
    """The rows of the paper's "main" or "ablation" table, as text: reported, not reproduced."""
    path = dashboard_folder() / "assets" / "paper_tables.csv"
    with path.open(encoding="utf-8", newline="") as file:
        return [row for row in csv.DictReader(file) if row["table"] == which]
