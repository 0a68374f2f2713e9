import numpy as np
import pandas as pd
import pytest
from PIL import Image

import specviz
from specviz import InputError
from specviz.cli import main
from specviz.data import store
from specviz.data.featureset import FeatureSet
from specviz.extract.request import Request

ROWS = 40
FEATURES = np.random.default_rng(0).normal(size=(ROWS, 5))
PETS = np.array(["cat", "dog"])[np.arange(ROWS) % 2]
IS_TEST = np.arange(ROWS) >= 28
SPLIT = np.where(IS_TEST, "test", "train")
BOXED = np.array([f"{pet} {at} 7 {at + 90} 60" for at, pet in enumerate(PETS)])

IMPLAUSIBLE = {
    "ids": ([f"car{at}" for at in range(ROWS)], SPLIT, "40 of the 40 labelled rows.*probably ids"),
    "boxes": (np.where(IS_TEST, BOXED, PETS), SPLIT, "12 of the 12 test rows.*box"),
    "one box": (np.where(IS_TEST, BOXED[0], PETS), SPLIT, "share no class.*box"),
    "numbers": (np.where(IS_TEST, "1", PETS), SPLIT, "share no class.*numbers its classes"),
    "few-shot": (np.where(IS_TEST, "owl", PETS), SPLIT, "share no class.*one split alone"),
    "split": (PETS, np.where(IS_TEST, "holdout", "train"), "'holdout', which names no split"),
}


def pictures(folder, names):
    for at, name in enumerate(names):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.new("L", (4, 4), at).save(folder / name)
    return folder


def as_features(folder, labels, split, **choices):
    table = pd.DataFrame(FEATURES).add_prefix("f").assign(label=labels, split=split)
    table.to_csv(folder / "rows.csv", index=False)
    return specviz.load(folder / "rows.csv", **choices)


def as_images(folder, labels, split, **choices):
    names = [f"p{at}.png" for at in range(ROWS)]
    table = pd.DataFrame({"file": names, "label": labels, "split": split})
    table.to_csv(folder / "labels.csv", index=False)
    return found_in(pictures(folder / "flat", names), labels=str(folder / "labels.csv"), **choices)


def found_in(folder, **options):
    return Request(str(folder), "pixels", "", **options).find_images()


@pytest.mark.parametrize("read", [as_features, as_images])
@pytest.mark.parametrize("case", IMPLAUSIBLE)
def test_images_and_features_are_stopped_alike(tmp_path, read, case):
    labels, split, cause = IMPLAUSIBLE[case]
    with pytest.raises(InputError, match=cause):
        read(tmp_path, labels, split)


@pytest.mark.parametrize("read", [as_features, as_images])
def test_an_unknown_split_can_be_left_out_as_advised(tmp_path, read):
    found = read(tmp_path, *IMPLAUSIBLE["split"][:2], split_key="none")
    assert found.classes == ("cat", "dog")
    assert not found.roles.any()


def test_few_rows_a_class_are_plausible():
    rows = np.random.default_rng(1).normal(size=(200, 5))
    drawn = np.random.default_rng(2).integers(100, size=100)
    assert len(specviz.inspect(pd.DataFrame(rows[:100]), labels=drawn).feature_set.classes) > 50
    one_shot = specviz.analyze(rows[:100], np.arange(100), test=(rows[100:], np.arange(100)))
    assert one_shot.k == 100


def test_arrays_are_stopped_by_the_analysis():
    with pytest.raises(InputError, match="class of their own"):
        specviz.analyze(FEATURES, np.arange(ROWS))
    with pytest.raises(InputError, match="share no class"):
        specviz.analyze(FEATURES[:28], PETS[:28], test=(FEATURES[28:], ["owl"] * 12))


def test_a_sample_of_images_is_judged_by_the_whole(tmp_path):
    pictures(tmp_path, [f"c{at // 2}/{at}.png" for at in range(600)])
    sample = found_in(tmp_path, limit=12)
    assert len(set(sample.labels)) == 12


def test_a_stored_misreading_opens_but_is_not_analysed(tmp_path):
    classes = tuple(f"car{at}" for at in range(ROWS))
    misread = FeatureSet("cars", FEATURES, np.arange(ROWS), classes, np.zeros(ROWS, np.int8))
    store.save(misread, tmp_path / "cars")
    stored = specviz.load(tmp_path / "cars")
    assert stored.classes == classes
    with pytest.raises(InputError, match="class of their own"):
        specviz.analyze(stored)


def test_split_folders_of_other_classes_are_read_one_at_a_time(tmp_path):
    pictures(tmp_path, ["train/a/1.png", "train/b/2.png", "test/c/3.png", "test/d/4.png"])
    with pytest.raises(InputError, match="one split alone"):
        found_in(tmp_path)
    assert found_in(tmp_path / "train").classes == ("a", "b")


@pytest.mark.parametrize(
    "parts", [("images", "annotations/trimaps"), ("JPEGImages", "SegmentationClass")]
)
def test_the_parts_of_a_download_are_no_classes(tmp_path, parts):
    pictures(tmp_path, [f"{part}/cat_{at}.png" for part in parts for at in range(3)])
    with pytest.raises(InputError, match="pictures and their masks"):
        found_in(tmp_path)
    assert len(found_in(tmp_path, class_level="1").classes) == 2
    assert len(found_in(tmp_path / parts[0])) == 3


@pytest.mark.parametrize("command", [["inspect"], ["extract", "--model", "pixels", "--out", "o"]])
@pytest.mark.parametrize("big_tiff", [False, True])
def test_a_tiff_of_many_bands_is_refused_by_its_bands(
    tmp_path, monkeypatch, capsys, command, big_tiff
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tiles").mkdir()
    path = tmp_path / "tiles/a.tif"
    Image.new("L", (4, 4)).save(path, tiffinfo={277: 13}, big_tiff=big_tiff)
    assert main([command[0], "tiles", *command[1:]]) == 2
    assert "13 bands" in " ".join(capsys.readouterr().err.split())


@pytest.mark.parametrize(
    ("shape", "dtype"),
    [((28, 28, 3), np.uint8), ((3, 32, 32), np.float32), ((1, 8, 8), float), ((28, 28), np.uint8)],
)
def test_pictures_in_an_array_are_called_pictures(tmp_path, shape, dtype):
    values = np.random.default_rng(0).integers(256, size=(ROWS, *shape)).astype(dtype)
    np.savez(tmp_path / "set.npz", images=values, labels=PETS)
    with pytest.raises(InputError, match="pictures and no features"):
        specviz.load(tmp_path / "set.npz")
    assert specviz.load(tmp_path / "set.npz", pooling="mean").n == ROWS


@pytest.mark.parametrize("form", ["{},{},{},{},{}", "{} {} {} {} {}", "{};{};{};{};{}"])
@pytest.mark.parametrize("braces", ["{}", "{{{}}}"])
def test_a_vector_in_one_cell_needs_no_brackets(tmp_path, form, braces):
    cells = [braces.format(form.format(*row)) for row in FEATURES]
    times = 1.5 * np.arange(ROWS)
    table = pd.DataFrame({"start": times, "end": times + 3, "embedding": cells, "label": PETS})
    table.to_csv(tmp_path / "calls.csv", index=False)
    np.testing.assert_allclose(specviz.load(tmp_path / "calls.csv").features[:], FEATURES)


def test_a_vector_with_decimal_commas_is_refused_by_name(tmp_path):
    cells = [" ".join(f"{value:.3f}" for value in row).replace(".", ",") for row in FEATURES]
    table = pd.DataFrame({"start": FEATURES[:, 0], "end": FEATURES[:, 1], "embedding": cells})
    table.to_csv(tmp_path / "calls.csv", index=False)
    with pytest.raises(InputError, match=r"'embedding'.*decimal commas"):
        specviz.load(tmp_path / "calls.csv")


def test_a_box_in_one_cell_is_no_vector(tmp_path):
    table = pd.DataFrame(FEATURES, columns=list("abcde")).assign(box="1 2 30 40", label=PETS)
    table.to_csv(tmp_path / "rows.csv", index=False)
    assert specviz.load(tmp_path / "rows.csv").d == 5


@pytest.mark.parametrize("role", ["test", "prior"])
def test_a_split_made_of_train_rows_is_called_a_leak(role):
    copies = (FEATURES[:12], PETS[:12]) if role == "test" else FEATURES[:12]
    with pytest.raises(InputError, match=f"12 {role} rows, 12 are copies of train rows") as refusal:
        specviz.analyze(FEATURES, PETS, **{role: copies})
    assert "keep" not in str(refusal.value)
