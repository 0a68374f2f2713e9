"""Sets of images as they lie on disk: folders, zips, a table of labels, IDX files, benchmarks."""

from specviz.data.images.find import find_images
from specviz.data.images.imageset import ImageSet

__all__ = ["ImageSet", "find_images"]
