"""The numbers on a step graph's wires, for the steps that a slider can visit."""

import weakref
from typing import Any

from linreg_tb.core.trace import FRAMES, Trace
from linreg_tb.graphs.capture import Traced
from linreg_tb.graphs.diagram import Numbers
from linreg_tb.graphs.evaluate import Evaluator
from linreg_tb.graphs.simplify import Legible, simplify
from linreg_tb.train.task import Task

_graphs: dict[int, "StepGraph"] = {}


class StepGraph:
    def __init__(self, traced: Traced) -> None:
        self.legible: Legible = simplify(traced)
        self._evaluate = Evaluator(self.legible)

    def numbers(self, task: Task, trace: Trace) -> dict[int, Numbers]:
        """The graph is evaluated at each step's parameters, on the batch that it really used."""
        positions = trace.spread(FRAMES).tolist()
        steps = trace.steps[positions].tolist()
        numbers = {}
        for position, step, rows in zip(positions, steps, task.batches.at(steps), strict=True):
            y = task.y[rows]
            feeds = {
                "X": task.X[rows],
                "y": y,
                "Y": y,
                "lr": task.settings.lr,
                **_parameters(trace, position),
            }
            followed = position + 1 < len(trace) and trace.steps[position + 1] == step + 1
            numbers[step] = self._evaluate(feeds, _parameters(trace, position + 1) if followed else None)
        return numbers


def step_graph(traced: Traced) -> StepGraph:
    """The runs of a sweep share one program, so its graph is simplified once."""
    if id(traced) not in _graphs:
        _graphs[id(traced)] = StepGraph(traced)
        weakref.finalize(traced, _graphs.pop, id(traced))
    return _graphs[id(traced)]


def _parameters(trace: Trace, position: int) -> dict[str, Any]:
    return {"w": trace.seen[position, :-1], "b": trace.seen[position, -1]}
