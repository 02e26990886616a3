"""New rows go through the encoding that the run was trained with."""

import csv
import io

import numpy as np
import pytest

from linreg_tb.cli.values import encode_values
from linreg_tb.core.dataset import Encoding, Feature
from linreg_tb.core.errors import InputError
from linreg_tb.runs.csv_files import defuse, write_predictions
from linreg_tb.tables.predicting import encode_table

ONE = Encoding((Feature("x"), Feature("x", power=2)), Feature("y"))
LOG = Encoding((Feature("x", log=True),), Feature("y"))
TWO = Encoding(
    (Feature("age"), Feature("kind", level="<=5")), Feature("pay"), {"kind": ("01", "<=5")}, ("-9",)
)


@pytest.mark.parametrize(
    ("encoding", "typed", "X"),
    [
        (ONE, "10 -2", [[10, 100], [-2, 4]]),
        (LOG, "1", [[0]]),
        (TWO, "30 <=5", [[30, 1]]),
        (TWO, "30, 01", [[30, 0]]),
        (TWO, "30,<=5 1e1,01", [[30, 1], [10, 0]]),
        (TWO, "kind=<=5 Age=30", [[30, 1]]),
        (TWO, "age=30,kind=01 age=40,kind=01", [[30, 0], [40, 0]]),
    ],
)
def test_typed_values(encoding, typed, X):
    assert encode_values(encoding, typed.split()).tolist() == X


@pytest.mark.parametrize(
    ("encoding", "typed", "message"),
    [
        (ONE, "", "1 value"),
        (ONE, "ten", "'ten'"),
        (ONE, "5k", "plain number"),
        (ONE, "1,5", "one number or several"),
        (ONE, "x=1,200", "thousands"),
        (ONE, "nan", "missing"),
        (LOG, "0", "log"),
        (TWO, "30", "2 values.*'age', 'kind'"),
        (TWO, "30,01,40 01", "2 values"),
        (TWO, "age=30", "needs 'kind'"),
        (TWO, "agee=30 kind=01", "Did you mean 'age'"),
        (TWO, "age=30 01", "no column"),
        (TWO, "30 big", "'kind'.*no level 'big'"),
    ],
)
def test_bad_typed_values(encoding, typed, message):
    with pytest.raises(InputError, match=message):
        encode_values(encoding, typed.split())


@pytest.mark.parametrize(
    ("encoding", "source", "X"),
    [
        (ONE, 3, [[3, 9]]),
        (ONE, [3, None], [[3, 9], [np.nan, np.nan]]),
        (ONE, np.array([[3.0]]), [[3, 9]]),
        (TWO, [30, "01"], [[30, 0]]),
        (TWO, {"kind": "<=5", "age": 30}, [[30, 1]]),
        (TWO, {"kind": "<=5", "age": [30, 40]}, [[30, 1], [40, 1]]),
        (TWO, {"age": [-9, 1], "kind": ["01", None], "other": [0, 0]}, [[np.nan, 0], [1, np.nan]]),
    ],
)
def test_objects(encoding, source, X):
    np.testing.assert_array_equal(encode_table(encoding, source), X)


@pytest.mark.parametrize(
    ("encoding", "text", "X"),
    [
        (TWO, "Title\nkind;pay;age\n01;;1,5\n01;;\n", [[1.5, 0], [np.nan, 0]]),
        (TWO, "30,01\n40,01\n", [[30, 0], [40, 0]]),
        (ONE, "x\n3\n", [[3, 9]]),
        (ONE, "3\n4\n", [[3, 9], [4, 16]]),
        (ONE, "2025\n", [[2025, 2025**2]]),
        (ONE, "x\n1,5\n2,5\n", [[1.5, 2.25], [2.5, 6.25]]),
        (ONE, "x,name\n3,Al\n,Bo\n", [[3, 9], [np.nan, np.nan]]),
    ],
)
def test_files(tmp_path, encoding, text, X):
    (tmp_path / "new.csv").write_text(text)
    np.testing.assert_array_equal(encode_table(encoding, tmp_path / "new.csv"), X)


def test_tables_that_do_not_fit():
    with pytest.raises(InputError, match="needs 2 columns"):
        encode_table(TWO, np.ones((2, 3)))
    with pytest.raises(InputError, match=r"row 2.*no level 'big'"):
        encode_table(TWO, {"age": [1, 2], "kind": ["01", "big"]})


def test_written_predictions_keep_cells_and_run_no_formula(tmp_path):
    source = tmp_path / "new.csv"
    source.write_text('zip,=name,x\n007,"=1+1, é",-2\n010,@a,\n020,b,3\n', encoding="utf-8")
    wanted = [
        ["zip", "'=name", "x", "predicted_y"],
        ["007", "'=1+1, é", "-2", "2.0"],
        ["010", "'@a", "", ""],
        ["020", "b", "3", "12.0"],
    ]
    stream = io.StringIO()
    write_predictions(ONE, source, lambda X: {"predicted_y": X.sum(axis=1)}, stream)
    assert list(csv.reader(stream.getvalue().splitlines())) == wanted


def test_defuse():
    risky, safe = ["=A1", "+a", "-2+3", " @x", "\tx"], ["a=b", "-2.5", "+1e-3", ""]
    assert [defuse(text) for text in risky + safe] == [f"'{text}" for text in risky] + safe
