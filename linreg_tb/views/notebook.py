"""Runs in a notebook: the page itself where scripts run, and a still picture where they do not."""

import html
import lzma
import string
from collections.abc import Mapping, Sequence
from functools import cache
from typing import TYPE_CHECKING

import numpy as np

from linreg_tb.core.wording import number
from linreg_tb.runs.summary import VERDICTS, Summary
from linreg_tb.views.assets import STATIC, plotly_js
from linreg_tb.views.still import as_text, still_html

if TYPE_CHECKING:
    from linreg_tb.runs.snapshot import Snapshot
    from linreg_tb.views.results import Run

MOST_WEIGHTS = 3  # more would not fit on a line
HEIGHT = 760
# 85 letters that need no escaping in JSON, HTML or JavaScript.
_DIGITS = string.ascii_letters + string.digits + "!#()*+,-./:;=?@[]^_{|}~"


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


def run_html(snapshot: "Snapshot") -> str:
    """A run with no steps has nothing that moves."""
    return runs_html([snapshot]) if snapshot.arrays else still_html(snapshot, findings=True)


def runs_html(snapshots: Sequence["Snapshot"], view: Mapping[str, str] | None = None) -> str:
    """The frame covers the still. An untrusted notebook drops it, and with no scripts it is see-through."""
    from linreg_tb.views.report import report_html  # only now: a sweep's list needs none of the page

    page = report_html(*snapshots, view=view, plotly=False)
    decoder = (STATIC / "unlzma.js").read_text("utf-8").replace("export function", "function")
    loader = f"""<!DOCTYPE html><script>{{
{decoder}
(0, eval)(opened({_packed_plotly()}));
document.write(opened({packed(page)}));
}}</script>"""
    still = still_html(snapshots[0], findings="findings" in (view or {}).get("panels", "findings"))
    layer = "grid-area: 1 / 1; min-width: 0"
    style = f"{layer}; width: 100%; height: {HEIGHT}px; border: 0"
    frame = f'<iframe srcdoc="{html.escape(loader)}" title="Regression" style="{style}"></iframe>'
    return f'<div style="display: grid"><div style="{layer}">{still}</div>{frame}</div>'


def packed(text: str) -> str:
    """The arguments of `opened` in static/unlzma.js. Base 85 is a sixteenth shorter than base 64."""
    content = text.encode()
    small = lzma.compress(content, lzma.FORMAT_ALONE, preset=4)
    words = np.frombuffer(small + bytes(-len(small) % 4), "<u4")
    digits = words[:, None] // 85 ** np.arange(5) % 85
    letters = np.frombuffer(_DIGITS.encode(), np.uint8)[digits].tobytes().decode()
    return f"`{letters}`, `{_DIGITS}`, {len(content)}"


@cache
def _packed_plotly() -> str:
    return packed(plotly_js().read_text("utf-8"))
