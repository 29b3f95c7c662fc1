"""Columns, rows and display of `Table`."""

import numpy as np
import pytest

from fstphon.core.messages import Parameter
from fstphon.core.table import LazyColumn, RoundedFloat, Table, Tables, VerbatimNumberColumn


@pytest.fixture
def table():
    return Table(
        {
            "word": ["a", "b", "c"],
            "n": [1, None, 3],
            "score": np.array([0.5, 1.5, 2.5]),
            "rounded": [RoundedFloat(0.25, 1)] * 3,
            "message": [Parameter("seed")] * 3,
            "lazy": LazyColumn(3, lambda rows: [f"row {row}" for row in rows]),
            "verbatim": VerbatimNumberColumn(["1", "2", "3"]),
            "flag": [np.True_, False, True],
        }
    )


def test_every_column_is_an_array(table):
    assert {type(table[name]) for name in table.columns} == {np.ndarray}
    assert (table["word"] == "b").tolist() == [False, True, False]
    np.testing.assert_array_equal(table["n"] * 2, [2, np.nan, 6])
    assert (table["verbatim"] * 2).tolist() == [2, 4, 6]
    assert (~table["flag"]).tolist() == [False, True, False]
    assert type(table["message"][0]) is str


def test_column_cannot_diverge_from_the_rows(table):
    with pytest.raises(ValueError, match="read-only"):
        table["word"][0] = "z"
    table.columns["word"] = ["x", "y", "z"]
    assert table["word"][0] == "x"


def test_row_is_a_dict_of_builtin_values(table):
    assert list(table[-1].values()) == ["c", 3, 2.5, 0.25, "seed", "row 2", 3, True]
    assert [table[index] for index in np.arange(3)] == list(table)
    for row in (table[0], next(iter(table))):
        assert list(map(type, row.values())) == [str, int, float, float, str, str, int, bool]
    with pytest.raises(IndexError, match="3 rows"):
        table[3]


@pytest.mark.parametrize(
    ("key", "expected_indices"),
    [
        (slice(1, 5), [1, 2]),
        (slice(None, None, -1), [2, 1, 0]),
        ([2, -3, 2], [2, 0, 2]),
        ([True, False, True], [0, 2]),
        (np.array([False, False, False]), []),
        ([], []),
    ],
)
def test_selected_rows_are_a_table(table, key, expected_indices):
    assert list(table[key]) == [table[index] for index in expected_indices]
    assert list(table[key].to_pandas()) == list(table.columns)


def test_invalid_keys_are_explained(table):
    with pytest.raises(KeyError, match="Did you mean 'score'"):
        table["scores"]
    with pytest.raises(KeyError, match="Did you mean 'models'"):
        Tables(models=table)["model"]
    with pytest.raises(TypeError, match="to_pandas"):
        table[["word", "n"]]
    with pytest.raises(IndexError):
        table[[True, False]]


def test_long_table_displays_only_its_first_rows():
    table = Table({"n": list(range(1000))})
    assert repr(table).split("\n")[-2:] == ["19", "... and 980 more rows"]
    assert table._repr_html_().count("<tr>") == 21
