"""From a data set and the user's options to the problem that is trained."""

from dataclasses import replace
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Dataset
from linreg_tb.core.errors import InputError
from linreg_tb.core.settings import SQUARED
from linreg_tb.models.convex_tuning import convex_problem
from linreg_tb.models.network import network_problem
from linreg_tb.models.squared import SquaredProblem
from linreg_tb.models.table_problem import TableProblem, TableRows, split

TrainAndTest = tuple[TableRows, TableRows | None]


def problem_of(data: Dataset, given: dict[str, Any], parts: TrainAndTest | None = None) -> TableProblem:
    """`parts` are the training and the test rows, if they are split already."""
    if data.encoding.classes:
        given = {"loss": "logistic", **given}
    train, test = parts or split(data, given.get("test_fraction", 0), given.get("seed", 0))
    if given.get("patience") and not test:
        raise InputError("--patience watches the test loss, so it needs test rows. Add --test-fraction 0.2.")
    if given.get("loss") == "logistic":
        data, (train, test) = _as_classes(data, (train, test))
    if given.get("hidden"):
        return network_problem(data, given, train, test)
    if given.get("start") == "spread":
        raise InputError('start="spread" is for a network. Add --hidden, or choose another start.')
    if given.get("l1") or given.get("loss", "mse") not in SQUARED:
        return convex_problem(data, given, train, test)
    return SquaredProblem.of(data, given, (train, test))


def _as_classes(data: Dataset, parts: TrainAndTest) -> tuple[Dataset, TrainAndTest]:
    """A target of two numbers, such as 1 and 2, names two classes as two words do."""
    encoding, (train, test), name = data.encoding, parts, data.encoding.target.name
    low, high = data.y.min(), data.y.max()
    if encoding.target.log or low == high or not ((data.y == low) | (data.y == high)).all():
        values = len(np.unique(data.y))
        raise InputError(
            f"--loss logistic needs a target of two classes, and {name!r} has {values:,} value"
            + ("." if values == 1 else "s. For more classes, train in a script under linreg-tb watch.")
        )
    if train.y.min() == train.y.max():
        raise InputError(f"The training rows hold only one class of {name!r}. Use a smaller --test-fraction.")
    if not encoding.classes:
        data = replace(data, encoding=replace(encoding, classes=(f"{low:.12g}", f"{high:.12g}")))
    if (low, high) == (0, 1):
        return data, parts
    note = f"Read {name!r} as 1 for {high:.12g} and 0 for {low:.12g}."
    data = replace(data, y=(data.y == high).astype(float), notes=(*data.notes, note))
    train = TableRows(train.X, (train.y == high).astype(float))
    return data, (train, test and TableRows(test.X, (test.y == high).astype(float)))
