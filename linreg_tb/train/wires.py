"""The numbers on a step graph's wires, for the steps that a slider can visit."""

import math
import weakref
from collections.abc import Iterator
from functools import cached_property
from itertools import repeat

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.trace import FRAMES, Trace
from linreg_tb.graphs.capture import Captured
from linreg_tb.graphs.diagram import Numbers
from linreg_tb.graphs.evaluate import Evaluator, Feeds, Tensors
from linreg_tb.graphs.samples import safe
from linreg_tb.graphs.simplify import Legible, simplify
from linreg_tb.train.task import Task

MOST_ROWS = 2_000  # of a table that trains as a whole: a hundred steps on more would take too long
_graphs: dict[int, tuple[Legible, Evaluator]] = {}


class TaskGraph:
    def __init__(self, captured: Captured, task: Task) -> None:
        if id(captured) not in _graphs:  # the runs of a sweep share one program, so it is simplified once
            legible = simplify(captured)
            _graphs[id(captured)] = legible, Evaluator(legible)
            weakref.finalize(captured, _graphs.pop, id(captured))
        self.legible, self._evaluate = _graphs[id(captured)]
        self._task, self.note = task, task.note
        self._is_cut = task.shows_first_rows and task.problem.rows > MOST_ROWS
        if self._is_cut:
            self.note += f" (a box with a number for each row gives the first {MOST_ROWS:,})"

    @np.errstate(all="ignore")
    def numbers(self, trace: Trace) -> dict[int, Numbers]:
        positions = trace.spread(FRAMES).tolist()
        numbers = self._evaluate.numbers(self._arrays(trace, positions))
        numbers = map(self._for_all_rows, numbers) if self._is_cut else numbers
        return dict(zip(trace.steps[positions].tolist(), numbers, strict=True))

    def _arrays(self, trace: Trace, positions: list[int]) -> Iterator[Tensors]:
        """The graph is evaluated at each step's parameters, on the batch that it really used."""
        task, steps = self._task, trace.steps[positions].tolist()
        paths = task.layout.split(trace.parameters)
        wholes = self._by_landscape(trace[positions])  # asked only if the rows are cut, with no stand-in

        def parameters(position: int) -> Feeds:
            return {name: path[position] for name, path in paths.items()}

        batches, rates = self._batches(steps), task.rates(steps)
        for position, (X, y), rate in zip(positions, batches, rates, strict=True):
            feeds = {"X": X, "y": y, "lr": rate, **parameters(position)}
            after = parameters(position + 1) if trace.has_next_step(position) else None
            arrays = self._evaluate.arrays(feeds, after)
            if self._is_cut:
                arrays = self._of_whole_table(
                    arrays, self._by_stand_in(feeds) if task.stands_in else next(wholes)
                )
            yield arrays

    def _batches(self, steps: list[int]) -> Iterator[tuple[Array, Array]]:
        task = self._task
        if task.settings.batch_size:
            return ((task.X[rows], task.y[rows]) for rows in task.batches.at(steps))
        return repeat(
            task.problem.scaled_rows(MOST_ROWS) if task.shows_first_rows else (task.X, task.y), len(steps)
        )

    def _by_stand_in(self, feeds: Feeds) -> Tensors:
        task = self._task
        arrays = self._evaluate.arrays({**feeds, "X": task.X, "y": task.y})
        if task.settings.loss != "sse":
            return arrays
        # A stand-in row counts for many, and with no rows only a penalty is left.
        penalty = self._evaluate.arrays({**feeds, "X": task.X[:0], "y": task.y[:0]})
        summed = [key for key in arrays if key[1] not in self._by_row]
        return {key: penalty[key] + task.objective.weight * (arrays[key] - penalty[key]) for key in summed}

    def _by_landscape(self, points: Trace) -> Iterator[Tensors]:
        """One pass over the rows gives the gradients at all the points."""
        gradients = self._task.problem.landscape.gradient(points.parameters)
        for loss, gradient in zip(points.loss, gradients, strict=True):
            yield {("values", "L"): loss, ("gradients", "w"): gradient[:-1], ("gradients", "b"): gradient[-1]}

    def _of_whole_table(self, first_rows: Tensors, whole: Tensors) -> Tensors:
        """A row's numbers are its own. The loss and its gradient are those of all the rows."""
        rows, by_row = self._task.problem.rows, self._by_row
        share = 1 if self._task.settings.loss == "sse" else MOST_ROWS / rows
        arrays = {}
        for (section, symbol), value in first_rows.items():
            if symbol in by_row:
                arrays[section, symbol] = share * value if section == "gradients" else value
            elif (section, symbol) in whole:
                arrays[section, symbol] = np.reshape(whole[section, symbol], value.shape)
            else:
                arrays[section, symbol] = value
        return arrays

    def _for_all_rows(self, numbers: Numbers) -> Numbers:
        """The rows that were not evaluated are taken to be of the same typical size."""
        rows = self._task.problem.rows
        for section in ("values", "gradients"):
            for symbol in self._by_row & numbers[section].keys():
                tensor = numbers[section][symbol]
                tensor["norm"] = safe(float(tensor["norm"]) * math.sqrt(rows / MOST_ROWS))
                tensor["shape"] = [rows, *tensor["shape"][1:]]
        return numbers

    @cached_property
    def _by_row(self) -> set[str]:
        return {box.symbol for box in self.legible.diagram.boxes if box.shape.startswith("n")}
