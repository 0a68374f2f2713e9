"""For each family, on random weights: what provenance records is the library's own call."""

import pytest
import timm
import torch
import transformers as hf

from specviz import InputError
from specviz.extract.timm_models import load_timm
from specviz.extract.transformers_models import CHECKED_FAMILIES, load_transformers
from tests.extract.networks import TINY, randomized

ONE_BLOCK = {"depth": 1}


@pytest.fixture(autouse=True)
def without_gradients():
    with torch.no_grad():
        yield


def from_timm(monkeypatch, name, pooling, layers=(), size=None, **smaller):
    def create(name, pretrained, **options):
        return randomized(original(name, **options | smaller))

    with monkeypatch.context() as patch:
        original = timm.create_model
        patch.setattr(timm, "create_model", create)
        encoder = load_timm(name, None, size, pooling, None, layers=layers)
    return encoder, torch.randn(2, 3, *[encoder.provenance["size"]] * 2)


def first(tokens):
    return tokens[:, 0]


def patches(prefix):
    return lambda tokens: tokens[:, prefix:].mean(dim=1)


# What cls and mean make of forward_features. None is refused, and "own" is the model's own call.
TIMM = {
    "test_vit": ({}, first, patches(1)),
    "deit_tiny_distilled_patch16_224": (ONE_BLOCK, first, patches(2)),
    "vit_small_patch14_reg4_dinov2": (ONE_BLOCK, first, patches(5)),
    "vit_small_patch16_dinov3": (ONE_BLOCK, first, patches(5)),
    "vit_base_patch16_siglip_224": (ONE_BLOCK, None, patches(0)),
    "vit_so400m_patch14_siglip_384": (ONE_BLOCK, None, patches(0)),
    "vit_pe_core_tiny_patch16_384": (ONE_BLOCK, first, patches(1)),
    "eva02_tiny_patch14_224": (ONE_BLOCK, "normed", "own"),
    "beit_base_patch16_224": (ONE_BLOCK, "normed", "own"),
    "cait_xxs24_224": (ONE_BLOCK, first, patches(1)),
    "pit_ti_distilled_224": ({}, first, None),
    "swin_tiny_patch4_window7_224": ({"depths": (1, 1, 1, 1)}, None, "own"),
    "test_resnet": ({}, None, "own"),
    "test_convnext": ({}, None, "own"),
    "test_efficientnet": ({}, None, "own"),
    "resnet50_clip": ({}, None, lambda maps: maps.mean(dim=(2, 3))),
}


@pytest.mark.parametrize("name", TIMM)
def test_timm(name, monkeypatch):
    smaller, *expected = TIMM[name]
    default = "cls" if "dino" in name else "default"
    for pooling, rule in zip(
        (None, "cls", "mean"), (first if "dino" in name else "own", *expected), strict=True
    ):
        if rule is None:
            with pytest.raises(InputError, match=r"no class token|cannot be pooled"):
                from_timm(monkeypatch, name, pooling, **smaller)
            continue
        encoder, pixels = from_timm(monkeypatch, name, pooling, **smaller)
        network = encoder.network
        states = network.forward_features(pixels)
        rule = {"own": network.forward_head, "normed": lambda s, n=network: n.fc_norm(s[:, 0])}.get(
            rule, rule
        )
        torch.testing.assert_close(encoder.forward(pixels), rule(states))
        assert encoder.provenance["pooling"] == (pooling or default)


def test_openai_weights_get_their_activation(monkeypatch):
    encoder, _ = from_timm(monkeypatch, "vit_base_patch32_clip_224.openai", None, **ONE_BLOCK)
    assert type(encoder.network.blocks[0].mlp.act).__name__ == "QuickGELU"
    assert "quickgelu" in encoder.provenance["checkpoint"] and encoder.notes


def test_a_dinov2_from_a_folder_runs_at_224(tmp_path):
    network = timm.create_model("vit_small_patch14_dinov2", **ONE_BLOCK)
    timm.models.save_for_hf(network, tmp_path / "dinov2", model_args=ONE_BLOCK)
    encoder = load_timm(f"local-dir:{tmp_path / 'dinov2'}", None, None, None, None)
    network.eval().set_input_size(224)
    pixels = torch.randn(1, 3, 224, 224)
    torch.testing.assert_close(encoder.forward(pixels), network(pixels))


@pytest.mark.parametrize(
    "name", ["test_vit", "test_resnet", "test_convnext", "test_efficientnet", "pit_ti_224"]
)
def test_layers_of_timm(name, monkeypatch):
    encoder, pixels = from_timm(monkeypatch, name, None, ["all"])
    network, ours = encoder.network, encoder.forward(pixels).split(list(encoder.layers.values()), 1)
    if name == "test_vit":
        theirs = network.get_intermediate_layers(pixels, 6, return_prefix_tokens=True, norm=True)
        theirs = [prefix[:, 0] for _, prefix in theirs]
        torch.testing.assert_close(ours[-1], network(pixels))
    else:
        theirs = [m.mean(dim=(2, 3)) for m in network.forward_intermediates(pixels, norm=True)[1]]
    torch.testing.assert_close(list(ours), theirs)
    assert encoder.provenance["pooling"] == ("cls" if name == "test_vit" else "mean")
    with pytest.raises(InputError, match=f"no layer 'x'.*{', '.join(encoder.layers)}"):
        from_timm(monkeypatch, name, None, ["x"])


@pytest.mark.parametrize("name", ["hiera_tiny_224", "sam2_hiera_tiny"])
def test_layers_of_a_model_that_cannot_norm_them(name, monkeypatch):
    encoder, pixels = from_timm(monkeypatch, name, None, ["all"], 224, embed_dim=8)
    maps = encoder.network.forward_intermediates(pixels, intermediates_only=True)
    theirs = torch.cat([each.mean(dim=(2, 3)) for each in maps], dim=1)
    torch.testing.assert_close(encoder.forward(pixels), theirs)
    assert list(encoder.layers.values()) == [8, 16, 32, 64]


def test_published_positions_are_not_resampled_in_silence(monkeypatch, tmp_path):
    assert from_timm(monkeypatch, "test_vit", None, size=160)[0].notes == []
    assert from_timm(monkeypatch, "test_resnet", None, size=96)[0].notes == []
    (note,) = from_timm(monkeypatch, "test_vit", None, size=96)[0].notes
    assert "input size of 160 px, so they were resampled" in note
    saved("vit", tmp_path)
    (note,) = load_transformers(str(tmp_path), 96, None).notes
    assert "input size of 224 px, so they were resampled" in note


def hidden(rule):
    return lambda output: rule(output.last_hidden_state)


def pooled(output):
    return output.pooler_output.flatten(1)


MAPS, VIT = hidden(lambda maps: maps.mean(dim=(2, 3))), TINY | {"image_size": 224, "patch_size": 32}
STAGES = {"hidden_sizes": [8] * 4, "depths": [1] * 4}
TOWERS = {"text_config": TINY, "vision_config": VIT}
# The configuration; the default pooling; and what cls and mean make of the vision model's output.
TRANSFORMERS = {
    "vit": (VIT, "cls", hidden(first), hidden(patches(1))),
    "deit": (VIT, "cls", hidden(first), hidden(patches(2))),
    "beit": (VIT, "default", hidden(first), hidden(patches(1))),
    "vit_mae": (VIT | {"mask_ratio": 0.0}, "cls", hidden(first), hidden(patches(1))),
    "vit_msn": (VIT, "cls", hidden(first), hidden(patches(1))),
    "ijepa": (VIT, "mean", None, hidden(patches(0))),
    "dinov2": (VIT, "cls", pooled, hidden(patches(1))),
    "dinov2_with_registers": (VIT, "cls", pooled, hidden(patches(5))),
    "dinov3_vit": (VIT | {"num_register_tokens": 4}, "cls", pooled, hidden(patches(5))),
    "clip": (TOWERS, "projection", pooled, hidden(patches(1))),
    "clip_vision_model": (VIT, "projection", pooled, hidden(patches(1))),
    "siglip": (TOWERS, "projection", None, hidden(patches(0))),
    "swin": ({"embed_dim": 6, "depths": [1] * 4}, "default", None, pooled),
    "cvt": ({"depth": [1, 2, 3]}, "cls", lambda output: output.cls_token_value[:, 0], MAPS),
    "convnext": (STAGES, "default", None, MAPS),
    "resnet": (STAGES, "default", None, MAPS),
}


def saved(family, folder):
    config = hf.AutoConfig.for_model(family, **TRANSFORMERS[family][0])
    build = (
        hf.CLIPVisionModelWithProjection
        if family == "clip_vision_model"
        else hf.AutoModel.from_config
    )
    network = randomized(build(config))
    network.save_pretrained(folder)
    hf.ViTImageProcessor().save_pretrained(folder)
    return network, torch.randn(2, 3, 224, 224)


@pytest.mark.parametrize("family", CHECKED_FAMILIES)
def test_transformers(family, tmp_path):
    (network, pixels), (_, default, *rules) = saved(family, tmp_path), TRANSFORMERS[family]
    output = getattr(network, "vision_model", network)(pixel_values=pixels)
    expected = {
        pooling: rule and rule(output) for pooling, rule in zip(("cls", "mean"), rules, strict=True)
    }
    if default not in expected:
        expected[default] = getattr(network, "visual_projection", torch.nn.Identity())(
            pooled(output)
        )
    for pooling in (None, "cls", "mean"):
        if (theirs := expected[pooling or default]) is None:
            with pytest.raises(InputError, match="no class token"):
                load_transformers(str(tmp_path), None, pooling)
            continue
        encoder = load_transformers(str(tmp_path), None, pooling)
        torch.testing.assert_close(encoder.forward(pixels), theirs, rtol=1e-3, atol=1e-4)
        assert (encoder.provenance["pooling"], encoder.notes) == (pooling or default, [])


@pytest.mark.parametrize(
    ("family", "pooling", "rule"),
    [
        ("dinov2", None, first),
        ("clip", None, first),
        ("deit", "mean", patches(2)),
        ("swin", None, patches(0)),
        ("cvt", None, lambda maps: maps.mean(dim=(2, 3))),
    ],
)
def test_layers_of_transformers(family, pooling, rule, tmp_path):
    network, pixels = saved(family, tmp_path)
    encoder = load_transformers(str(tmp_path), None, pooling, layers=["all"])
    states = getattr(network, "vision_model", network)(
        pixels, output_hidden_states=True
    ).hidden_states
    theirs = [rule(states[int(name.removeprefix("hidden_states."))]) for name in encoder.layers]
    torch.testing.assert_close(encoder.forward(pixels), torch.cat(theirs, dim=1))
    assert len(theirs) >= 2 and encoder.provenance["pooling"] == (
        "cls" if rule is first else "mean"
    )
