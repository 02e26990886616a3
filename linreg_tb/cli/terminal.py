"""Results as a person reads them. Everything is printed as plain text, never as markup."""

import json
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

from linreg_tb.cli import grids
from linreg_tb.cli.grids import plain
from linreg_tb.core.progress import listener
from linreg_tb.core.wording import number, option
from linreg_tb.views.ranking import same_aim
from linreg_tb.views.results import Run


def console(stderr: bool = False) -> Console:
    return Console(markup=False, emoji=False, highlight=False, stderr=stderr)


def print_json(run: Run) -> None:
    internal = ("encoding", "model_summary")
    shown = {key: value for key, value in run.to_dict().items() if key not in internal}
    print(json.dumps({"run": run.name, "path": str(run.path), **shown}), flush=True)


def print_run(run: Run) -> None:
    out = console()
    out.print(Text.assemble(plain(run.name, "bold"), "  ", (run.headline, grids.colour(run))))
    parts: list[RenderableType] = [Text.from_ansi(run.model_summary.strip())] if run.model_summary else []
    parts += [plain(note, "dim") for note in run.notes]
    if run.w and run.variant != "watched":
        parts.append(grids.coefficients(run))
    elif run.parameters and not run.settings.get("hidden"):  # a script's, by the script's own names
        parts.append(grids.parameters(run))
    if run.confusion and run.verdict != "diverged":
        parts.append(grids.confusion(run))
    parts += map(plain, run.facts)
    if (run.variant, run.data, list(run.w)) == ("keras", "line", ["x"]) and run.verdict != "diverged":
        parts.append(f"Prediction at x = 10: {run.w['x'] * 10 + run.b:.6g}")
    for part in parts:
        out.print(Padding.indent(part, 2))
    for finding in run.diagnosis:
        _print_finding(out, finding)
    out.print()


def _print_finding(out: Console, finding: dict[str, Any]) -> None:
    said, cure = ". ".join(filter(None, [finding["cause"], finding.get("proof")])), finding["remedy"]
    where = "" if finding["line"] is None else f"Line {finding['line']}: "
    bullet = Table.grid(padding=(0, 1))
    colour = "red" if finding["level"] == "fault" else "yellow"
    bullet.add_row("  •", plain(f"{where}{said}{';' if cure else '.'}", colour))
    out.print(bullet)
    if cure:
        out.print(plain(f"    try {cure}", "bold"), soft_wrap=True)  # in one piece, to be copied


def print_ranking(runs: Sequence[Run]) -> None:
    out, first = console(), runs[0]
    for note in first.notes:
        out.print(plain(note, "dim"))
    out.print(grids.ranking(runs))
    if same_aim(runs):  # only then have they one optimum
        if first.exact.get("loss") is not None:
            out.print(f"The least {first.loss_name} is {number(first.exact['loss'], 5)}.")
    elif not first.test:
        out.print(
            "These errors are on the rows that were fitted. To compare models, add --test-fraction 0.2."
        )
    out.print("For a run's findings: linreg-tb runs RUN\n")


def print_list(runs: Sequence[Run]) -> None:
    console().print(grids.list_of_runs(runs))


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
