"""Results as a person reads them. Everything is printed as plain text, never as markup."""

import json
import math
import re
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import datetime
from pathlib import Path

from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from linreg_tb.core.progress import listener
from linreg_tb.core.wording import number, option
from linreg_tb.views.results import Run

MOST_ROWS = 25
_COLOURS = {"converged": "green", "diverged": "red", "running": "cyan", None: "default"}


def console(stderr: bool = False) -> Console:
    return Console(markup=False, emoji=False, highlight=False, stderr=stderr)


def print_json(run: Run) -> None:
    internal = ("encoding", "model_summary")
    shown = {key: value for key, value in run.to_dict().items() if key not in internal}
    print(json.dumps({"run": run.name, "path": str(run.path), **shown}), flush=True)


def print_run(run: Run) -> None:
    out = console()
    out.print(Text.assemble((run.name, "bold"), "  ", (run.headline, _style(run))))
    if run.model_summary:
        out.print(Padding.indent(Text.from_ansi(run.model_summary.strip()), 2))
    if run.w:
        for note in run.notes:
            out.print(Padding.indent(_plain(note, "dim"), 2))
        out.print(Padding.indent(_parameters(run), 2))
    for fact in run.facts:
        out.print(Padding.indent(_plain(fact), 2))
    if (run.variant, run.data, list(run.w)) == ("keras", "line", ["x"]) and run.verdict != "diverged":
        out.print(f"  Prediction at x = 10: {run.w['x'] * 10 + run.b:.6g}")
    for finding in run.diagnosis:
        cause, cure = finding["cause"], finding["remedy"]
        bullet = Table.grid(padding=(0, 1))
        bullet.add_row("  •", _plain(f"{cause};" if cure else f"{cause}.", "yellow"))
        out.print(bullet)
        if cure:
            out.print(_plain(f"    try {cure}", "bold"), soft_wrap=True)  # in one piece, to be copied
    out.print()


def print_ranking(runs: Sequence[Run]) -> None:
    out, first = console(), runs[0]
    for note in first.notes:
        out.print(_plain(note, "dim"))
    table = _table("", "run", "verdict", ">steps", ">MSE", *[">test MSE"] * bool(first.test), ">rate/limit")
    for place, run in enumerate(runs, 1):
        scores = [run.mse, *[run.test.get("mse")] * bool(first.test)]
        cells = [f"{run.steps:,}", *(number(score, 5) for score in scores), number(run.lr / run.lr_limit)]
        table.add_row(str(place), run.name, Text(str(run.verdict), _style(run)), *cells)
    out.print(table)
    out.print(f"The least MSE is {number(first.exact['mse'], 5)}. For a run's findings: linreg-tb runs RUN\n")


def print_list(runs: Sequence[Run]) -> None:
    table = _table("run", "variant", "verdict", ">steps", ">MSE", "started")
    for run in runs:
        started = datetime.fromtimestamp(run.created).strftime("%b %d %H:%M")
        verdict = Text(run.verdict or "–", _style(run))
        table.add_row(_plain(run.name), run.variant, verdict, f"{run.steps:,}", number(run.mse, 4), started)
    console().print(table)


def print_next_step(logdir: Path) -> None:
    where = "" if logdir == Path("logs") else " " + option("logdir", logdir.as_posix())
    console().print(f"See it in TensorBoard: linreg-tb board{where}", style="dim", soft_wrap=True)


@contextmanager
def progress_bar() -> Iterator[Callable[[], None]]:
    """Shown on a terminal while runs train. Call what it yields to clear it before printing."""
    from rich.progress import Progress

    errors = console(stderr=True)
    bar = Progress(console=errors, transient=True, redirect_stdout=False, disable=not errors.is_terminal)
    task, due = bar.add_task("Starting", total=None), 0.0

    def show(name: str, done: int, total: int) -> None:
        nonlocal due
        if time.monotonic() > due:  # it is told of every step
            due = time.monotonic() + 0.1
            bar.update(task, description=name, completed=done, total=total)
            bar.start()

    def clear() -> None:
        if bar.live.is_started:
            bar.stop()

    token = listener.set(show)
    bar.start()
    try:
        yield clear
    finally:
        listener.reset(token)
        clear()


def _parameters(run: Run) -> Table:
    answers = {"learned": {"w": run.w, "b": run.b, "mse": run.mse}, "exact": run.exact, "true": run.truth}
    answers = {title: answer for title, answer in answers.items() if answer}
    table = _table("", *(f">{title}" for title in answers))
    for name in list(run.w)[:MOST_ROWS]:
        table.add_row(_plain(f"w[{name}]"), *(number(answer["w"][name], 7) for answer in answers.values()))
    if len(run.w) > MOST_ROWS:
        table.add_row(f"… {len(run.w) - MOST_ROWS} more, in --json")
    table.add_row("b", *(number(answer["b"], 7) for answer in answers.values()))
    table.add_row("MSE", *(number(answer.get("mse", math.nan), 7) for answer in answers.values()))
    return table


def _table(*titles: str) -> Table:
    """A title that starts with > stands over a column of numbers."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for title in titles:
        table.add_column(title.lstrip(">"), justify="right" if title[:1] == ">" else "left", overflow="fold")
    return table


def _style(run: Run) -> str:
    return _COLOURS.get(run.verdict, "yellow")


def _plain(text: str, style: str = "") -> Text:
    """A column's name must not be able to send commands to the terminal."""
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text), style)
