from pathlib import Path

import click

import linreg_tb
from linreg_tb.cli import options


@click.command("graph")
@click.argument("run")
@options.output_file("A file ending in .svg, .png, .dot or .pbtxt.")
@click.option("--step", type=click.IntRange(0), metavar="N", help="Put this step's numbers on the wires.")
@click.option("--raw", is_flag=True, help="The graph as traced, op by op.")
@options.force
@options.logdir
def command(run: str, output: Path, step: int | None, raw: bool, force: bool, logdir: Path) -> None:
    """Draw the computation graph of a run, or of a .keras file, for slides.

    \b
    Examples:
      linreg-tb graph keras -o graph.svg
      linreg-tb graph keras --step 0 -o first-update.png
      linreg-tb graph latest --raw -o graph.pbtxt
      linreg-tb graph model.keras -o model.png
    """
    if run.endswith(".keras"):
        from linreg_tb.runs import exports

        picture = exports.keras_graph_file(Path(run).expanduser(), output.suffix.lower()[1:], step, raw)
        exports.write_file(output, picture, force)
    else:
        linreg_tb.load(run, logdir=logdir).save_graph(output, step=step, raw=raw, force=force)
    click.echo(f"Wrote {output}")
