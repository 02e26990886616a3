import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import click

import linreg_tb
from linreg_tb.cli import options
from linreg_tb.errors import InputError


# Unknown options are let through, as that is what a negative number looks like.
@click.command("predict", context_settings={"ignore_unknown_options": True})
@click.argument("run")
@click.argument("values", nargs=-1)
@click.option(
    "--input", "source", metavar="FILE", type=click.Path(allow_dash=True), help="A table of new rows."
)
@options.output_file("Write a CSV file, not to the terminal.", required=False)
@options.layout
@options.logdir
@options.as_json
def command(
    run: str,
    values: Sequence[str],
    source: str | None,
    output: Path | None,
    logdir: Path,
    as_json: bool,
    **layout: Any,
) -> None:
    """Predict with a run, in the data's own units.

    Give VALUES in the order of the run's columns, or as COLUMN=VALUE. RUN is a run's name, the start
    of it, or latest.

    \b
    Examples:
      linreg-tb predict keras 10 -3
      linreg-tb predict latest age=30 smoker=yes
      linreg-tb predict latest --input new.csv -o predictions.csv
    """
    from linreg_tb.data.predicting import encode_table, encode_values, write_predictions
    from linreg_tb.runs import exports
    from linreg_tb.runs.summary import finite

    if mistyped := [value for value in values if value.startswith("--")]:
        raise click.NoSuchOption(mistyped[0])
    model = linreg_tb.load(run, logdir=logdir)
    if bool(values) == bool(source):
        raise InputError(f"Give either values for {', '.join(model.recipe.columns)}, or --input FILE.")
    if output:
        exports.refuse_foreign_table(output, heading="predicted_")
    if model.verdict in ("interrupted", "running"):
        click.echo(f"Note: {model.name} did not train to its end.", err=True)

    if source and (output or not as_json):
        predictions = write_predictions(
            model.recipe, source, model.predict_encoded, output or sys.stdout, **layout
        )
    else:
        X = encode_table(model.recipe, source, **layout) if source else encode_values(model.recipe, values)
        predictions = model.predict_encoded(X)
        if output:
            exports.write_columns(
                {f"predicted_{model.recipe.target.column}": predictions}, output, "predicted_"
            )
        elif not as_json:
            click.echo("\n".join(f"{prediction:.10g}" for prediction in predictions))
    if as_json:
        click.echo(json.dumps({"run": model.name, "predictions": finite(predictions.tolist())}))
    if blank := int((predictions != predictions).sum()):
        click.echo(
            f"Note: {blank:,} of {len(predictions):,} rows lack a value, and have no prediction.", err=True
        )
