import json
import time
from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from linreg_tb.cli import options
from linreg_tb.core.errors import InputError

if TYPE_CHECKING:
    from linreg_tb.lectures.parsing import Lecture
    from linreg_tb.views.launcher import Board


@click.command("lecture")
@click.argument("name", required=False)
@click.option("--step", type=click.IntRange(0), default=0, metavar="N", help="Start at this step.")
@options.output_file(
    "Write the slides as one .html file, or the lecture as an .ipynb notebook.", required=False
)
@options.force
@click.option("--no-pause", is_flag=True, help="Print every step in the terminal, in place of slides.")
@click.option("--no-board", is_flag=True, help="Start no TensorBoard, and give no links to it.")
@options.logdir
@options.serving
@click.option("--json", "as_json", is_flag=True, help="List the lectures as JSON, one object a line.")
def command(
    name: str | None,
    step: int,
    output: Path | None,
    force: bool,
    no_pause: bool,
    no_board: bool,
    logdir: Path,
    port: int | None,
    no_browser: bool,
    as_json: bool,
) -> None:
    """List the walkthroughs, or present one as slides in the browser.

    NAME is a lecture's name, the start of it, its number, or a Markdown file of your own, whose Python
    blocks are run. A clicker, the arrow keys or Space turn the slides. Ctrl-C ends the lecture.

    \b
    Examples:
      linreg-tb lecture
      linreg-tb lecture one-neuron
      linreg-tb lecture 4 --step 3
      linreg-tb lecture 1 -o week1.html
      linreg-tb lecture week5.md --no-pause --no-board
    """
    if name is None:
        if output:
            raise click.UsageError("Name the lecture to write, as in: linreg-tb lecture 1 -o week1.html")
        _list(as_json)
        return
    if as_json:
        raise click.UsageError("--json lists the lectures, so it takes no NAME.")

    from linreg_tb.lectures import catalogue, parsing
    from linreg_tb.views.launcher import Board

    lecture = parsing.read(catalogue.find(name))
    lecture.pages_of(step)  # refuses a step that it does not have
    if output:
        _write(lecture, step, logdir, output.expanduser(), force)
        return
    with nullcontext() if no_board else Board(logdir, port) as board:
        if board:
            board.wait_for(())  # a busy port is reported before the class has seen anything
        if no_pause:
            _print(lecture, step, logdir, board)
        else:
            slides_port = None if board else port  # --port is TensorBoard's, if that runs
            _present(lecture, step, logdir, board, slides_port, no_browser)


def _list(as_json: bool) -> None:
    from linreg_tb.lectures import catalogue, parsing

    for number, (name, path) in enumerate(catalogue.bundled().items(), 1):
        title = parsing.read(path).title
        click.echo(json.dumps({"name": name, "title": title}) if as_json else f"{number}  {name:<15}{title}")
    if not as_json:
        click.echo("\nPresent one: linreg-tb lecture NAME")


def _present(
    lecture: "Lecture", step: int, logdir: Path, board: "Board | None", port: int | None, no_browser: bool
) -> None:
    from linreg_tb.lectures.serving import serving
    from linreg_tb.lectures.slides import slides_html
    from linreg_tb.views.launcher import open_in_browser

    done: list[dict[str, Any]] = []
    with serving(slides_html(lecture, None, step), done, port or 0) as address:
        if board:
            click.echo(f"TensorBoard is at {board.url}")
        click.echo(f"The slides are at {address} (Ctrl-C ends the lecture)")
        if not no_browser:
            open_in_browser(address)
        from linreg_tb.lectures.outputs import outputs  # only now: the first slide needs no TensorFlow

        for output in outputs(lecture, logdir, board):  # ahead of the class
            done.append(output)
            if output["mistake"]:
                click.echo(f"Error: {output['mistake']}", err=True)
        while True:
            time.sleep(0.2)  # on Windows, Ctrl-C cannot break into a wait


def _print(lecture: "Lecture", step: int, logdir: Path, board: "Board | None") -> None:
    from linreg_tb.cli.board import serve
    from linreg_tb.lectures.printing import Printer

    Printer(lecture, logdir, board).print_from(step)
    if board:  # or its links would be dead at once
        serve(board, (), no_browser=True)


def _write(lecture: "Lecture", step: int, logdir: Path, path: Path, force: bool) -> None:
    from linreg_tb.lectures.ipynb import notebook_json
    from linreg_tb.runs.exports import write_file

    if path.suffix.lower() == ".ipynb":
        write_file(path, notebook_json(lecture).encode(), force)
        click.echo(f"Wrote {path}")
    elif path.suffix.lower() in (".html", ".htm"):
        write_file(path, _finished_slides(lecture, step, logdir).encode(), force)
        click.echo(f"Wrote {path}. It holds the answers, and a sample of the rows of each run that it shows.")
    else:
        raise InputError(f"{path} must end in .html or .ipynb.")


def _finished_slides(lecture: "Lecture", step: int, logdir: Path) -> str:
    from linreg_tb.lectures.outputs import outputs
    from linreg_tb.lectures.slides import slides_html

    done = []
    for output in outputs(lecture, logdir):
        if output["mistake"]:
            raise InputError(output["mistake"])
        done.append(output)
    return slides_html(lecture, done, step)
