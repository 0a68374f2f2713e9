"""The normalisation and the model options take effect, are recorded, or are refused by name."""

import json
from dataclasses import asdict, replace
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from streamlit.testing.v1 import AppTest

import specviz
from specviz import InputError, load
from specviz.cli import main
from specviz.data.encoder_record import encoder_difference, encoder_record
from specviz.extract import jobs, timm_models
from specviz.extract.encoder import UnreachableModel
from specviz.extract.models import load_encoder
from specviz.extract.overrides import NORMALISATIONS
from specviz.extract.request import Request
from specviz.extract.run import extract
from tests.extract.networks import TINY, randomized
from tests.extract.test_running import wait_until
from tests.helpers import write_images


@pytest.fixture
def network(tmp_path, monkeypatch):
    """It has four heads, where its architecture has two."""
    monkeypatch.chdir(tmp_path)
    write_images(Path("photos"), each=6)
    network = randomized(timm.create_model("test_vit", num_classes=0, num_heads=4))
    torch.save(network.state_dict(), "run.pt")
    transformers.ViTModel(transformers.ViTConfig(**TINY)).save_pretrained("tiny")
    transformers.ViTImageProcessor().save_pretrained("tiny")
    return network


def gap(found, forward, transform):
    batch = torch.stack([transform(Image.open(f"photos/{name}")) for name in found.ids])
    with torch.no_grad():
        right = forward(batch).numpy()
    return np.linalg.norm(found.features[:] - right) / np.linalg.norm(right)


def test_the_note_tells_what_was_assumed_and_its_flags_give_the_true_features(network, capsys):
    config = timm.data.resolve_model_data_config(network)
    config |= {"mean": timm.data.IMAGENET_DEFAULT_MEAN, "std": timm.data.IMAGENET_DEFAULT_STD}
    transform = timm.data.create_transform(**config)
    command = "extract photos --model test_vit --weights run.pt"
    assert main(f"{command} --out assumed".split()) == 0
    told = " ".join(capsys.readouterr().err.split())
    assert "mean 0.5, 0.5, 0.5" in told and "(--normalise imagenet)" in told
    assert "heads is 2 (--model-option num_heads=2)" in told and "160 px (--size)" in told
    assert "(normalise='imagenet')" in load("assumed").notes[-1]
    flags = ["--normalise imagenet", "--model-option num_heads=4"]
    for at, flag in enumerate(flags):
        assert main(f"{command} {flag} --out one-{at}".split()) == 0
        assert gap(load(f"one-{at}"), network, transform) > 1e-3
    assert main(f"{command} {' '.join(flags)} --size 160 --out true".split()) == 0
    found = load("true")
    assert gap(found, network, transform) < 1e-4 and "assumed" not in " ".join(found.notes)
    assert found.provenance["normalise"] == "imagenet"
    assert found.provenance["model_option"] == {"num_heads": 4}


def test_both_work_for_transformers(network):
    found = specviz.extract(
        "photos", "hf:tiny", normalise="0.1,0.2,0.3/0.4", model_option={"hidden_act": "relu"}
    )
    processor = transformers.ViTImageProcessor(image_mean=[0.1, 0.2, 0.3], image_std=[0.4] * 3)

    def off_by(**options):
        model = transformers.ViTModel.from_pretrained("tiny", **options)
        return gap(
            found,
            lambda batch: model(batch).last_hidden_state[:, 0],
            lambda image: processor(image, return_tensors="pt")["pixel_values"][0],
        )

    assert off_by(hidden_act="relu") < 1e-5 < off_by()


def test_the_options_of_clip_are_those_of_its_vision_tower(tmp_path):
    config = transformers.CLIPConfig(text_config=TINY, vision_config=TINY)
    randomized(transformers.CLIPModel(config)).save_pretrained(tmp_path)
    transformers.CLIPImageProcessor().save_pretrained(tmp_path)
    encoder = load_encoder(Request("", f"hf:{tmp_path}", "", model_option="num_attention_heads=4"))
    config.vision_config.num_attention_heads = 4
    model = transformers.CLIPModel.from_pretrained(tmp_path, config=config)
    pixels = torch.randn(2, 3, 224, 224)
    expected = model.visual_projection(model.vision_model(pixels).pooler_output)
    torch.testing.assert_close(encoder.forward(pixels), expected)


def test_the_named_normalisations_are_timms():
    data = timm.data
    assert NORMALISATIONS["half"] == (data.IMAGENET_INCEPTION_MEAN, data.IMAGENET_INCEPTION_STD)
    assert NORMALISATIONS["clip"] == (data.OPENAI_CLIP_MEAN, data.OPENAI_CLIP_STD)


@pytest.mark.parametrize(
    ("given", "cause"),
    [
        *(({"normalise": each}, "is unknown") for each in ("dino", "0.5", "1,1/1", "1/1/1", "")),
        *(({"normalise": each}, "by 255") for each in ("123.7/58.4", "0.5/0", "nan/1")),
        ({"model_option": "num_heads"}, "a name and a value"),
        ({"model_option": ["depth=1", "depth=2"]}, "depth is given twice"),
        ({"model_option": {"act_layer": torch.nn.ReLU}}, "act_layer must be a number"),
        ({"model_option": "num_head=4"}, "num_head is not one of test_vit.* num_heads"),
        ({"model_option": "pretrained=true"}, "pretrained is not one of"),
        ({"model_option": "num_heads=5"}, "does not work with num_heads=5"),
        ({"model_option": "num_heads=four"}, "does not work with num_heads="),
        ({"model_option": "global_pool="}, "one vector an image"),
        ({"model_option": "qkv_bias=no"}, "qkv_bias is true or false"),
        ({"model_option": "fc_norm=no"}, "fc_norm is true or false"),
        ({"model_option": "init_values=None"}, "init_values cannot be None"),
        ({"model_option": "img_size=96"}, "img_size is set by the input size"),
        ({"model_option": "patch_size=8", "weights": None}, "no longer have the right shapes"),
        ({"model": "hf:tiny", "model_option": "num_heads=4"}, "nearest are num_attention_heads"),
        ({"model": "hf:tiny", "model_option": "return_dict=false"}, "return_dict is not one of"),
        ({"model": "hf:tiny", "model_option": "hidden_act=none"}, "does not work with hidden_act"),
        ({"model": "hf:tiny", "model_option": "patch_size=8"}, "no longer have the right shapes"),
        ({"model": "pixels", "normalise": "half"}, "Raw pixels take no normalisation"),
        ({"model": "pixels", "model_option": "depth=1"}, "no model options"),
    ],
)
def test_what_cannot_be_used_is_refused_by_name(given, cause, network):
    own = {} if "model" in given else {"model": "test_vit", "weights": "run.pt"}
    with pytest.raises(InputError, match=cause):
        specviz.extract("photos", **own | given)


def test_a_normalisation_that_would_be_dropped_is_refused(network):
    with pytest.raises(InputError, match="takes no normalisation"):
        specviz.extract("photos", network, lambda image: image, normalise="half")
    with pytest.raises(InputError, match="normalised already"):
        specviz.extract([torch.zeros(3, 160, 160)], "test_vit", weights="run.pt", normalise="half")
    transformers.MobileViTImageProcessor().save_pretrained("tiny")
    with pytest.raises(InputError, match="in a way of its own"):
        specviz.extract("photos", "hf:tiny", normalise="half")


def test_timms_options_do_not_go_to_a_presets_mirror(monkeypatch):
    def unreachable(name, *arguments):
        raise UnreachableModel(name)

    monkeypatch.setattr(timm_models, "load_timm", unreachable)
    with pytest.raises(UnreachableModel, match=r"vit_small_patch14_dinov2"):
        load_encoder(Request("", "dinov2-small", "", model_option="num_heads=12"))


@pytest.mark.parametrize(
    ("other", "cause"),
    [
        ({"normalise": "clip"}, r"preprocessing: mean, std"),
        ({"model_option": "num_heads=4"}, r"model option none, and not num_heads=4"),
    ],
)
def test_other_choices_are_never_mixed_with_a_set(other, cause, network):
    request = Request("photos", "test_vit", "out", weights="run.pt", size=32)
    changed = replace(request, **other)
    extract(request, shard=(0, 2))
    with pytest.raises(InputError, match="other images or settings"):
        extract(changed, shard=(1, 2))
    assert extract(replace(request, normalise="0.5/0.5"), shard=(1, 2)).finished  # the same values
    for update in (False, True):
        with pytest.raises(InputError, match=cause):
            extract(replace(changed, update=update))
    extract(replace(changed, out="other"))
    assert extract(replace(changed, out="other", update=True)).changes.replaced is False
    plain, theirs = (encoder_record(load(name).provenance) for name in ("out", "other"))
    assert encoder_difference(plain, theirs) and encoder_difference(theirs, plain)


def test_options_are_the_same_however_they_are_written():
    options = {"depths": (1, 2), "qkv_bias": False, "act_layer": "relu", "init_values": 1e-5}
    request = Request("", "", "", model_option=options)
    texts = ["qkv_bias=False", "init_values = 1e-5", "depths=1,2", "act_layer=relu"]
    assert Request("", "", "", model_option=texts) == request
    assert Request(**json.loads(json.dumps(asdict(request)))) == request


@pytest.mark.slow
def test_the_card_of_a_finished_job_tells_what_was_assumed(network):
    images, weights = (str(Path(name).absolute()) for name in ("photos", "run.pt"))
    job = jobs.start(Request(images, "test_vit", "", weights=weights, workers=0), "mine")
    wait_until(lambda: not job.status().is_active)
    script = "from specviz.ui import extraction; extraction.job_list()"
    app = AppTest.from_string(script, default_timeout=240).run()
    card = " ".join(each.value for each in app.markdown)
    assert "check what was assumed" in card and "set “Normalisation” to imagenet" in card


def test_the_summary_names_the_checkpoint_and_not_the_published_weights(network, capsys):
    assert (
        main(["extract", "photos", "--model", "test_vit", "--weights", "run.pt", "--out", "set"])
        == 0
    )
    assert capsys.readouterr().err.split()[-4:] == ["the", "weights", "of", "run.pt."]
