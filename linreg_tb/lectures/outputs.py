"""What each block of a lecture printed and showed, in the form that static/slides.js reads."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from rich.text import Text

from linreg_tb.core.errors import InputError
from linreg_tb.lectures.names import View
from linreg_tb.lectures.parsing import Lecture
from linreg_tb.lectures.running import BlockRunner
from linreg_tb.views.launcher import Board
from linreg_tb.views.report import shelved
from linreg_tb.views.results import Run, load

MOST_LINES = 40
LINES_AT_EACH_END = 4  # of a longer output


def outputs(lecture: Lecture, logdir: Path, board: Board | None = None) -> Iterator[dict[str, Any]]:
    """Runs the blocks one by one. After a mistake in one, the others go on. No run is sent twice."""
    runner = BlockRunner(lecture, logdir)
    sent: set[str] = set()
    for code in lecture.blocks:
        try:
            mistake, views = "", runner.output_of(code).views
            runs = {run.name: run for view in views for run in _runs_of(view, logdir)}
        except InputError as error:
            mistake, views, runs = str(error), [], {}
        yield {
            "printed": _shortened(runner.outputs[code].printed.getvalue()),
            "mistake": mistake,
            "views": [_described(view, board) for view in views],
            "runs": [shelved(run.snapshot) for name, run in runs.items() if name not in sent],
        }
        sent.update(runs)


def _shortened(printed: str) -> str:
    """As a terminal would leave it, but without the middle of a long log, such as Keras's."""
    lines = Text.from_ansi(printed.replace("\r\n", "\n")).plain.rstrip().split("\n")
    if len(lines) > MOST_LINES:
        left_out = len(lines) - 2 * LINES_AT_EACH_END
        lines[LINES_AT_EACH_END:-LINES_AT_EACH_END] = [f"… {left_out:,} more lines …"]
    return "\n".join(lines)


def _runs_of(view: View, logdir: Path) -> list[Run]:
    """Those that it was given, and those that its keys name."""
    given = {run.name for run in view.runs}
    names = [view.keys.get("run", ""), *view.keys.get("compare", "").split(",")]
    return [*view.runs, *(load(name, logdir=logdir) for name in names if name and name not in given)]


def _described(view: View, board: Board | None) -> dict[str, Any]:
    if board and view.tab != "linreg":  # which, unlike ours, would not wait for its runs
        board.wait_for(view.runs)
    link = board.link(view.runs, view.tab, **view.keys) if board else ""
    return {"tab": view.tab, "keys": view.keys_with_panels, "link": link}
