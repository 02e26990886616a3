from collections.abc import Sequence
from pathlib import Path

import click

import linreg_tb
from linreg_tb.cli import options


@click.command("export")
@click.argument("names", nargs=-1, required=True, metavar="RUN...")
@options.output_file("A file ending in .html or .csv, or the SavedModel's directory.")
@click.option("--saved-model", is_flag=True, help="Write a model that plain TensorFlow loads.")
@options.force
@options.logdir
def command(names: Sequence[str], output: Path, saved_model: bool, force: bool, logdir: Path) -> None:
    """Write a run as a report, a table or a model.

    A report may hold several runs. It opens on the first, with the others laid over it.

    \b
    Examples:
      linreg-tb export latest -o report.html
      linreg-tb export slow fast -o both.html
      linreg-tb export latest -o descent.csv
      linreg-tb export latest --saved-model -o model
    """
    is_report = not saved_model and output.suffix.lower() in (".html", ".htm")
    if len(names) > 1 and not is_report:
        raise click.UsageError("Only a report, ending in .html, holds several runs.")
    runs = [linreg_tb.load(name, logdir=logdir) for name in names]
    if not is_report:
        runs[0].export(output, saved_model=saved_model, force=force)
        click.echo(f"Wrote {output}")
        return

    from linreg_tb.runs.exports import write_file
    from linreg_tb.views.report import private_contents, report_html

    snapshots = list({run.snapshot.summary.run: run.snapshot for run in runs}.values())  # each once
    write_file(output.expanduser(), report_html(*snapshots).encode(), force)
    click.echo(f"Wrote {output}. It holds {private_contents(snapshots)}.")
