"""One run for each combination of settings."""

import math
import uuid
from collections.abc import Sized
from dataclasses import replace
from functools import lru_cache
from itertools import product
from pathlib import Path
from typing import Any

from linreg_tb.core.dataset import Dataset
from linreg_tb.core.errors import InputError
from linreg_tb.core.files import check_name, slug
from linreg_tb.core.limits import MAX_SWEEP_RUNS
from linreg_tb.core.settings import checked, flag, idle, layers_text, separated
from linreg_tb.diagnosis.fits.own_batches import outlook_of
from linreg_tb.diagnosis.fits.progress import rate_limit
from linreg_tb.models.problems import TrainAndTest, problem_of
from linreg_tb.models.squared import SquaredProblem
from linreg_tb.models.table_problem import TableProblem, split
from linreg_tb.quadratic.tuning import rounded
from linreg_tb.tables.loading import load_dataset
from linreg_tb.tables.sources import locate
from linreg_tb.train.api import train
from linreg_tb.train.tutorials import TUTORIALS, tutorial_options
from linreg_tb.views.notebook import Runs
from linreg_tb.views.results import Run

SHARES_OF_THE_LIMIT = (0.01, 0.05, 0.2, 0.5, 0.9, 1.15)
TIMES_THE_USUAL = (0.01, 0.1, 0.3, 1, 5, 30)  # where there is no limit
_LABELS = {"batch_size": "batch=", "optimizer": "", "loss": "", "test_fraction": "test="}


def sweep(
    X: Any = None,
    y: Any = None,
    *,
    variant: str | None = None,
    logdir: str | Path = "logs",
    name: str | None = None,
    **options: Any,
) -> list[Run]:
    """Like `fit`, but `poly` and any training option may be a list.

    With no `X`, it takes the variant's tutorial. With no lists, it tries rates on both sides of the limit.
    """
    check_name(name)
    table, training = separated(options)
    grid = _grid({"poly": table.pop("poly", 1), **training, "variant": variant or "xla"})
    if X is None:
        X, grid = TUTORIALS[grid[0]["variant"]].data, [tutorial_options(given) for given in grid]
    source = locate(X)  # a pipe can be read only once

    # The rows are read and measured once, not once a run. Kept for all, each split would hold its own rows.
    @lru_cache(maxsize=1)
    def data(poly: int) -> Dataset:
        return load_dataset(source, y, poly=poly, **table)

    @lru_cache(maxsize=1)
    def parts(poly: int, fraction: float, seed: int) -> TrainAndTest:
        return split(data(poly), fraction, seed)

    def problem(poly: int, **given: Any) -> TableProblem:
        fraction = given.get("test_fraction", 0)
        return problem_of(data(poly), given, parts(poly, fraction, given.get("seed", 0) if fraction else 0))

    if len(grid) == 1 and training.get("lr") is None:
        plain: dict[str, Any] = {} if grid[0].get("hidden") else {"optimizer": "sgd"}
        grid = [{**grid[0], "lr": lr} for lr in _telling_rates(problem(**plain | grid[0]))]
    for given in grid:
        problem(**given)  # a bad one is refused before any is trained

    stem = name or slug(variant or data(grid[-1]["poly"]).name)
    sweep_id, runs = uuid.uuid4().hex[:8], []
    for given in grid:
        values = _what_varies(given, grid)
        label = "-".join([stem, *(f"{_LABELS.get(key, key + '=')}{value}" for key, value in values.items())])
        member = replace(problem(**given), sweep={"id": sweep_id, "values": values})
        runs.append(train(member, logdir, label[:100]))
    return Runs(runs)


def _grid(options: dict[str, Any]) -> list[dict[str, Any]]:
    axes = {option: _values(option, given) for option, given in options.items()}
    for option, values in axes.items():
        if not len(values):
            raise InputError(f"The list for {flag(option)} is empty.")
    if (count := math.prod(map(len, axes.values()))) > MAX_SWEEP_RUNS:
        raise InputError(
            f"That makes {count:,} runs, and TensorBoard can show {MAX_SWEEP_RUNS}. Use shorter lists."
        )
    combinations = [dict(zip(axes, values, strict=True)) for values in product(*axes.values())]
    # Such as --momentum beside sgd. It is refused only if no run has a use for it.
    useless = set.intersection(*(set(idle(each)) for each in combinations))
    grid = []
    for each in combinations:
        wanted = {
            option: value for option, value in each.items() if option in useless or option not in idle(each)
        }
        given = {"poly": wanted.pop("poly"), **checked(wanted)}
        if given not in grid:
            grid.append(given)
    return grid


def _values(option: str, given: Any) -> Any:
    if option == "hidden" and _is_one_network(given):
        return [given]
    return given if isinstance(given, Sized) and not isinstance(given, str) else [given]


def _is_one_network(hidden: Any) -> bool:
    """As in (16, 8). A list of networks has no reason to name one twice, so [16, 16] is one too."""
    if not isinstance(hidden, tuple | list):
        return False
    are_units = all(str(units).isdigit() and int(units) for units in hidden)
    return are_units and (isinstance(hidden, tuple) or len(set(hidden)) < len(hidden))


def _telling_rates(problem: TableProblem) -> list[float]:
    limit = None
    if isinstance(problem, SquaredProblem) and problem.settings.schedule == "constant":
        limit = outlook_of(problem).limit
    limit = limit or rate_limit(problem)
    if limit:
        return [rounded(share * limit) for share in SHARES_OF_THE_LIMIT]
    return [rounded(times * problem.settings.lr) for times in TIMES_THE_USUAL]


def _what_varies(given: dict[str, Any], grid: list[dict[str, Any]]) -> dict[str, Any]:
    """What sets a run apart."""
    return {
        option: layers_text(value) if option == "hidden" else value
        for option, value in given.items()
        if any(other.get(option, value) != value for other in grid)
    }
