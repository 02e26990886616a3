"""The numbers on a step graph's wires, for the steps that a slider can visit."""

import weakref

from linreg_tb.core.trace import FRAMES, Trace
from linreg_tb.graphs.capture import Traced
from linreg_tb.graphs.diagram import Numbers
from linreg_tb.graphs.evaluate import Evaluator
from linreg_tb.graphs.simplify import Legible, simplify
from linreg_tb.train.task import Task

_graphs: dict[int, tuple[Legible, Evaluator]] = {}


class TaskGraph:
    def __init__(self, traced: Traced, task: Task) -> None:
        if id(traced) not in _graphs:  # the runs of a sweep share one program, so it is simplified once
            legible = simplify(traced)
            _graphs[id(traced)] = legible, Evaluator(legible)
            weakref.finalize(traced, _graphs.pop, id(traced))
        self.legible, self._evaluate = _graphs[id(traced)]
        self._task, self.note = task, task.note

    def numbers(self, trace: Trace) -> dict[int, Numbers]:
        """The graph is evaluated at each step's parameters, on the batch that it really used."""
        task, positions = self._task, trace.spread(FRAMES).tolist()
        steps = trace.steps[positions].tolist()
        numbers = {}
        for position, step, rows in zip(positions, steps, task.batches.at(steps), strict=True):
            X, y = (task.X[rows], task.y[rows]) if task.settings.batch_size else task.real_rows()
            feeds = {"X": X, "y": y, "lr": task.rates(step), **task.layout.split(trace.parameters[position])}
            followed = position + 1 < len(trace) and trace.steps[position + 1] == step + 1
            after = task.layout.split(trace.parameters[position + 1]) if followed else None
            numbers[step] = self._evaluate(feeds, after)
        return numbers
