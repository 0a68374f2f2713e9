"""Small copies of the images behind feature rows, where those images are still at hand."""

import base64
import io
from collections.abc import Iterable
from pathlib import Path

from PIL import Image, ImageOps

from specviz.data.featureset import FeatureSet
from specviz.data.images.containers import Container
from specviz.data.images.find import open_container
from specviz.errors import InputError

_SIZE = (84, 84)


def thumbnails(feature_set: FeatureSet, rows: Iterable[int]) -> dict[int, str]:
    """PNG data addresses by row, for the rows whose image can be read."""
    images = feature_set.provenance.get("images")
    if feature_set.ids is None or feature_set.folder is None or not images:
        return {}
    try:
        container = open_container(feature_set.folder / Path(str(images.get("path"))))
    except (InputError, OSError):
        return {}
    found = {row: _thumbnail(container, str(feature_set.ids[row])) for row in rows}
    return {row: address for row, address in found.items() if address is not None}


def _thumbnail(container: Container, name: str) -> str | None:
    try:
        image = ImageOps.pad(container.open(name), _SIZE, Image.Resampling.BILINEAR)
    except Exception:  # moved, replaced or unreadable: the row is shown without it
        return None
    png = io.BytesIO()
    image.save(png, "PNG")
    return "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
