"""Files as people save them give the same data as a clean one, or a message that names the cause."""

import gzip
import io
import re
import zipfile
from datetime import datetime

import numpy as np
import polars as pl
import pytest
import xlsxwriter

from linreg_tb.core.errors import InputError
from linreg_tb.tables import delimited, files
from linreg_tb.tables.loading import load_dataset

X, Y = [[1.5], [2.0], [4.0]], [-2.0, 30.0, 1500.25]


@pytest.fixture
def load(tmp_path):
    def load_text(content, name="table.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_dataset(path, **options)

    return load_text


def said(dataset):
    return " ".join(dataset.notes)


SAME_TABLE = {
    "clean": "x,y\n1.5,-2\n2,30\n4,1500.25\n",
    "old Mac line ends": "x,y\r1.5,-2\r2,30\r4,1500.25",
    "byte-order mark": "\ufeffx,y\r\n1.5,-2\r\n2,30\r\n4,1500.25\r\n",
    "padded": ' x , y \n1.5, "-2"\n 2 ,30\n \n4, 1500.25 \n\n',
    "European": "x;y\n1,5;-2\n2;30\n4;1.500,25\n",
    "French": "x\ty\n1,5\t−2 €\n2\t30 €\n4\t1\u202f500,25 €\n",
    "accounts": 'x,y\n1.5,($2.00)\n2,$30\n4,"$1,500.25"\n',
    "units": "x,y\n1.5 kg,-2%\n2 kg,30%\n4 kg,1500.25%\n",
    "declared separator": "sep=:\nx:y\n1.5:-2\n2:30\n4:1500.25\n",
    "aligned": "  x        y\n1.5       -2\n  2\t30\n  4  1500.25\n",
    "spaces and decimal commas": "x y\n1,5 -2,0\n2,0 30,0\n4,0 1500,25\n",
    "aligned names": "City       x     y\nNew York   1.5   -2\nRome   2   30\nSan Jose   4   1500.25\n",
    "numpy": "# a note, with a comma\n# x y\n1.5 -2\n2 30\n4 1500.25\n",
    "R": '"x" "y"\n"1" 1.5 -2\n"2" 2 30\n"3" 4 1500.25\n',
    "pandas": ",x,y\n0,1.5,-2\n1,2,30\n2,4,1500.25\n",
    "row numbers": "Id,x,y\n1,1.5,-2\n2,2,30\n3,4,1500.25\n",
    "Markdown": "```\n| x | y |\n|---|--:|\n| 1.5 | -2 |\n| 2 | 30 |\n| 4 | 1500.25 |\n```\n",
    "titles": "Sales, 2024\nAuthor,Bo\nRows,3\n\nx,y\n1.5,-2\n2,30\n4,1500.25\n",
    "groups and units": ",Measured,\nname,x,y\n,(m),kg\nAl,1.5,-2\nBo,2,30\nCy,4,1500.25\n",
    "footer": "x,y\n1.5,-2\n2,30\n4,1500.25\nTotal,1528.25\n,\nSource: us, them, others\n",
    "comments": '# "one\nx,y\n1.5,-2\n# two, 3\n2,30\n4,1500.25\n# end\n',
    "joined files": "x,y\n1.5,-2\nx,y\n2,30\n4,1500.25\n",
    "empty columns": ",x,,y,notes,\n,1.5,,-2,,\n,2,,30,,\n,4,,1500.25,,\n",
    "separator after data only": "x,y\n1.5,-2,\n2,30,\n4,1500.25,\n",
    "quotes in text": 'name,x,y\n5\'10",1.5,-2\n"two\nlines",2,30\n"a ""b"", c",4,1500.25\n',
    "dates": "day,x,y\n2024-01-31,1.5,-2\n2024-01-31,2,30\n2024-02-01,4,1500.25\n",
}


@pytest.mark.parametrize("text", SAME_TABLE.values(), ids=SAME_TABLE)
def test_reads_the_same_table(load, text):
    dataset = load(text)
    assert (dataset.encoding.names, dataset.encoding.target.name) == (["x"], "y")
    assert (dataset.X.tolist(), dataset.y.tolist(), dataset.dropped_rows) == (X, Y, 0)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
@pytest.mark.parametrize("sample", [files.SAMPLE_BYTES, 201, 202])
def test_encodings(load, encoding, sample, monkeypatch):
    monkeypatch.setattr(files, "SAMPLE_BYTES", sample)
    monkeypatch.setattr("locale.getencoding", lambda: "UTF-8")
    for name in ("Fläche (m²)", "año", "Température (°C)", "é"):
        dataset = load((f"{name};y\n" + "".join(f"€{row};{row}\n" for row in range(40))).encode(encoding))
        assert (dataset.encoding.names, dataset.X[:, 0].tolist()) == ([name], list(range(40)))
        assert ("Read the text as cp1252" in said(dataset)) == (encoding == "cp1252")


def test_another_code_page_is_named_or_is_the_computers_own(load, monkeypatch):
    text = "Площадь;y\n1;2\n2;3\n"
    assert load(text.encode("cp1251"), encoding="windows-1251").encoding.names == ["Площадь"]
    for encoding, message in [("utf-8", "--encoding"), ("cp9", "no encoding 'cp9'"), ("hex", "no encoding")]:
        with pytest.raises(InputError, match=message):
            load(text.encode("cp1251"), encoding=encoding)
    monkeypatch.setattr("locale.getencoding", lambda: "cp1251")
    for encoding in ("cp1251", "utf-8"):
        assert load(text.encode(encoding)).encoding.names == ["Площадь"]


@pytest.mark.parametrize(
    ("text", "names", "rows"),
    [
        ("1,2\n3,4\n", ["col1"], 2),
        ("0,1\n1,3\n2,5\n", ["col1"], 3),
        ("2019,5\n2020,6\n2021,8\n", ["col1"], 3),
        ("a,1\nb,2\na,3\nb,4\n", ["col1=b"], 4),
        (
            '18.0   8   3504.\t"ford torino"\t1\n15.0   6   3693.\t"buick 320"\t2\n',
            ["col1", "col2", "col3"],
            2,
        ),
        ("108\t392,5\n19\t46,2\n", ["col1"], 2),
        ("Source,Bank\n\nland,code,2019,2020\nAruba,AW,1.5,2\nChad,TD,2,3\nPeru,PE,4,4\n", ["2019"], 3),
        (",0,1\n0,0.5,1.5\n1,2.5,3.5\n", ["0"], 2),
        ("Na,Cl\n1,2\n2,4\n", ["Na"], 2),
        ("m,s\n1,2\n2,4\n", ["m"], 2),
        ("x,x,x_2,y\n1,2,3,4\n2,1,4,4\n", ["x", "x_3", "x_2"], 2),
        ("grade,y\nAverage,1\nGood,2\nGood,3\nAverage,4\n", ["grade=Good"], 4),
        ("name,x,y\n#1 hit,1,2\nb,2,3\nc,4,4\n", ["x"], 3),
    ],
)
def test_headers_and_first_rows(load, text, names, rows):
    dataset = load(text)
    assert (dataset.encoding.names, len(dataset.y)) == (names, rows)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("x,y\n", "no rows"),
        ("x\n1\n2\n", "only that one column"),
        (b"\x89PNG\r\n\x1a\n" + bytes(8) + bytes(range(256)), "not a workbook"),
        (b"PK\x03\x04broken", "damaged"),
        (b"PAR1broken", "damaged"),
        ("\n\n<!DOCTYPE html>\n<html>\n<p>a, b</p>\n", "web page"),
        (",y\n0,3\n1,9\n2,4\n", "no column.*only numbers the rows"),
        (",y\n7,3\n1,9\n2,4\n", "no column.*only numbers the rows"),
        ("id,y\n11,3\n12,9\n13,4\n", "no column.*only numbers the rows"),
        ("x,y\n5 kg,1\n6 kg,2\n3,3\n", "'3' on line 4"),
        ("t,y\n1700000000000000001,1\n1700000000000000002,2\n", "'t'.*last digits.*Subtract"),
        ("t,y\n1700000000000000000,1\n1700000000000001000,2\n", "'t'.*last digits.*Subtract"),
        ("t,y\n1700000000000001,1\n1700000000000002,2\n", "'t'.*last digits.*Subtract"),
        ("Title\n\nx,y\n1,2\n\nabout 2,3\n3,4\n", "'about 2' on line 6"),
        ("day,y\n2024-01-05,about 3\n2024-01-06,5\n2024-01-07,7\n", "'about 3' on line 2"),
        ("x,y\nabc,3\n2,5\n3,7\n", "'abc' on line 2"),
        ("name,x,y\nAl,foo,bar\nBo,1,2\nCy,2,3\nDi,4,4\n", "'bar' on line 2"),
        ("g,y\na,oops\nb,2\na,3\nb,5\n", "'oops' on line 2"),
        ('n,x,y\n"a\nb",1,2\nc,2,oops\nd,3,4\n', "'oops' on line 4"),
        ("x,y\n5 kg,1\n6 kg,2\n300 g,3\n", "'300 g' on line 4"),
        ("x,y\n$5,1\n$6,2\n€7,3\n", "'€7' on line 4"),
        ('x,y\n1.5,2\n"2,5",3\n3.5,4\n', "'2,5' on line 3"),
        ("x,y\n1,2\n2,1e999\n", "infinite on line 3"),
        ("x;y\n1.234;2\n2.345;3\n", "'1.234' on line 2.*thousands"),
        ("x\ty\n950\t2\n2,345\t3\n", "'2,345' on line 3.*thousands"),
        ("x,y\n1,2\n2,3,4\n3,4\n", "Line 3 has 3 cells"),
        ("x,y\n1,5,2,5\n2,5,3,5\n", "Line 2 has 4 cells"),
        ("a b y\n1 2 3\n1   3\n4 5 6\n", "Line 3 has 2 cells"),
        ('n,x,y\n"Al,1,2\nBo,2,3\nCy,3,4\n', "line 2.*quote"),
    ],
)
def test_refusals(load, text, message):
    with pytest.raises(InputError, match=message):
        load(text)


@pytest.mark.parametrize(
    ("text", "x"),
    [
        ("x;y\n1.234;2,5\n2.345;3\n", [1234, 2345]),
        ("x;y\n1.234;2.5\n2.345;3\n", [1.234, 2.345]),
        ("x\ty\n1,234\t2,5\n2,345\t3\n", [1.234, 2.345]),
        ("x\ty\n1.234\t2\n2.345\t3\n", [1.234, 2.345]),
        ('x,y\n"1,234",2\n"2,345",3\n', [1234, 2345]),
        ("x,y\nTRUE,2\nfalse,3\n", [1, 0]),
        ("x,y\n0,2\n0,3\n0.0,3\n74 bhp,4\n", [0, 0, 0, 74]),
        ("x,y\n1,2\n***,3\n2,*****\n4,1\n", [1, 4]),
        (",y\n2019,2\n2020,3\n", [2019, 2020]),
    ],
)
def test_the_rest_of_the_table_settles_a_doubt(load, text, x):
    assert load(text).X[:, 0].tolist() == x


@pytest.mark.parametrize(
    ("text", "note"),
    [
        ("Title\nx,y\n1,2\n2,3\n", "above the data, line 1: 'Title'"),
        ("x,y\n1,2\n2,3\nTotal,5\n", "below the data, line 4: 'Total 5'"),
        ("x,y\n1,2\n2,3\n4,4\n5,7\n6,9\n18,25\n", "sum of the others"),
        ("a,b,y\n1,2,3\n1,2\n3,4,5\n", "too few, line 3"),
        ("r,x,y\nN,1,2\nN,2,3\nN Total,3,5\nS,1,2\n", "1 row of totals.*line 4"),
    ],
)
def test_no_row_goes_or_stays_in_silence(load, text, note):
    assert re.search(note, said(load(text)))


@pytest.mark.parametrize(
    ("text", "y"),
    [
        (
            "r,x,y\nN,1,2\nN,2,3\nN total,3,5\nS,1,4\nS,5,6\nS total,6,10\nTotal,9,15\nW,1,1\n",
            [2, 3, 4, 6, 1],
        ),
        ("x,y\n1,2\n2,3\n4,4\n5,7\n6,9\n18,25\n", [2, 3, 4, 7, 9, 25]),
        ("n,x,y\na,1,2\nb,2,3\nc,4,4\nd,5,7\ne,6,9\n,18,25\n", [2, 3, 4, 7, 9]),
        ("n,x,y\na,1,2\nb,2,3\nc,4,4\nd,5,7\ne,6,9\nTotal,18,4.4\n", [2, 3, 4, 7, 9]),
        ("n,x,y\na,1,2\nb,2,3\nc,4,5\nSum,7,10\nAverage,2.33,3.3\nMedian,2,3\n", [2, 3, 5]),
        ("n,x,y\na,1,2\nb,2,3\nc,4,5\nAverage,9,3\n", [2, 3, 5, 3]),
        ("n,x,y\na,1,2\nb,2,9\nTotal,3,5\n", [2, 9, 5]),
        ("n,x,y\na,1,2\nTotal Care,1,2\nb,2,3\nc,4,5\n", [2, 2, 3, 5]),
        ("n,x,y\na,1,2\na,2,3\nTotal Care,3,5\na,1,1\nTotal Care,2,2\n", [2, 3, 5, 1, 2]),
        ("g,y\nx,1\nx,0\n,0\nx,0\n,0\nx,0\n,1\n", [1, 0, 0, 0, 0, 0, 1]),
        ("g,y\na,1\nb,0\na,0\nb,0\na,0\nb,0\nb,1\n", [1, 0, 0, 0, 0, 0, 1]),
        ("firm,x,y\nA,1,2\nTotal,2,7\nC,3,5\nD,4,4\n", [2, 7, 5, 4]),
        ("x,y\n0,1\n1,1\n2,2\n3,4\n4,8\n5,16\n", [1, 1, 2, 4, 8, 16]),
        ("x,y\n1,2\n2,4\n3,6\n6,12\n", [2, 4, 6, 12]),
    ],
)
def test_totals_go_and_their_look_alikes_stay(load, text, y):
    assert load(text).y.tolist() == y


def test_figures_typed_beside_the_table_are_not_the_target(load):
    with pytest.raises(InputError, match="empty in most rows"):
        load("x,y,stats\n1,2,3.5\n2,4,7\n3,7,\n4,8,\n5,9,\n")


class TestLongFiles:
    """Past the head, blocks take quicker paths, which must agree with the careful one."""

    @pytest.fixture(autouse=True)
    def small_blocks(self, monkeypatch):
        monkeypatch.setattr(delimited, "BLOCK_BYTES", 700)

    @staticmethod
    def text(extra="", label="", end="", separator=","):
        lines = [f"{label}{row},{row}.5\n" for row in range(800)]
        header = "name,x,y\n" if label else "x,y\n"
        return "".join([header, *lines[:600], extra, *lines[600:], end]).replace(",", separator)

    @pytest.mark.parametrize("extra", ["", "\n", ",\n", "x,y\n", "# note\n", "1,NA\n", "7\n", " ?, 3 \n"])
    @pytest.mark.parametrize("end", ["", "Total,9\n\n"])
    def test_clutter(self, load, extra, end):
        dataset = load(self.text(extra, end=end))
        assert dataset.X[:, 0].tolist() == list(range(800))
        assert np.array_equal(dataset.y, np.arange(800) + 0.5)

    @pytest.mark.parametrize("label", ["", "a,", '"a,b",', '"a\nb",'])
    def test_stray_word_has_its_line(self, load, label):
        line = 2 + 600 * (1 + label.count("\n"))
        with pytest.raises(InputError, match=f"'oops' on line {line},"):
            load(self.text(f"{label}1,oops\n", label))

    @pytest.mark.parametrize(("extra", "separator"), [("1,2,3\n", ","), ("1\n", " ")])
    def test_ragged_row(self, load, extra, separator):
        with pytest.raises(InputError, match="Line 602 has"):
            load(self.text(extra, separator=separator))

    def test_short_row_is_noted(self, load):
        assert "too few, line 602" in said(load(self.text('"a,b",1\n', '"a,b",')))

    def test_late_thousands_separator(self, load):
        assert load(self.text('"1,200",3\n')).X[598:602, 0].tolist() == [598, 599, 1200, 600]


def write_workbook(path, **sheets):
    with xlsxwriter.Workbook(path) as book:
        for name, rows in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(rows):
                sheet.write_row(number, 1, row)
    return path


def test_workbook_keeps_every_digit_and_finds_the_table(tmp_path):
    x = [1.234567890123e-12, 1 / 3, 1e20] + [0.5] * 400
    rows = [[], ["Title"], [], ["x", 2020], *([value, 7] for value in x), ["Total", 1]]
    path = write_workbook(tmp_path / "book.xlsx", Cover=[["Read me"]], Data=rows)
    dataset = load_dataset(path, target="2020")
    assert dataset.X[:, 0].tolist() == pytest.approx(x, rel=1e-15, abs=0)
    assert "'Data'" in said(dataset)


def test_a_workbooks_numbers_are_not_read_by_the_marks_of_its_text(tmp_path):
    rows = [["x", "n", "y"], [1.234, "1.200", "2,5"], [2.125, "3.400", "3,5"], [7, "5.000", "4,25"]]
    dataset = load_dataset(write_workbook(tmp_path / "book.xlsx", Data=rows))
    assert dataset.X.tolist() == [[1.234, 1200], [2.125, 3400], [7, 5000]]


def test_a_workbook_is_read_as_it_is_seen(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        hidden, sheet = book.add_worksheet("Old"), book.add_worksheet("New")
        for number, row in enumerate([["x", "y"], [1, 9], [2, 9]]):
            hidden.write_row(number, 0, row)
        sheet.activate()
        hidden.hide()
        sheet.write_row(0, 0, ["site", "day\nof visit", "y"])
        sheet.merge_range("A2:A4", "north")
        sheet.merge_range("A5:A7", "south")
        for day in range(1, 7):
            sheet.write_datetime(
                day, 1, datetime(1970, 1, 1 + day), book.add_format({"num_format": "d/m/yy"})
            )
            sheet.write(day, 2, day)
        sheet.write_formula("C3", "=SEQUENCE(2)", None, "#N/A")
    with zipfile.ZipFile(tmp_path / "book.xlsx") as old, zipfile.ZipFile(tmp_path / "spilt.xlsx", "w") as new:
        for name in old.namelist():
            new.writestr(name, old.read(name).replace(b"#N/A", b"#SPILL!"))
    dataset = load_dataset(tmp_path / "spilt.xlsx", features=["site", "day of visit"])
    assert (dataset.X.tolist(), dataset.dropped_rows) == ([[0, 1], [0, 3], [1, 4], [1, 5], [1, 6]], 1)
    assert load_dataset(tmp_path / "spilt.xlsx", sheet="Old").y.tolist() == [9, 9]


def test_workbook_refusals(tmp_path):
    rows = [[], [], ["x", "y"], [1, 2], [2, "oops"], [3, 4]]
    path = write_workbook(tmp_path / "book.xlsx", Empty=[], Data=rows)
    with pytest.raises(InputError, match="'oops' on row 5"):
        load_dataset(path, sheet="Data")
    with pytest.raises(InputError, match="Did you mean 'Data'"):
        load_dataset(path, sheet="dta")
    with pytest.raises(InputError, match="empty"):
        load_dataset(path, sheet="Empty")
    with zipfile.ZipFile(tmp_path / "other.zip", "w") as archive:
        archive.writestr("table.csv", "x,y\n1,2\n")
    with pytest.raises(InputError, match="archive"):
        load_dataset(tmp_path / "other.zip")


def test_parquet_without_the_index_that_pandas_adds(tmp_path):
    frame = pl.DataFrame({"x": [1.5, 2, 4], "tags": [[1], [], [2]], "y": Y, "__index_level_0__": [7, 8, 9]})
    frame.write_parquet(tmp_path / "table [1].parquet")
    dataset = load_dataset(tmp_path / "table [1].parquet")
    assert (dataset.X.tolist(), dataset.y.tolist()) == (X, Y)


def test_gzip_and_standard_input(load, monkeypatch):
    content = SAME_TABLE["clean"].encode()
    assert load(gzip.compress(content), "table.csv.gz").name == "table"
    with pytest.raises(InputError, match="Cannot read"):
        load(gzip.compress(content)[:12] + b"\xff" * 30, "table.csv.gz")
    monkeypatch.setattr("sys.stdin", io.TextIOWrapper(io.BytesIO(content)))
    assert load_dataset("-").y.tolist() == Y


def test_skip_rows_keeps_line_numbers(load):
    assert load("7,8\n9,9\nx,y\n1,2\n", skip_rows=2).y.tolist() == [2]
    with pytest.raises(InputError, match="line 4"):
        load("7,8\nx,y\n1,2\n2,oops\n3,4\n", skip_rows=1)


def test_paths(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "line").write_text("a,b\n1,2\n")
    assert load_dataset("line").encoding.names == ["a"]
    for source, message in [
        ("gapmindr", "Did you mean 'gapminder'"),
        (".", "Cannot read"),
        ("a\0", "Cannot"),
    ]:
        with pytest.raises(InputError, match=message):
            load_dataset(source)
