"""Checkpoints as training scripts save them give the features of the network inside."""

import argparse
import re
from collections import OrderedDict
from pathlib import Path

import numpy as np
import pytest
import timm
import torch
import torchvision
import transformers
from safetensors.torch import save_file

from specviz import InputError
from specviz.extract.models import load_encoder
from specviz.extract.presets import PRESETS, Preset
from specviz.extract.request import Request
from specviz.extract.resampling import check_first_layer
from specviz.text import Option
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


def new(name, **options):
    return randomized(timm.create_model(name, num_classes=0, **options))


def encoder_of(saved, name, tmp_path, **options):
    torch.save(saved, tmp_path / "run.ckpt")
    return load_encoder(Request("", name, "", weights=str(tmp_path / "run.ckpt"), **options))


def advice_for(saved, name, tmp_path, cause):
    """The keywords that the refusal names."""
    with pytest.raises(InputError, match=cause) as caught:
        encoder_of(saved, name, tmp_path)
    return {p.name: p.value for p in caught.value.message.parts if isinstance(p, Option)}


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
    assert "for an input size of 160 px, so they were resampled" in encoder.notes[1]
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


def test_the_position_embedding_is_left_alone_at_the_size_that_the_note_names(tmp_path):
    network = new("test_vit", img_size=96)
    notes = " ".join(encoder_of(network.state_dict(), "test_vit", tmp_path).notes)
    size = int(re.search(r"input size of (\d+) px, so they were resampled", notes)[1])
    encoder = encoder_of(network.state_dict(), "test_vit", tmp_path, size=size)
    assert "resampled" not in " ".join(encoder.notes)
    assert_is(encoder, network)


def test_resampled_tables_of_relative_positions_are_told(tmp_path):
    name, small = "swin_tiny_patch4_window7_224", {"depths": [1] * 4, "embed_dim": 24}
    saved = timm.create_model(name, window_size=4, **small).state_dict()
    for more, is_told in (({}, True), ({"window_size": 4}, False)):
        notes = encoder_of(saved, name, tmp_path, model_option=small | more).notes
        assert ("resampled" in " ".join(notes)) == is_told
        assert "heads is 3, then 6, then 12, then 24" in notes[-1]


def test_dinov2s_registers_are_converted_and_not_called_resampled(tmp_path):
    name, small = "vit_small_patch14_reg4_dinov2", {"depth": 1, "embed_dim": 24}
    network = new(name, img_size=224, **small)
    saved = dict(network.state_dict(), mask_token=torch.zeros(1, 24))
    saved["register_tokens"] = saved.pop("reg_token")
    saved["pos_embed"] = torch.cat([torch.zeros(1, 1, 24), saved["pos_embed"]], dim=1)
    encoder = encoder_of(saved, name, tmp_path, model_option=small)
    assert "resampled" not in " ".join(encoder.notes)
    assert_is(encoder, network)


@pytest.mark.parametrize(("name", "patch"), [("test_vit", 32), ("test_convnext", 2)])
def test_another_patch_size_is_refused_and_the_advice_works(name, patch, tmp_path):
    network = new(name, patch_size=patch)
    saved = {"teacher": under("backbone.", network)}
    advice = advice_for(saved, name, tmp_path, f"is for patches of {patch} px")
    assert_is(encoder_of(saved, name, tmp_path, **advice), network)


def test_the_model_with_the_checkpoints_patches_is_named():
    with torch.device("meta"):
        saved = timm.create_model("vit_small_patch32_224").state_dict()
        network = timm.create_model("vit_small_patch16_224")
    with pytest.raises(InputError, match=r"timm calls it vit_small_patch32_224\.$"):
        check_first_layer(network, saved, "run.pth")


def test_another_patch_size_for_transformers(tmp_path):
    transformers.ViTModel(transformers.ViTConfig(**TINY)).save_pretrained(tmp_path / "base")
    transformers.ViTImageProcessor().save_pretrained(tmp_path / "base")
    name = f"hf:{tmp_path / 'base'}"
    network = randomized(transformers.ViTModel(transformers.ViTConfig(**TINY, patch_size=32)))
    advice = advice_for(network.state_dict(), name, tmp_path, "is for patches of 32 px")
    encoder = encoder_of(network.state_dict(), name, tmp_path, **advice)
    assert_is(encoder, lambda pixels: network(pixels).last_hidden_state[:, 0])
    assert "heads is 2 (model_option='num_attention_heads=2')" in encoder.notes[-1]


def test_another_input_size_for_transformers(tmp_path):
    transformers.ViTModel(transformers.ViTConfig(**TINY)).save_pretrained(tmp_path / "base")
    transformers.ViTImageProcessor().save_pretrained(tmp_path / "base")
    name = f"hf:{tmp_path / 'base'}"
    network = randomized(transformers.ViTModel(transformers.ViTConfig(**TINY, image_size=96)))
    with pytest.raises(InputError, match="model option image_size"):
        encoder_of(network.state_dict(), name, tmp_path)
    encoder = encoder_of(network.state_dict(), name, tmp_path, model_option="image_size=96")
    assert_is(encoder, lambda pixels: network(pixels).last_hidden_state[:, 0])


def test_a_file_of_jax_is_not_resampled_in_silence(tmp_path):
    def save(patch, positions):
        arrays = {"embedding/kernel": np.zeros((patch, patch, 3, 64)), "cls": np.zeros((1, 1, 64))}
        arrays["Transformer/posembed_input/pos_embedding"] = np.zeros((1, positions, 64))
        for name in (
            "embedding/bias",
            *(f"Transformer/encoder_norm/{k}" for k in ("scale", "bias")),
        ):
            arrays[name] = np.zeros(64)
        np.savez(tmp_path / "run.npz", **{k: v.astype(np.float32) for k, v in arrays.items()})
        return Request(
            "", "test_vit", "", weights=str(tmp_path / "run.npz"), model_option="depth=0"
        )

    with pytest.raises(InputError, match="is for patches of 32 px"):
        load_encoder(save(32, 26))
    assert "input size of 80 px, so they were resampled" in load_encoder(save(16, 26)).notes[0]
    assert "resampled" not in " ".join(load_encoder(save(16, 101)).notes)


@pytest.mark.parametrize("name", ["test_vit", "test_resnet"])
def test_other_input_channels_are_refused(name, tmp_path):
    with pytest.raises(InputError, match=r"input channels in run\.ckpt is 1"):
        encoder_of(new(name, in_chans=1).state_dict(), name, tmp_path)


@pytest.mark.parametrize(
    "left_over", [{}, {"norm.weight": torch.ones(64), "norm.bias": torch.ones(64)}]
)
def test_a_norm_after_the_pooling_is_refused_and_the_advice_works(left_over, tmp_path, monkeypatch):
    monkeypatch.setitem(PRESETS, "tiny", Preset("Tiny", "test_vit", 64, "cls", size=160))
    network = new("test_vit", global_pool="avg")
    saved = under("", network, **left_over)
    advice = advice_for(saved, "tiny", tmp_path, "fc_norm")
    assert_is(encoder_of(saved, "tiny", tmp_path, **advice), network)
    with pytest.raises(InputError, match="global_pool has no effect"):
        encoder_of(saved, "tiny", tmp_path, pooling="cls", **advice)


@pytest.mark.parametrize("cut", [-2, -1, None])
def test_a_sequential_of_a_resnets_children(cut, tmp_path):
    resnet = torchvision.models.ResNet(torchvision.models.resnet.BasicBlock, [1] * 4)
    wrapper = randomized(torch.nn.Sequential(*list(resnet.children())[:cut]))
    save_file(dict(under("backbone.", wrapper)), tmp_path / "run.safetensors")  # sorted by name
    weights = str(tmp_path / "run.safetensors")
    request = Request("", "resnet18", "", weights=weights, size=32, model_option="layers=1,1,1,1")
    encoder = load_encoder(request)
    assert_is(encoder, lambda pixels: wrapper[:8](pixels).mean(dim=(2, 3)))
    assert "saved in a wrapper" in encoder.notes[1]
    assert ("Ignored: backbone.9 (2)" in encoder.notes[0]) == (cut is None)


@pytest.mark.parametrize("change", ["no pool", "swapped", "a layer with weights"])
def test_a_sequential_of_other_layers_is_refused(change, tmp_path):
    layers = list(new("test_resnet").children())
    if change == "no pool":
        del layers[3]
    elif change == "swapped":
        layers[5], layers[6] = layers[6], layers[5]
    else:
        layers[2] = torch.nn.PReLU()
    with pytest.raises(InputError, match=r"for certain|another architecture"):
        encoder_of(torch.nn.Sequential(*layers).state_dict(), "test_resnet", tmp_path)


def in_chunks(network, numbers):
    return {
        re.sub(r"blocks\.(\d+)", lambda own: f"blocks.{numbers(int(own[1]))}", key): each
        for key, each in sorted(under("backbone.", network).items())
    }


@pytest.mark.parametrize("numbers", [lambda n: f"{n // 3}.{n}", lambda n: f"{n // 3}.{n % 3}"])
def test_blocks_in_chunks(numbers, tmp_path):
    network = new("test_vit", depth=12)
    saved = in_chunks(network, numbers)
    encoder = encoder_of(saved, "test_vit", tmp_path, model_option="depth=12", size=96)
    assert "saved in a wrapper" in encoder.notes[1] and "resampled" in encoder.notes[2]
    network.set_input_size(96)
    assert_is(encoder, network)
    with pytest.raises(InputError, match=r"no place for blocks\.6"):
        encoder_of(saved, "test_vit", tmp_path)


@pytest.mark.parametrize("numbers", [lambda n: f"{1 - n // 3}.{n}", lambda n: f"{n % 2}.{n}"])
def test_chunks_in_another_order_are_refused(numbers, tmp_path):
    with pytest.raises(InputError, match=r"for certain: the chunks of blocks"):
        encoder_of(in_chunks(new("test_vit"), numbers), "test_vit", tmp_path)


def test_numbered_layers_of_equal_shapes_are_refused(tmp_path):
    network = new("test_vit")
    for at, block in enumerate(network.blocks):
        layers = list(block.children())
        layers[0], layers[4] = block.norm2, block.norm1
        network.blocks[at] = torch.nn.Sequential(*layers)
    with pytest.raises(InputError, match=r"blocks\.0\.norm1 and blocks\.0\.norm2 have equal"):
        encoder_of(network.state_dict(), "test_vit", tmp_path)
