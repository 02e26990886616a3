"""What a variant is given, and whom it reports to."""

from dataclasses import dataclass, field
from typing import Any, Protocol, Self

from linreg_tb.core.batches import Batches
from linreg_tb.core.dataset import Array
from linreg_tb.core.settings import Settings
from linreg_tb.quadratic.problem import Problem
from linreg_tb.quadratic.tuning import batch_share

# Up to these sizes a full batch is the table itself, which is what a student expects to see on the wires.
REAL_ROWS = 10_000
REAL_ROWS_COMPILED = 50


@dataclass(frozen=True)
class Objective:
    """The loss of one batch: `weight`·(mean or sum of r²) + `l2`·‖`to_units`·w‖²."""

    summed: bool = False
    weight: float = 1.0  # how many real rows each stand-in row counts for in a sum
    l2: float = 0.0
    to_units: tuple[tuple[float, ...], ...] = field(default=(), repr=False)  # scaled weights → the data's


@dataclass(frozen=True, eq=False)
class Task:
    X: Array  # (rows, features), already scaled
    y: Array  # (rows,)
    start_w: Array  # (features,)
    start_b: float
    batches: Batches
    objective: Objective
    settings: Settings
    note: str  # for a reader of the numbers on the wires: what these rows are

    @classmethod
    def of(cls, problem: Problem) -> Self:
        settings, scaling = problem.settings, problem.bowl.scaling
        many = problem.rows > (REAL_ROWS_COMPILED if settings.variant == "xla" else REAL_ROWS)
        # Whitening real rows would round away digits that the stand-in keeps.
        stands_in = settings.batch_size is None and (many or settings.scale == "whiten")
        X, y = problem.bowl.stand_in() if stands_in else (scaling.apply(problem.train.X), problem.train.y)
        summed = settings.loss == "sse"
        objective = Objective(
            summed,
            weight=problem.rows / len(y) if summed else 1.0,
            l2=settings.l2 * batch_share(settings, problem.rows),
            to_units=tuple(map(tuple, scaling.matrix.tolist())) if settings.l2 else (),
        )
        batches = Batches(len(y), X.shape[1], settings)
        size = f"{batches.size:,}" if batches.fixed_size else f"up to {batches.size:,}"
        note = f"the step's own batch of {size}" if settings.batch_size else f"all {len(y):,} rows"
        if stands_in:
            note = f"{len(y)} stand-in rows with the same loss and gradient as all {problem.rows:,}"
        note += {"none": "", "standard": ", standardised", "whiten": ", whitened"}[settings.scale]
        return cls(X, y, problem.start[:-1], problem.start[-1], batches, objective, settings, note)


class Observer(Protocol):
    def graph(self, traced: Any, summary: str = "") -> None:
        """Take the graph of one training step, before the first step runs."""

    def step(self, w: Array, b: float) -> bool:
        """Take the parameters after one update. False means stop."""

    def steps(self, path: Array) -> bool:
        """Take the parameters (w…, b) after each of many updates. False means stop."""
