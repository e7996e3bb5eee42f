"""Declared missing-value codes become missing, and undeclared ones are spotted."""

import numpy as np
import pytest

from propersem.data.codes import suspect_code, suspect_columns
from propersem.data.read import read
from propersem.errors import DataError

LIKERT = [1, 2, 3, 4, 5, 3, 2, 4] * 4


@pytest.fixture
def path(tmp_path):
    path = tmp_path / "data.csv"
    path.write_text("a,b,c\n-999,1.5,refused\n2,-999.0,refused\n99,99,3\n")
    return path


@pytest.mark.parametrize(
    ("codes", "missing"),
    [(-999, [1, 1, 0]), ("-999", [1, 1, 0]), ([-999, 99], [2, 2, 0]), ({"A": 99}, [1, 0, 0])],
)
def test_declared_codes(path, codes, missing):
    assert read(path, missing_values=codes).isna().sum().tolist() == missing


def test_a_word_as_a_code_leaves_numbers(path):
    np.testing.assert_array_equal(read(path, missing_values="refused")["c"], [np.nan, np.nan, 3])


def test_a_code_for_an_unknown_column(path):
    with pytest.raises(DataError, match="'d', which is not a column"):
        read(path, missing_values={"d": 9})


@pytest.mark.parametrize("codes", [[-999], [999], [-99, -98], [99], [-9], [-999, -99], [-99, -9]])
def test_a_far_code_is_suspect(codes):
    assert suspect_code(np.array([*LIKERT, np.nan, *codes], dtype=float)) == codes[0]


@pytest.mark.parametrize(
    "values",
    [
        LIKERT,
        range(18, 100),
        range(-9, 10),
        [0, 99],
        [99, 99],
        [97, 98, 99],
        [96, 97, 98, 99],
        [np.nan],
        [],
    ],
)
def test_a_value_among_the_others_is_not(values):
    assert suspect_code(np.array(values, dtype=float)) is None


def test_screening_agrees_with_each_column():
    data = np.random.default_rng(0).normal(size=(50, 4))
    assert suspect_columns(data) == {}
    data[0] = [np.nan, -999, 250, 99]
    assert suspect_columns(data) == {1: -999, 3: 99}
