"""A date counts as days since 1970-01-01, however it is spelt, or is refused if it could be two."""

from datetime import date, timedelta

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linreg_tb.cli.values import encode_values
from linreg_tb.core.errors import InputError
from linreg_tb.tables.loading import load_dataset
from linreg_tb.tables.sources import File

SPELLINGS = ["%Y-%m-%d", "%Y/%m/%d", "%d/%m/%Y", "%m/%d/%Y", "%d.%m.%Y", "%d-%m-%Y", "%m/%d/%y", "%d.%m.%y"]
SPELLINGS += ["%d-%b-%y", "%d %B %Y", "%b %d, %Y", "%A, %B %d, %Y", "%Y-%m-%dT00:00:00Z", "%d/%m/%Y 00:00"]


def days(*cells, **options):
    return load_dataset({"when": cells, "y": range(len(cells))}, **options).X[:, 0].tolist()


@settings(max_examples=100)
@given(st.lists(st.dates(date(1930, 1, 1), date(2029, 12, 31)), max_size=5), st.sampled_from(SPELLINGS))
def test_any_dates_in_any_spelling(dates, spelling):
    dates = [date(1999, 1, 31), *dates]
    text = "when,y\n" + "".join(f'"{each:{spelling}}",{row}\n' for row, each in enumerate(dates))
    data = load_dataset(File("table", text.encode()))
    assert [date(1970, 1, 1) + timedelta(value) for value in data.X[:, 0]] == dates
    assert data.encoding.features[0].date


def test_months_times_and_gaps():
    assert days("1970-02", "Mar 1970", "Apr-70", "05/1970", "June 1st, 1970") == [31, 59, 90, 120, 151]
    assert days("1970-01-02 06:00", "1970-01-02T06:00+06:00", "1/13/1970 6:00 PM", "") == [1.25, 1, 12.75]
    assert days(*np.array([86_400 * 10**9, "NaT"], "datetime64[ns]")) == [1]


def test_an_option_settles_day_and_month():
    assert days("01/02/1970", "1970/01/03", day_first=True) == [31, 2]
    assert days("01/02/1970", day_first=False) == [1]


@pytest.mark.parametrize(
    ("cells", "options", "message"),
    [
        (["01/02/2024", "03/04/2024"], {}, "'01/02/2024'.*month.*--day-first"),
        (["13/02/2024", "03/14/2024"], {}, "month"),
        (["13/02/2024"], {"day_first": False}, "month"),
        (["24-01-18", "24-01-19"], {}, "month"),
        (["2024-02-28", "2024-02-30"], {}, "'2024-02-30' on row 2, which is no date"),
        (["2024-02-28", "2024-02-29", "7"], {}, "'7' on row 3"),
        (["10:30", "11:30"], {}, "no date"),
        (["2024-02-28"], {"log": "when"}, "--log"),
    ],
)
def test_refusals(cells, options, message):
    with pytest.raises(InputError, match=message):
        days(*cells, **options)


def test_a_date_is_used_if_it_is_named_or_nothing_else_is_left():
    table = {"id": [1, 2], "shop": ["a", "a"], "when": ["1970-01-02", "1970-01-04"], "x": [5, 3], "y": [1, 2]}
    assert load_dataset(table).encoding.names == ["x"]
    assert load_dataset(table, features=["when", "x"]).X.tolist() == [[1, 5], [3, 3]]
    assert load_dataset(table, drop="x").X.tolist() == [[1], [3]]


def test_new_rows_are_spelt_as_freely_as_the_table():
    table = {
        "when": ["1970-01-02"] * 4,
        "side": ["north", "south"] * 2,
        "promo": ["x", "", "", ""],
        "y": range(4),
    }
    encoding = load_dataset(table, features=["when", "side", "promo"]).encoding
    typed = ["Jan 5, 1970", "SOUTH", "X", "1970-02-01", "North", "", "31.1.1970", "north", "no"]
    assert encode_values(encoding, typed).tolist() == [[4, 1, 1], [31, 0, 0], [30, 0, 0]]
    with pytest.raises(InputError, match="'2025' on row 1, which is no date"):
        encode_values(encoding, ["2025", "north", "x"])
