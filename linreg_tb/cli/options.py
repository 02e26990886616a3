"""Options that several commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from linreg_tb.core.files import log_directory
from linreg_tb.core.settings import CHOICES, flag

Decorator = Callable[[Any], Any]


def together(*decorators: Decorator) -> Decorator:
    def apply(command: Any) -> Any:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return apply


class Several(click.ParamType):  # type: ignore[type-arg]
    """Values of one type, with commas between them."""

    def __init__(self, each: Any) -> None:
        self._each, self.name = each, f"{each.name},…"

    def get_metavar(self, param: click.Parameter, ctx: click.Context) -> str:
        return f"{self._each.get_metavar(param, ctx) or self._each.name.upper()},…"

    def convert(self, value: str, param: click.Parameter | None, ctx: click.Context | None) -> list[Any]:
        return [self._each.convert(part.strip(), param, ctx) for part in value.split(",")]


class Layers(click.types.StringParamType):
    name = "units"


_TRAINING = {
    "lr": (click.FLOAT, "Learning rate."),
    "epochs": (click.INT, "Passes over the training rows."),
    "batch_size": (click.INT, "Rows for each update."),
    "optimizer": (None, "The update rule."),
    "momentum": (click.FLOAT, "β for momentum, or β₁ for adam."),
    "schedule": (None, "How the rate falls."),
    "decay": (click.FLOAT, "The last rate, as a share of the first."),
    "patience": (click.INT, "Stop after this many epochs with no better test loss, and keep the best."),
    "loss": (None, "What is descended. [default: mse, or logistic for two classes]"),
    "delta": (click.FLOAT, "Huber's δ, in the target's units."),
    "l1": (click.FLOAT, "Add this times ‖w‖₁ to the loss."),
    "l2": (click.FLOAT, "Add this times ‖w‖² to the loss."),
    "hidden": (Layers(), "The units in each hidden layer, such as 16 or 16x16."),
    "activation": (None, "Of the hidden units. [default: tanh]"),
    "scale": (None, "How features are scaled for descent. Results are always in the data's units."),
    "seed": (click.INT, "For the start, the batches and the split."),
    "test_fraction": (click.FLOAT, "Share of the rows to hold out."),
}


def training(several: bool = False) -> Decorator:
    kinds = {name: kind or click.Choice(CHOICES[name]) for name, (kind, _) in _TRAINING.items()}
    return together(
        *(
            click.option(flag(name), type=Several(kinds[name]) if several else kinds[name], help=help)
            for name, (_, help) in _TRAINING.items()
        ),
        click.option(
            "--no-intercept", "intercept", flag_value=False, default=None, type=bool, help="Fix b at 0."
        ),
        click.option("--name", help="The start of the run's name."),
    )


variant = click.option(
    "--variant", type=click.Choice(CHOICES["variant"]), help="How to train. [default: xla]"
)
layout = together(
    click.option("--na", metavar="TEXT", multiple=True, help="This marks a missing value."),
    click.option("--sheet", metavar="NAME", help="The sheet of a workbook."),
    click.option(
        "--skip-rows", type=int, default=0, metavar="N", help="Lines to skip at the top of the file."
    ),
    click.option("--encoding", metavar="NAME", help="The code page of a text file, such as cp1250."),
    click.option("--day-first/--month-first", default=None, help="How to read a date such as 01/02/2024."),
)
_columns = together(
    click.option("--target", metavar="COL", help="The column to predict. [default: the last]"),
    click.option(
        "--feature", "features", metavar="COL", multiple=True, help="Predict from this. [default: all]"
    ),
    click.option("--drop", metavar="COL", multiple=True, help="Leave this column out."),
    click.option("--where", metavar="COL=VALUE", multiple=True, help="Use only these rows."),
    click.option("--log", metavar="COL", multiple=True, help="Use this column's logarithm."),
)
_POLY = "Add each feature's powers up to N."
columns = together(_columns, click.option("--poly", type=int, default=1, metavar="N", help=_POLY))
swept_columns = together(
    _columns, click.option("--poly", type=Several(click.INT), default="1", metavar="N,…", help=_POLY)
)
table = together(columns, layout)
logdir = click.option(
    "--logdir",
    type=click.Path(file_okay=False),
    callback=lambda _context, _option, given: log_directory(given),
    default="logs",
    show_default=True,
    help="Where runs are kept.",
)
as_json = click.option("--json", "as_json", is_flag=True, help="Print JSON, one object a line.")
serving = together(
    click.option("--port", type=click.IntRange(0, 65535), help="TensorBoard's port. [default: a free one]"),
    click.option("--no-browser", is_flag=True, help="Print TensorBoard's address, but do not open it."),
)


def reporting(board: bool = False) -> Decorator:
    show = click.option("--board/--no-board", default=board, show_default=True, help="Then open TensorBoard.")
    return together(logdir, as_json, show, serving)


def output_file(help: str, required: bool = True) -> Decorator:
    return click.option("-o", "--output", type=click.Path(path_type=Path), required=required, help=help)


force = click.option("--force", is_flag=True, help="Replace the output even if the kit did not write it.")
