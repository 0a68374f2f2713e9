import gzip
import io
import shutil
import struct
import zipfile

import numpy as np
import pytest
from PIL import Image

from specviz import InputError, load
from specviz.data.featureset import Role
from specviz.data.images import find_images
from specviz.data.images.decode import decode
from specviz.data.labels import decode_labels
from specviz.extract.request import Request
from specviz.extract.run import extract
from tests.helpers import run_json, write_images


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
        ("RGB", (90, 90, 90), "AVIF", (90, 90, 90)),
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
    assert "gone.png" in images.notes[0] and "1 images have no label" in images.notes[1]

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


def tree(root, *folders):
    for folder in folders:
        write_images(root / folder, ("",), 1)
    return root


@pytest.mark.parametrize(
    ("folders", "classes", "tested"),
    [
        ("cat/images dog/images", "cat dog", 0),
        ("cat cat/more dog", "cat cat dog", 0),
        ("cat/clip1 cat/clip2 dog/clip3", "cat cat dog", 0),
        ("a/abbey b/barn/inside b/barn/outside", "abbey barn/inside barn/outside", 0),
        ("cat/test cat/train dog/test dog/train", "cat cat dog dog", 2),
        ("seg_test/seg_test/cat seg_train/seg_train/cat seg_train/seg_train/dog", "cat cat dog", 1),
        ("train/cat/images train/dog/images val/images", "cat dog -", 1),
    ],
)
def test_the_class_is_the_folder_that_tells_images_apart(folders, classes, tested, tmp_path):
    images = find_images(tree(tmp_path, *folders.split()))
    assert [name or "-" for name in classes_of(images)] == classes.split()
    assert np.sum(images.roles == Role.TEST) == tested


def test_two_levels_that_could_be_the_class_are_asked_about(tmp_path):
    tree(tmp_path, "oslo/cat", "oslo/dog", "rome/cat")
    with pytest.raises(InputError, match=r"level 1 .oslo., at level 2 .cat."):
        find_images(tmp_path)
    assert classes_of(find_images(tmp_path, class_level="2")) == ["cat", "dog", "cat"]
    assert len(find_images(tmp_path, class_level="all").classes) == 3


def test_a_table_for_one_split_leaves_the_others_their_folders(tmp_path):
    write_images(tmp_path / "i" / "train", each=1)
    write_images(tmp_path / "i" / "val", ("v",), 2)
    (tmp_path / "v.txt").write_text("v1.png\tcat\t3\nv0.png\tdog\t3\n")
    assert classes_of(find_images(tmp_path / "i", tmp_path / "v.txt")) == [
        "cat",
        "dog",
        "dog",
        "cat",
    ]


def test_other_files_are_named_and_backslashes_part_folders(tmp_path, capsys):
    picture = next(write_images(tmp_path / "i", each=1).rglob("*.png"))
    with zipfile.ZipFile(tmp_path / "x.zip", "w") as archive:
        for name in ("cat\\1.png", "dog\\2.tga", "dog\\3.dcm", "dog\\4.heic"):
            archive.writestr(name, b"ftypheic" if "heic" in name else picture.read_bytes())
    document = run_json(capsys, "inspect", tmp_path / "x.zip")
    assert document["class_counts"] == {"cat": 1, "dog": 2}
    assert "1 with .dcm, such as dog/3.dcm" in document["notes"][-1]
    with pytest.raises(ValueError, match="HEIC"):
        find_images(tmp_path / "x.zip").open(2)


@pytest.mark.parametrize(
    ("dtype", "values", "given", "greys"),
    [
        (np.uint16, (100, 255), None, (100, 255)),
        (np.uint16, (819, 4095), None, (51, 255)),
        (np.uint16, (257, 50000), None, (1, 195)),
        (np.int32, (-1000, 1000), None, (0, 255)),
        (np.float32, (0.2, 1020), None, (0, 254)),
        (np.uint16, (150, 4095), (100, 350), (51, 255)),
    ],
)
def test_deep_images_share_one_scale_which_is_recorded(dtype, values, given, greys, tmp_path):
    (folder := tmp_path / "i").mkdir()
    for index, value in enumerate(values):
        Image.fromarray(np.full((4, 4), value, dtype)).save(folder / f"{index}.tif")
    extract(Request(str(folder), "pixels", str(tmp_path / "out"), size=4, pixel_range=given))
    stored = load(tmp_path / "out")
    assert tuple(stored.features[:, 0].round()) == greys
    assert stored.provenance["pixel_range"][1] >= (given or values)[1]
