"""Any image file as upright 8-bit RGB."""

from typing import IO

import numpy as np
from PIL import Image, ImageOps


def decode(file: IO[bytes]) -> Image.Image:
    with Image.open(file) as stored:
        image = ImageOps.exif_transpose(stored)
    if image.mode.startswith("I") or image.mode == "F":
        image = _to_eight_bits(image)
    if image.has_transparency_data:
        # The colour under a transparent pixel is arbitrary, so show it on white as a viewer would.
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def _to_eight_bits(image: Image.Image) -> Image.Image:
    """Pillow's own conversion clips at 255, which turns a 16-bit image white."""
    pixels = np.asarray(image, dtype=np.float64)
    top = 65535.0
    if image.mode == "F":
        pixels = np.nan_to_num(pixels)
        top = next((limit for limit in (1.0, 255.0) if pixels.max() <= limit), top)
    return Image.fromarray(np.rint(np.clip(pixels / top, 0, 1) * 255).astype(np.uint8))
