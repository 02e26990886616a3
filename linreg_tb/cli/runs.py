from collections.abc import Sequence
from pathlib import Path

import click

from linreg_tb.cli import options
from linreg_tb.core.errors import InputError


@click.command("runs")
@click.argument("names", nargs=-1, metavar="[RUN]...")
@click.option("--remove", is_flag=True, help="Delete the named runs.")
@options.logdir
@options.as_json
def command(names: Sequence[str], remove: bool, logdir: Path, as_json: bool) -> None:
    """List the runs, or show or remove the named ones.

    \b
    Examples:
      linreg-tb runs
      linreg-tb runs latest
      linreg-tb runs --remove keras module
    """
    from linreg_tb.cli import terminal
    from linreg_tb.runs import store
    from linreg_tb.views.results import Run

    named = list(dict.fromkeys(store.find(logdir, name) for name in names))
    if remove:
        if not named:
            raise InputError("Name the runs to remove.")
        for path in named:
            store.remove(path)
            click.echo(f"Removed {store.name_in(logdir, path)}", err=as_json)
        return

    runs = [Run.at(path, logdir) for path in named]
    for path in [] if named else store.run_paths(logdir):
        try:
            runs.append(Run.at(path, logdir))
        except InputError as error:  # one bad run must not hide the rest
            click.echo(error, err=True)
    if as_json or named:
        for run in runs:
            (terminal.print_json if as_json else terminal.print_run)(run)
    elif runs:
        terminal.print_list(runs)
    else:
        click.echo(store.none_yet(logdir))
