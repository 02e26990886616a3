"""What a variant is given, and whom it reports to."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from linreg_tb.core.batches import Batches
from linreg_tb.core.dataset import Array
from linreg_tb.core.schedules import rates_at
from linreg_tb.core.settings import SQUARED
from linreg_tb.models.convex import ConvexProblem
from linreg_tb.models.squared import SquaredProblem
from linreg_tb.models.table_problem import TableProblem
from linreg_tb.quadratic.tuning import batch_share

# Up to these sizes a full batch is the table itself. Beyond, a few rows with the same loss stand in for it.
REAL_ROWS = 10_000
REAL_ROWS_COMPILED = 50
SHOWN_ROWS = 50_000  # beyond this, working out the graph's numbers would cost more than the training


@dataclass(frozen=True)
class Objective:
    """The model, and the loss of one batch: `weight`·loss + `l2`·‖`to_units`·w‖²."""

    loss: str = "mse"
    delta: float = 0.0
    weight: float = 1.0  # how many real rows each stand-in row counts for in a sum
    l2: float = 0.0
    to_units: tuple[tuple[float, ...], ...] = field(default=(), repr=False)  # scaled weights → the data's
    has_l1: bool = False  # the update takes care of that penalty
    intercept: bool = True
    hidden: tuple[int, ...] = ()
    activation: str = "linear"


class Task:
    """`X` and `y` are scaled already."""

    def __init__(self, problem: TableProblem) -> None:
        self.problem, self.settings, self.layout = problem, problem.settings, problem.landscape.layout
        settings, share = self.settings, batch_share(self.settings, problem.rows)
        self.start = self.layout.split(problem.start)
        self.stands_in = _stands_in(problem)
        self.X, self.y = _stand_in(problem) if self.stands_in else problem.scaled_rows()
        self.batches = Batches(len(self.y), self.X.shape[1], settings)
        is_plain_line = not (settings.batch_size or settings.hidden or settings.penalised)
        self.shows_first_rows = self.stands_in or (is_plain_line and problem.rows > SHOWN_ROWS)
        self.batch_rows = None if self.shows_first_rows else self.batches.fixed_size  # for a graph's shapes

        matrix, spread = problem.scaling.matrix, problem.target_spread
        self.l1 = share * settings.l1 * np.diag(matrix)  # the penalty's slope for each scaled weight
        self.objective = Objective(
            settings.loss,
            delta=(settings.delta or 0.0) / spread,
            weight=problem.rows / len(self.y) if settings.loss == "sse" else 1.0,
            l2=share * settings.l2,
            to_units=tuple(map(tuple, matrix.tolist())) if settings.l2 and not settings.hidden else (),
            has_l1=bool(settings.l1),
            intercept=settings.intercept,
            hidden=settings.hidden,
            activation=settings.activation,
        )

        size = f"{self.batches.size:,}" if self.batches.fixed_size else f"up to {self.batches.size:,}"
        # For a reader of the numbers on the wires: what these rows are.
        self.note = f"the step's own batch of {size}" if settings.batch_size else f"all {problem.rows:,} rows"
        self.note += {"none": "", "standard": ", standardised", "whiten": ", whitened"}[settings.scale]
        self.note += " (and y standardised)" if spread != 1 else ""

    @property
    def shown(self) -> Objective:
        """As it is on the real rows."""
        return replace(self.objective, weight=1.0)

    def rates(self, steps: ArrayLike) -> Array:
        """For the updates that start from these steps."""
        return rates_at(self.settings, np.divide(steps, self.problem.total_steps))

    def each_rate(self) -> Iterator[Array]:
        """For one update after another, worked out in bulk."""
        for first in count(step=1_000):
            yield from map(np.asarray, self.rates(np.arange(first, first + 1_000)))


def _stand_in(problem: TableProblem) -> tuple[Array, Array]:
    assert isinstance(problem, SquaredProblem | ConvexProblem)
    return problem.bowl.stand_in()


def _stands_in(problem: TableProblem) -> bool:
    settings = problem.settings
    if settings.batch_size or settings.hidden or settings.loss not in SQUARED:
        return False
    many = problem.rows > (REAL_ROWS_COMPILED if settings.variant == "xla" else REAL_ROWS)
    return many or settings.scale == "whiten"  # whitening real rows would round away digits


class Observer(NamedTuple):
    graph: Callable[..., object]  # takes one step's graph, and any summary of the model, before training
    steps: Callable[[Array], bool]  # takes θ after one update, or after each of many. False means stop.
