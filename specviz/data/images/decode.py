"""Any image file as upright 8-bit RGB."""

import math
from collections.abc import Callable, Iterable
from typing import IO

import numpy as np
from PIL import Image, ImageOps, TiffImagePlugin

from specviz.errors import InputError
from specviz.progress import Progress, silent

PixelRange = tuple[float, float]  # the values that become black and white
_MAY_BE_DEEP = (".png", ".tif", ".tiff", ".pgm", ".pnm", ".jp2", ".j2k", ".jpx")
_PNG_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_PNG_DEPTH_AT = 24


def decode(file: IO[bytes], pixel_range: PixelRange | None = None) -> Image.Image:
    """`pixel_range` is for an image of more than 8 bits. Without it, the image sets its own."""
    with Image.open(file) as stored:
        image = ImageOps.exif_transpose(stored)
    if _is_deep(image):
        # Pillow's own conversion clips at 255, which turns a 16-bit image white.
        pixels = np.nan_to_num(np.asarray(image, dtype=np.float64))
        low, high = pixel_range or _rounded_out(pixels.min(), pixels.max(), image.mode == "F")
        shares = np.clip((pixels - low) / (high - low), 0, 1)
        image = Image.fromarray(np.rint(shares * 255).astype(np.uint8))
    if image.has_transparency_data:
        # The colour under a transparent pixel is arbitrary, so show it on white as a viewer would.
        white = Image.new("RGBA", image.size, "white")
        image = Image.alpha_composite(white, image.convert("RGBA"))
    return image if image.mode == "RGB" else image.convert("RGB")


def bands_of_tiff(file: IO[bytes]) -> int:
    """From the header, which Pillow can read even where it cannot read the pixels. 0 if no TIFF."""
    file.seek(0)
    header = file.read(16)
    is_big = header[2:3] == b"+"
    try:
        tags = TiffImagePlugin.ImageFileDirectory_v2(header if is_big else header[:8])
        file.seek(tags.next or 0)
        tags.load(file)
        return int(tags[TiffImagePlugin.SAMPLESPERPIXEL])
    except Exception:  # another format, or damaged in whatever way
        return 0


def range_of(
    names: Iterable[str], open_file: Callable[[str], IO[bytes]], progress: Progress = silent
) -> PixelRange | None:
    """One scale for all the images of more than 8 bits, or None if there are none."""
    extremes = []
    has_fractions = False
    brightest_colour: dict[str, int] = {}
    candidates = [name for name in names if name.lower().endswith(_MAY_BE_DEEP)]
    for at, name in enumerate(candidates):
        progress("Checking the images", at / len(candidates))
        try:
            with open_file(name) as file:
                if _is_shallow_png(file):
                    continue
                image = Image.open(file)
                if _is_deep(image):
                    pixels = np.asarray(image)
                    extremes += [
                        pixels[np.isfinite(pixels)].min(),
                        pixels[np.isfinite(pixels)].max(),
                    ]
                    has_fractions |= image.mode == "F"
                elif ";16" in str(image.tile) and max(brightest_colour.values(), default=0) < 64:
                    brightest_colour[name] = int(np.asarray(image.convert("RGB")).max())
        except Exception:  # it is listed as unreadable when it is decoded
            continue
    if brightest_colour and max(brightest_colour.values()) < 64:
        raise InputError(
            f"{next(iter(brightest_colour))} and others have 16 bits a colour and use only the low "
            "ones, so Pillow would read them nearly black. Convert them to 8 bits first."
        )
    return _rounded_out(min(extremes), max(extremes), has_fractions) if extremes else None


def _is_shallow_png(file: IO[bytes]) -> bool:
    """A PNG has its bit depth at a fixed place, which spares Pillow's slower reading of it."""
    header = file.read(_PNG_DEPTH_AT + 1)
    return header.startswith(_PNG_START) and header[_PNG_DEPTH_AT] <= 8


def _is_deep(image: Image.Image) -> bool:
    return image.mode.startswith("I") or image.mode == "F"


def _rounded_out(low: float, high: float, has_fractions: bool) -> PixelRange:
    """Up to a whole number of bits, so that a train and a test set mostly get the same scale."""
    low, high = min(float(low), 0), float(high)
    if low < 0 or (has_fractions and 1 < high < 128):
        return low, max(high, low + 1e-9)
    if has_fractions and high <= 1:
        return 0, 1
    return 0, 2 ** math.ceil(math.log2(max(high, 1) + 1)) - 1
