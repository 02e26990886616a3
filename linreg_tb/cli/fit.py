from importlib import import_module
from pathlib import Path
from typing import Any

import click

from linreg_tb.cli import options
from linreg_tb.cli.training import Reporting


@click.command("fit")
@click.argument("file", type=click.Path(allow_dash=True, readable=False))
@options.table
@options.variant
@options.training()
@options.reporting()
def command(file: str, **given: Any) -> int:
    """Train on your own table.

    FILE is CSV, TSV, aligned text, Excel or Parquet, - for standard input, or a bundled set: gapminder,
    line, noisy-line, plane, curve, wave, outliers, sparse, exam, circle or xor. Settings that you leave out
    are chosen so that descent reaches the optimum. Those that you give are obeyed.

    \b
    Examples:
      linreg-tb fit houses.csv --target price --board
      linreg-tb fit gapminder --log gdpPercap
      linreg-tb fit houses.csv --scale none --lr 0.01
      linreg-tb fit outliers --loss huber
      linreg-tb fit circle --hidden 16
    """
    from linreg_tb.train.api import fit

    if Path(file).is_file():  # beside TensorFlow's import, the reader's would hold up a long file
        import_module("linreg_tb.tables.files")
    return Reporting.take(given).train(lambda: [fit(file, **given)])
