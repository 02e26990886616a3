from typing import Any

import click

from linreg_tb.cli import options
from linreg_tb.cli.training import Reporting


@click.command("sweep")
@click.argument("file", type=click.Path(allow_dash=True, readable=False), required=False)
@options.table
@options.variant
@options.training(several=True)
@options.reporting()
def command(file: str | None, **given: Any) -> int:
    """Train one run for each combination of values.

    With no FILE, it takes the data and settings of the variant's tutorial. With no lists, it tries
    rates on both sides of the stability limit.

    \b
    Examples:
      linreg-tb sweep houses.csv --board
      linreg-tb sweep plane --lr 0.001,0.01 --batch-size 8,32
      linreg-tb sweep --variant module --optimizer sgd,momentum,adam
    """
    from linreg_tb.train.sweeps import ranked, sweep

    reporting = Reporting.take(given)
    return reporting.train(
        lambda: (list if reporting.as_json else ranked)(sweep(file, **given)), compare=True
    )
