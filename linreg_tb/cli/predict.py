import json
import sys
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

import linreg_tb
from linreg_tb.cli import options
from linreg_tb.core.errors import InputError

if TYPE_CHECKING:
    from linreg_tb.core.dataset import Array
    from linreg_tb.runs.csv_files import Columns
    from linreg_tb.views.results import Run


# Unknown options are let through, as that is what a negative number looks like.
@click.command("predict", context_settings={"ignore_unknown_options": True})
@click.argument("run")
@click.argument("values", nargs=-1)
@click.option(
    "--input", "source", metavar="FILE", type=click.Path(allow_dash=True), help="A table of new rows."
)
@click.option(
    "--interval", is_flag=True, help="Add the 95% interval of a new row's value, or of the probability."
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
    interval: bool,
    output: Path | None,
    force: bool,
    na: Sequence[str],
    logdir: Path,
    as_json: bool,
    **layout: Any,
) -> None:
    """Predict with a run, in the data's own units.

    Give VALUES in the order of the run's columns, or as COLUMN=VALUE. RUN is a run's name, the start
    of it, or latest. A logistic fit gives the probability of its second class, and the likelier class.

    \b
    Examples:
      linreg-tb predict keras 10 -3
      linreg-tb predict latest age=30 smoker=yes
      linreg-tb predict latest 30 --interval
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
    predict = partial(_columns, model, interval)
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
                columns = write_predictions(recipe, source, predict, file, **layout)
        elif source and not as_json:
            columns = write_predictions(recipe, source, predict, sys.stdout, **layout)
        else:
            X = encode_table(recipe, source, **layout) if source else encode_values(recipe, values, day_first)
            columns = predict(X)
    if values and output:
        exports.write_file(output, as_csv(columns), force)
    if as_json:
        click.echo(json.dumps({"run": model.name, **finite(_fields(columns, interval))}))
    elif values and not output:
        click.echo("\n".join(_lines(_fields(columns, interval))))

    notes = [str(warning.message) for warning in skipped]
    if model.verdict in ("interrupted", "running"):
        notes.append(f"{model.name} did not train to its end.")
    elif interval and model.verdict != "converged":
        notes.append(f"{model.name} has not converged, and the intervals are about its optimum.")
    predictions: Any = next(iter(columns.values()))
    if blank := int((predictions != predictions).sum()):
        notes.append(f"{blank:,} of {len(predictions):,} rows lack a value, and have no prediction.")
    for note in notes:
        click.echo(f"Note: {note}", err=True)


def _columns(run: "Run", interval: bool, X: "Array") -> "Columns":
    """The prediction, then any class, and then any interval's two ends."""
    predictions, predicted = run.predict_encoded(X), f"predicted_{run.recipe.target.column}"
    heading = f"probability_{(*run.recipe.classes[1:], 1)[0]}" if run.model.logistic else predicted
    columns: dict[str, Any] = {heading: predictions}
    if run.model.logistic:
        columns[predicted] = run.likelier(predictions)
    if interval:
        columns[f"{heading}_low"], columns[f"{heading}_high"] = run.interval_encoded(X).T
    return columns


def _fields(columns: "Columns", interval: bool) -> dict[str, list[Any]]:
    first, *others = (each if isinstance(each, list) else each.tolist() for each in columns.values())
    fields: dict[str, list[Any]] = {"predictions": first}
    if interval:
        *others, low, high = others
        fields["intervals"] = list(zip(low, high, strict=True))
    return fields | ({"classes": others[0]} if others else {})


def _lines(fields: dict[str, list[Any]]) -> Iterator[str]:
    for row, prediction in enumerate(fields["predictions"]):
        line = f"{prediction:.10g}"
        if "classes" in fields:
            line += "  " + "".join(filter(str.isprintable, fields["classes"][row]))
        if "intervals" in fields:
            line += "  (95%: {:.6g} to {:.6g})".format(*fields["intervals"][row])
        yield line
