"""Our features against direct calls of timm and transformers, with real weights."""

import numpy as np
import pytest
import timm
import torch
import transformers
from PIL import Image
from safetensors.torch import save_file
from sklearn.datasets import load_sample_images

from specviz import InputError, load
from specviz.devices import DevicePicker
from specviz.extract import models, timm_models
from specviz.extract.encoder import LoadedEncoder, Runner, UnreachableModel
from specviz.extract.presets import PRESETS
from specviz.extract.request import Request
from specviz.extract.run import extract
from specviz.extract.timm_models import load_timm
from specviz.extract.transformers_models import load_transformers
from tests.helpers import unavailable

PHOTOS = [Image.fromarray(pixels) for pixels in load_sample_images().images]


def extracted(tmp_path, model, **options):
    (tmp_path / "photos").mkdir(exist_ok=True)
    for index, photo in enumerate(PHOTOS):
        photo.save(tmp_path / "photos" / f"{index}.png")
    try:
        extract(Request(str(tmp_path / "photos"), model, str(tmp_path / "out"), **options))
    except UnreachableModel as error:
        unavailable(str(error))
    return load(tmp_path / "out")


def assert_same(ours, theirs):
    ours = torch.tensor(np.asarray(ours))
    assert torch.cosine_similarity(ours, theirs).min() >= 0.9999
    assert torch.cosine_similarity(ours, theirs.flip(0)).max() < 0.9999  # the check can fail


@torch.no_grad()
def timm_call(model):
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(model))
    return model.eval()(torch.stack([transform(photo) for photo in PHOTOS]))


@torch.no_grad()
def transformers_call(name, **config):
    pixels = transformers.AutoImageProcessor.from_pretrained(name)(PHOTOS, return_tensors="pt")
    return transformers.AutoModel.from_pretrained(name, **config).eval()(**pixels)


def test_a_timm_model(tmp_path):
    ours = extracted(tmp_path, "resnet18")
    assert_same(
        ours.features, timm_call(timm.create_model("resnet18.a1_in1k", True, num_classes=0))
    )
    assert (ours.provenance["checkpoint"], ours.provenance["size"]) == ("resnet18.a1_in1k", 224)
    assert ours.provenance["preprocessing"]["crop_pct"] == 0.95


@pytest.mark.parametrize(
    ("name", "config"),
    [
        ("facebook/dinov2-small", {}),
        ("google/vit-base-patch16-224", {}),
        ("facebook/vit-mae-base", {"mask_ratio": 0.0}),
    ],
)
def test_a_transformers_model_gives_its_class_token(name, config, tmp_path):
    ours = extracted(tmp_path, f"hf:{name}")
    assert_same(ours.features, transformers_call(name, **config).last_hidden_state[:, 0])
    assert ours.provenance["pooling"] == "cls"


def test_a_preset_falls_back_on_the_same_weights_for_transformers(tmp_path, monkeypatch):
    def unreachable(name, *options):
        raise UnreachableModel(name)

    monkeypatch.setattr(timm_models, "load_timm", unreachable)
    ours = extracted(tmp_path, "mae-base")
    assert (ours.provenance["checkpoint"], ours.provenance["pooling"]) == (
        "facebook/vit-mae-base",
        "mean",
    )
    crop = transformers.BitImageProcessor(
        size={"shortest_edge": 256},
        image_mean=timm.data.IMAGENET_DEFAULT_MEAN,
        image_std=timm.data.IMAGENET_DEFAULT_STD,
    )
    model = transformers.ViTMAEModel.from_pretrained("facebook/vit-mae-base", mask_ratio=0.0)
    with torch.no_grad():
        tokens = model(**crop(PHOTOS, return_tensors="pt")).last_hidden_state
    assert_same(ours.features, tokens[:, 1:].mean(dim=1))


def test_another_size(tmp_path):
    ours = extracted(tmp_path, "hf:facebook/dinov2-small", size=112)
    assert ours.provenance["preprocessing"]["size"]["shortest_edge"] == 128
    assert ours.provenance["preprocessing"]["crop_size"]["height"] == 112
    with pytest.raises(InputError, match=r"multiple of .* 14"):
        load_transformers("facebook/dinov2-small", 100, None)


@pytest.mark.parametrize("name", [name for name in PRESETS if not name.startswith("resnet")])
def test_the_papers_twelve_presets_on_random_weights(name, monkeypatch):
    create, preset = timm.create_model, PRESETS[name]
    monkeypatch.setattr(
        timm,
        "create_model",
        lambda *a, **options: create(*a, **options | {"depth": 1, "pretrained": False}),
    )
    encoder = load_timm(preset.checkpoint, preset, None, None, None)
    pixels, network = encoder.preprocess(PHOTOS[0])[None], encoder.network.eval()
    assert pixels.shape == (1, 3, 224, 224)
    with torch.no_grad():
        tokens = network.forward_features(pixels)
        patches = tokens[:, network.num_prefix_tokens :].mean(dim=1)
        expected = {"mae": patches, "ijepa": patches, "clip": network.head(tokens[:, 0])}
        features = encoder.forward(pixels)
    assert isinstance(network.norm, torch.nn.LayerNorm)  # where the checkpoint's final norm goes
    torch.testing.assert_close(features, expected.get(name.split("-")[0], tokens[:, 0]))
    assert features.shape == (1, preset.width)
    if name.startswith("dinov2"):
        assert encoder.preprocess.transforms[0].size == 256


def test_local_weights_for_timm(tmp_path):
    model = timm.create_model("test_resnet")
    save_file(model.state_dict(), tmp_path / "mine.safetensors")
    model.reset_classifier(0)
    ours = extracted(tmp_path, "test_resnet", weights=str(tmp_path / "mine.safetensors"))
    np.testing.assert_allclose(ours.features, timm_call(model), rtol=1e-3, atol=1e-6)
    assert ours.provenance["weights"]["file"] == "mine.safetensors"
    with pytest.raises(InputError, match="does not fit this model"):
        load_timm("resnet18", None, None, None, str(tmp_path / "mine.safetensors"))


def test_a_local_clip_gives_its_projection(tmp_path):
    tower = {
        "hidden_size": 16,
        "num_hidden_layers": 1,
        "num_attention_heads": 2,
        "intermediate_size": 16,
    }
    config = transformers.CLIPConfig(text_config=tower, vision_config=tower, projection_dim=8)
    model, processor = transformers.CLIPModel(config).eval(), transformers.CLIPImageProcessor()
    for part in (model, processor):
        part.save_pretrained(tmp_path / "clip")
    with torch.no_grad():
        pooled = model.vision_model(**processor(PHOTOS, return_tensors="pt")).pooler_output
        expected = model.visual_projection(pooled)
    np.testing.assert_allclose(
        extracted(tmp_path, f"hf:{tmp_path / 'clip'}").features, expected, atol=1e-4
    )


def test_an_unknown_or_unreachable_model_gets_a_clear_message(monkeypatch):
    def offline(*arguments, **options):
        raise OSError("no route")

    with pytest.raises(InputError, match="Did you mean dinov2-small"):
        models.load_encoder(Request("", "dinov2-smal", ""))
    monkeypatch.setattr(timm, "create_model", offline)
    monkeypatch.setattr(transformers.AutoConfig, "from_pretrained", offline)
    for name in ("clip-base", "dinov2-base", "hf:some/model"):
        with pytest.raises(InputError, match=r"could not be fetched.*weights="):
            models.load_encoder(Request("", name, ""))


def runner_of(forward, **options):
    return Runner(LoadedEncoder(torch.nn.Identity(), None, forward, {}), DevicePicker(), 16, False)


def test_the_batch_shrinks_after_running_out_of_memory():
    def fits(most):
        def forward(batch):
            if len(batch) > most:
                raise torch.OutOfMemoryError("CUDA out of memory")
            return batch * 2

        return forward

    rows, runner = torch.arange(40.0).reshape(20, 2), runner_of(fits(5))
    np.testing.assert_array_equal(runner(rows), rows * 2)
    assert runner.batch_size == 4
    with pytest.raises(InputError, match="One image does not fit"):
        runner_of(fits(0))(rows)


def test_mixed_precision_gives_way_to_float32_on_overflow():
    runner = runner_of(lambda batch: batch @ batch.T)
    runner.mixed_precision = True
    assert runner(torch.tensor([[1.0001]]))[0, 0] == 1
    assert runner(torch.tensor([[1000.0]]))[0, 0] == 1e6
