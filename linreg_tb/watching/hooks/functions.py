"""What a compiled function does to its inputs, and its graph."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any, Self

from linreg_tb.core.backend import tf
from linreg_tb.graphs.capture import Captured, derivatives_of, functions_of
from linreg_tb.graphs.flatten import flatten
from linreg_tb.graphs.ops import Op, descendants


@dataclass(frozen=True)
class Function:
    """Places are among the inputs of a call."""

    atomic: Any
    differentiated: list[int]  # the variables whose gradients it works out
    trainable: list[int]  # that it reads
    written: list[int]
    descended: list[int]  # trainable variables whose new values it computes from their old ones
    loops: bool  # it differentiates inside a loop, so one call may be many steps

    @property
    def name(self) -> str:
        return str(tf.compat.as_str(self.atomic.name))

    @property
    def graph(self) -> Any:
        return self.atomic.graph

    @property
    def kind(self) -> str:
        """The same for each trace of one Python function."""
        return re.sub(r"_\d+$", "", self.name)

    @classmethod
    def of(cls, atomic: Any, inputs: tuple[Any, ...], variables: Mapping[int, Any]) -> Self:
        """`variables` are by the ids of their handles."""
        graph = atomic.graph
        places = {each.op.name: place for place, each in enumerate(graph.inputs)}
        if not any(each.dtype is tf.resource for each in inputs):
            return cls(atomic, [], [], [], [], False)
        flow = flatten(captured_function(graph, {}))
        trainable_ids = {key for key, each in variables.items() if each.trainable}
        held = [op for op in flow.ops if op.type == "Variable" and op.name in places]
        trainable = [op for op in held if id(inputs[places[op.name]]) in trainable_ids]
        ops = _with_insides(flow.ops)
        learned = descendants(trainable, ops, values_only=True)
        writes = [op for op in ops if op.written]
        # An optimiser's own op changes its state as well as its first input.
        written = {each for op in writes for each in (op.sources if "Apply" in op.type else op.sources[:1])}
        descended = {op.written for op in writes if learned.intersection(op.sources[1:])}
        differentiated = {variable for descent in flow.descents for variable in descent.gradients}

        def among(chosen: Any, ops: list[Op] = held) -> list[int]:
            return sorted(places[op.name] for op in ops if op in chosen)

        loops = any(descent.loss.op not in flow.ops for descent in flow.descents)
        return cls(
            atomic,
            among(differentiated),
            among(trainable),
            among(written),
            among(descended, trainable),
            loops,
        )


def captured_function(graph: Any, lines: dict[str, Any]) -> Captured:
    return Captured(
        graph.as_graph_def(add_shapes=True),
        variables={},
        trainable=frozenset(),
        outputs=tuple(each.name for each in graph.outputs),
        derivatives=derivatives_of(graph),
        lines=lines,
    )


def graphs_in(graph: Any, name: str = "") -> dict[str, Any]:
    return {name: graph, **functions_of(graph)}


def _with_insides(ops: list[Op]) -> list[Op]:
    return [each for op in ops for each in (*_with_insides(op.inside), op)]
