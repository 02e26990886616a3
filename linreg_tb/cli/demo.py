from typing import Any

import click

from linreg_tb.cli import options, run


@click.command("demo")
@options.reporting(board=True)
def command(**given: Any) -> int:
    """Train the four tutorials, then open TensorBoard.

    \b
    Examples:
      linreg-tb demo
      linreg-tb demo --port 6010 --no-browser
    """
    return run.train_tutorials((), given)
