"""Saved weights applied to new images and features."""

import csv
import io
import json
import os
import shutil
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import timm
import torch
import transformers
from PIL import Image
from sklearn.linear_model import LogisticRegression
from sklearn.preprocessing import normalize

import specviz
from specviz import InputError
from specviz.analysis.export import certified_weights
from specviz.cli import main
from specviz.data import store
from specviz.extract import models, timm_models
from specviz.extract.encoder import UnreachableModel
from specviz.extract.presets import PRESETS, Preset
from specviz.studies.cache import ResultCache
from specviz.studies.workbench import Workbench
from specviz.ui.access import READ_ONLY_VARIABLE
from specviz.ui.catalog import Source
from tests.extract.networks import TINY, randomized
from tests.helpers import write_images
from tests.released import surface

LABELS = np.arange(300) % 3
ROWS = np.random.default_rng(0).normal(size=(300, 8)) + 1.5 * np.eye(3, 8)[LABELS]
OWN = "--model test_vit --size 32 --weights own.pt"


@pytest.fixture(autouse=True)
def here(tmp_path, monkeypatch):
    torch.manual_seed(0)
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")


@pytest.fixture
def photos():
    write_images(Path("photos"), each=20)
    Path("new/deeper/still").mkdir(parents=True)
    generator = np.random.default_rng(1)
    for name in ("a.png", "deeper/b.png", "deeper/still/c.png"):
        Image.fromarray(generator.integers(0, 256, (50, 37, 3), np.uint8)).save(f"new/{name}")
    save_checkpoint("own.pt")


def save_checkpoint(name):
    torch.save(randomized(timm.create_model("test_vit")).state_dict(), name)


def save_transformers_folder(name):
    config = transformers.ViTConfig(**TINY, image_size=32, patch_size=8)
    randomized(transformers.ViTModel(config)).save_pretrained(name)
    transformers.ViTImageProcessor(size={"height": 32, "width": 32}).save_pretrained(name)


def fit(encoder, inside=""):
    assert main(f"extract photos {encoder} --out set --workers 0".split()) == 0
    assert main(f"analyze set{inside} --C 30 --save-weights probe.npz".split()) == 0


def save(*arguments, **settings):
    Path("probe.npz").write_bytes(certified_weights(specviz.analyze(*arguments, **settings)))


def command(capsys, *arguments):
    """The rows of the CSV, and the notes."""
    capsys.readouterr()
    assert main(["predict", *arguments]) == 0
    printed = capsys.readouterr()
    header, *rows = csv.reader(io.StringIO(printed.out))
    assert header == ["id", "class", "probability"]
    return rows, printed.err


def assert_as_from_features(encoder, inside=""):
    Path("flat").mkdir()
    for image in Path("new").rglob("*.png"):
        shutil.copy(image, "flat")
    assert main(f"extract flat {encoder} --out features --workers 0".split()) == 0
    of_images = specviz.predict("probe.npz", "new")
    of_features = specviz.predict("probe.npz", f"features{inside}")
    assert of_images.ids.tolist() == ["a.png", "deeper/b.png", "deeper/still/c.png"]
    assert of_images.classes.tolist() == of_features.classes.tolist()
    np.testing.assert_allclose(1 - of_images.probabilities, 1 - of_features.probabilities, 1e-3)
    assert len(set(of_images.probabilities)) == 3


@pytest.mark.parametrize(
    ("encoder", "inside"),
    [
        ("--model pixels --size 5", ""),
        (OWN, ""),
        (f"{OWN} --pooling mean", ""),
        (f"{OWN} --layer blocks.1 --layer blocks.4", "/blocks.4"),
        (f"{OWN} --normalise imagenet --model-option num_heads=4", ""),
        ("--model hf:tiny --normalise 0.2/0.1 --model-option num_attention_heads=4", ""),
        ("--model hf:tiny --size 48 --pooling mean", ""),
        ("--model hf:tiny --layer all", "/hidden_states.1"),
    ],
)
def test_images_are_predicted_as_their_extracted_features_are(photos, encoder, inside):
    save_transformers_folder("tiny")
    fit(encoder, inside)
    assert_as_from_features(encoder, inside)


def test_a_probe_fitted_on_a_presets_mirror_keeps_to_the_mirror(photos, monkeypatch):
    def unreachable(name, *arguments):
        raise UnreachableModel(name)

    save_transformers_folder("tiny")
    monkeypatch.setitem(PRESETS, "both", Preset("Both", "test_vit", 16, "cls", mirror="tiny"))
    monkeypatch.setattr(timm_models, "load_timm", unreachable)
    fit("--model both")
    monkeypatch.setattr(timm_models, "load_timm", lambda *given: pytest.fail("timm was tried"))
    assert len(specviz.predict("probe.npz", "new").ids) == 3


def test_deep_images_get_the_scale_of_the_training_set(photos):
    for name in ("a.png", "deeper/b.png", "deeper/still/c.png"):
        values = np.asarray(Image.open(f"new/{name}").convert("L")).astype(np.uint16)
        Image.fromarray(values * 4).save(f"new/{name}")
    encoder = "--model pixels --size 12 --pixel-range 400 700"
    fit(encoder)
    assert_as_from_features(encoder)


def test_the_pick_of_compare_records_its_own_encoder_and_bound(photos, capsys):
    for size in (3, 6):
        main(f"extract photos --model pixels --size {size} --out sets/{size}".split())
    found = specviz.compare("sets", quick=True, all_labels=True, save_weights="probe.npz")
    assert specviz.load_probe("probe.npz").encoder["size"] == int(found.recommendation.best)
    rows, notes = command(capsys, "probe.npz", "new")
    assert len(rows) == 3
    assert "picking the encoder among 2" in notes
    assert notes.count("With probability") == 1


def test_one_image_a_zip_and_a_broken_image_leave_nothing_behind(photos, capsys):
    fit("--model pixels --size 5")
    shutil.make_archive("new", "zip", "new")
    Path("new/broken.jpg").write_text("no image")
    Path("new/sizes.csv").write_text("width,height\n1,2\n3,4\n")
    before = set(Path.cwd().parent.rglob("*"))
    rows, notes = command(capsys, "probe.npz", "new")
    assert "broken.jpg has no prediction" in notes
    assert "sizes.csv" in notes
    assert command(capsys, "probe.npz", "new.zip")[0] == rows
    (alone,), _ = command(capsys, "probe.npz", "new/a.png")
    assert alone[:2] == rows[0][:2]
    # BLAS may sum one row's products in another order than those of several.
    assert float(alone[2]) == pytest.approx(float(rows[0][2]), rel=1e-12)
    with pytest.warns(UserWarning, match="broken.jpg"):
        found = specviz.predict("probe.npz", "new")
    assert list(found.skipped) == ["broken.jpg"]
    assert found.to_frame()[["id", "class"]].to_numpy().tolist() == [row[:2] for row in rows]
    assert "could not be read: 1" in str(found)
    assert json.loads(json.dumps(found.to_dict()))["rows"][0]["id"] == "a.png"
    assert set(Path.cwd().parent.rglob("*")) == before
    with pytest.raises(InputError, match=r"No image could be read\. broken\.jpg"):
        specviz.predict("probe.npz", "new/broken.jpg")
    with pytest.raises(InputError, match="take no choice about reading"):
        specviz.predict("probe.npz", "new", pooling="mean")
    Path("empty").mkdir()
    with pytest.raises(InputError, match="holds no images and no feature file"):
        specviz.predict("probe.npz", "empty")


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        (OWN.replace("own.pt", "other.pt"), "checkpoint"),
        (f"{OWN} --pooling mean", "pooling"),
        (f"{OWN} --layer blocks.1", "layer"),
        (OWN.replace("32", "48"), "size"),
        ("--model pixels --size 8", "checkpoint"),
    ],
)
def test_features_of_another_encoder_are_refused_at_the_same_width(photos, other, cause):
    save_checkpoint("other.pt")
    fit(OWN)
    main(f"extract photos {other} --out other --workers 0".split())
    features, probe = specviz.load("other"), specviz.load_probe("probe.npz")
    assert features.d == probe.width
    with pytest.raises(InputError, match=f"another encoder: the {cause} is"):
        specviz.predict("probe.npz", "other")
    with pytest.raises(InputError, match="another encoder"):
        probe.predict(features)


def test_an_own_checkpoint_may_move_but_not_change(photos, capsys, monkeypatch):
    fit(OWN)
    rows, _ = command(capsys, "probe.npz", "new")
    with monkeypatch.context() as elsewhere:
        elsewhere.chdir("new")
        assert command(capsys, "../probe.npz", ".")[0] == rows
    Path("own.pt").rename("kept.pt")
    assert main(["predict", "probe.npz", "new"]) == 2
    assert "--checkpoint" in capsys.readouterr().err
    save_checkpoint("own.pt")
    with pytest.raises(InputError, match="its content has changed"):
        specviz.predict("probe.npz", "new")
    assert command(capsys, "probe.npz", "new", "--checkpoint", "kept.pt")[0] == rows


def test_a_read_only_dashboard_does_not_tell_where_the_checkpoint_is(photos, monkeypatch):
    fit(OWN)
    assert str(Path.cwd()) in str(np.load("probe.npz")["about"])
    monkeypatch.setenv(READ_ONLY_VARIABLE, "1")
    analysis = Source("own", str(Path("set").absolute())).bench().analysis(specviz.Settings(C=30))
    about = str(np.load(io.BytesIO(certified_weights(analysis)))["about"])
    assert "own.pt" in about
    assert str(Path.cwd()) not in about


def test_an_encoder_that_now_preprocesses_otherwise_is_refused(photos, monkeypatch):
    fit("--model pixels --size 5")
    encoder = models._pixel_encoder(5)
    encoder.provenance["preprocessing"]["resize"] = "nearest"
    monkeypatch.setattr(models, "_pixel_encoder", lambda size: encoder)
    with pytest.raises(InputError, match="resize is nearest, and the probe's is bicubic"):
        specviz.predict("probe.npz", "new")


def test_a_module_of_ones_own_predicts_from_features_only(photos):
    def transform(image):
        return torch.tensor(np.array(image.resize((3, 3))), dtype=torch.float32)

    features = specviz.extract("photos", torch.nn.Flatten(), transform)
    save(features)
    assert "not its weights" in specviz.predict("probe.npz", features).notes[0]
    with pytest.raises(InputError, match=r"Flatten, which it cannot load.*Give it their features"):
        specviz.predict("probe.npz", "new")


def test_a_cached_analysis_takes_the_encoder_of_the_set_that_asks(tmp_path):
    rows = specviz.load("synthetic:n=200,d=8")
    for checkpoint in ("first", "second"):
        own = replace(rows, provenance=rows.provenance | {"checkpoint": checkpoint})
        analysis = Workbench(own, ResultCache(tmp_path / "cache")).analysis(specviz.Settings())
        assert analysis.encoder == {"checkpoint": checkpoint}
    assert (
        Workbench(rows, ResultCache(tmp_path / "cache")).analysis(specviz.Settings()).encoder
        is None
    )


@pytest.mark.parametrize("sample", ["version-1-weights.npz", "version-2-weights.npz"])
def test_weights_of_earlier_releases_take_features_and_refuse_images(photos, capsys, sample):
    weights = str(surface.STORED / sample)
    np.save("rows.npy", surface.X[:20])
    rows, notes = command(capsys, weights, "rows.npy")
    assert [row[1] for row in rows] == specviz.load_probe(weights).predict(surface.X[:20]).tolist()
    assert all(1 / 3 < float(row[2]) < 1 for row in rows)
    assert "does not record its encoder, so only their width" in notes
    with pytest.raises(InputError, match=r"cannot take images\. Give it their features"):
        specviz.predict(weights, "new")


def test_features_without_a_record_are_checked_by_width_and_columns(capsys):
    table = pd.DataFrame(ROWS).add_prefix("f")
    store.save(
        replace(specviz.load(table.assign(label=LABELS)), provenance={"checkpoint": "theirs"}),
        Path("set"),
    )
    save("set")
    table.insert(0, "id", [f"row{at}" for at in range(len(table))])
    table[table.columns[::-1]].to_csv("new.csv", index=False)
    rows, notes = command(capsys, "probe.npz", "new.csv")
    assert [row[0] for row in rows] == table["id"].tolist()
    assert [row[1] for row in rows] == specviz.predict("probe.npz", ROWS).classes.tolist()
    assert "They must come from theirs" in notes
    with pytest.raises(InputError, match="rows of 8 numbers"):
        specviz.predict("probe.npz", ROWS[:, 1:])
    with pytest.raises(InputError, match="f7"):
        specviz.predict("probe.npz", table.drop(columns="f7"))


@pytest.mark.parametrize("k", [2, 3])
def test_probabilities_are_those_of_scikit_learn(k):
    rows, labels = ROWS[k > LABELS], LABELS[k > LABELS]

    def theirs(fitted_on):
        # With two classes it fits one vector, which is the difference of our two.
        model = LogisticRegression(C=4 if k == 2 else 2, fit_intercept=False, tol=1e-10)
        return model.fit(normalize(rows[fitted_on]), labels[fitted_on]).predict_proba(
            normalize(rows)
        )

    fitted = specviz.fit_probe(rows, labels, C=2)
    np.testing.assert_allclose(fitted.predict_proba(rows), theirs(slice(None)), atol=2e-3)
    save(rows, labels, C=2)
    expected = theirs(np.load("probe.npz")["rows_train"])
    loaded = specviz.load_probe("probe.npz")
    np.testing.assert_allclose(loaded.predict_proba(rows), expected, atol=2e-3)
    found = specviz.predict("probe.npz", rows)
    np.testing.assert_allclose(found.probabilities, expected.max(axis=1), atol=2e-3)


@pytest.mark.parametrize(
    ("settings", "certificate"),
    [
        ({}, "clusters"),
        ({}, "drawn"),
        ({"train_on_bound": True}, "deployed"),
        ({"head": (np.eye(3, 8), np.zeros(3))}, "deployed"),
    ],
)
def test_weights_whose_softmax_means_nothing_give_no_probability(capsys, settings, certificate):
    save(ROWS, LABELS, **settings)
    np.save("rows.npy", ROWS)
    rows, notes = command(capsys, "probe.npz", "rows.npy", "--certificate", certificate)
    probe = specviz.load_probe("probe.npz", certificate)
    assert [row[1:] for row in rows] == [[name, ""] for name in probe.predict(ROWS)]
    assert "There is no probability" in notes
    assert probe.statements[certificate] in notes
    with pytest.raises(InputError, match="There is no probability"):
        probe.predict_proba(ROWS)


def test_a_doubt_and_the_noisy_certificates_limit_are_told(capsys):
    near_copies = np.repeat(ROWS[:60], 5, axis=0) + 1e-4 * ROWS
    save(near_copies, np.repeat(LABELS[:60], 5))
    np.save("rows.npy", ROWS)
    assert "in doubt" in command(capsys, "probe.npz", "rows.npy")[1]
    notes = command(capsys, "probe.npz", "rows.npy", "--certificate", "randomized")[1]
    assert "only its centre" in notes
    assert "With probability" not in notes


def test_ids_and_classes_stay_text(capsys):
    names = np.array(["=1+1", 'a, "b"', "007"])
    save(ROWS, names[LABELS])
    ids = ["@SUM(A1)", "two\nlines", "0012", "é\u202fü", "lone\rreturn"]
    np.savez("new.npz", features=5 * np.eye(3, 8)[[0, 1, 2, 2, 2]], ids=ids)
    rows, _ = command(capsys, "probe.npz", "new.npz")
    assert [row[0] for row in rows] == ["'@SUM(A1)", *ids[1:]]
    assert [row[1] for row in rows[:3]] == ["'=1+1", 'a, "b"', "007"]


def test_a_closed_pipe_ends_quietly():
    save(ROWS, LABELS)
    np.save("rows.npy", ROWS[:20])
    reader, writer = os.pipe()
    os.close(reader)
    arguments = [sys.executable, "-m", "specviz", "predict", "probe.npz", "rows.npy"]
    ended = subprocess.run(arguments, stdout=writer, stderr=subprocess.PIPE, text=True, check=False)
    os.close(writer)
    assert ended.returncode == 0
    assert "Error" not in ended.stderr
