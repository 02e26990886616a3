"""Every command and function, on a small input, a large one and one ten times as large."""

import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl
from measure import KIT, WORK, measure, write_table

inputs = Path(tempfile.mkdtemp())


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


def fit(*arguments):
    return [KIT, "fit", *arguments]


def after_fit(features, *arguments):
    return fit(table(10_000, features)), [KIT, *arguments]


def python(*arguments):
    return [sys.executable, WORK / "functions.py", *arguments]


# What is measured; its sizes; and its command, after any that prepare for it.
CASES = {
    "`fit`, rows of 10 features": ((6, 300_000, 3_000_000), lambda n: [fit(table(n, 10))]),
    "`fit`, features of 10,000 rows": ((1, 50, 500), lambda n: [fit(table(10_000, n))]),
    "`fit`, rows of 4 × 50 levels": ((1_000, 30_000, 300_000), lambda n: [fit(categories(n))]),
    "`fit`, rows with `$1,234.56`": ((6, 50_000, 500_000), lambda n: [fit(money(n))]),
    "`fit`, rows of a workbook": ((6, 5_000, 50_000), lambda n: [fit(workbook(n))]),
    "`fit --batch-size 1`, epochs of 100,000 rows": (
        (1, 10, 100),
        lambda n: [fit(table(100_000, 10), "--batch-size", 1, "--epochs", n)],
    ),
    "`fit`, steps": ((6, 1_000_000, 10_000_000), lambda n: [fit("plane", "--lr", 1e-6, "--epochs", n)]),
    "`fit --variant keras`, rows": (
        (6, 100_000, 1_000_000),
        lambda n: [fit(table(n, 10), "--variant=keras")],
    ),
    "`sweep`, runs": (
        (2, 20, 200),
        lambda n: [[KIT, "sweep", "plane", "--lr", ",".join(map(str, np.linspace(0.05, 0.5, n)))]],
    ),
    "`predict --input`, rows": (
        (6, 100_000, 1_000_000),
        lambda n: after_fit(10, "predict", "latest", "--input", table(n, 10), "-o", "out.csv"),
    ),
    "`export` a report, features": ((1, 50, 500), lambda n: after_fit(n, "export", "latest", "-o", "r.html")),
    "`export` a CSV, features": ((1, 50, 500), lambda n: after_fit(n, "export", "latest", "-o", "t.csv")),
    "`export --saved-model`, features": (
        (1, 50, 500),
        lambda n: after_fit(n, "export", "latest", "--saved-model", "-o", "m"),
    ),
    "`graph --step 0`, features": (
        (1, 50, 500),
        lambda n: after_fit(n, "graph", "latest", "--step", 0, "-o", "g.png"),
    ),
    "`record`, steps": ((6, 100_000, 1_000_000), lambda n: [python("record", n)]),
    "`Callback`, steps": ((6, 500, 5_000), lambda n: [python("callback", n)]),
    "`write_graph`, Dense layers": ((1, 30, 300), lambda n: [python("write_graph", n)]),
    "`lecture`, number": (range(1, 7), lambda n: [[KIT, "lecture", n, "--no-pause", "--no-board"]]),
}

print("| work | sizes | seconds | peak MB | logs, MB |\n|---|---|---|---|---|")
for work, (sizes, commands) in CASES.items():
    if any(word in work for word in sys.argv[1:] or [""]):
        columns = []
        for size in sizes:
            with tempfile.TemporaryDirectory() as scratch:
                done = [measure(*command, cwd=scratch) for command in commands(size)][-1]
                logs = sum(path.stat().st_size for path in Path(scratch).glob("logs/*/*")) / 2**20
            columns.append((f"{size:,}", f"{done.seconds:.1f}", f"{done.megabytes:,.0f}", f"{logs:.1f}"))
        print(
            "|",
            work,
            "|",
            " | ".join(" · ".join(cells) for cells in zip(*columns, strict=True)),
            "|",
            flush=True,
        )
for path in inputs.iterdir():
    path.unlink()
inputs.rmdir()
