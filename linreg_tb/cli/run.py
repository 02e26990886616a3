from collections.abc import Sequence
from typing import Any

import click

import linreg_tb
from linreg_tb.cli import options
from linreg_tb.cli.training import Reporting
from linreg_tb.core.settings import CHOICES, CLASSICS


@click.command("run")
@click.argument("variants", nargs=-1, type=click.Choice(CHOICES["variant"]), metavar="[VARIANT]...")
@options.training()
@options.columns
@options.reporting()
def command(variants: Sequence[str], **given: Any) -> int:
    """Train variants on their tutorials' data.

    VARIANT is keras, module, v1-batch, v1-online or xla. With none, it trains the first four.
    Each keeps its tutorial's settings, except for those that you give.

    \b
    Examples:
      linreg-tb run keras --board
      linreg-tb run v1-online --scale none
      linreg-tb run module v1-batch --optimizer adam --lr 0.1
    """
    return train_tutorials(variants, given)


def train_tutorials(variants: Sequence[str], given: dict[str, Any]) -> int:
    return Reporting.take(given).train(
        lambda: (linreg_tb.run(each, **given) for each in variants or CLASSICS)
    )
