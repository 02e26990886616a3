import time
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linreg_tb.cli import options
from linreg_tb.cli.training import ALL_DIVERGED
from linreg_tb.core.errors import InputError
from linreg_tb.core.files import check_name, slug

if TYPE_CHECKING:
    from linreg_tb.views.results import Run
    from linreg_tb.watching.command.child import Child


@click.command("watch", context_settings={"allow_interspersed_args": False})
@click.argument("script", type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.argument("arguments", nargs=-1, type=click.UNPROCESSED, metavar="[ARGS]...")
@click.option("--follow", is_flag=True, help="Run it again at each save, until Ctrl-C.")
@click.option("--name", help="The start of each run's name. [default: the script's]")
@options.logdir
@options.as_json
@click.option("--board/--no-board", default=None, help="Open TensorBoard. [default: only with --follow]")
@options.serving
def command(
    script: Path,
    arguments: Sequence[str],
    follow: bool,
    name: str | None,
    logdir: Path,
    as_json: bool,
    board: bool | None,
    port: int | None,
    no_browser: bool,
) -> int:
    """Run your own TensorFlow script, and see how it trains.

    SCRIPT is a .py or .ipynb file, and needs no edit. Each model that it trains becomes a run. The kit's
    options go before SCRIPT: all that follows it is the script's own.

    \b
    Examples:
      linreg-tb watch --board homework.py
      linreg-tb watch --follow homework.py
      linreg-tb watch train.py --epochs 20
    """
    from linreg_tb.cli.board import serve
    from linreg_tb.views.launcher import Board, open_in_browser
    from linreg_tb.watching.command.child import Child
    from linreg_tb.watching.command.notebooks import notebook_code

    check_name(name)
    if script.suffix.lower() == ".ipynb":
        notebook_code(script)  # a damaged one is refused here, in one line
    elif script.suffix.lower() not in (".py", ".pyw", ""):
        raise InputError(f"{script} is not a .py or .ipynb file. For a table, use: linreg-tb fit")
    stem = name or slug(script.stem)
    child = partial(Child, script, arguments, logdir, name, as_json)
    with ExitStack() as stack:
        server = stack.enter_context(Board(logdir, port)) if board or (follow and board is None) else None
        saved = _saved_at(script)
        with child() as first:
            status, runs = _run(first, script, as_json)
        if follow and status != 130:
            if server:
                server.wait_for(runs)
                click.echo(f"TensorBoard is at {server.url}", err=as_json)
                if not no_browser:
                    open_in_browser(server.link(follow=stem, **({"run": runs[0].name} if runs else {})))
            _follow(script, saved, child, as_json)
        if server and runs and status != 130:
            serve(server, runs, no_browser, as_json)
    if runs and not as_json:
        from linreg_tb.cli import terminal

        terminal.print_next_step(logdir)
    return status or (ALL_DIVERGED if runs and all(run.verdict == "diverged" for run in runs) else 0)


def _run(child: "Child", script: Path, as_json: bool) -> tuple[int, list["Run"]]:
    from linreg_tb.cli import terminal  # while the script runs
    from linreg_tb.views.results import Run

    report = child.run()
    runs = [Run.at(Path(path)) for path in report.runs]
    if report.adapted:
        click.echo(f"Adapted so that it runs: {'; '.join(report.adapted)}.", err=True)
    for run in runs:
        (terminal.print_json if as_json else terminal.print_run)(run)
    if not runs:
        seen = (
            "trained nothing with TensorFlow"
            if not report.status
            else "stopped before it had trained anything"
        )
        click.echo(" ".join(report.notes) or f"{script.name} {seen}, so there is no run.", err=True)
    return report.status, runs


def _follow(script: Path, saved: Any, child: Callable[..., "Child"], as_json: bool) -> None:
    """Ends only with Ctrl-C."""
    with ExitStack() as older:
        while True:
            click.echo(f"Waiting for {script.name} to be saved (Ctrl-C stops it).", err=True)
            with ExitStack() as newer:
                spare = newer.enter_context(child(spare=True))
                older.close()
                while (now := _saved_at(script)) in (saved, None):
                    time.sleep(0.02)
                time.sleep(0.02)  # an editor may write in two goes
                saved = _saved_at(script) or now
                if _run(spare, script, as_json)[0] == 130:
                    raise KeyboardInterrupt
                older.push(newer.pop_all())


def _saved_at(script: Path) -> tuple[int, int] | None:
    with suppress(OSError):  # some editors remove a file for a moment as they save it
        return script.stat().st_mtime_ns, script.stat().st_size
    return None
