"""What the commands that train have in common: progress, results, exit status and TensorBoard."""

import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import click

if TYPE_CHECKING:
    from linreg_tb.views.results import Run

ALL_DIVERGED = 3


@dataclass(frozen=True)
class Reporting:
    logdir: Path
    as_json: bool
    board: bool
    port: int | None
    no_browser: bool

    @classmethod
    def take(cls, options: dict[str, Any]) -> Self:
        """Leaves in `options` just what the Python API takes."""
        return cls(options["logdir"], *map(options.pop, ("as_json", "board", "port", "no_browser")))

    def train(self, work: Callable[[], Iterable["Run"]], compare: bool = False) -> int:
        from linreg_tb.cli import terminal
        from linreg_tb.cli.board import serve
        from linreg_tb.core.finding import on_command_line

        _import_tensorflow_meanwhile()
        with ExitStack() as stack:
            stack.callback(on_command_line.reset, on_command_line.set(True))
            if self.board:
                from linreg_tb.views.launcher import Board

                board = stack.enter_context(Board(self.logdir, self.port))
            runs = []
            with terminal.progress_bar() as clear, _kept_on_interrupt(self.logdir):
                for run in work():
                    runs.append(run)
                    clear()
                    if self.as_json:
                        terminal.print_json(run)
                    elif not compare:
                        terminal.print_run(run)
            if compare and not self.as_json:
                terminal.print_ranking(runs)
            if self.board:
                view: dict[str, Any] = {"compare": ",".join(run.name for run in runs[1:])} if compare else {}
                serve(board, runs, self.no_browser, self.as_json, **view)
            elif not self.as_json:
                terminal.print_next_step(self.logdir)
        return ALL_DIVERGED if all(run.verdict == "diverged" for run in runs) else 0


def _import_tensorflow_meanwhile() -> None:
    """It takes seconds, in which the table can be read. Bad input is refused without waiting for it."""

    def load() -> None:
        with suppress(Exception):  # the main thread will meet the same error, and report it
            import_module("linreg_tb.train.experiment")

    threading.Thread(target=load, daemon=True).start()


@contextmanager
def _kept_on_interrupt(logdir: Path) -> Iterator[None]:
    try:
        yield
    except KeyboardInterrupt:
        click.echo(f"\nWhat was trained so far is kept in {logdir}.", err=True, nl=False)
        raise
