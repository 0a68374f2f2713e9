"""Ordinary input that only looks like a comment, an id or a picture."""

import numpy as np
import pandas as pd
import pytest

import specviz
from specviz import InputError

FEATURES = np.random.default_rng(0).normal(size=(24, 3)).round(3)
PETS = np.array(["cat", "dog"])[np.arange(24) % 2]
IS_TEST = np.arange(24) >= 18


@pytest.mark.parametrize("above", ["", "# measured in May\n", "% a,b,c,d,e\n"])
@pytest.mark.parametrize("first", ["% fat", "fat"])
def test_a_first_title_may_begin_with_a_percent_sign(tmp_path, above, first):
    table = pd.DataFrame(FEATURES, columns=[first, "% sugar", "% salt"])
    table = table.assign(label=PETS, split=np.where(IS_TEST, "test", "train"))
    (tmp_path / "food.csv").write_text(above + table.to_csv(index=False))
    found = specviz.load(tmp_path / "food.csv")
    assert np.allclose(found.features[:], FEATURES)
    assert found.classes == ("cat", "dog")
    assert np.array_equal(found.roles > 0, IS_TEST)


@pytest.mark.parametrize(
    ("title", "values"), [("is_training_image", ~IS_TEST), ("in_test_set", IS_TEST)]
)
def test_a_longer_title_of_a_split_is_not_passed_over(tmp_path, title, values):
    table = pd.DataFrame(FEATURES).add_prefix("f").assign(label=PETS)
    table.assign(**{title: values.astype(int)}).to_csv(tmp_path / "rows.csv", index=False)
    unsplit = specviz.load(tmp_path / "rows.csv")
    assert [caveat.cause for caveat in unsplit.caveats] == ["unused_split"]
    assert np.array_equal(specviz.load(tmp_path / "rows.csv", split_key=title).roles > 0, IS_TEST)


@pytest.mark.parametrize(
    ("shape", "advice"), [((1, 17, 32), "Choose a pooling"), ((1, 28, 28), "hold pictures")]
)
def test_tokens_in_batches_of_one_are_not_called_pictures(tmp_path, shape, advice):
    np.savez(tmp_path / "rows.npz", features=np.ones((24, *shape), np.float32), labels=PETS)
    with pytest.raises(InputError, match=advice):
        specviz.load(tmp_path / "rows.npz")


def test_a_class_that_is_titled_like_a_split_can_be_chosen_as_the_note_says(tmp_path):
    table = pd.DataFrame(FEATURES).add_prefix("f").assign(is_valid=IS_TEST.astype(int))
    table.to_csv(tmp_path / "rows.csv", index=False)
    assert "if it is the class" in " ".join(specviz.load(tmp_path / "rows.csv").notes)
    chosen = specviz.load(tmp_path / "rows.csv", labels_key="is_valid")
    assert np.array_equal(chosen.labels, IS_TEST)
