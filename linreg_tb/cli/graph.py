from pathlib import Path

import click

import linreg_tb
from linreg_tb.cli import options
from linreg_tb.core.errors import InputError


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
        if step is not None:
            raise InputError("--step needs a run: a .keras file holds no steps of training.")
        _draw_model(Path(run).expanduser(), output, raw, force)
    else:
        linreg_tb.load(run, logdir=logdir).save_graph(output, step=step, raw=raw, force=force)
    click.echo(f"Wrote {output}")


def _draw_model(path: Path, output: Path, raw: bool, force: bool) -> None:
    from linreg_tb.runs import exports

    exports.check_graph_format(format := output.suffix.lower()[1:])
    if not path.is_file():
        raise InputError(f"There is no file {path}.")
    from linreg_tb.graphs import draw  # only now, so that a slip is refused before TensorFlow loads
    from linreg_tb.graphs.capture import capture_file
    from linreg_tb.graphs.simplify import simplify

    legible = simplify(capture_file(path))
    if format == "pbtxt":
        picture = draw.pbtxt(legible.raw if raw else legible.display).encode()
    else:
        picture = draw.render_raw(legible.raw, format) if raw else draw.render(legible.diagram, format)
    exports.write_file(output, picture, force)
