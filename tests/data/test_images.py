import gzip
import io
import shutil
import struct

import numpy as np
import pytest
from PIL import Image

from specviz import InputError
from specviz.data.featureset import Role
from specviz.data.images import find_images
from specviz.data.images.decode import decode
from specviz.data.labels import decode_labels
from tests.helpers import write_images


def classes_of(images):
    return decode_labels(images.labels, images.classes).tolist()


def decoded(image, kind="PNG", **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return np.asarray(decode(io.BytesIO(file.getvalue())))


@pytest.mark.parametrize(
    ("mode", "colour", "kind", "expected"),
    [
        ("L", 90, "PNG", (90, 90, 90)),
        ("RGBA", (10, 20, 30, 255), "PNG", (10, 20, 30)),
        ("RGBA", (10, 20, 30, 0), "PNG", (255, 255, 255)),
        ("CMYK", (255, 0, 0, 0), "JPEG", (0, 255, 255)),
        ("I;16", 128 * 257, "PNG", (128, 128, 128)),
        ("F", 0.2, "TIFF", (51, 51, 51)),
    ],
)
def test_every_mode_becomes_the_right_rgb(mode, colour, kind, expected):
    np.testing.assert_allclose(
        decoded(Image.new(mode, (8, 8), colour), kind)[4, 4], expected, atol=2
    )


def test_exif_rotation_is_applied():
    upright = np.random.default_rng(0).integers(255, size=(6, 4, 3), dtype=np.uint8)
    exif = Image.Exif()
    exif[0x0112] = 6
    np.testing.assert_array_equal(decoded(Image.fromarray(np.rot90(upright)), exif=exif), upright)


def test_class_folders_and_their_zip(tmp_path):
    folder = write_images(tmp_path / "pets", ("cat", "dog", ".ipynb_checkpoints", "__MACOSX"), 2)
    (folder / "cat" / "._cat000.png").touch()
    (folder / "cat" / "notes.txt").touch()
    archive = shutil.make_archive(tmp_path / "pets", "zip", tmp_path, "pets")
    for images in (find_images(folder), find_images(tmp_path / archive)):
        assert classes_of(images) == ["cat", "cat", "dog", "dog"]
        assert images.open(3).size == (40, 32)


@pytest.mark.parametrize(
    ("splits", "roles"),
    [
        (("test", "train", "val"), (Role.TEST, Role.FREE, Role.FREE)),
        (("Train", "valid"), (Role.FREE, Role.TEST)),
        (("train",), (Role.FREE,)),
    ],
)
def test_split_folders(splits, roles, tmp_path):
    for split in splits:
        write_images(tmp_path / split, each=1)
    images = find_images(tmp_path)
    assert classes_of(images) == ["cat", "dog"] * len(splits)
    assert images.roles.tolist() == np.repeat(roles, 2).tolist()


def test_a_class_called_train_is_not_a_split(tmp_path):
    images = find_images(write_images(tmp_path, ("bus", "train"), 1))
    assert (classes_of(images), images.roles.tolist()) == (["bus", "train"], [0, 0])


def test_a_flat_folder_is_unlabelled_until_a_table_names_its_images(tmp_path):
    folder = write_images(tmp_path, ("all",), 4) / "all"
    assert find_images(folder).classes == ()
    rows = [
        "\ufeffMy labels;",
        "File;Label",
        "C:\\data\\ALL002.png;b",
        ";",
        "all000;a",
        "all001.png;b",
        "gone.png;a",
    ]
    (tmp_path / "labels.csv").write_text("\r\n".join(rows), "utf-8")
    images = find_images(folder, tmp_path / "labels.csv")
    assert classes_of(images) == ["a", "b", "b", ""]
    assert "gone.png" in images.notes[1] and "1 images have no label" in images.notes[2]

    (tmp_path / "labels.csv").write_text("file,label\nall000.png,a\nall000.png,b\n")
    with pytest.raises(InputError, match="multi-label"):
        find_images(folder, tmp_path / "labels.csv")


def test_idx_files(tmp_path):
    pixels = np.arange(3 * 4 * 4, dtype=np.uint8).reshape(3, 4, 4)
    content = struct.pack(">4I", 0x803, 3, 4, 4) + pixels.tobytes()
    for split in ("train", "t10k"):
        (tmp_path / f"{split}-images-idx3-ubyte.gz").write_bytes(gzip.compress(content))
        labels = struct.pack(">2I", 0x801, 3) + bytes([2, 0, 2])
        (tmp_path / f"{split}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(labels))
    one = find_images(tmp_path / "t10k-images-idx3-ubyte.gz", class_names=["x", "y", "z"])
    assert (classes_of(one), one.roles.tolist()) == (["z", "x", "z"], [0, 0, 0])
    np.testing.assert_array_equal(np.asarray(one.open(1))[:, :, 0], pixels[1])
    assert find_images(tmp_path).roles.tolist() == [0, 0, 0, 2, 2, 2]
    (tmp_path / "cut").write_bytes(content[:-5])
    with pytest.raises(InputError, match="cut short"):
        find_images(tmp_path / "cut")
