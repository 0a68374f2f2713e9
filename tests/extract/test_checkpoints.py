"""Checkpoints as training scripts save them give the features of the network inside."""

import argparse
from collections import OrderedDict
from pathlib import Path

import pytest
import timm
import torch
import transformers

from specviz import InputError
from specviz.extract.models import load_encoder
from specviz.extract.request import Request
from tests.extract.networks import TINY, randomized


class Hyperparameters(dict):
    pass


def leave_a_mark():
    Path("ran").touch()


class Payload:
    def __reduce__(self):
        return leave_a_mark, ()


def under(prefix, network, **more):
    return OrderedDict({prefix + key: each for key, each in (network.state_dict() | more).items()})


def new(name):
    return randomized(timm.create_model(name, num_classes=0))


def encoder_of(saved, name, tmp_path, **options):
    torch.save(saved, tmp_path / "run.ckpt")
    return load_encoder(Request("", name, "", weights=str(tmp_path / "run.ckpt"), **options))


def assert_is(encoder, network):
    pixels = torch.randn(2, 3, *[encoder.provenance["size"]] * 2)
    with torch.no_grad():
        torch.testing.assert_close(encoder.forward(pixels), network(pixels), rtol=1e-3, atol=1e-4)


HEAD = {"fc.0.weight": torch.ones(3, 3), "decoder_embed.weight": torch.ones(2, 2)}
SAVED = {
    "plain": lambda n: n.state_dict(),
    "Lightning": lambda n: {
        "state_dict": under("model.backbone.", n),
        "hyper_parameters": Hyperparameters(at=Path("x")),
    },
    "DDP and compile": lambda n: {
        "net": under("module._orig_mod.", n),
        "optimizer": {"state": {0: {"m": torch.ones(2)}}},
    },
    "compiled block by block": lambda n: {
        k.replace(".0.", ".0._orig_mod.", 1): v for k, v in n.state_dict().items()
    },
    "MAE": lambda n: {"model": under("", n, **HEAD), "args": argparse.Namespace(epochs=3)},
    "equal twins": lambda n: {"model": under("", n), "ema": under("m.", n)},
}


@pytest.mark.parametrize("name", ["test_resnet", "test_vit"])
@pytest.mark.parametrize("kind", SAVED)
def test_the_backbone_is_found(kind, name, tmp_path):
    network = new(name)
    encoder = encoder_of(SAVED[kind](network), name, tmp_path)
    assert_is(encoder, network)
    assert ("Ignored: model.fc (1), model.decoder_embed (1)" in encoder.notes[0]) == (kind == "MAE")


@pytest.mark.parametrize("keys", [("student", "teacher"), ("encoder_q", "encoder_k")])
def test_two_backbones_are_asked_about(keys, tmp_path):
    one, other = new("test_vit"), new("test_vit")
    saved = {keys[0]: under("module.backbone.", one), keys[1]: under("backbone.", other)}
    with pytest.raises(InputError, match=f"{keys[0]}.*{keys[1]}.*weights_key="):
        encoder_of(saved, "test_vit", tmp_path)
    encoder = encoder_of(saved, "test_vit", tmp_path, weights_key=keys[1])
    assert_is(encoder, other)
    assert f"under '{keys[1]}.backbone.'. Ignored: {keys[0]}" in encoder.notes[0]
    with pytest.raises(InputError, match="no weights under 'tutor'"):
        encoder_of(saved, "test_vit", tmp_path, weights_key="tutor")


@pytest.mark.parametrize(
    ("name", "key"),
    [
        ("test_vit", "blocks.3.mlp.fc1.bias"),
        ("test_vit", "pos_embed"),
        ("test_resnet", "bn1.running_var"),
    ],
)
def test_one_missing_weight_is_named(name, key, tmp_path):
    saved = new(name).state_dict()
    del saved[key]
    with pytest.raises(InputError, match=f"1 of the weights .* {key}"):
        encoder_of(saved, name, tmp_path)


def test_weights_that_the_features_do_not_read_may_be_missing(tmp_path):
    saved = {k: v for k, v in new("test_vit").state_dict().items() if not k.startswith("blocks.5")}
    encoder = encoder_of(saved, "test_vit", tmp_path, layers=["blocks.2"])
    assert encoder.forward(torch.ones(1, 3, 160, 160)).isfinite().all()


def test_a_deeper_network_is_not_cut_short(tmp_path):
    with pytest.raises(InputError, match=r"another architecture.* layer1\.2"):
        encoder_of(timm.create_model("resnet34").state_dict(), "resnet18", tmp_path)


def test_another_size_resamples_the_positions_as_timm_does(tmp_path):
    network = new("test_vit")
    encoder = encoder_of(under("backbone.", network), "test_vit", tmp_path, size=96)
    network.set_input_size(96)
    assert_is(encoder, network)


def test_nothing_in_a_checkpoint_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    network = new("test_vit")
    assert_is(
        encoder_of({"model": under("", network), "x": Payload()}, "test_vit", tmp_path), network
    )
    assert not (tmp_path / "ran").exists()


def test_a_checkpoint_for_transformers(tmp_path):
    config = transformers.ViTConfig(**TINY, image_size=224)
    transformers.ViTModel(config).save_pretrained(tmp_path / "base")
    transformers.ViTImageProcessor().save_pretrained(tmp_path / "base")
    tuned = randomized(transformers.ViTForImageClassification(config))
    encoder = encoder_of({"state_dict": under("net.", tuned)}, f"hf:{tmp_path / 'base'}", tmp_path)
    assert_is(encoder, lambda pixels: tuned.vit(pixels).last_hidden_state[:, 0])
