"""What the command shows before the first image is encoded."""

import io
import subprocess
import sys

import numpy as np
from PIL import Image

from specviz.data.images.decode import range_of
from tests.helpers import write_images

# The listing says on the command's own stream that it has begun.
_WATCHED = """
import os, sys
from specviz.cli import main
walk = os.walk
def watched(*arguments, **options):
    print("\\nwalking, with torch:", "torch" in sys.modules, file=sys.stderr)
    return walk(*arguments, **options)
os.walk = watched
main(sys.argv[1:])
"""


def test_progress_shows_before_the_listing_and_before_torch(tmp_path):
    images = write_images(tmp_path / "images")
    arguments = ["extract", images, "--model", "pixels", "--out", tmp_path / "out"]
    shown = subprocess.run(
        [sys.executable, "-c", _WATCHED, *arguments], capture_output=True, text=True, check=True
    ).stderr
    steps = ["Listing the images", "torch: False", "Checking the images", "Loading the encoder"]
    places = [shown.index(step) for step in [*steps, "12/12"]]
    assert places == sorted(places)


def test_only_deep_pngs_are_opened_in_the_search_for_a_scale(monkeypatch):
    def saved(pixels, kind):
        file = io.BytesIO()
        Image.fromarray(pixels).save(file, kind)
        return file.getvalue()

    shallow = saved(np.full((4, 4), 200, np.uint8), "PNG")
    files = {
        "shallow.png": shallow,
        "cut.png": shallow[:20],
        "deep.png": saved(np.full((4, 4), 1000, np.uint16), "PNG"),
        "misnamed.png": saved(np.full((4, 4), 4000, np.uint16), "TIFF"),
    }
    opened, shares, open_image = [], [], Image.open
    monkeypatch.setattr(Image, "open", lambda file: opened.append(file) or open_image(file))

    def scale(names):
        return range_of(names, lambda n: io.BytesIO(files[n]), lambda _, s: shares.append(s))

    assert scale(files) == (0, 4095)
    assert (len(opened), shares) == (2, [0, 0.25, 0.5, 0.75])
    assert scale(["deep.png"]) == (0, 1023)
