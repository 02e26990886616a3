"""Choosing and encoding columns, from Python objects."""

import subprocess
import sys
from fractions import Fraction

import numpy as np
import polars as pl
import pytest

from linreg_tb.core import limits
from linreg_tb.core.errors import InputError
from linreg_tb.tables import bundled
from linreg_tb.tables.loading import load_dataset

PEOPLE = {
    "name": ["Al", "Bo", "Cy", "Di", "Ed", "Flo"],
    "age": [20, 30, 40, 50, None, 70],
    "town": ["rome", "Bern", "Oslo", "rome", "Kyiv", "Bern "],
    "member": [0, 1, 0, 1, 1, 0],
    "pay": [1.0, 2.0, 4.0, 8.0, 16.0, 32.0],
}


def test_defaults_use_what_is_usable_and_say_so():
    table = {"name": PEOPLE["name"], "g": list("bababa"), "same": ["k"] * 6, "five": [5] * 6}
    dataset = load_dataset(table | {"rare": [1] + [None] * 5, "age": PEOPLE["age"], "pay": PEOPLE["pay"]})
    assert dataset.encoding.names == ["g=b", "five", "age"]
    assert dataset.X.tolist() == [[1, 5, 20], [0, 5, 30], [1, 5, 40], [0, 5, 50], [0, 5, 70]]
    assert dataset.dropped_rows == 1
    for part in (
        "Left out 'name'",
        "Left out 'same'",
        "Left out 'rare'",
        "1 row with a missing value in 'age'",
    ):
        assert part in " ".join(dataset.notes)


def test_levels_are_alphabetical_and_come_from_the_rows_used():
    dataset = load_dataset(PEOPLE, features=["town", "age"])
    assert dataset.encoding.levels == {"town": ("Bern", "Oslo", "rome")}
    assert dataset.X[:, :2].tolist() == [[0, 1], [0, 0], [1, 0], [0, 1], [0, 0]]


def test_look_alike_levels_stay_apart_with_a_note():
    dataset = load_dataset({"g": ["Aa", "AA", "é", "e\u0301", "None", "NA"], "y": range(6)}, features="g")
    assert dataset.encoding.levels["g"] == ("AA", "Aa", "None", "é")
    assert "spell them alike" in dataset.notes[-1]


def test_codes_that_are_mostly_digits_are_left_out():
    tickets = [str(row) if row % 3 else f"PC {row}" for row in range(60)]
    dataset = load_dataset({"ticket": tickets, "x": range(60), "y": range(60)})
    assert dataset.encoding.names == ["x"]
    assert "mixed with text, first on row 1" in dataset.notes[-1]


def test_log_and_poly():
    dataset = load_dataset(PEOPLE, features=["AGE", "member"], log=["age", "pay"], poly=2)
    assert dataset.encoding.names == ["log(age)", "log(age)^2", "member"]
    assert dataset.X[0].tolist() == pytest.approx([2.995732273553991, 8.974411854812963, 0])
    assert dataset.encoding.target.log
    assert dataset.y[1] == pytest.approx(0.6931471805599453)


def test_powers_are_rounded_once():
    x = np.random.default_rng(0).uniform(-9, -3, 50)
    exact = np.array([[float(Fraction(value) ** power) for power in range(1, 11)] for value in x])
    assert np.mean(exact == load_dataset(x, x, poly=10).X) > 0.98


@pytest.mark.parametrize(
    ("where", "pay"),
    [
        ("town=Bern", [2, 32]),
        (["town=Bern", "town=Oslo"], [2, 4, 32]),
        (["town=Bern", "member=1.0"], [2]),
        ({"member": True}, [2, 8]),
        ({"age": [20, 30]}, [1, 2]),
    ],
)
def test_where(where, pay):
    assert load_dataset(PEOPLE, features="age", where=where).y.tolist() == pay


def test_own_marks_for_missing():
    dataset = load_dataset({"x": ["1", "-200.0", "gone", "4"], "y": [-200, 2, 3, 4]}, na=["-200", "gone"])
    assert (dataset.X.tolist(), dataset.dropped_rows) == ([[4]], 3)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"target": "pya"}, "Did you mean 'pay'"),
        ({"target": "town"}, "'town', holds text.*'age', 'member', 'pay'"),
        ({"features": "pay"}, "both the target and a feature"),
        ({"log": "member"}, "'member'.* 0 on row 1"),
        ({"log": "name"}, "--log"),
        ({"where": "town"}, "COLUMN=VALUE"),
        ({"where": "town=Olso"}, "Did you mean 'Oslo'"),
        ({"where": "age=1"}, "no row where"),
        ({"where": "name=Ed", "features": "age"}, "Every row lacks"),
        ({"poly": 0}, "--poly"),
        ({"poly": limits.MAX_POLY + 1}, "--poly"),
        ({"sheet": "a"}, "only to a file"),
        ({"skip_rows": -1}, "--skip-rows"),
    ],
)
def test_bad_options(options, message):
    with pytest.raises(InputError, match=message):
        load_dataset(PEOPLE, **options)


@pytest.mark.parametrize(
    ("X", "y", "message"),
    [
        ([1, 2, 3], [1, 2], "3 values.* 2"),
        ([[1, 2], [3]], [1, 2], "differ in length"),
        ([1, 2], [[1, 2], [3, 4]], "one value a row"),
        (np.zeros((2, 2, 2)), [1, 2], "shape"),
        ([1, np.inf], [1, 2], "infinite on row 2"),
        ([1j, 2], [1, 2], "complex"),
        (object(), [1], "Cannot read object"),
        ([], [], "no rows"),
        (np.zeros((2, 0)), [1, 2], "no columns"),
        ({"x": [1, 2], "colour": ["red", "red"], "notes": [None, None]}, None, "last column, 'colour'.*'x'"),
        ({"g=b": [1, 2, 3], "g": list("aab"), "y": [1, 2, 3]}, None, "'g=b'"),
        (np.broadcast_to(0.0, (limits.MAX_ROWS + 1, 1)), [1], "limit"),
        (np.zeros((2, limits.MAX_FEATURES + 1)), [1, 2], "limit"),
    ],
)
def test_bad_objects(X, y, message):
    with pytest.raises(InputError, match=message):
        load_dataset(X, y)


def test_limits_count_levels_and_powers():
    rows = limits.MAX_FEATURES + 2
    with pytest.raises(InputError, match="limit"):
        load_dataset({"g": [f"g{row}" for row in range(rows)], "y": range(rows)}, features="g")
    with pytest.raises(InputError, match="overflows on row 3"):
        load_dataset([1, 2, 1e200], [1, 2, 3], poly=2)


class PandasFrame:
    iloc = None

    def __init__(self, columns):
        self.columns, self.items = list(columns), columns.items


@pytest.mark.parametrize(
    ("X", "y", "names"),
    [
        ([1, 2, None], [[3], [5], [7]], ["x", "y"]),
        (np.ma.masked_equal([1, 2, -9], -9), (3, 5, 7), ["x", "y"]),
        (np.array([[1, 0], [2, 0]], np.float32), np.array([3, 5]), ["x1", "x2", "y"]),
        (pl.Series("a", [1, 2]), pl.Series("b", [3, 5]), ["a", "b"]),
        (pl.DataFrame({"a": [1, 2, None], "b": [3, 5, 7]}).lazy(), None, ["a", "b"]),
        (pl.DataFrame({"b": [3, 5], "a": [1, 2]}), "b", ["a", "b"]),
        (PandasFrame({0: np.array([1, 2]), "y": np.array([0, 0])}), [3, 5], ["0", "y", "y_2"]),
        (np.array([1000, 2000], "timedelta64[ms]"), [3, 5], ["x", "y"]),
        ([{"a": 1, "b": 3}, {"a": 2, "b": 5}], None, ["a", "b"]),
    ],
)
def test_kinds_of_object(X, y, names):
    dataset = load_dataset(X, y)
    assert [*dataset.encoding.names, dataset.encoding.target.name] == names
    assert (dataset.X[:, 0].tolist(), dataset.y.tolist()) == ([1, 2], [3, 5])
    assert dataset.X.dtype == dataset.y.dtype == np.float64


def test_clean_arrays_are_not_copied():
    X = np.arange(12.0).reshape(4, 3)
    assert np.shares_memory(load_dataset(X, X[:, 0]).X, X)


def test_only_files_need_polars():
    script = """
import sys
from linreg_tb.tables.loading import load_dataset
from linreg_tb.cli.values import encode_values
load_dataset([1.0, 2.0], [3.0, 4.0])
encode_values(load_dataset("gapminder", features=["country", "gdpPercap"]).encoding, ["Peru", "$5"])
assert not {"polars", "pandas", "tensorflow"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_gapminder():
    dataset = load_dataset("gapminder")
    assert (dataset.X.shape, dataset.encoding.names) == ((142, 1), ["gdpPercap"])
    residuals = np.polyval(np.polyfit(dataset.X[:, 0], dataset.y, 1), dataset.X[:, 0]) - dataset.y
    assert np.mean(residuals**2) == pytest.approx(78.07, abs=0.005)


def test_sets_by_name_keep_their_truth_only_while_it_holds():
    assert [load_dataset(name).name for name in bundled.NAMES] == list(bundled.NAMES)
    assert load_dataset("plane", features=["x1", "x2"]).truth == (2, 5, 1.5)
    assert load_dataset("plane", features="x1").truth is None
    assert load_dataset("line", poly=2).truth is None


@pytest.mark.parametrize(
    "classes",
    [("no", "yes"), ("nein", "ja"), ("not admitted", "admitted"), ("Z", "Y"), ("benign", "malignant")],
)
def test_a_text_target_of_two_levels_is_0_and_1(classes):
    no, yes = classes
    data = load_dataset({"x": [1, 2, 3, 4, 5], "outcome": [yes, no, None, no, yes]})
    assert (data.encoding.classes, data.y.tolist()) == (classes, [1, 0, 0, 1])
    assert f"Read 'outcome' as 1 for {yes!r} and 0 for {no!r}." in data.notes


def test_a_text_target_of_more_levels_points_to_watch():
    with pytest.raises(InputError, match=r"'kind', holds text of 3 levels.*linreg-tb watch"):
        load_dataset({"x": [1, 2, 3], "kind": ["a", "b", "c"]})


@pytest.mark.parametrize("tick", ["yes", "x", "*", "TRUE"])
@pytest.mark.parametrize("ticks", [1, 3, 7])
def test_one_word_and_blanks_is_a_tick_box(tick, ticks):
    data = load_dataset({"promo": [tick] * ticks + [""] * (8 - ticks), "x": range(8), "y": range(8)})
    assert (data.encoding.names, data.dropped_rows) == ([f"promo={tick}", "x"], 0)
    assert data.X[:, 0].tolist() == [1] * ticks + [0] * (8 - ticks)


@pytest.mark.parametrize(
    "column",
    [
        ["sensor was broken", "", "", "", "", "", "", ""],
        ["late", "rainy", "windy", "busy", "", "", "", ""],
        ["-", "", "-", "", "", "-", "-", "-"],
        [5, 5, 5, None, 5, 5, None, 5],
        ["a", "a", "", "a", "a", "", "a", "b"],  # its other level is in the row that lacks y
    ],
)
def test_a_column_that_is_left_out_costs_no_rows(column):
    data = load_dataset({"other": column, "x": range(8), "y": [*range(7), None]})
    assert (data.encoding.names, data.y.tolist()) == (["x"], list(range(7)))


@pytest.mark.parametrize(
    ("written", "levels"),
    [
        ("North north SOUTH north south. south south", ("north", "south")),
        ("No no NO No Yes YES Yes", ("No", "Yes")),
        ("Aa AA aa AABB aabb", ("AA", "Aa", "aa", "AABB", "aabb")),
        ("1Fam 1Fam 1Fam 1Fam Duplex 2fmCon", ("1Fam", "2fmCon", "Duplex")),
        ("1Story 2Story 1Story 2Story 1.5Fin SLvl", ("1.5Fin", "1Story", "2Story", "SLvl")),
        ("* ** *** *", ("*", "**", "***")),
    ],
)
def test_levels(written, levels):
    cells = written.split()
    assert load_dataset({"g": cells, "y": range(len(cells))}, features="g").encoding.levels["g"] == levels


def test_where_takes_every_spelling_of_a_level():
    table = {"side": ["North", "south", "north"], "x": [1, 2, 3], "y": [4, 5, 6]}
    assert load_dataset(table, where="side=NORTH").y.tolist() == [4, 6]
