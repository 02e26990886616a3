from typing import Any

import click

from linreg_tb.cli import options
from linreg_tb.cli.training import Reporting


@click.command("sweep")
@click.argument("file", type=click.Path(allow_dash=True, readable=False), required=False)
@options.swept_columns
@options.layout
@options.variant
@options.training(several=True)
@options.reporting()
def command(file: str | None, **given: Any) -> int:
    """Train one run for each combination of values.

    With no FILE, it takes the data and settings of the variant's tutorial. With no lists, it tries
    rates on both sides of the stability limit. Commas part the runs, so write a network of two layers
    as --hidden 16x16.

    \b
    Examples:
      linreg-tb sweep houses.csv --board
      linreg-tb sweep plane --lr 0.001,0.01 --batch-size 8,32
      linreg-tb sweep curve --poly 1,3,9,15 --test-fraction 0.3
      linreg-tb sweep wave --hidden 2,8,16x16
      linreg-tb sweep --variant module --optimizer sgd,momentum,adam
    """
    from linreg_tb.train.sweeps import sweep
    from linreg_tb.views.ranking import ranked

    reporting = Reporting.take(given)
    in_order = list if reporting.as_json else ranked
    return reporting.train(lambda: in_order(sweep(file, **given)), compare=True)
