"""Time a command, and make the inputs for it."""

import json
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

KIT = str(Path(sys.executable).with_name("linreg-tb"))
WORK = Path(__file__).parent / "work"


@dataclass
class Measured:
    seconds: float
    megabytes: float = 0
    output: str = ""

    @property
    def objects(self):
        return [json.loads(line) for line in self.output.splitlines() if line.startswith("{")]


def measure(*command, cwd=None):
    """The whole process, in a new directory unless one is given, so that nothing is left from before."""
    with tempfile.TemporaryDirectory() as scratch:
        timed = [sys.executable, "-S", WORK / "timed.py", *map(str, command)]
        done = subprocess.run(timed, cwd=cwd or scratch, capture_output=True, text=True)
    if done.returncode:
        raise RuntimeError(f"{command} failed:\n{done.stderr[-2000:]}")
    seconds, megabytes = map(float, done.stderr.split()[-2:])
    return Measured(seconds, megabytes, done.stdout)


def write_table(path, rows, features):
    """Six decimals a number."""
    random = np.random.default_rng(rows + features)
    w, piece = random.uniform(-3, 3, features), max(1, 1_000_000 // features)
    with path.open("wb") as file:
        for start in range(0, rows, piece):
            X = random.normal(size=(min(piece, rows - start), features))
            frame = pl.DataFrame(X, [f"x{j}" for j in range(features)], orient="row")
            frame = frame.with_columns(y=X @ w + 4 + random.normal(size=len(X)))
            frame.write_csv(file, include_header=not start, float_precision=6)
    return path


def print_row(*cells):
    print("|", " | ".join(cells), "|", flush=True)
