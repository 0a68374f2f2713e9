"""Small copies of the images behind feature rows, where those images are still at hand."""

import base64
import io
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path

from PIL import Image, ImageOps

from specviz.data.benchmarks import BENCHMARKS
from specviz.data.featureset import FeatureSet
from specviz.data.images.changes import State, states
from specviz.data.images.containers import Container, Folder, open_image
from specviz.data.images.decode import PixelRange
from specviz.data.images.find import open_container
from specviz.data.images.from_torchvision import open_packed
from specviz.errors import InputError

_MOST_PIXELS = 84  # a side. A smaller image is left for the browser to enlarge.


def thumbnails(feature_set: FeatureSet, rows: Iterable[int]) -> dict[int, str]:
    """PNG data addresses by row, for the rows whose image is still the one that was encoded."""
    container = _container_of(feature_set)
    if container is None or feature_set.ids is None:
        return {}
    found = states(feature_set, container, rows)
    names = {row: str(feature_set.ids[row]) for row in found if found[row] is State.SAME}
    return thumbnails_of(container, names, feature_set.provenance.get("pixel_range"))


def image_states(feature_set: FeatureSet, rows: Iterable[int]) -> dict[int, State]:
    """They say why a row has no thumbnail. There are none if no image is at hand."""
    container = _container_of(feature_set)
    return {} if container is None else states(feature_set, container, rows)


def _container_of(feature_set: FeatureSet) -> Container | None:
    images = feature_set.provenance.get("images")
    if feature_set.ids is None or feature_set.folder is None or not images:
        return None
    try:
        path = feature_set.folder / Path(str(images.get("path")))
        return _opened(path, path.stat().st_mtime_ns, str(images.get("benchmark")))
    except (InputError, OSError):
        return None


@lru_cache(maxsize=2)
def _opened(path: Path, modified: int, benchmark_name: str) -> Container:
    """Kept, since opening an IDX file or a packed benchmark unpacks all of it."""
    for benchmark in BENCHMARKS:
        if benchmark.name == benchmark_name:
            return open_packed(benchmark, path) if benchmark.is_packed else Folder(path)
    return open_container(path)


def thumbnails_of(
    container: Container, names: Mapping[int, str], pixel_range: PixelRange | None
) -> dict[int, str]:
    found = {}
    for row, name in names.items():
        try:
            image = open_image(container, name, pixel_range)
            side = min(max(image.size), _MOST_PIXELS)
            image = ImageOps.pad(image, (side, side), Image.Resampling.BILINEAR)
        except Exception:  # moved or unreadable: the row is shown without it
            continue
        image.save(png := io.BytesIO(), "PNG")
        found[row] = "data:image/png;base64," + base64.b64encode(png.getvalue()).decode()
    return found
