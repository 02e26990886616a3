"""Run a lecture's code: each block once, in order, in one namespace."""

import io
import linecache
import traceback
from contextlib import redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Column, Table
from rich.text import Text

from linreg_tb.core.backend import tf
from linreg_tb.core.dataset import Array
from linreg_tb.core.errors import InputError
from linreg_tb.core.wording import number
from linreg_tb.lectures.script import Code, Lecture, Result, mistake
from linreg_tb.tables.loading import load_dataset
from linreg_tb.train.api import fit, run, write_graph
from linreg_tb.train.sweeps import sweep
from linreg_tb.views.results import Run
from linreg_tb.watching.record import record

MOST_WEIGHTS = 3  # more would not fit on a line
_COLOURS = {"converged": "green", "diverged": "red"}


@dataclass(frozen=True)
class View:
    """A place in TensorBoard, in the terms of `Board.link`."""

    runs: tuple[Run, ...]
    tab: str
    keys: dict[str, object]


@dataclass
class Output:
    printed: io.StringIO = field(default_factory=io.StringIO)
    views: list[View] = field(default_factory=list)


class Bench:
    def __init__(self, lecture: Lecture, logdir: Path) -> None:
        tf.get_logger().setLevel("ERROR")  # its advice on speed and on old APIs would land in the text
        self._lecture, self._output = lecture, Output()
        self.outputs: dict[Code, Output] = {}
        self.names: dict[str, Any] = {
            **{
                each.__name__: partial(each, logdir=logdir) for each in (run, fit, sweep, record, write_graph)
            },
            **{"np": np, "tf": tf, "rows": rows, "show": self.show, "link": self.link},
            "__name__": "__main__",
        }

    def run_through(self, last_page: int) -> None:
        for page in self._lecture.pages[: last_page + 1]:
            for part in page.parts:
                if isinstance(part, Result) and part.code not in self.outputs:
                    self.outputs[part.code] = self._run(part.code)

    def show(self, *runs: Run, tab: str = "linreg", **keys: object) -> None:
        """Print the runs' results, and link to them."""
        self.link(*runs, tab=tab, **keys)
        if trained := [each for each in runs if each.w]:
            Console(force_terminal=True, markup=False, legacy_windows=False).print(_table(trained))

    def link(self, *runs: Run, tab: str = "linreg", **keys: object) -> None:
        """The Regression tab opens on the first run, with the others drawn beside it."""
        if not all(isinstance(each, Run) for each in runs):
            raise InputError("Pass each run by itself: show(a, b), or show(*runs) for a list.")
        if tab == "linreg" and runs[1:]:
            keys = {"compare": ",".join(each.name for each in runs[1:]), **keys}
        self._output.views.append(View(runs, tab, keys))

    def _run(self, code: Code) -> Output:
        # AutoGraph reads a function's source back, and a traceback gives its lines by the lecture's numbers.
        name, source = f"<{self._lecture.path}:{code.line}>", "\n" * (code.line - 1) + code.text
        linecache.cache[name] = (len(source), None, source.splitlines(keepends=True), name)
        self._output = Output()
        try:
            with redirect_stdout(self._output.printed):
                exec(compile(source, name, "exec"), self.names)
        except Exception as error:
            frames = traceback.walk_tb(error.__traceback__)
            line = [line for frame, line in frames if frame.f_code.co_filename == name][-1]
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            raise mistake(self._lecture.path, line, kind + " ".join(str(error).split())) from error
        return self._output


def rows(table: Any, **options: Any) -> tuple[Array, Array]:
    """X and y of a file or a bundled set, as `fit` reads them."""
    data = load_dataset(table, None, **options)
    return data.X, data.y


def _table(runs: list[Run]) -> Table:
    few, tested = all(len(each.w) <= MOST_WEIGHTS for each in runs), any(each.test for each in runs)
    titles = ["steps", *["w", "b"] * few, "MSE", *["test MSE"] * tested]
    columns = (Column(title, justify="right") for title in titles)
    table = Table(Column("run", overflow="fold"), "verdict", *columns, box=None, pad_edge=False)
    for each in runs:
        verdict = str(each.verdict)
        table.add_row(
            each.name.rpartition("-")[0],  # without the ending that makes it unique
            Text(verdict.replace("_", " "), _COLOURS.get(verdict, "yellow")),
            f"{each.steps:,}",
            *[", ".join(number(w, 4) for w in each.w.values()), number(each.b, 4)] * few,
            number(each.mse, 4),
            *[number(each.test.get("mse", np.nan), 4)] * tested,
        )
    return table
