"""A benchmark opens by name, with torchvision's classes and split, and is then like a folder."""

import gzip
import json
import os
import shutil
from dataclasses import replace
from pathlib import Path
from urllib.error import URLError

import numpy as np
import pytest
from PIL import Image
from streamlit.testing.v1 import AppTest
from torchvision import datasets

import specviz
from specviz import InputError, load
from specviz.cli import main
from specviz.data.benchmarks import BENCHMARKS
from specviz.data.featureset import Role
from specviz.data.images.thumbnails import thumbnails
from specviz.extract import jobs
from specviz.extract.request import Request
from specviz.extract.run import extract
from tests.extract.benchmark_layouts import lay_out
from tests.extract.test_ray import on_ray
from tests.extract.test_running import wait_until
from tests.helpers import run_json, unavailable, write_images
from tests.ui.driving import checked, press

DEBIAN = Path("/usr/share/datasets/fashion-mnist")
NAMES = [benchmark.name for benchmark in BENCHMARKS]
ONE_OF_EACH_KIND = ["FashionMNIST", "DTD"]


@pytest.fixture(autouse=True)
def root(tmp_path, monkeypatch):
    """A tiny copy cannot have the checksums of the real files."""
    monkeypatch.chdir(tmp_path)
    for module in (datasets.cifar, datasets.flowers102):
        monkeypatch.setattr(module, "check_integrity", lambda path, md5: os.path.isfile(path))
    return tmp_path / "data"


def request_for(name, **more):
    return Request(f"torchvision:{name}", "pixels", "out", root="data", **more)


def refusal(capsys, *arguments):
    """`inspect` and `extract` refuse in the same words."""
    said = []
    for command in (["inspect"], ["extract", "--model", "pixels", "--out", "out"]):
        assert main([*command, *arguments]) == 2
        after_progress = capsys.readouterr().err.rpartition("\r")[2]
        said.append(" ".join(after_progress.split()).replace(command[0], ""))
    assert said[0] == said[1]
    assert not Path("out").exists()
    return said[0]


@pytest.mark.parametrize("name", NAMES)
def test_each_image_has_its_class_its_split_and_its_thumbnail(name, root):
    truth = lay_out(name, root)
    request = request_for(name)
    images = request.find_images()
    found = {
        images.open(at).getpixel((3, 3))[0]: (images.classes[label], role == Role.TEST)
        for at, (label, role) in enumerate(zip(images.labels, images.roles, strict=True))
    }
    assert found == truth and len(images) == len(truth)
    assert ("no official split" in images.notes[0]) == (name in ("EuroSAT", "SUN397"))

    extract(request)
    stored = load("out")
    assert stored.classes == images.classes
    np.testing.assert_array_equal(stored.roles, images.roles)
    assert stored.provenance["images"]["benchmark"] == name
    assert len(thumbnails(stored, range(stored.n))) == len(truth)


def test_real_fashion_mnist_from_images_to_a_bound(root, capsys):
    if not DEBIAN.is_dir():
        unavailable("Debian's dataset-fashion-mnist is not installed")
    raw = root / "FashionMNIST" / "raw"
    raw.mkdir(parents=True)
    for file in DEBIAN.glob("*.gz"):
        (raw / file.stem).write_bytes(gzip.decompress(file.read_bytes()))
    source = ["torchvision:fashion-mnist", "--root", "data"]
    listed = run_json(capsys, "inspect", *source)
    assert (listed["name"], listed["n"], listed["roles"]["test"]) == ("FashionMNIST", 70000, 10000)
    assert listed["class_counts"] == dict.fromkeys(datasets.FashionMNIST.classes, 7000)
    assert listed["first_rows"][0] == {"id": "train/0", "label": "Ankle boot"}

    assert main(["extract", *source, "--model", "pixels", "--limit", "1000", "--out", "out"]) == 0
    stored = load("out")
    np.testing.assert_array_equal(stored.roles == Role.TEST, np.char.startswith(stored.ids, "test"))
    capsys.readouterr()
    holdout = run_json(capsys, "analyze", "out")["certificates"]["holdout"]
    assert holdout["test_error"] < holdout["bound"] < 0.6  # guessing errs on 0.9


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_shards_several_models_and_python_give_the_same_set(name, root):
    lay_out(name, root)
    whole = specviz.extract(f"torchvision:{name.lower()}", "pixels", root=root)
    command = ["extract", f"torchvision:{name}", "--root", "data", "--out", "out"]
    command += ["--model", "pixels", "--model", "pixels"]
    assert main([*command, "--shard", "0/2"]) == 0
    assert not Path("out/pixels-1").exists()
    assert main(command) == 0
    for each in ("out/pixels-1", "out/pixels-2"):
        np.testing.assert_array_equal(load(each).features[:], whole.features)
        np.testing.assert_array_equal(load(each).ids, whole.ids)


@pytest.mark.slow
def test_ray_workers_get_the_images_of_a_packed_benchmark(root, tmp_path):
    lay_out("FashionMNIST", root)
    plain = specviz.extract("torchvision:FashionMNIST", "pixels", root=root)
    request = replace(request_for("FashionMNIST"), root=str(root), out=str(tmp_path / "out"))
    run = on_ray("none", replace(request, workers=1))
    assert run.returncode == 0, run.stderr[-3000:]
    np.testing.assert_array_equal(load("out").features[:], plain.features)


@pytest.mark.parametrize("name", ONE_OF_EACH_KIND)
def test_a_sample_grows_by_an_update_and_a_changed_image_is_seen(name, root):
    count = len(lay_out(name, root))
    extract(request_for(name, limit=10))
    changes = extract(request_for(name, update=True)).changes
    assert (changes.kept, changes.encoded) == (10, count - 10)

    if name == "DTD":
        Image.new("RGB", (16, 16), "red").save(root / "dtd/dtd/images/woven/10.jpg")
    else:
        file = root / "FashionMNIST/raw/train-images-idx3-ubyte"
        file.write_bytes(file.read_bytes()[:-1] + b"\xff")
    with pytest.raises(InputError, match="Bring it up to date"):
        extract(request_for(name))
    assert extract(request_for(name, update=True)).changes.encoded == 1


def test_neither_another_benchmark_nor_its_images_are_overwritten(root):
    lay_out("MNIST", root)
    lay_out("DTD", root)
    extract(request_for("MNIST"))
    with pytest.raises(InputError, match="other images altogether"):
        extract(request_for("DTD", update=True))
    with pytest.raises(InputError, match="is one of the inputs"):
        extract(replace(request_for("DTD"), out="data/dtd"))
    with pytest.raises(InputError, match="holds something else"):
        extract(replace(request_for("DTD"), out="data"))


def test_a_probe_predicts_a_benchmark_as_it_does_its_folder(root, capsys):
    lay_out("Food101", root)
    extract(request_for("Food101"))
    rows = load("out")
    many = replace(
        rows,
        features=np.random.default_rng(0).random((10 * rows.n, rows.d), np.float32),
        labels=np.tile(rows.labels, 10),
        roles=np.tile(rows.roles, 10),
        ids=None,
        fingerprints=None,
    )
    specviz.data.store.save(many, Path("many"))
    assert main(["analyze", "many", "--save-weights", "probe.npz"]) == 0
    capsys.readouterr()
    printed = []
    for source in (["torchvision:Food101", "--root", "data"], ["data/food-101"]):
        assert main(["predict", "probe.npz", *source]) == 0
        printed.append(sorted(capsys.readouterr().out.splitlines()))
    assert printed[0] == printed[1] and len(printed[0]) == rows.n + 1
    assert len(specviz.predict("probe.npz", "torchvision:Food101", root=root).to_frame()) == rows.n
    with pytest.raises(InputError, match="Only a benchmark"):
        specviz.predict("probe.npz", "data/food-101", root=root)


@pytest.mark.parametrize("name", NAMES)
def test_an_absent_benchmark_says_how_to_get_it(name, root, capsys):
    root.mkdir()
    said = refusal(capsys, f"torchvision:{name}", "--root", "data")
    if name in ("ImageNet", "StanfordCars"):
        assert "torchvision cannot download it" in said and "--download" not in said
    else:
        assert f"there is no folder {root}/" in said and "(--download)" in said
    assert not any(root.iterdir())


@pytest.mark.parametrize(
    ("name", "lost", "cause"),
    [
        ("CIFAR10", "cifar-10-batches-py/data_batch_3", "data_batch_3"),
        ("FashionMNIST", "FashionMNIST/raw/t10k-labels-idx1-ubyte", "t10k-labels-idx1-ubyte"),
        ("Flowers102", "flowers-102/setid.mat", "setid.mat"),
        ("Flowers102", "flowers-102/jpg/image_00002.jpg", "1 of its 24 images, such as jpg/"),
        ("Food101", "food-101/meta/test.json", "test.json"),
        ("ImageNet", "meta.bin", "ILSVRC2012_devkit_t12.tar.gz is not present"),
        ("ImageNet", "train/n02012849", "train/n02012849"),
        ("StanfordCars", "stanford_cars/cars_test_annos_withlabels.mat", "withlabels.mat. torch"),
    ],
)
def test_a_half_present_benchmark_names_what_it_lacks(name, lost, cause, root, capsys):
    lay_out(name, root)
    shutil.move(root / lost, "elsewhere")
    said = refusal(capsys, f"torchvision:{name}", "--root", "data")
    assert "incomplete" in said and cause in said and "download" in said


def test_a_benchmark_without_a_split_takes_a_list_of_test_images(root):
    lay_out("SUN397", root)
    Path("Testing_01.txt").write_text("/a/abbey/sun_10.jpg\n/c/church/indoor/sun_30.jpg\n")
    images = request_for("SUN397", test="Testing_01.txt").find_images()
    tested = images.ids[images.roles == Role.TEST].tolist()
    assert tested == ["a/abbey/sun_10.jpg", "c/church/indoor/sun_30.jpg"]


def test_a_copy_that_no_list_vouches_for_is_counted(root):
    lay_out("EuroSAT", root)
    notes = request_for("EuroSAT").find_images().notes
    assert "This copy has 8 images, where EuroSAT has 27,000." in notes


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("torchvision:Pets --root data", "OxfordIIITPet"),
        ("torchvision:DTD", "(--root)"),
        ("torchvision:DTD --root data/dtd/dtd/labels/test1.txt", "is a file"),
        ("torchvision:DTD --root data --labels names.txt", "does not apply (--labels)"),
        ("torchvision:DTD --root data --class-names names.txt", "does not apply (--class-names)"),
        ("torchvision:DTD --root data --class-level 1", "does not apply (--class-level)"),
        ("torchvision:DTD --root data --split-key part", "does not apply (--split-key)"),
        ("torchvision:DTD --root data --test names.txt", "does not apply (--test)"),
        ("torchvision:Food101 --root data/food-101", "name the folder above it"),
        ("photos --root data", "Leave this out (--root)"),
    ],
)
def test_what_does_not_apply_is_refused(arguments, words, root, capsys):
    lay_out("DTD", root)
    lay_out("Food101", root)
    write_images(Path("photos"))
    Path("names.txt").write_text("a\nb\n")
    assert words in refusal(capsys, *arguments.split())


def test_features_take_no_root_and_a_benchmark_is_no_features(capsys):
    assert main(["inspect", "synthetic:d=8", "--root", "data"]) == 2
    assert "(--root)" in capsys.readouterr().err
    assert main(["analyze", "torchvision:DTD"]) == 2
    assert "Extract their features first" in capsys.readouterr().err


@pytest.fixture
def fetched(root, monkeypatch):
    """In the place of the readers that would reach the network. It lists the calls to fetch."""
    calls = []
    real = datasets.DTD

    def reader(place, download=False, **keywords):
        if download:
            calls.append(place)
            lay_out("DTD", Path(place))
        return real(place, **keywords)

    def offline(place, **keywords):
        raise URLError("Name or service not known")

    monkeypatch.setattr(datasets, "DTD", reader)
    for name in ("Food101", "ImageNet", "StanfordCars"):
        monkeypatch.setattr(datasets, name, offline)
    return calls


def test_nothing_is_fetched_without_the_flag(root, fetched, capsys):
    refusal(capsys, "torchvision:DTD", "--root", "data")
    assert not fetched
    assert run_json(capsys, "inspect", "torchvision:DTD", "--root", "data", "--download")["n"] == 24
    assert set(fetched) == {str(root)}


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("torchvision:Food101 --root data", "Name or service not known"),
        ("torchvision:ImageNet --root data", "cannot download ImageNet"),
        ("torchvision:StanfordCars --root data", "cannot download StanfordCars"),
        ("photos", "Leave this out (--download)"),
    ],
)
def test_a_download_that_cannot_work_says_why(arguments, words, fetched, capsys):
    write_images(Path("photos"))
    assert words in refusal(capsys, *arguments.split(), "--download")


def test_the_form_downloads_only_at_its_button_and_extracts(root, fetched):
    def control(kind, label):
        return next(each for each in kind if each.label == label)

    script = "from specviz.ui import extraction; extraction.form()"
    app = AppTest.from_string(script, default_timeout=240).run()
    checked(control(app.text_input, "Images").set_value("torchvision:dtd").run())
    assert "“Root folder”" in app.error[0].value
    control(app.text_input, "Root folder").set_value(str(root)).run()
    assert "“Download the benchmark”" in app.error[0].value and not fetched
    press(app, "Download the benchmark")
    assert fetched and "24 images" in app.success[0].value

    control(app.multiselect, "Encoders").set_value(["pixels"])
    press(app, "Extract")
    (job,) = jobs.all_jobs()
    wait_until(lambda: not job.status().is_active)
    assert job.sets() == ["DTD pixels"]
    assert not json.loads((job.folder / "request.json").read_text())["download"]


def test_idx_files_outside_torchvisions_layout_are_given_as_a_folder(root, capsys):
    lay_out("FashionMNIST", root)
    raw = "data/FashionMNIST/raw"
    assert "folder itself as the images" in refusal(capsys, "torchvision:MNIST", "--root", raw)
    assert specviz.extract(raw, "pixels").n == 16


def test_a_stored_note_names_the_test_list_in_each_front_end(root):
    lay_out("EuroSAT", root)
    extract(request_for("EuroSAT"))
    assert load("out").notes[0].endswith("(test=…).")
