"""The outlook of one of the kit's own squared-error runs, on the very batches that it draws."""

import math
from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from linreg_tb.core.batches import Batches
from linreg_tb.core.dataset import Array
from linreg_tb.core.settings import Settings
from linreg_tb.quadratic.outlook import Outlook, Stepping
from linreg_tb.quadratic.problem import Problem
from linreg_tb.quadratic.stability import STEPS
from linreg_tb.quadratic.tuning import batch_share


def outlook_of(problem: Problem) -> Outlook:
    settings = problem.settings
    return Outlook(
        problem.bowl,
        stepping_of(settings),
        settings.lr,
        settings.momentum,
        batch_share(settings, problem.rows),
        partial(_designs, problem) if settings.batch_size else None,
    )


def stepping_of(settings: Settings) -> Stepping:
    if settings.optimizer == "unknown":
        return "unknown"
    if settings.optimizer == "adagrad":
        return "fading"
    return "adaptive" if settings.adaptive else "plain"


def _designs(problem: Problem) -> Iterator[Array]:
    settings, scaling, X = problem.settings, problem.bowl.scaling, problem.train.X
    endless = replace(settings, epochs=math.ceil(STEPS / problem.batches_per_epoch))
    ridge = math.sqrt(settings.l2 * batch_share(settings, problem.rows)) * scaling.matrix
    for rows in Batches(*X.shape, endless):
        design = np.full((len(rows), X.shape[1] + 1), float(settings.intercept))
        design[:, :-1] = scaling.apply(X[rows])
        design *= math.sqrt(settings.gain / (1 if settings.loss == "sse" else len(rows)))
        yield np.vstack([design, np.pad(ridge, ((0, 0), (0, 1)))]) if settings.l2 else design
