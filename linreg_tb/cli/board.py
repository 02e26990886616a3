from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linreg_tb.cli import options
from linreg_tb.core.errors import InputError

if TYPE_CHECKING:
    from linreg_tb.views.launcher import Board


@click.command("board")
@click.argument("names", nargs=-1, metavar="[RUN]...")
@options.logdir
@options.serving
def command(names: Sequence[str], logdir: Path, port: int | None, no_browser: bool) -> None:
    """Start TensorBoard on the logs, until Ctrl-C.

    \b
    Examples:
      linreg-tb board
      linreg-tb board latest --port 6010 --no-browser
    """
    from linreg_tb.views.launcher import Board

    with Board(logdir, port) as board:
        from linreg_tb.runs import store  # while TensorBoard starts

        if not store.run_paths(logdir):
            click.echo(store.none_yet(logdir))
        runs = [store.name_in(logdir, store.find(logdir, name)) for name in names]
        serve(board, runs, no_browser, wait=False)


def serve(
    board: "Board",
    runs: Sequence[Any],
    no_browser: bool,
    to_stderr: bool = False,
    wait: bool = True,
    **view: Any,
) -> None:
    from linreg_tb.views.launcher import open_in_browser

    board.wait_for(runs if wait else ())
    click.echo(f"TensorBoard is at {board.url} (Ctrl-C stops it)", err=to_stderr)
    if not no_browser:
        open_in_browser(board.link(runs, **view))
    board.wait()
    raise InputError("TensorBoard stopped by itself.")
