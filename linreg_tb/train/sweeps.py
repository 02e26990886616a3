"""One run for each combination of settings."""

import math
from collections.abc import Iterable, Iterator, Sized
from functools import lru_cache, partial
from itertools import product
from pathlib import Path
from typing import Any

from linreg_tb.core.errors import InputError
from linreg_tb.core.limits import MAX_SWEEP_RUNS
from linreg_tb.core.settings import USES_MOMENTUM, checked, flag, separated
from linreg_tb.quadratic.problem import Problem, split
from linreg_tb.quadratic.tuning import rounded, stable_rate
from linreg_tb.runs import store
from linreg_tb.tables.loading import load_dataset
from linreg_tb.train.api import train
from linreg_tb.train.tutorials import TUTORIALS, tutorial_options
from linreg_tb.views.results import Run

SHARES_OF_THE_LIMIT = (0.01, 0.05, 0.2, 0.5, 0.9, 1.15)
_LABELS = {"batch_size": "batch=", "optimizer": "", "test_fraction": "test="}


def sweep(
    X: Any = None,
    y: Any = None,
    *,
    variant: str | None = None,
    logdir: str | Path = "logs",
    name: str | None = None,
    **options: Any,
) -> list[Run]:
    """Like `fit`, but any training option may be a list. With no `X`, it takes the variant's tutorial.

    With no lists, it tries rates on both sides of the stability limit.
    """
    store.check_name(name)
    table, training = separated(options)
    grid = _grid({**training, "variant": variant or "xla"})
    if X is None:
        X, grid = TUTORIALS[grid[0]["variant"]].data, [tutorial_options(given) for given in grid]
    data = load_dataset(X, y, **table)
    parts = lru_cache(maxsize=1)(partial(split, data))  # the rows are measured once, not once a run

    def problem(given: dict[str, Any]) -> Problem:
        fraction = given.get("test_fraction", 0)
        return Problem.of(data, given, parts(fraction, given.get("seed", 0) if fraction else 0))

    if len(grid) == 1 and training.get("lr") is None:
        grid = [{**grid[0], "lr": lr} for lr in _telling_rates(problem({"optimizer": "sgd", **grid[0]}))]
    stem = name or store.slug(variant or data.name)
    for given in grid:
        problem(
            given
        )  # a bad one is refused before any is trained. Kept, each split would hold its own rows.
    return [
        train(problem(given), logdir, label) for given, label in zip(grid, _labels(stem, grid), strict=True)
    ]


def ranked(runs: Iterable[Run]) -> list[Run]:
    """Those that converged, quickest first. Then the steady ones, closest first. Then the rest."""

    def place(run: Run) -> tuple[int, float, float]:
        if run.verdict == "converged":
            return 0, run.steps, run.gap
        if run.verdict in ("erratic", "diverged"):  # where such a run happens to end says nothing
            return 2 if run.verdict == "erratic" else 3, run.lr, 0
        return 1, run.mse, run.gap

    return sorted(runs, key=place)


def _grid(options: dict[str, Any]) -> list[dict[str, Any]]:
    axes: dict[str, Any] = {
        option: values if isinstance(values, Sized) and not isinstance(values, str) else [values]
        for option, values in options.items()
    }
    for option, values in axes.items():
        if not len(values):
            raise InputError(f"The list for {flag(option)} is empty.")
    if (count := math.prod(map(len, axes.values()))) > MAX_SWEEP_RUNS:
        raise InputError(
            f"That makes {count:,} runs, and TensorBoard can show {MAX_SWEEP_RUNS}. Use shorter lists."
        )
    grid = []
    for values in product(*axes.values()):
        options = dict(zip(axes, values, strict=True))
        if len(axes.get("optimizer", ())) > 1 and options["optimizer"] not in USES_MOMENTUM:
            options["momentum"] = None
        if (given := checked(options)) not in grid:
            grid.append(given)
    return grid


def _telling_rates(problem: Problem) -> list[float]:
    settings = problem.settings
    limit = stable_rate(problem.bowl, settings)
    return [
        rounded(share * (5 * settings.lr if settings.adaptive else limit)) for share in SHARES_OF_THE_LIMIT
    ]


def _labels(stem: str, grid: list[dict[str, Any]]) -> Iterator[str]:
    """Each run's name shows what sets it apart."""
    for given in grid:
        own = [
            option
            for option, value in given.items()
            if any(other.get(option, value) != value for other in grid)
        ]
        yield "-".join([stem, *(f"{_LABELS.get(option, option + '=')}{given[option]}" for option in own)])[
            :100
        ]
