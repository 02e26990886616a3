import json
from contextlib import nullcontext
from pathlib import Path

import click

from linreg_tb.cli import options


@click.command("lecture")
@click.argument("name", required=False)
@click.option("--step", type=click.IntRange(0), default=0, metavar="N", help="Start at this step.")
@click.option("--no-pause", is_flag=True, help="Show every step without waiting for a key.")
@click.option("--no-board", is_flag=True, help="Start no TensorBoard, and print no links.")
@options.logdir
@options.serving
@click.option("--json", "as_json", is_flag=True, help="List the lectures as JSON, one object a line.")
def command(
    name: str | None,
    step: int,
    no_pause: bool,
    no_board: bool,
    logdir: Path,
    port: int | None,
    no_browser: bool,
    as_json: bool,
) -> None:
    """List the walkthroughs, or present one.

    NAME is a lecture's name, the start of it, its number, or a Markdown file of your own, whose Python
    blocks are run. Enter goes on. Before Enter, b goes back, a number goes to that step, o opens the last
    link, and q quits.

    \b
    Examples:
      linreg-tb lecture
      linreg-tb lecture one-neuron
      linreg-tb lecture 4 --step 3
      linreg-tb lecture week5.md --no-pause --no-board
    """
    if name is None:
        _list(as_json)
        return
    if as_json:
        raise click.UsageError("--json lists the lectures, so it takes no NAME.")

    from linreg_tb.cli.board import serve
    from linreg_tb.lectures import catalogue, script
    from linreg_tb.lectures.presenter import Presenter
    from linreg_tb.views.launcher import Board

    lecture = script.read(catalogue.find(name))
    first = lecture.start_of(step)
    with nullcontext() if no_board else Board(logdir, port) as board:
        if board:
            board.wait_for(())  # a busy port is reported before the class has seen anything
        presenter = Presenter(lecture, logdir, board, browser=not no_browser)
        if not no_pause:
            presenter.present(first)
            return
        presenter.straight_through(first)
        if board:  # or its links would be dead at once
            serve(board, (), no_browser=True)


def _list(as_json: bool) -> None:
    from linreg_tb.lectures import catalogue, script

    for number, (name, path) in enumerate(catalogue.bundled().items(), 1):
        title = script.read(path).title
        click.echo(json.dumps({"name": name, "title": title}) if as_json else f"{number}  {name:<15}{title}")
    if not as_json:
        click.echo("\nPresent one: linreg-tb lecture NAME")
