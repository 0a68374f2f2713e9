"""Weights meet features by name, and say so where they can only go by position."""

from functools import cache

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import specviz
from specviz import InputError
from specviz.analysis.export import certified_weights
from specviz.data import store
from tests.helpers import run_json
from tests.released import surface

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

X, LABELS = surface.X, np.array(["a", "b", "c"])[surface.Y]
NUMBERED = [f"f{number}" for number in range(12)]
AS_TEXT = sorted(NUMBERED)  # f0, f1, f10, f11, f2, ...
FEATURES = pd.DataFrame(X, columns=NUMBERED)[AS_TEXT]
TABLE = FEATURES.assign(label=LABELS, id=[f"row{row}" for row in range(600)])
WORDS = {"f0": "b", "f1": "red"} | {f"f{at}": f"tint {'i' * at}" for at in range(2, 12)}
MODEL = RidgeClassifier().fit(X[:400], LABELS[:400])
ERROR = 1 - MODEL.score(X[400:], LABELS[400:])


@cache
def analysis():
    return specviz.analyze(TABLE, "label")


@pytest.fixture(params=["saved", "fitted"])
def probe(request, tmp_path):
    if request.param == "fitted":
        return specviz.fit_probe(TABLE, "label")
    (tmp_path / "w.npz").write_bytes(certified_weights(analysis()))
    return specviz.load_probe(tmp_path / "w.npz")


def with_head(head, table=TABLE):
    return specviz.analyze(table.assign(split=["train"] * 400 + ["test"] * 200), "label", head=head)


def about_order(warnings):
    return [each for each in warnings if "by position" in each or "head's order" in each]


def test_weights_saved_from_a_file_make_the_reported_error_on_its_frame(tmp_path, capsys):
    TABLE.to_csv(tmp_path / "rows.csv", index=False)
    printed = run_json(
        capsys, "analyze", tmp_path / "rows.csv", "--save-weights", tmp_path / "w.npz"
    )
    assert np.load(tmp_path / "w.npz")["columns"].tolist() == NUMBERED
    held_out = pd.read_csv(tmp_path / "rows.csv").iloc[analysis().test_rows]
    accuracy = specviz.load_probe(tmp_path / "w.npz").score(held_out)
    assert 1 - accuracy == pytest.approx(printed["probe"]["test_error"]) and accuracy > 0.85


def test_a_probe_finds_its_columns_wherever_they_stand(probe):
    assert probe.columns == tuple(NUMBERED)
    expected = probe.predict(FEATURES[NUMBERED])
    assert np.mean(expected == LABELS) > 0.85
    backwards = TABLE.iloc[:, ::-1]
    tables = FEATURES, backwards, TABLE.convert_dtypes(), pa.table(TABLE), specviz.load(backwards)
    for table in tables:
        np.testing.assert_array_equal(probe.predict(table), expected)
    assert list(probe.predict(backwards.iloc[7])) == [expected[7]]


def test_a_score_finds_its_labels(probe):
    accuracy, rows = np.mean(probe.predict(TABLE) == LABELS), specviz.load(TABLE)
    by_id = TABLE.set_index("id")
    calls = [(TABLE,), (TABLE, "label"), (FEATURES, LABELS), (rows,), (rows, rows.labels)]
    for arguments in [*calls, (by_id, by_id.label[::-1])]:
        assert probe.score(*arguments) == accuracy
    with pytest.raises(InputError, match="hold no labels"):
        probe.score(FEATURES)
    with pytest.raises(InputError, match="no column 'kind'"):
        probe.score(TABLE, "kind")


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (TABLE.drop(columns="f3"), "Missing: 'f3'"),
        (TABLE.assign(f12=0.5), "Unknown to the probe: 'f12'"),
        (FEATURES.add_prefix("x"), "Missing: 'f0'.* and 8 more. Unknown to the probe: 'xf0'"),
        (pd.concat([FEATURES, FEATURES.f3], axis=1), "There twice: 'f3'"),
        (TABLE.assign(f3="high"), "not all numbers"),
        (TABLE.assign(f3=pd.array([None] * 600, "Float64")), "Row 0 holds NaN"),
    ],
)
def test_a_probe_refuses_other_columns(table, message):
    with pytest.raises(InputError, match=message):
        specviz.fit_probe(TABLE, "label").predict(table)


def test_bare_rows_are_warned_of_only_where_the_reader_sorted_the_columns(probe):
    for bare in (X, pd.DataFrame(X)):
        with pytest.warns(UserWarning, match="sorted on reading, as f0, f1, f2"):
            np.testing.assert_array_equal(probe.predict(bare), probe.predict(TABLE))
    assert specviz.fit_probe(TABLE[[*NUMBERED, "label"]], "label").score(X, LABELS) > 0.85


def test_a_stored_set_remembers_that_it_was_sorted(tmp_path):
    for name, table in (("sorted", TABLE), ("kept", TABLE[NUMBERED])):
        store.save(specviz.load(table), tmp_path / name)
        assert specviz.load(tmp_path / name).reordered == (name == "sorted")


def test_weights_of_an_earlier_release_say_that_they_go_by_position():
    old = specviz.load_probe(surface.STORED / "version-2-weights.npz")
    assert old.columns is None
    expected = old.predict(X)
    np.testing.assert_array_equal(old.predict(pd.DataFrame(X)), expected)
    with pytest.warns(UserWarning, match=r"by position.*specviz.load\(table\).features"):
        np.testing.assert_array_equal(old.predict(FEATURES), old.predict(FEATURES.to_numpy()))
    np.testing.assert_array_equal(old.predict(specviz.load(FEATURES).features), expected)
    with pytest.warns(UserWarning, match="sorted on reading"):
        np.testing.assert_array_equal(old.predict(TABLE), expected)
    for table in (FEATURES.rename(columns=WORDS), pd.DataFrame(X).iloc[:, ::-1]):
        with pytest.warns(UserWarning, match="order of the fit"):
            old.predict(table)


@pytest.mark.parametrize("titles", [{}, WORDS], ids=["numbered", "named"])
@pytest.mark.slow
def test_a_head_that_names_its_columns_is_matched_by_them(titles, tmp_path):
    table, features = TABLE.rename(columns=titles), FEATURES.rename(columns=titles).iloc[:, ::-1]
    model = RidgeClassifier().fit(features[:400], LABELS[:400])
    by_name = make_column_transformer(("passthrough", sorted(features.columns)))
    weights = pd.DataFrame(model.coef_, model.classes_, features.columns)
    weights.assign(bias=model.intercept_).to_csv(tmp_path / "head.csv", index=False)
    arrays = {"weight": model.coef_, "bias": model.intercept_, "columns": list(features.columns)}
    np.savez(tmp_path / "head.npz", **arrays)
    for head in (
        model,
        make_pipeline(by_name, RidgeClassifier()).fit(features[:400], LABELS[:400]),
        (weights, model.intercept_),
        (weights.T, model.intercept_),
        weights.assign(bias=model.intercept_)[::-1],
        tmp_path / "head.csv",
        tmp_path / "head.npz",
    ):
        found = with_head(head, table)
        assert found.test_error == pytest.approx(ERROR) and not about_order(found.warnings)


@pytest.mark.parametrize("made", [{}, {"ablate": "top-r", "top_r": 6}, {"head": MODEL}, None])
def test_a_probe_is_a_head(made, tmp_path):
    table = TABLE[[*NUMBERED, "label"]].rename(columns=WORDS)
    if made is None:
        probe = specviz.fit_probe(table[:400], "label")
    else:
        weights = certified_weights(specviz.analyze(table[:400], "label", **made))
        (tmp_path / "w.npz").write_bytes(weights)
        probe = specviz.load_probe(tmp_path / "w.npz")
    found = with_head(probe, table.iloc[:, ::-1])
    assert found.test_error == pytest.approx(1 - probe.score(table[400:]))


def test_a_centred_probe_is_no_head():
    with pytest.raises(InputError, match="centred"):
        specviz.analyze(
            X, surface.Y, head=specviz.load_probe(surface.STORED / "version-2-weights.npz")
        )


def test_a_head_with_other_columns_is_refused():
    foreign = FEATURES.rename(columns={"f3": "f30"})
    model = make_pipeline(StandardScaler(), RidgeClassifier()).fit(foreign, LABELS)
    for head in (model, pd.DataFrame(MODEL.coef_, columns=foreign.columns)):
        with pytest.raises(InputError, match=r"Missing: 'f30'. Unknown to the head: 'f3'"):
            with_head(head)


def test_a_head_without_names_is_warned_of_only_where_the_reader_sorted_the_columns():
    counted = pd.DataFrame(MODEL.coef_).add_prefix("weight_").assign(bias=MODEL.intercept_)
    for head in (MODEL, (MODEL.coef_, MODEL.intercept_), counted):
        found = with_head(head)
        assert found.test_error == pytest.approx(ERROR)
        assert "sorted on reading" in about_order(found.to_dict()["warnings"])[0]
    assert not about_order(with_head(MODEL, TABLE[[*NUMBERED, "label"]]).warnings)


def test_a_head_with_names_on_bare_rows_says_which_order_it_took():
    model = RidgeClassifier().fit(FEATURES, LABELS)
    table = pd.DataFrame(model.coef_, columns=AS_TEXT)
    for head, order in ((model, "f0, f1, f10"), (table, "f0, f1, f2")):
        assert order in about_order(specviz.analyze(X, LABELS, head=head).warnings)[0]


def test_columns_in_another_order_are_no_shift():
    table = TABLE.rename(columns=WORDS)
    source, target = (table[:400], "label"), table[400:]
    study = specviz.shift(source, [(target, "label"), (target.iloc[:, ::-1], "label")])
    plain, backwards = study.targets
    assert not backwards.beyond_noise and backwards.shift.delta_shift == plain.shift.delta_shift
    assert backwards.source_probe_error == plain.source_probe_error < 0.15
    with pytest.raises(InputError, match=r"Missing: 'red'. Unknown to source: 'pink'"):
        specviz.shift(source, (target.rename(columns={"red": "pink"}), "label"))


def test_a_shift_between_a_sorted_table_and_bare_rows_says_so():
    bare = FEATURES[400:].to_numpy()
    assert about_order(specviz.shift(FEATURES[:400], bare).warnings)
    assert not about_order(specviz.shift(FEATURES[NUMBERED][:400], X[400:]).warnings)
