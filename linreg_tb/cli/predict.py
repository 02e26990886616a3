import json
import sys
import warnings
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

import linreg_tb
from linreg_tb.cli import options
from linreg_tb.core.errors import InputError


# Unknown options are let through, as that is what a negative number looks like.
@click.command("predict", context_settings={"ignore_unknown_options": True})
@click.argument("run")
@click.argument("values", nargs=-1)
@click.option(
    "--input", "source", metavar="FILE", type=click.Path(allow_dash=True), help="A table of new rows."
)
@options.output_file("Write a CSV file, not to the terminal.", required=False)
@options.force
@options.layout
@options.logdir
@options.as_json
def command(
    run: str,
    values: Sequence[str],
    source: str | None,
    output: Path | None,
    force: bool,
    na: Sequence[str],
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
    from linreg_tb.cli.values import encode_values
    from linreg_tb.runs import exports
    from linreg_tb.runs.csv_files import as_csv, write_predictions
    from linreg_tb.runs.summary import finite
    from linreg_tb.tables.predicting import encode_table

    if mistyped := [value for value in values if value.startswith("--")]:
        raise click.NoSuchOption(mistyped[0])
    model = linreg_tb.load(run, logdir=logdir)
    recipe = replace(model.recipe, na=(*model.recipe.na, *na))
    day_first = layout["day_first"]
    heading = f"predicted_{recipe.target.column}"
    if bool(values) == bool(source):
        raise InputError(f"Give either values for {', '.join(recipe.columns)}, or --input FILE.")
    if output and source and output.exists() and Path(source).exists() and output.samefile(source):
        raise InputError(f"{output} is the input. Write the predictions to another file.")

    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as skipped:
        if source and output:
            with (
                exports.exporting(output, force) as draft,
                draft.open("w", encoding="utf-8", newline="") as file,
            ):
                predictions = write_predictions(recipe, source, model.predict_encoded, file, **layout)
        elif source and not as_json:
            predictions = write_predictions(recipe, source, model.predict_encoded, sys.stdout, **layout)
        else:
            X = encode_table(recipe, source, **layout) if source else encode_values(recipe, values, day_first)
            predictions = model.predict_encoded(X)
    if values and output:
        exports.write_file(output, as_csv({heading: predictions}), force)
    if as_json:
        click.echo(json.dumps({"run": model.name, "predictions": finite(predictions.tolist())}))
    elif values and not output:
        click.echo("\n".join(f"{prediction:.10g}" for prediction in predictions))

    notes = [str(warning.message) for warning in skipped]
    if model.verdict in ("interrupted", "running"):
        notes.append(f"{model.name} did not train to its end.")
    if blank := int((predictions != predictions).sum()):
        notes.append(f"{blank:,} of {len(predictions):,} rows lack a value, and have no prediction.")
    for note in notes:
        click.echo(f"Note: {note}", err=True)
