"""Files, DataFrames and arrays give the same feature set."""

import tempfile
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import specviz
from specviz import InputError, load
from specviz.data.load import from_arrays
from tests.helpers import patients

ROWS, LABELS, GROUPS = patients(np.random.default_rng(0), count=40, copies=3, width=4)
X = pd.DataFrame(ROWS).add_prefix("f")
FRAME = X.assign(label=LABELS, patient=GROUPS)
SHUFFLED = FRAME.sample(frac=1, random_state=0)
CONVERSIONS = {
    "as it is": lambda frame: frame,
    "nullable": lambda frame: frame.convert_dtypes(),
    "arrow": lambda frame: frame.convert_dtypes(dtype_backend="pyarrow"),
    "categorical": lambda frame: frame.astype({"label": "category"}),
    "objects": lambda frame: frame.astype(object),
}


@st.composite
def tables(draw):
    """A table with its columns in any order, and the titles of its features."""
    random = np.random.default_rng(draw(st.integers(0, 999)))
    count = 2 * draw(st.integers(10, 20))
    titles = draw(st.sampled_from([["f0", "f1", "f2", "f10"], ["red", "green", "a/b", "größe"]]))
    frame = pd.DataFrame(random.standard_normal((count, 4)), columns=titles)
    classes = draw(st.sampled_from([(0, 1), (-1, 0, 1), (3, 10, None), ("cat", "é b", None)]))
    frame["label"] = [classes[row % len(classes)] for row in range(count)]
    patient = np.arange(count) // 2
    others = {
        "patient": draw(st.sampled_from([patient, [f"P{each:02d}" for each in patient]])),
        "split": np.where(patient % 3, "train", draw(st.sampled_from(["test", "val"]))),
        "id": [f"scan{row}" for row in random.permutation(count)],
        "sex": random.choice(["f", "m"], count),
    }
    frame = frame.assign(**{key: own for key, own in others.items() if draw(st.booleans())})
    return frame[draw(st.permutations(list(frame)))], titles


def essence(found):
    return {
        "digest": found.digest,
        "ids": None if found.ids is None else found.ids.tolist(),
        "columns": found.columns,
        "caveats": [caveat.cause for caveat in found.caveats],
        "possible": {title: own.tolist() for title, own in found.possible_groups.items()},
    }


@pytest.mark.slow
@given(tables(), st.sampled_from(list(CONVERSIONS)), st.sampled_from([None, "none", "patient"]))
@settings(max_examples=40, deadline=None)
def test_every_route_gives_the_same_set(table, conversion, groups):
    frame, titles = table
    groups = groups if "patient" in frame else None
    with tempfile.TemporaryDirectory() as folder:
        csv, parquet = Path(folder, "t.csv"), Path(folder, "t.parquet")
        frame.to_csv(csv, index=False)
        frame.to_parquet(parquet)
        expected = load(csv, groups=groups)
        assert essence(load(parquet, groups=groups)) == essence(expected)
    assert sorted(expected.columns) == sorted(titles)
    frame = CONVERSIONS[conversion](frame)
    for labels in (None, "label", frame["label"]):
        found = from_arrays(frame, labels, groups=groups)
        assert essence(found) == essence(expected)
        assert [n.replace("the input", "t.csv") for n in found.notes] == list(expected.notes)
    rest = [title for title in frame if title not in (*titles, "label")]
    apart = from_arrays(frame[[*expected.columns, *rest]], frame["label"], groups=groups)
    assert essence(apart) == essence(expected)
    rows = frame[list(expected.columns)].to_numpy(float)
    values = frame["patient"].to_numpy() if groups == "patient" else None
    bare = from_arrays(rows, frame["label"].to_numpy(), groups=values)
    assert np.array_equal(bare.features, expected.features) and bare.classes == expected.classes
    assert np.array_equal(bare.labels, expected.labels)
    assert np.array_equal(bare.group_codes, expected.group_codes)


def test_a_column_that_is_given_as_the_groups_is_no_feature():
    frame = pd.DataFrame(ROWS, columns=list("abcd")).assign(who=GROUPS, e=ROWS[:, 0] ** 2)
    assert from_arrays(frame, LABELS).d == 6
    for groups in ("who", frame.who, GROUPS.tolist()):
        found = from_arrays(frame, LABELS, groups=groups)
        assert found.columns == tuple("abcde") and len(set(found.groups)) == 40
    split = from_arrays(frame[:90], LABELS[:90], (frame[90:], LABELS[90:]), groups=frame.who)
    assert split.columns == tuple("abcde")
    with pytest.raises(InputError, match="ward is neither a file nor a column"):
        from_arrays(frame, LABELS, groups="ward")


def test_beside_its_labels_a_frame_keeps_its_features_and_their_order():
    frame = X[["f3", "f0", "f1"]].assign(weight=ROWS[:, 2], smokes=GROUPS % 2 == 0, age=GROUPS)
    for converted in (frame, frame.convert_dtypes(), frame.convert_dtypes(dtype_backend="pyarrow")):
        found = from_arrays(converted, LABELS)
        assert found.columns == tuple(frame)
        np.testing.assert_array_equal(found.features, frame.to_numpy(float))
    twice = pd.concat([pd.DataFrame(ROWS)] * 2, axis=1)
    assert (from_arrays(twice, LABELS).d, from_arrays(twice, LABELS).columns) == (8, None)
    lists = from_arrays(pd.Series(list(ROWS)), LABELS)
    assert lists.digest == from_arrays(ROWS, LABELS).digest


def test_test_and_prior_frames_are_matched_by_their_titles():
    plain, turned = FRAME.drop(columns="patient"), FRAME[["label", "f3", "f2", "f1", "f0"]]
    for labels in ("label", LABELS[90:], None):
        found = from_arrays(plain[:60], "label", (turned[90:], labels), turned[60:90])
        np.testing.assert_array_equal(found.features[:], ROWS[np.r_[:60, 90:120, 60:90]])
        assert np.sum(found.labels >= 0) == (60 if labels is None else 90)


@pytest.mark.parametrize("index", ["patient", ["patient", "label"]])
def test_an_index_may_hold_the_groups(index):
    frame = FRAME.set_index(index)
    assert list(from_arrays(frame, "label").possible_groups) == ["patient"]
    expected = from_arrays(ROWS, LABELS, groups=GROUPS).digest
    assert from_arrays(frame, "label", groups="patient").digest == expected
    assert not from_arrays(X.set_axis(pd.Index(GROUPS, name="patient"))).classes
    by_labels = from_arrays(ROWS, FRAME.set_index("patient").label)
    assert list(by_labels.possible_groups) == ["patient"]


def test_an_index_of_any_title_may_hold_them():
    frame = X.set_axis(pd.Index(GROUPS, name="who"))
    assert list(from_arrays(frame, LABELS).possible_groups) == ["who"]
    assert len(set(from_arrays(frame, LABELS, groups="who").groups)) == 40


def test_indexes_that_name_the_rows_are_aligned():
    frame = FRAME.set_axis([f"scan{row}" for row in range(120)])
    rows = frame.sample(frac=1, random_state=0)
    expected = from_arrays(rows, "label", groups="patient").digest
    assert from_arrays(rows[list(X)], frame.label, groups=frame.patient).digest == expected
    assert load(load(rows), groups=frame.patient).digest == expected
    train, test = frame[:90][::-1], frame[90:][::-1]
    expected = from_arrays(train, "label", (test, "label"), groups="patient").digest
    pair = test[list(X)], frame.label[90:]
    assert from_arrays(train[list(X)], train.label, pair, groups=frame.patient).digest == expected


def test_an_index_that_merely_counts_is_asked_about():
    expected = from_arrays(SHUFFLED, "label", groups="patient").digest
    rows, afresh = SHUFFLED[list(X)], SHUFFLED[list(X)].reset_index(drop=True)
    for features, about, join in ((rows, FRAME, "id"), (afresh, SHUFFLED, "position")):
        with pytest.raises(InputError, match=r"index of the labels .* another order"):
            from_arrays(features, about.label)
        with pytest.raises(InputError, match=r"index of the groups .* another order"):
            specviz.analyze(features, SHUFFLED.label.to_numpy(), groups=about.patient)
        found = from_arrays(features, about.label, groups=about.patient, join=join)
        assert found.digest == expected
    with pytest.raises(InputError, match="the labels' index in another order"):
        from_arrays(rows.to_numpy(), SHUFFLED.label, groups=FRAME.patient)


def test_indexes_that_cannot_be_aligned_are_refused_unless_they_are_unrelated():
    frame = FRAME.set_index("patient")
    with pytest.raises(InputError, match="repeated values"):
        from_arrays(frame[list(X)], frame.label[::-1])
    with pytest.raises(InputError, match="only some"):
        from_arrays(SHUFFLED[:100], "label", groups=SHUFFLED.patient[20:])
    scaled = SHUFFLED[list(X)][:100].reset_index(drop=True)
    found = from_arrays(scaled, SHUFFLED.label[:100])
    assert np.array_equal(found.labels, SHUFFLED.label[:100])


def test_spellings_in_memory_are_kept_with_a_caveat():
    labels = ["Cat"] * 100 + ["cat"] * 20
    found = from_arrays(ROWS, labels)
    assert (len(found.classes), [each.cause for each in found.caveats]) == (2, ["spellings"])
    assert not from_arrays(ROWS, labels, spellings="keep").caveats
    assert from_arrays(ROWS, labels, spellings="merge").classes == ("Cat",)


def test_masks_are_never_dropped():
    hidden = np.arange(120) < 7
    assert np.sum(from_arrays(ROWS, np.ma.array(LABELS, mask=hidden)).labels < 0) == 7
    assert from_arrays(np.ma.array(ROWS), LABELS).digest == from_arrays(ROWS, LABELS).digest
    with pytest.raises(InputError, match="7 rows have no group"):
        from_arrays(ROWS, LABELS, groups=np.ma.array(GROUPS, mask=hidden))
    with pytest.raises(InputError, match="Row 5 of the input has masked"):
        from_arrays(np.ma.masked_equal(ROWS, ROWS[5, 1]), LABELS)


def test_the_other_functions_take_the_same_road():
    expected = specviz.analyze(ROWS, LABELS, groups=GROUPS).holdout.bound
    sets = [FRAME, (FRAME, "label"), (FRAME.drop(columns="label"), FRAME.label)]
    models = specviz.compare(sets, groups="patient", quick=True).to_dict()["models"]
    assert [model["certificates"]["holdout"] for model in models] == [expected] * 3
    moved = specviz.shift(FRAME, (FRAME, "label"), groups="patient").to_frame()
    bare = specviz.shift((ROWS, LABELS), (ROWS, LABELS), groups=GROUPS).to_frame()
    pd.testing.assert_frame_equal(moved, bare)
    fitted = specviz.fit_probe(FRAME.convert_dtypes(), "label")
    np.testing.assert_allclose(fitted.weights, specviz.fit_probe(ROWS, LABELS).weights)
