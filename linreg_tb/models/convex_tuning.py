"""Choose the settings that the user left open for a convex loss.

Of the optimum, the choice knows only how far it is and how curved: descent must find it by itself.
"""

import math
from dataclasses import replace
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Dataset
from linreg_tb.core.schedules import mean_rate
from linreg_tb.core.settings import RESCALES_GRADIENT, USES_MOMENTUM, Settings
from linreg_tb.models.convex import ConvexProblem, bounding_bowl, huber_delta
from linreg_tb.models.table_problem import TableRows
from linreg_tb.quadratic.tuning import (
    as_given,
    batch_share,
    for_batches,
    largest_rate,
    rounded,
    stride,
    with_epochs,
)

PLAIN_UP_TO = 10  # a condition number
LONG_PLAIN_UP_TO = 2  # the same for a long table, where every step that is saved counts
WATCHABLE_ROWS = 50_000  # up to here, a step is so quick that descent may be slowed down to be seen
MOST_WORK = 1e11  # multiplications, or about a minute
NO_OPTIMUM_STEPS = 1_000
NEVER_ARRIVING_STEPS = 10_000


def convex_problem(
    data: Dataset, given: dict[str, Any], train: TableRows, test: TableRows | None
) -> ConvexProblem:
    settings = as_given(given, len(train.y))
    if settings.loss == "huber" and not settings.delta:
        settings = replace(settings, delta=huber_delta(train, settings.intercept))
    bound = bounding_bowl(train, settings)
    problem = ConvexProblem(data, train, test, replace(settings, scale=bound.scale), bound, given=given)
    settings, steps = (_for_corners if settings.loss == "mae" else _for_curves)(problem)
    cost = problem.landscape.cost / problem.batches_per_epoch
    steps = min(steps, max(MOST_WORK / cost, 300))
    return replace(problem, settings=with_epochs(settings, problem.rows, steps))


def _for_curves(problem: ConvexProblem) -> tuple[Settings, float]:
    """The settings, and steps enough."""
    settings, given, steepest = problem.settings, problem.given, problem.bowl.steepest
    flattest, distance = _flattest(problem), _distance(problem)
    free = not settings.batch_size and not {"optimizer", "lr", "momentum"} & given.keys()
    watchable = problem.rows <= WATCHABLE_ROWS
    if free and not (watchable or settings.l1):
        # The loss is seldom as curved as its bound. With any momentum, 4/3 of this rate is still stable.
        steepest = max(float(problem.curvatures[-1]), steepest / 1.3)
    if free and steepest / flattest > (PLAIN_UP_TO if watchable else LONG_PLAIN_UP_TO):
        # Unlike plain momentum, Nesterov's is sure to converge where the curvature changes on the way.
        root = math.sqrt(flattest / steepest)
        friction = rounded(max(2 * root / (1 + root), 1e-9))
        settings = replace(settings, optimizer="nesterov", momentum=round(1 - friction, 12))
    elif "momentum" not in given and settings.optimizer in USES_MOMENTUM:
        settings = replace(settings, momentum=0.9)

    if "lr" not in given and settings.optimizer in RESCALES_GRADIENT:
        settings = replace(settings, lr=rounded(stride(settings, distance)))
    elif "lr" not in given:
        rate = min(1 / steepest, 0.3 / flattest if watchable else math.inf)
        settings = replace(settings, lr=rounded(for_batches(rate, settings, problem.bowl, problem.train.X)))

    if not problem.optimum.exists:
        return settings, NO_OPTIMUM_STEPS
    rate = mean_rate(settings) * batch_share(settings, problem.rows)
    if settings.optimizer in RESCALES_GRADIENT or rate >= largest_rate(settings, problem.curvatures[-1]):
        return settings, NEVER_ARRIVING_STEPS
    pace = min(rate * flattest / (1 - settings.momentum), (1 - settings.momentum) / 2) or 1e-100
    # It stops on arrival, so the plan is generous. Mini-batches meet their noise long before.
    if settings.batch_size or settings.schedule != "constant":
        return settings, (10 if settings.batch_size else 30) / pace
    return settings, (1_000 if settings.l1 else 100) / pace


def _for_corners(problem: ConvexProblem) -> tuple[Settings, float]:
    """The absolute loss is as steep beside its optimum as far away, so only a falling rate comes to rest."""
    settings, given, bound = problem.settings, problem.given, problem.bowl
    if "momentum" not in given and settings.optimizer in USES_MOMENTUM:
        settings = replace(settings, momentum=0.9)

    slope = math.sqrt(bound.steepest / (2 * bound.gain))  # the most that the gradient's length can be
    if "lr" not in given:
        if settings.optimizer in RESCALES_GRADIENT:
            rate = stride(settings, _distance(problem))
        else:
            rate = min(0.1 * _distance(problem) / slope, 1 / bound.steepest) * (1 - settings.momentum)
        settings = replace(settings, lr=rounded(rate), schedule=given.get("schedule", "exponential"))
    if settings.schedule == "exponential" and "decay" not in given:
        precision = 1e-3 if settings.batch_size else 1e-6
        last = precision * problem.usual_loss * (1 - settings.momentum) / slope**2
        settings = replace(settings, decay=10.0 ** min(-1, math.floor(math.log10(last / settings.lr))))
    # With few rows for each weight, the loss has long edges, along which descent only creeps.
    edges = max(1, 30 * problem.landscape.layout.size / problem.rows)
    tenfold = 1_000 * min(edges * max(1, bound.condition_number / 3), 30)
    return settings, tenfold * max(3, -math.log10(settings.decay))


def _distance(problem: ConvexProblem) -> float:
    if (optimum := problem.landscape.optimum) is None:
        return 10.0
    return float(np.linalg.norm(optimum - problem.start)) or 1.0


def _flattest(problem: ConvexProblem) -> float:
    """The least curvature at the optimum, or that of the way there, where the loss is nearly straight."""
    if not problem.optimum.exists:
        return problem.bowl.flattest / 100
    assert problem.landscape.optimum is not None
    first, least = problem.landscape.rough(WATCHABLE_ROWS).loss(
        np.array([problem.start, problem.landscape.optimum])
    )
    fall = float(first - least)
    on_the_way = 2 * fall / _distance(problem) ** 2 if fall > 1e-12 * problem.optimum.loss else math.inf
    return float(min(problem.curvatures[0], on_the_way))
