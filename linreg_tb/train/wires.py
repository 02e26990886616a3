"""The numbers on a step graph's wires, for the steps that a slider can visit."""

import math
import weakref

import numpy as np

from linreg_tb.core.trace import FRAMES, Trace
from linreg_tb.graphs.capture import Traced
from linreg_tb.graphs.diagram import Numbers
from linreg_tb.graphs.evaluate import Evaluator, Feeds
from linreg_tb.graphs.samples import safe
from linreg_tb.graphs.simplify import Legible, simplify
from linreg_tb.train.task import Task

MOST_ROWS = 2_000  # of a table that trains as a whole: a hundred steps on more would take too long
_graphs: dict[int, tuple[Legible, Evaluator]] = {}


class TaskGraph:
    def __init__(self, traced: Traced, task: Task) -> None:
        if id(traced) not in _graphs:  # the runs of a sweep share one program, so it is simplified once
            legible = simplify(traced)
            _graphs[id(traced)] = legible, Evaluator(legible)
            weakref.finalize(traced, _graphs.pop, id(traced))
        self.legible, self._evaluate = _graphs[id(traced)]
        self._task, self.note = task, task.note
        self._rows = task.table_rows
        self._is_long = task.stands_in and self._rows > MOST_ROWS
        if self._is_long:
            self.note += f" (a box with a number for each row gives the first {MOST_ROWS:,})"

    def numbers(self, trace: Trace) -> dict[int, Numbers]:
        """The graph is evaluated at each step's parameters, on the batch that it really used."""
        task, positions = self._task, trace.spread(FRAMES).tolist()
        steps = trace.steps[positions].tolist()
        table = task.real_rows(MOST_ROWS) if task.stands_in else (task.X, task.y)
        numbers = {}
        for position, step, rows in zip(positions, steps, task.batches.at(steps), strict=True):
            X, y = (task.X[rows], task.y[rows]) if task.settings.batch_size else table
            feeds = {"X": X, "y": y, "lr": task.rates(step), **task.layout.split(trace.parameters[position])}
            followed = position + 1 < len(trace) and trace.steps[position + 1] == step + 1
            after = task.layout.split(trace.parameters[position + 1]) if followed else None
            numbers[step] = (self._of_long_table if self._is_long else self._evaluate)(feeds, after)
        return numbers

    @np.errstate(all="ignore")
    def _of_long_table(self, feeds: Feeds, after: Feeds | None) -> Numbers:
        """A row's numbers are its own. The loss and gradient of all the rows come from the stand-in."""
        task, evaluate = self._task, self._evaluate
        by_row = {box.symbol for box in self.legible.diagram.boxes if box.shape.startswith("n")}
        arrays = evaluate.arrays({**feeds, "X": task.X, "y": task.y}, after)
        if task.settings.loss == "sse":
            # A stand-in row counts for many, and with no rows only a penalty is left.
            penalty = evaluate.arrays({**feeds, "X": task.X[:0], "y": task.y[:0]}, after)
            for key in [key for key in arrays if key[1] not in by_row]:
                arrays[key] = np.asarray(penalty[key] + task.objective.weight * (arrays[key] - penalty[key]))
        share = 1 if task.settings.loss == "sse" else MOST_ROWS / self._rows
        for (section, symbol), value in evaluate.arrays(feeds).items():
            if symbol in by_row:
                arrays[section, symbol] = share * value if section == "gradients" else value
        numbers = evaluate.numbers(arrays)
        for section in ("values", "gradients"):
            for tensor in (each for symbol, each in numbers[section].items() if symbol in by_row):
                # Each row keeps its typical size.
                tensor["norm"] = safe(float(tensor["norm"]) * math.sqrt(self._rows / MOST_ROWS))
                tensor["shape"][0] = self._rows
        return numbers
