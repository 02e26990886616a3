"""The command line. Each command imports what it needs when it runs, so that `--help` is instant."""

import atexit
import gc
import io
import os
import sys
from contextlib import suppress

import click

from linreg_tb import __version__
from linreg_tb.cli import board, demo, export, fit, graph, lecture, predict, run, runs, sweep, watch
from linreg_tb.core.errors import InputError


@click.group(context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(__version__, prog_name="linreg-tb")
def cli() -> None:
    """See gradient descent and computation graphs in TensorBoard.

    \b
    Examples:
      linreg-tb demo
      linreg-tb watch --board homework.py
      linreg-tb fit houses.csv --target price --board
      linreg-tb lecture
    """


for module in (demo, watch, run, fit, sweep, predict, runs, board, graph, export, lecture):
    cli.add_command(module.command)


def main() -> None:
    gc.set_threshold(200_000)  # by default, Python would keep searching TensorFlow's objects for garbage
    sys.setswitchinterval(0.0005)  # so that reading a table need not wait on TensorFlow's import
    if sys.argv[1:2] != ["watch"]:  # whose script has the environment as the user set it
        os.environ["CUDA_VISIBLE_DEVICES"] = "-1"  # jobs this small only lose time on a GPU
        # A table's columns are freed as X is filled. Ordinary pages reuse that memory; huge ones do not.
        os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A file or a pipe must lose no letter. A terminal shows what it can.
            stream.reconfigure(encoding=None if stream.isatty() else "utf-8", errors="replace")

    status = [1]
    atexit.register(lambda: _leave(status[0]))  # registered first, so it runs after all other clean-up
    status[0] = exit_status(sys.argv[1:])
    sys.exit(status[0])


def exit_status(arguments: list[str]) -> int:
    try:
        return cli.main(arguments, prog_name="linreg-tb", standalone_mode=False) or 0
    except click.exceptions.NoArgsIsHelpError as error:
        click.echo(error.format_message())
        return 0
    except click.Abort:
        click.echo("Interrupted.", err=True)
        return 130
    except SystemExit as error:  # shell completion, or a closed pipe
        return error.code if isinstance(error.code, int) else 1
    except click.ClickException as error:
        message = " ".join(error.format_message().split())
    except InputError as error:
        message = str(error)
    except OSError as error:
        message = f"{error.strerror}: {error.filename}" if error.filename else error.strerror or str(error)
    except MemoryError:
        message = "There is not enough memory for this. Use fewer rows or features."
    click.echo(f"Error: {message}", err=True)
    return 2


def _leave(status: int) -> None:
    """Python would take most of a second to dismantle TensorFlow, object by object."""
    for stream in (sys.stdout, sys.stderr):
        with suppress(OSError):
            stream.flush()
    os._exit(status)
