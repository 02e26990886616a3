"""Run a lecture's code: each block once, in order, in one namespace."""

import io
import linecache
import traceback
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stdout
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from rich.console import Console
from rich.table import Column, Table

import linreg_tb
from linreg_tb.core.backend import tf
from linreg_tb.core.errors import InputError
from linreg_tb.core.files import slug
from linreg_tb.lectures.names import View, rows, runs_made_since
from linreg_tb.lectures.parsing import Code, Lecture, mistake
from linreg_tb.runs import store
from linreg_tb.views.notebook import results_table
from linreg_tb.views.results import Run

_WRITERS = ("run", "fit", "sweep", "record", "write_graph")


@dataclass
class Output:
    printed: io.StringIO = field(default_factory=io.StringIO)
    views: list[View] = field(default_factory=list)


class BlockRunner:
    def __init__(self, lecture: Lecture, logdir: Path) -> None:
        tf.get_logger().setLevel("ERROR")  # its advice on speed and on old APIs would land in the text
        self._lecture, self._logdir = lecture, logdir
        self._output = Output()  # of the block that is running
        self.outputs: dict[Code, Output] = {}
        self.names: dict[str, Any] = {
            **{name: partial(getattr(linreg_tb, name), logdir=logdir) for name in _WRITERS},
            "linreg_tb": linreg_tb,
            "np": np,
            "tf": tf,
            "rows": rows,
            "show": self.show,
            "link": self.link,
            "__name__": "__main__",
        }

    def output_of(self, code: Code) -> Output:
        """Runs it, after the blocks before it. None is run twice, not even one that failed."""
        blocks = self._lecture.blocks
        for block in blocks[: blocks.index(code) + 1]:
            if block not in self.outputs:
                self._output = self.outputs[block] = Output()
                self._run(block)
        return self.outputs[code]

    def show(self, *runs: Run, tab: str = "linreg", **keys: object) -> None:
        """Print the runs' results, and show them."""
        self.link(*runs, tab=tab, **keys)
        trained = [run for run in runs if run.verdict]  # and not only a graph
        if trained:
            titles, *cells = results_table(trained)
            numbers = (Column(title, justify="right") for title in titles[2:])
            table = Table(*titles[:2], *numbers, box=None, pad_edge=False)
            for row in cells:
                table.add_row(*row)
            Console(width=200, color_system=None, markup=False, emoji=False).print(table)

    def link(self, *runs: Run, tab: str = "linreg", **keys: object) -> None:
        self._output.views.append(View.of(runs, tab, keys))

    def _run(self, code: Code) -> None:
        made_before = len(store.made_here)
        filename = f"<{self._lecture.path.name}, line {code.line}>"
        # AutoGraph and `watch` read the source back.
        linecache.cache[filename] = (len(code.text), None, code.text.splitlines(keepends=True), filename)
        stem = slug(self._lecture.heading_over(code).lower())
        try:
            with redirect_stdout(self._output.printed), _watching_into(self._logdir, stem):
                exec(compile(code.text, filename, "exec"), self.names)
        except Exception as error:
            frames = traceback.walk_tb(error.__traceback__)
            line = [line for frame, line in frames if frame.f_code.co_filename == filename][-1]
            kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
            what = kind + " ".join(str(error).split())
            raise mistake(self._lecture.path, code.line + line - 1, what) from error
        if code.view is not None:
            made = runs_made_since(made_before, self._logdir)
            if made:
                self.link(*made, **code.view)


@contextmanager
def _watching_into(logdir: Path, name: str) -> Iterator[None]:
    """Gives `linreg_tb.watch` these defaults. A wrapper would hide from it that the block is its caller."""
    vars(linreg_tb)["watch"] = partial(linreg_tb.watch, logdir=logdir, name=name)
    try:
        yield
    finally:
        del vars(linreg_tb)["watch"]
