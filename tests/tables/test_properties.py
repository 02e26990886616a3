"""Any table saved any usual way reads back the same, and no input gives anything but data or a refusal."""

import contextlib
import csv
import io
import re
import unicodedata
from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from linreg_tb.cli.values import encode_values
from linreg_tb.core.errors import InputError
from linreg_tb.tables.cells import parse_number
from linreg_tb.tables.loading import load_dataset
from linreg_tb.tables.sources import File

quick = settings(derandomize=True, database=None, deadline=None, max_examples=150)


@pytest.mark.parametrize(
    ("cell", "with_point", "with_comma"),
    [
        ("-1.5e3", -1500, None),
        (".5", 0.5, None),
        ("3504.", 3504, None),
        ("1,234", 1234, 1.234),
        ("0,234", None, 0.234),
        ("1,234,567.5", 1234567.5, None),
        ("12,34,567", 1234567, None),
        ("1'234.50", 1234.5, None),
        ("1.234,5 €", None, 1234.5),
        ("-$5", -5, -5),
        ("$ (5)", -5, -5),
        ("5-", -5, -5),
        ("−５", -5, -5),
        ("20 m²", 20, 20),
    ],
)
def test_numbers(cell, with_point, with_comma):
    assert parse_number(cell)[:2] == (with_point, with_comma)


@pytest.mark.parametrize(
    "cell", ["", ".", "1.2.3", "1-2", "1/2", "10²", "1½", "(5", "--5", "1st", "1_0", "<5", "1 2"]
)
def test_not_numbers(cell):
    assert parse_number(cell) is None


STYLES = {
    "plain": lambda value: f"{value:.2f}",
    "exponent": lambda value: f"{value:.12e}",
    "dollars": lambda value: f"(${-value:,.2f})" if value < 0 else f"${value:,.2f}",
    "German": lambda value: f"{value:,.2f}".translate(str.maketrans(",.", ".,")),
    "French": lambda value: f"{value:,.2f}".translate(str.maketrans(",.-", "\u00a0,−")),
}
cents = st.integers(-(10**9), 10**9).map(lambda value: value / 100)
names = st.sampled_from(["x", "size (m²)", "a, b", "a;b", 'say "hi"', "naïve", "Y 1", "値段", "p|q"])


@quick
@given(
    data=st.data(),
    header=st.lists(names, min_size=2, max_size=4, unique=True),
    style=st.sampled_from(list(STYLES)),
    separator=st.sampled_from(",;\t|"),
    quoting=st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
    line_end=st.sampled_from(["\n", "\r\n", "\r"]),
    encoding=st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    above=st.sampled_from([[], [["Survey of 2024"], []]]),
    below=st.sampled_from([[], [[], ["Source: our own"]]]),
    copies=st.sampled_from([1, 1, 1, 120]),
)
def test_round_trip(data, header, style, separator, quoting, line_end, encoding, above, below, copies):
    row = st.lists(cents, min_size=len(header), max_size=len(header))
    rows = data.draw(st.lists(row, min_size=3, max_size=6)) * copies
    text = io.StringIO()
    writer = csv.writer(text, delimiter=separator, quoting=quoting, lineterminator=line_end)
    writer.writerows([*above, header, *(map(STYLES[style], row) for row in rows), *below])

    dataset = load_dataset(File("table", text.getvalue().encode(encoding)))
    assert [*dataset.encoding.names, dataset.encoding.target.name] == header
    assert np.column_stack([dataset.X, dataset.y]).tolist() == rows


PIECES = [
    *"0129.,;\t |\"'-+e$%()#=x\r\ufeff²",
    "\n",
    "\n",
    "1,2\n",
    "NA",
    "inf",
    "Total",
    "2020",
    "sep=",
    "# ",
]
junk = st.lists(st.sampled_from(PIECES), max_size=25).map("".join)


@quick
@given(st.one_of(junk, st.text(), cents.map(str)))
def test_a_typed_number_is_read_and_a_word_refused(cell):
    encoding = load_dataset("line").encoding
    if re.fullmatch(r"-?[0-9]+(\.[0-9]+)?", cell):
        assert encode_values(encoding, [cell]).tolist() == [[float(cell)]]
    elif not re.search(r"\d|true|false", unicodedata.normalize("NFKC", cell).lower()):
        with pytest.raises(InputError):
            encode_values(encoding, [cell])
    else:
        with contextlib.suppress(InputError):
            assert np.isfinite(encode_values(encoding, [cell])).all()


def test_junk_above_and_below_never_costs_or_changes_a_row():
    outcomes = Counter()

    @settings(quick, max_examples=300)
    @given(above=junk, rows=st.sampled_from([0, 8, 310]), below=junk)
    def read(above, rows, below):
        body = [(row + 0.25, 2 * row + 0.5) for row in range(rows)]
        text = "\n".join([above, "size,price", *(f"{x},{y}" for x, y in body), below])
        try:
            dataset = load_dataset(File("table", text.encode()))
        except InputError:
            outcomes["refused"] += rows > 0
            return
        outcomes["read"] += rows > 0
        table = np.column_stack([dataset.X, dataset.y])
        assert np.isfinite(table).all()
        assert set(body) <= set(map(tuple, table.tolist()))

    read()
    assert outcomes["read"] > outcomes["refused"]


@quick
@given(
    st.lists(st.tuples(st.integers(1, 10**6), st.integers(1, 10**6)), min_size=2, max_size=9), st.booleans()
)
def test_a_total_goes_only_if_it_adds_up(rows, adds_up):
    last = np.sum(rows, axis=0) * (1 if adds_up else 2)
    x, y = np.vstack([rows, last]).T
    dataset = load_dataset({"name": [*"abcdefghi"[: len(rows)], "Total"], "x": x, "y": y})
    assert dataset.y.tolist() == y[: len(rows) if adds_up else None].tolist()
