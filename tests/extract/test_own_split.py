"""The test images by a list, and a split column of true and false."""

import shutil

import numpy as np
import pandas as pd
import pytest

import specviz
from specviz import InputError
from specviz.cli import main
from specviz.data.featureset import Role
from specviz.data.images import find_images
from specviz.extract.request import Request
from specviz.extract.run import extract
from tests.helpers import run_json, write_images

ALL = [f"{name}/{name}{at:03d}.png" for name in ("cat", "dog") for at in range(6)]
HELD = ["cat/cat001.png", "cat/cat004.png", "dog/dog000.png", "dog/dog005.png"]
IS_HELD = np.isin(ALL, HELD)


@pytest.fixture
def photos(tmp_path):
    return write_images(tmp_path / "photos", size=(8, 8))


def written(path, lines, ending="\n", encoding="utf-8"):
    path.write_bytes((ending.join(lines) + ending).encode(encoding))
    return path


def held_out(found):
    return found.ids[found.roles == Role.TEST].tolist()


def with_list(photos, lines, **more):
    return find_images(photos, test=written(photos.parent / "list.txt", lines), **more)


def renamed(photos, rename):
    for name in ALL:
        (photos / rename(name)).parent.mkdir(parents=True, exist_ok=True)
        (photos / name).rename(photos / rename(name))
    return list(map(rename, HELD))


LISTS = {
    "paths": HELD,
    "no endings": [name[:-4] for name in HELD],
    "no folders": [name[4:] for name in HELD],
    "neither": [name[4:-4] for name in HELD],
    "mixed": [HELD[0], HELD[1][4:], HELD[2][:-4], HELD[3][4:-4]],
    "another ending": [name[:-4] + ".JPG" for name in HELD],
    "from find": [f"./{name}" for name in HELD],
    "from Windows": ["C:\\my data\\photos\\" + name.replace("/", "\\") for name in HELD],
    "quoted": [f'"{name}"' for name in HELD],
    "titled": ["filename", *HELD],
    "commented": ['# held out, by hand; 5" wide', "", "#seed 3", *HELD, ""],
    "twice": [*HELD, *HELD],
    "with classes": [f"{name} {at // 2}" for at, name in enumerate(HELD)],
    "a table": ["id;path;label", *(f"{at};{name};{name[:3]}" for at, name in enumerate(HELD))],
    "its own split": ["path,split", *(f"{name},test" for name in HELD)],
    "side by side": ["train,test", *(f"{ALL[2]},{name}" for name in HELD), f"{ALL[3]},"],
}


@pytest.mark.parametrize("form", LISTS)
def test_a_list_as_people_save_it(photos, form):
    found = with_list(photos, LISTS[form])
    assert held_out(found) == HELD and not found.caveats


@pytest.mark.parametrize(
    ("ending", "encoding"), [("\r\n", "utf-8-sig"), ("\r\n", "utf-16"), ("\r", "cp1252")]
)
def test_names_may_hold_spaces_commas_and_accents(photos, ending, encoding):
    held = renamed(photos, lambda name: f"{name[:4]}{name[4:10]} café, copy 2.png")
    listed = written(photos.parent / "list.txt", [name[4:] for name in held], ending, encoding)
    assert held_out(find_images(photos, test=listed)) == held


def test_numbers_that_lost_their_zeros_are_not_mixed_up_with_class_numbers(photos):
    held = renamed(photos, lambda name: f"{name[:4]}{ALL.index(name) + 1:05d}.png")
    lines = [f"{int(name[4:9])} {1 + at // 2}" for at, name in enumerate(held)]
    assert held_out(with_list(photos, lines)) == held


def test_a_name_never_goes_to_its_namesake_in_another_folder(photos):
    held = renamed(photos, lambda name: name[:4] + name[7:])
    with pytest.raises(InputError, match=r"'001' could be cat/001\.png or dog/001\.png"):
        with_list(photos, ["001"])
    (photos / held[0]).unlink()
    found = with_list(photos, held)
    assert held_out(found) == held[1:]
    (caveat,) = found.caveats
    assert "no image for 1 name of the 4" in caveat.message and held[0] in caveat.message


@pytest.mark.parametrize(
    ("lines", "cause"),
    [
        (["owl1.png", "owl2.png"], "No name in list.txt is that of an image"),
        (ALL, "names every image"),
        (["path,split", f"{ALL[0]},train", f"{ALL[1]},test"], "lists more than the test images"),
        (["path,is_train", f"{ALL[0]},1", f"{ALL[1]},1"], "lists more than the test images"),
        (["a,b", f"{ALL[0]},{ALL[1]}", f"{ALL[6]},{ALL[7]}"], "Several columns"),
        (["train,val", *(f"{name}," for name in HELD), f"{ALL[0]},{ALL[2]}"], "Several columns"),
        (ALL[:6], "share no class"),
    ],
)
def test_a_list_that_cannot_be_meant_is_refused(photos, lines, cause):
    with pytest.raises(InputError, match=cause):
        with_list(photos, lines)


def test_a_list_must_agree_with_split_folders(photos):
    held = renamed(photos, lambda name: ("test/" if name in HELD else "train/") + name)
    assert held_out(with_list(photos, HELD)) == held
    with pytest.raises(InputError, match=r"names train/cat/cat000\.png, which is a train image"):
        with_list(photos, [*HELD, ALL[0]])
    with pytest.raises(InputError, match=r"omits test/cat/cat001\.png, which is a test image"):
        with_list(photos, HELD[1:])
    (photos / "test").rename(photos / "val")
    assert held_out(with_list(photos, HELD[1:])) == [f"val/{name}" for name in HELD[1:]]


def test_a_list_must_agree_with_a_split_column_unless_that_is_left_out(photos, tmp_path):
    rows = {"path": ALL, "split": ["train", "test"] * 6}
    pd.DataFrame(rows).to_csv(tmp_path / "t.csv", index=False)
    options = {"labels": tmp_path / "t.csv", "test": written(tmp_path / "list.txt", HELD)}
    with pytest.raises(InputError, match=r"disagrees with it .*split_key='none'"):
        specviz.extract(photos, "pixels", **options)
    assert held_out(specviz.extract(photos, "pixels", split_key="none", **options)) == HELD


def test_a_changed_list_is_never_taken_for_the_old_one(photos, tmp_path, capsys):
    listed, out = written(tmp_path / "list.txt", HELD), tmp_path / "set"
    command = ["extract", photos, "--test", listed, "--out", out, "--model", "pixels"]
    command = [*map(str, command), "--workers", "0"]
    assert main([*command, "--shard", "0/2"]) == 0
    written(listed, HELD[1:])
    assert main(command) == 2 and "unfinished extraction of other" in capsys.readouterr().err
    assert main([*command, "--update"]) == 0
    assert held_out(specviz.load(out)) == HELD[1:]
    written(listed, HELD)
    assert main(command) == 2 and "another split" in capsys.readouterr().err
    assert main([*command, "--update"]) == 0
    assert "12 images kept, 0 encoded" in capsys.readouterr().err
    assert held_out(specviz.load(out)) == HELD
    assert run_json(capsys, "inspect", photos, "--test", listed)["roles"]["test"] == 4


def test_an_update_without_the_list_does_not_lose_the_split(photos, tmp_path):
    listed, out = written(tmp_path / "list.txt", HELD), tmp_path / "set"
    specviz.extract(photos, "pixels", test=listed, out=out)
    with pytest.raises(InputError, match=r"has test images, and these images have none \(test="):
        specviz.extract(photos, "pixels", out=out, update=True)
    assert held_out(specviz.load(out)) == HELD


def test_the_list_is_never_overwritten(photos, tmp_path):
    np.savez(tmp_path / "list.npz", names=HELD)
    assert held_out(find_images(photos, test=tmp_path / "list.npz")) == HELD
    shutil.copy(tmp_path / "list.npz", tmp_path / "before")
    place = str(tmp_path / "list.npz")
    with pytest.raises(InputError, match="one of the inputs"):
        extract(Request(str(photos), "pixels", place, test=place, update=True))
    assert (tmp_path / "list.npz").read_bytes() == (tmp_path / "before").read_bytes()


def flagged(tmp_path, photos, title, values):
    """Ways to read one table: for images, beside features, and as the labels of features."""
    facts = pd.DataFrame({"path": ALL, "label": [name[:3] for name in ALL], title: values})
    facts.to_csv(tmp_path / "t.csv", index=False)
    features = np.random.default_rng(0).normal(size=(12, 3))
    whole = facts.join(pd.DataFrame(features, columns=["width", "depth", "height"]))
    whole.to_csv(tmp_path / "whole.csv", index=False)
    np.savez(tmp_path / "rows.npz", features=features, ids=ALL)
    return [
        lambda **more: specviz.extract(photos, "pixels", labels=tmp_path / "t.csv", **more),
        lambda **more: specviz.load(tmp_path / "whole.csv", **more),
        lambda **more: specviz.load(whole, **more),
        lambda **more: specviz.load(tmp_path / "rows.npz", labels=tmp_path / "t.csv", **more),
    ]


@pytest.mark.parametrize(
    ("title", "values"),
    [
        ("is_valid", IS_HELD),
        ("isTest", IS_HELD.astype(int)),
        ("is_train", ~IS_HELD),
        ("in_training", np.where(IS_HELD, "NO", "YES")),
    ],
)
def test_a_split_of_true_and_false_goes_by_its_title(tmp_path, photos, title, values):
    for read in flagged(tmp_path, photos, title, values):
        assert held_out(read(split_key=title)) == HELD
        unasked = read()
        assert not held_out(unasked) and unasked.columns in (None, ("width", "depth", "height"))
        assert [caveat.cause for caveat in unasked.caveats] == ["unused_split"]


@pytest.mark.parametrize("title", ["split", "not_train", "train_test_split", "holdout"])
def test_true_and_false_under_another_title_are_refused(tmp_path, photos, title):
    for read in flagged(tmp_path, photos, title, IS_HELD):
        with pytest.raises(InputError, match=f"'{title}' has 'True'.*is_test or is_train"):
            read(split_key=title)


def test_a_folder_in_place_of_the_list_is_refused_with_advice_that_works(photos, tmp_path):
    held = write_images(tmp_path / "held", each=2, size=(8, 8))
    with pytest.raises(InputError, match=r"held is a folder.*beside a folder train"):
        find_images(photos, test=held)
    shutil.move(photos, tmp_path / "both/train")
    shutil.move(held, tmp_path / "both/test")
    assert len(held_out(find_images(tmp_path / "both"))) == 4


def test_a_list_whose_classes_hold_spaces_is_refused_for_that(photos):
    classes = ["A-1", "Jet 2", "Big Jet 30", "A-1"]
    lines = [f"{name} {own}" for name, own in zip(HELD, classes, strict=True)]
    with pytest.raises(InputError, match="an id and then a class with spaces"):
        with_list(photos, lines)


def test_the_note_on_a_sample_stands_by_itself(photos):
    notes = Request(str(photos), "pixels", "", limit=5).find_images().notes
    assert notes[-1] == "A sample of 5 images was drawn from the whole set of 12."
