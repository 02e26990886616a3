"""Every command and function, on a large input and on one ten times as large. Arguments pick rows by name."""

import sys
import tempfile
from functools import cache
from pathlib import Path

import numpy as np
import polars as pl
from measure import KIT, WORK, measure, print_row, write_table


def table(rows, features):
    path = inputs / f"{rows}x{features}.csv"
    return path if path.exists() else write_table(path, rows, features)


def categories(rows):
    random, path = np.random.default_rng(0), inputs / f"categories-{rows}.csv"
    levels = np.array([f"level {letter}{other}" for letter in "abcde" for other in "abcdefghij"])
    columns = {f"c{j}": levels[random.integers(0, 50, rows)] for j in range(4)}
    pl.DataFrame({**columns, "y": random.normal(size=rows)}).write_csv(path)
    return path


def money(rows):
    path = inputs / f"money-{rows}.csv"
    cells = [f"${each:,.2f}" for each in np.random.default_rng(0).uniform(0, 1e6, rows)]
    pl.read_csv(table(rows, 2)).with_columns(x0=pl.Series(cells)).write_csv(path)
    return path


def workbook(rows):
    pl.read_csv(table(rows, 10)).write_excel(path := inputs / f"book-{rows}.xlsx")
    return path


def classes(rows):
    path, frame = inputs / f"classes-{rows}.csv", pl.read_csv(table(rows, 10))
    frame.with_columns(y=pl.when(pl.col("y") > 4).then(pl.lit("yes")).otherwise(pl.lit("no"))).write_csv(path)
    return path


def dates(rows):
    path = inputs / f"dates-{rows}.csv"
    pl.read_csv(table(rows, 1)).with_columns(x0=np.arange(rows).astype("datetime64[D]")).write_csv(path)
    return path


def fit(*arguments):
    return [KIT, "fit", *arguments]


@cache
def fitted(features):
    """Options for a run that is trained once, for all the commands that read it."""
    options = ["latest", "--logdir", inputs / f"logs-{features}"]
    measure(*fit(table(10_000, features), *options[1:]))
    return options


def function(*arguments):
    return [sys.executable, WORK / "functions.py", *arguments]


def watch(*arguments):
    return [KIT, "watch", "--no-board", WORK / "script.py", *arguments]


# What is measured, its sizes, and its command for a size.
CASES = {
    "`fit`, rows of 10 features": ((6, 300_000, 3_000_000), lambda n: fit(table(n, 10))),
    "`fit`, features of 10,000 rows": ((50, 500), lambda n: fit(table(10_000, n))),
    "`fit`, rows of 4 × 50 levels": ((30_000, 300_000), lambda n: fit(categories(n))),
    "`fit`, rows with `$1,234.56`": ((50_000, 500_000), lambda n: fit(money(n))),
    "`fit`, rows with dates": ((10_000, 100_000), lambda n: fit(dates(n))),
    "`fit`, rows of a workbook": ((5_000, 50_000), lambda n: fit(workbook(n))),
    "`fit --batch-size 1`, epochs of 100,000 rows": (
        (10, 100),
        lambda n: fit(table(100_000, 10), "--batch-size", 1, "--epochs", n),
    ),
    "`fit --loss huber`, rows": ((30_000, 300_000), lambda n: fit(table(n, 10), "--loss=huber")),
    "`fit --loss mae`, rows": ((10_000, 100_000), lambda n: fit(table(n, 10), "--loss=mae")),
    "`fit`, rows of two classes": ((30_000, 300_000), lambda n: fit(classes(n))),
    "`fit --l1`, features": ((50, 500), lambda n: fit(table(10_000, n), "--l1=0.5")),
    "`fit --hidden`, units in each of two layers": ((16, 160), lambda n: fit("wave", f"--hidden={n},{n}")),
    "`fit --hidden 16 --patience 5`, rows": (
        (30_000, 300_000),
        lambda n: fit(table(n, 10), "--hidden=16", "--patience=5", "--test-fraction=0.2"),
    ),
    "`sweep`, runs": (
        (20, 200),
        lambda n: [KIT, "sweep", "plane", "--lr", ",".join(map(str, np.linspace(0.05, 0.5, n)))],
    ),
    "`predict --input --interval`, rows": (
        (6, 100_000, 1_000_000),
        lambda n: [KIT, "predict", *fitted(10), "--input", table(n, 10), "--interval", "-o", "out.csv"],
    ),
    "`export` a report, features": ((10, 500), lambda n: [KIT, "export", *fitted(n), "-o", "report.html"]),
    "`export` a CSV, features": ((10, 500), lambda n: [KIT, "export", *fitted(n), "-o", "descent.csv"]),
    "`export --saved-model`, features": (
        (10, 500),
        lambda n: [KIT, "export", *fitted(n), "--saved-model", "-o", "model"],
    ),
    "`graph --step 0`, features": (
        (10, 500),
        lambda n: [KIT, "graph", *fitted(n), "--step=0", "-o", "g.png"],
    ),
    "`watch`, steps of a small network": ((500, 5_000), lambda n: watch(16, n)),
    "`watch`, units in each of two layers": ((100, 1_000), lambda n: watch(n, 200)),
    "`record`, steps": ((100_000, 1_000_000), lambda n: function("record", n)),
    "`Callback`, steps": ((500, 5_000), lambda n: function("callback", n)),
    "`write_graph`, Dense layers": ((30, 300), lambda n: function("write_graph", n)),
    "`lecture -o`, number": ((1, 4), lambda n: [KIT, "lecture", n, "-o", "slides.html"]),
}


def measured(command):
    with tempfile.TemporaryDirectory() as scratch:
        done = measure(*command, cwd=scratch)
        logs = sum(path.stat().st_size for path in Path(scratch).glob("logs/*/*")) / 2**20
    return f"{done.seconds:.1f}", f"{done.megabytes:,.0f}", f"{logs:.1f}" if logs else "–"


print("| work | sizes | seconds | peak MB | logs, MB |\n|---|---|---|---|---|")
with tempfile.TemporaryDirectory() as directory:
    inputs = Path(directory)
    for work, (sizes, command) in CASES.items():
        if any(word in work for word in sys.argv[1:] or [""]):
            results = [(f"{size:,}", *measured(command(size))) for size in sizes]
            print_row(work, *map(" · ".join, zip(*results, strict=True)))
