import numpy as np
import pandas as pd
import pytest

from specviz import InputError
from specviz.data.labels import decode_labels, encode_labels, label_names
from specviz.data.load import from_arrays


@pytest.mark.parametrize(
    ("raw", "expected"),
    [
        (["b", "a", "", " b "], ["b", "a", "", "b"]),
        ([b"x", b"y"], ["x", "y"]),
        ([1, 2, 10], ["1", "2", "10"]),
        ([1.0, np.nan, 0.0], ["1", "", "0"]),
        (["1.0", "01", "2,0"], ["1", "1", "2"]),
        (["2.000e+00", "-1.000e+00", "0"], ["2", "", "0"]),
        ([[2], [0]], ["2", "0"]),
        ([[0, 1, 0], [0, 0, 0], [1, 0, 0]], ["1", "", "0"]),
        ([0, -1, 1], ["0", "", "1"]),
        ([-1, 1, 1], ["-1", "1", "1"]),
        ([-1, 1, 2], ["", "1", "2"]),
        ([None, "NA", "None"], ["", "NA", "None"]),
        ([True, False], ["True", "False"]),
        (pd.Series(["a", pd.NA], dtype="string"), ["a", ""]),
    ],
)
def test_labels_as_people_store_them(raw, expected):
    assert decode_labels(*encode_labels(label_names(raw))).tolist() == expected


def test_numbered_classes_sort_by_value():
    assert encode_labels(label_names([10, 9, 100]))[1] == ("9", "10", "100")


@pytest.mark.parametrize("raw", [[[1, 1, 0], [0, 1, 0]], [[1, 2], [3]], [["a", "b"], ["c", "d"]]])
def test_multi_label_data_is_refused(raw):
    with pytest.raises(InputError, match="multi-label"):
        from_arrays(np.eye(2), raw)


def test_class_names_serve_labels_from_zero_or_from_one():
    assert label_names([0, 1, -1], ["a", "b"]).tolist() == ["a", "b", ""]
    assert label_names([1, 2], ["a", "b"]).tolist() == ["a", "b"]
    with pytest.raises(InputError, match="only 2 classes are named"):
        label_names([0, 5], ["a", "b"])
