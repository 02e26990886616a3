"""Runs in a notebook: the page itself where scripts run, and a still picture where they do not."""

import base64
import gzip
import html
from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cache
from typing import TYPE_CHECKING, Any

import numpy as np

from linreg_tb.core.wording import number
from linreg_tb.runs.drawings import PER_FRAME
from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.runs.summary import VERDICTS, Summary
from linreg_tb.views.assets import STATIC, plotly_js
from linreg_tb.views.report import report_html
from linreg_tb.views.scene.fit import is_line
from linreg_tb.views.still import as_text, still_html

if TYPE_CHECKING:
    from linreg_tb.views.results import Run

MOST_WEIGHTS = 3  # more would not fit on a line
HEIGHT = 760
ROOM = 650_000  # bytes of a notebook for one run
FEWEST_ROWS = 101  # a smaller table keeps every row, so that its points can be dragged

_copies: list[Any] = []  # handles to the outputs that hold plotly


class Runs(list["Run"]):
    """A list that a notebook shows as a table."""

    def _repr_html_(self) -> str:
        titles, *rows = results_table(self)
        lines = [_row("th", titles), *(_row("td", row) for row in rows)]
        return f"<table>{''.join(lines)}</table>"


def _row(tag: str, cells: list[str]) -> str:
    return "<tr>" + "".join(f"<{tag}>{as_text(cell)}</{tag}>" for cell in cells) + "</tr>"


def results_table(runs: Sequence[Summary]) -> list[list[str]]:
    """The titles, and then a row for each run."""
    squared = all(run.loss_name.startswith(("MSE", "SSE")) for run in runs)  # then without any penalty
    measure, title = ("mse", "MSE") if squared else ("loss", "loss")
    columns = {
        "run": [run.run.rpartition("-")[0] for run in runs],  # without the ending that makes it unique
        "verdict": [VERDICTS.get(run.verdict or "", "").lower() for run in runs],
        "steps": [f"{run.steps:,}" for run in runs],
    }
    if all(0 < len(run.w) <= MOST_WEIGHTS for run in runs):
        columns["w"] = [", ".join(number(w, 4) for w in run.w.values()) for run in runs]
        columns["b"] = [number(run.b, 4) for run in runs]
    if not squared and len({run.loss_name for run in runs}) > 1:
        columns["loss function"] = [run.loss_name for run in runs]
    columns[title] = [number(getattr(run, measure), 4) for run in runs]
    if any(run.test for run in runs):
        columns[f"test {title}"] = [number(run.test.get(measure), 4) for run in runs]
    if any(np.isfinite(run.accuracy) for run in runs):
        columns["accuracy"] = [number(run.accuracy) for run in runs]
    return [list(columns), *map(list, zip(*columns.values(), strict=True))]


def display_runs(
    snapshots: Sequence[Snapshot], view: Mapping[str, str] | None = None, text: str = ""
) -> None:
    """Plotly is most of an output's size, so only the first and the latest output keep a copy.

    The other outputs borrow theirs. So any cell can be run again, and any one can be deleted.
    `text` is for where HTML is not shown.
    """
    from IPython.display import display

    if snapshots[0].arrays:
        if len(_copies) == 2:
            _copies.pop().update({"text/html": ""}, raw=True)
        copy = _frame(f'lend("{_zipped_plotly()}")', "display: none")
        _copies.append(display({"text/html": copy}, raw=True, display_id=True))
    display({"text/html": runs_html(snapshots, view, plotly=False), "text/plain": text}, raw=True)


def runs_html(
    snapshots: Sequence[Snapshot], view: Mapping[str, str] | None = None, plotly: bool = True
) -> str:
    """The frame covers the still. An untrusted notebook drops it, and with no scripts it is see-through."""
    view = view or {}
    still = still_html(snapshots[0], findings="findings" in view.get("panels", "findings"))
    if not snapshots[0].arrays:  # a run with no steps has nothing that moves
        return still
    for stride in (1, 2, 4, 8):
        thinned = [_thinned(snapshot, stride, view.get("step")) for snapshot in snapshots]
        page = _zipped(report_html(*thinned, view=view, plotly=False))
        if len(page) <= ROOM * len(snapshots):
            break
    call = f'show("{page}", "{_zipped_plotly()}")' if plotly else f'show("{page}")'
    layer = "grid-area: 1 / 1; min-width: 0"
    frame = _frame(call, f"{layer}; width: 100%; height: {HEIGHT}px; border: 0")
    return f'<div style="display: grid"><div style="{layer}">{still}</div>{frame}</div>'


def _thinned(snapshot: Snapshot, stride: int, opens_at: str | None) -> Snapshot:
    """Every so many of the slider's stops, with those that the page may open at, and of the rows."""
    if "frames" not in snapshot.arrays:
        return snapshot
    steps = snapshot.trace.steps[snapshot.arrays["frames"].astype(int)].tolist()
    wanted = {*steps[::stride], steps[-1], snapshot.summary.best_step}
    kept = [step in wanted or str(step) == opens_at for step in steps]
    arrays = {name: each[kept] if name in PER_FRAME else each for name, each in snapshot.arrays.items()}
    if is_line(snapshot):  # or its stored predictions would be for other rows
        for name in arrays.keys() & {"sample", "sample_test"}:
            arrays[name] = arrays[name][:: min(stride, 1 + len(arrays[name]) // FEWEST_ROWS)]
    return replace(snapshot, arrays=arrays)


def _frame(call: str, style: str) -> str:
    """`call` is to a function of static/cell.js."""
    # Not as a module, after which Firefox would refuse the page's import map.
    script = (STATIC / "cell.js").read_text("utf-8").replace("export ", "")
    document = html.escape(f"<!DOCTYPE html><script>{{{script}{call}}}</script>")
    return f'<iframe srcdoc="{document}" title="Regression" style="{style}"></iframe>'


def _zipped(text: str) -> str:
    return base64.b64encode(gzip.compress(text.encode(), compresslevel=6)).decode()


@cache
def _zipped_plotly() -> str:
    return _zipped(plotly_js().read_text("utf-8"))
