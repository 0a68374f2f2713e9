import json
import re
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import torch

import specviz
from specviz import InputError
from specviz.cli import main
from specviz.data.layers import layer_sets

LAYERS = 11  # so that layer 10 sorts before layer 2 as text
TELLING = 7


@pytest.fixture
def activations(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    random = np.random.default_rng(0)
    labels = random.integers(3, size=150)
    stack = random.normal(size=(150, LAYERS, 6)).astype(np.float32)
    stack[:, TELLING, :3] += 4 * np.eye(3)[labels]
    return stack, labels


def as_npz(stack, labels):
    np.savez("all.npz", hidden=stack, labels=labels, pooled_features=stack[:, 0])
    return "all.npz"


def as_hdf5(stack, labels):
    with h5py.File("all.h5", "w") as file:
        file.create_dataset("activations", data=stack, compression="gzip")
        file["labels"] = labels
    return "all.h5"


def as_named_arrays(stack, labels):
    np.savez("all.npz", y=labels, **{f"Layer{at}": stack[:, at] for at in range(LAYERS)})
    return "all.npz"


def as_npy_files(stack, labels):
    Path("run").mkdir()
    np.save("run/labels.npy", labels)
    np.save("run/embeddings.npy", stack[:, 0])
    for at in range(LAYERS):
        np.save(f"run/layer_{at}.npy", stack[:, at])
    return "run"


def as_tables(stack, labels):
    Path("run").mkdir()
    for at in range(LAYERS):
        table = pd.DataFrame(stack[:, at]).add_prefix("f").assign(label=labels)
        table.to_csv(f"run/bert-layer-{at:02}.csv", index=False)
    return "run"


def as_pair(stack, labels):
    return torch.from_numpy(stack), labels


@pytest.mark.parametrize(
    "saved", [as_npz, as_hdf5, as_named_arrays, as_npy_files, as_tables, as_pair]
)
def test_each_layer_becomes_a_set_in_order(activations, saved):
    stack, labels = activations
    sets, _ = layer_sets(saved(stack, labels))
    assert [each.name for each in sets] == [f"layer {at}" for at in range(LAYERS)]
    for at, each in enumerate(sets):
        np.testing.assert_allclose(each.features[:], stack[:, at], rtol=1e-6)
        np.testing.assert_array_equal(each.labels, labels)


def test_a_matrix_that_is_no_layer_is_named_in_the_notes(activations):
    sets, _ = layer_sets(as_npy_files(*activations))
    assert any("'embeddings' (it is no layer)" in note for note in sets[0].notes)


def test_tokens_are_pooled_and_an_own_split_is_kept(activations):
    stack, labels = activations
    tokens = np.stack([stack + 1, stack - 1], axis=2)
    halves = {"train_x": tokens[:100], "test_x": tokens[100:]}
    np.savez("all.npz", train_y=labels[:100], test_y=labels[100:], **halves)
    found = layer_sets("all.npz", pooling="mean")[0][TELLING]
    np.testing.assert_allclose(found.features[:], stack[:, TELLING], atol=1e-6)
    assert np.count_nonzero(found.roles) == 50


@pytest.mark.slow
def test_the_command_and_python_pick_the_layer_that_tells(activations, capsys):
    stack, labels = activations
    main(["compare", as_npy_files(stack, labels), "--by-layer", "--quick", "--json"])
    printed = capsys.readouterr()
    assert json.loads(printed.out)["recommendation"]["best"] == f"layer {TELLING}"
    assert printed.err.count("it is no layer") == 1

    found = specviz.compare(stack, labels=labels, by_layer=True, quick=True, save_weights="w.npz")
    assert found.recommendation.best == f"layer {TELLING}" and found.is_ordered
    predicted = specviz.load_probe("w.npz").predict(stack[:, TELLING])
    assert np.mean(predicted.astype(int) == labels) > 0.9
    with pytest.raises(InputError, match=f"fitted on layer {TELLING}.*pool them beforehand"):
        specviz.predict("w.npz", stack, pooling="mean")


@pytest.mark.parametrize("saved", [as_named_arrays, as_hdf5])
def test_without_the_flag_the_refusal_names_it(activations, saved):
    with pytest.raises(InputError, match="by_layer=True"):
        specviz.compare([saved(*activations)])


def test_what_holds_no_layers_is_refused_by_its_cause(activations):
    stack, labels = activations
    with pytest.raises(InputError, match=r"swapaxes\(0, 1\)"):
        specviz.compare(stack.swapaxes(0, 1), labels=labels, by_layer=True)
    with pytest.raises(InputError, match="no layers in the input"):
        specviz.compare(stack[:, 0], labels=labels, by_layer=True)
    np.savez("twice.npz", layer_1=stack[:, 0], layer_01=stack[:, 1], labels=labels)
    with pytest.raises(InputError, match="layer 1 twice"):
        specviz.compare("twice.npz", by_layer=True)


@pytest.mark.slow
def test_the_recipe_of_the_docs_runs_on_a_language_model(activations, capsys):
    transformers = pytest.importorskip("transformers")
    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_attention_heads": 2, "intermediate_size": 8}
    config = transformers.BertConfig(vocab_size=128, num_hidden_layers=2, **sizes)
    labels = activations[1]

    def tokenizer(text, **_):
        return {"input_ids": torch.tensor([list(text.encode())])}

    page = (Path(specviz.__file__).parents[1] / "docs/features.md").read_text(encoding="utf-8")
    recipe = re.search(r"## Layers.*?```py\n(.*?)```", page, re.S)[1]
    letters = np.random.default_rng(0).choice(list("defghijklmnopqrstuvwxyz"), (len(labels), 9))
    texts = ["abc"[label] * 3 + "".join(own) for label, own in zip(labels, letters, strict=True)]
    model = transformers.BertModel(config).eval()
    exec(recipe, {"texts": texts, "labels": labels, "model": model, "tokenizer": tokenizer})
    assert np.load("activations.npz")["features"].shape == (150, 3, 32)
    assert "Use layer" in capsys.readouterr().out


def test_a_saved_probe_names_its_layer_to_whoever_predicts(activations):
    stack, labels = activations
    stack = stack[:, TELLING - 1 : TELLING + 1]
    specviz.compare(stack, labels=labels, by_layer=True, quick=True, save_weights="probe.npz")
    np.save("new.npy", stack)
    with pytest.raises(InputError, match="fitted on layer 1, so give it the rows of that layer"):
        specviz.predict("probe.npz", "new.npy")
    found = specviz.predict("probe.npz", stack[:, 1])
    assert "fitted on layer 1," in " ".join(found.notes)
    assert np.mean(found.classes == labels.astype(str)) > 0.9
