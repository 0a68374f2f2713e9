"""Whether a path is meant as images or as features, where it may hold both."""

from dataclasses import dataclass
from pathlib import Path

from specviz.data.benchmarks import names_a_benchmark
from specviz.data.images.containers import Idx, is_image
from specviz.data.images.find import holds_images, open_container
from specviz.data.listing import list_source
from specviz.data.names import is_untitled
from specviz.data.readers.entry import Entries
from specviz.data.readers.formats import NoArrays
from specviz.data.sidecar import may_be_facts
from specviz.errors import InputError

_MOST_UNTITLED_FACTS = 16  # columns, such as a box or a few landmarks


@dataclass(frozen=True)
class Contents:
    has_images: bool  # that an extraction would read
    has_features: bool  # as against tables about the images
    fault: str = ""  # why its other files could not be read


def contents_of(path: Path) -> Contents:
    if names_a_benchmark(str(path)):
        return Contents(True, False)
    if not holds_images(path):
        return Contents(False, True)
    container = open_container(path)
    if isinstance(container, Idx):
        return Contents(True, False)
    try:
        entries = list_source(path).entries
    except NoArrays:
        return Contents(True, False)
    except InputError as error:
        return Contents(True, False, error.message)
    return Contents(True, not _are_about(entries, sum(map(is_image, container.names()))))


def _are_about(entries: Entries, images: int) -> bool:
    """Tables about images have loose columns, and about one row for each image."""
    titled = {key: entry for key, entry in entries.items() if not is_untitled(key)}
    untitled = [entry for key, entry in entries.items() if key not in titled]
    if any(entry.is_matrix for entry in untitled) or not may_be_facts(titled):
        return False
    files = [entry.file for entry in untitled]
    if max(map(files.count, set(files)), default=0) > _MOST_UNTITLED_FACTS:
        return False
    lengths = [entry.length for entry in entries.values() if entry.is_vector]
    return not lengths or min(lengths) <= 2 * images
