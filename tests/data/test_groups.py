import numpy as np
import pandas as pd
import pytest

import specviz
from specviz import InputError
from specviz.data.groups import group_names, with_groups
from specviz.data.load import from_arrays
from specviz.data.split import SplitShares, split_rows
from specviz.theory.crossvalidation import cross_validate
from specviz.theory.rows import Rows, unit_length
from tests.helpers import patients, run_json

ROWS, LABELS, GROUPS = patients(np.random.default_rng(0), count=40, copies=3, width=4)
TABLE = pd.DataFrame(ROWS).add_prefix("f").assign(label=LABELS)
TABLE.insert(0, "id", [f"scan{row}" for row in range(120)])


def codes(path, **options):
    return specviz.load(path, **options).group_codes.tolist()


def test_a_column_a_file_and_an_array_give_the_same_groups(tmp_path, capsys):
    TABLE.assign(Patient=GROUPS).to_csv(tmp_path / "with.csv", index=False)
    TABLE.to_csv(tmp_path / "without.csv", index=False)
    np.save(tmp_path / "groups.npy", GROUPS)
    by_id = pd.DataFrame({"id": TABLE["id"], "patient": GROUPS}).sample(frac=1, random_state=0)
    by_id.to_csv(tmp_path / "groups.csv", index=False)
    expected = (3 * GROUPS).tolist()
    assert codes(tmp_path / "with.csv", groups="patient") == expected
    for name in ("groups.npy", "groups.csv"):
        assert codes(tmp_path / "without.csv", groups=tmp_path / name) == expected
        with pytest.raises(specviz.InputError, match="cannot be none"):
            specviz.load(tmp_path / "without.csv", groups=tmp_path / name, groups_key="none")
    printed = run_json(capsys, "analyze", tmp_path / "with.csv", "--groups", "Patient")
    direct = specviz.analyze(ROWS, LABELS, groups=GROUPS).to_dict()
    assert (printed["d"], printed["n_groups"]) == (4, {"prior": 8, "train": 24, "test": 8})
    assert printed["score"] == pytest.approx(direct["score"], rel=1e-4)
    files = [tmp_path / "without.csv"] * 2
    models = run_json(capsys, "compare", *files, "--groups", tmp_path / "groups.csv")["models"]
    assert models[1]["certificates"]["holdout"] == printed["certificates"]["holdout"]["bound"]


def test_spellings_of_one_group_are_joined():
    assert len(set(group_names(["07", 7, 7.0]))) == len(set(group_names(["Zoë", "ZOE\u0308"]))) == 1


def test_a_column_that_looks_like_groups_is_pointed_out(tmp_path):
    TABLE.assign(patient_id=GROUPS).to_csv(tmp_path / "with.csv", index=False)
    assert any("groups=" in note for note in specviz.load(tmp_path / "with.csv").notes)


@pytest.mark.parametrize("seed", range(3))
def test_every_role_takes_whole_groups_and_counts_one_row_of_each(seed):
    rows = with_groups(from_arrays(ROWS, LABELS), group_names(GROUPS))
    split = split_rows(rows, np.array([], int), seed, SplitShares(0.2))
    parts = split.prior, *np.split(split.fit, [split.anchor_fit]), split.test
    assert sum(len(set(GROUPS[part])) for part in parts) == 40
    assert sorted(GROUPS[split.train]) == sorted(set(GROUPS[split.fit]))
    assert set(split.train[: split.anchor_train]) <= set(parts[1])
    assert len(set(split.train % 3)) == 3  # not always the first of its group


def test_folds_take_whole_groups():
    rows, labels, groups = patients(np.random.default_rng(0), count=60, width=100)
    stored = Rows.of(unit_length(rows))
    assert min(cross_validate(stored, labels, 2, 0).errors) < 0.05
    assert min(cross_validate(stored, labels, 2, 0, groups).errors) > 0.3


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"groups": GROUPS[:-1]}, "119 groups for the 120 rows"),
        ({"groups": [None, *GROUPS[1:]]}, "no group .the first is row 0"),
        ({"groups": GROUPS % 5}, "Too few groups"),
        ({"groups": [*GROUPS, 7, 99], "test": (ROWS[:2] + 1, [0, 1])}, "group '7' has rows among"),
        ({"groups": "nowhere.csv"}, "nowhere.csv"),
    ],
)
def test_bad_groups_are_refused_with_their_cause(options, message):
    with pytest.raises(InputError, match=message):
        specviz.analyze(ROWS, LABELS, **options)
