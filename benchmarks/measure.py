"""Time a command, and make the inputs for it."""

import json
import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import polars as pl

KIT = str(Path(sys.executable).with_name("linreg-tb"))
WORK = Path(__file__).parent / "work"


@dataclass
class Measured:
    seconds: float
    megabytes: float
    output: str

    @property
    def objects(self):
        return [json.loads(line) for line in self.output.splitlines() if line.startswith("{")]


def measure(*command, cwd=None):
    """The whole process, in a new directory unless one is given, so that nothing is left from before."""
    with tempfile.TemporaryDirectory() as scratch, tempfile.TemporaryFile("w+") as errors:
        began = time.perf_counter()
        child = subprocess.Popen(
            list(map(str, command)), cwd=cwd or scratch, stdout=subprocess.PIPE, stderr=errors, text=True
        )
        output = child.stdout.read()
        _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - began
        errors.seek(0)
        if status:
            raise RuntimeError(f"{command} failed:\n{errors.read()[-2000:]}")
    return Measured(seconds, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10), output)


def write_table(path, rows, features):
    """Six decimals a number, in pieces, so that this process stays small: a child's peak counts it."""
    random = np.random.default_rng(rows + features)
    w, piece = random.uniform(-3, 3, features), max(1, 1_000_000 // features)
    with path.open("wb") as file:
        for start in range(0, rows, piece):
            X = random.normal(size=(min(piece, rows - start), features))
            frame = pl.DataFrame(X, [f"x{j}" for j in range(features)], orient="row")
            frame = frame.with_columns(y=X @ w + 4 + random.normal(size=len(X)))
            frame.write_csv(file, include_header=not start, float_precision=6)
    return path
