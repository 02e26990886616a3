"""The numbers on a watched step's wires, from the batch that each step used."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from linreg_tb.core.errors import InputError
from linreg_tb.core.landscape import Layout
from linreg_tb.core.trace import FRAMES, Step, Trace
from linreg_tb.graphs.diagram import Numbers
from linreg_tb.graphs.evaluate import Evaluator, Tensors
from linreg_tb.graphs.ops import Op
from linreg_tb.graphs.simplify import simplify
from linreg_tb.watching.replaying.preparing import Prepared
from linreg_tb.watching.replaying.sightings import Sightings


class WatchedGraph:
    def __init__(self, prepared: Prepared, layout: Layout, sightings: Sightings, note: str) -> None:
        self.legible, self.note = simplify(prepared.captured, prepared.flow), note
        self._prepared, self._layout, self._steps = prepared, layout, sightings.steps
        self._in_flow = set(prepared.flow.ops)
        written = {source for op in prepared.flow.ops if op.written for source in op.sources}
        self._fixed = {
            op: value
            for op, value in prepared.by_op(sightings.start).items()
            if op not in written and value.size > 1
        }

    def numbers(self, trace: Trace) -> dict[int, Numbers]:
        evaluate, steps = Evaluator(self.legible), []

        def arrays() -> Iterator[Tensors]:
            for position in trace.spread(FRAMES).tolist():
                after = self._parameters(trace, position + 1) if trace.has_next_step(position) else None
                with suppress(InputError):  # a batch that does not fit the graph
                    tensors = evaluate.arrays(self._feeds(trace, position), after)
                    steps.append(int(trace.steps[position]))
                    yield tensors

        numbers = list(evaluate.numbers(arrays()))
        return dict(zip(steps, numbers, strict=True))

    def _feeds(self, trace: Trace, position: int) -> dict[Op, Any]:
        is_last = position + 1 == len(trace)  # no batch came after the last update
        step = self._last_full_step() if is_last else self._steps.get(int(trace.steps[position]))
        given = self._prepared.by_op(step.state) | self._prepared.batch(step.batch) if step else {}
        feeds = self._fixed | given | self._parameters(trace, position)
        return {op: each for op, each in feeds.items() if op.is_leaf and op in self._in_flow}

    def _last_full_step(self) -> Step | None:
        """An epoch's last batch may be short, and a graph may have the usual size built in."""
        latest_first = reversed(self._steps.values())
        return max(latest_first, key=self._rows_in, default=None)

    def _rows_in(self, step: Step) -> int:
        batch, layout = self._prepared.batch(step.batch), self._prepared.row_layout
        return layout.count(batch) if layout.axes.keys() <= batch.keys() else 0

    def _parameters(self, trace: Trace, position: int) -> dict[Op, Any]:
        values = self._layout.split(trace.parameters[position])
        return {op: values[name] for name, op in self._prepared.parameters.items() if op in self._in_flow}
