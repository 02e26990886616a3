from pathlib import Path

import click

import linreg_tb
from linreg_tb.cli import options


@click.command("export")
@click.argument("run")
@options.output_file("A file ending in .html or .csv, or the SavedModel's directory.")
@click.option("--saved-model", is_flag=True, help="Write a model that plain TensorFlow loads.")
@options.force
@options.logdir
def command(run: str, output: Path, saved_model: bool, force: bool, logdir: Path) -> None:
    """Write a run as a report, a table or a model.

    \b
    Examples:
      linreg-tb export latest -o report.html
      linreg-tb export latest -o descent.csv
      linreg-tb export latest --saved-model -o model
    """
    linreg_tb.load(run, logdir=logdir).export(output, saved_model=saved_model, force=force)
    holds_rows = not saved_model and output.suffix.lower() != ".csv"
    click.echo(f"Wrote {output}" + (". It holds a sample of the table's rows." if holds_rows else ""))
