"""The parts of a model, read from the ops of its graph: layers, activations, and the kind of its loss."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.finding import Finding
from linreg_tb.graphs.feeding import at_most
from linreg_tb.graphs.landscape import GraphLandscape
from linreg_tb.graphs.ops import RESHAPING, Op, Tensor, ancestors, descendants

# Each activation's name for a reader, and the least and the most that it gives.
ACTIVATIONS = {
    "Sigmoid": ("sigmoid", 0.0, 1.0),
    "Softmax": ("softmax", 0.0, 1.0),
    "Tanh": ("tanh", -1.0, 1.0),
    "Softsign": ("softsign", -1.0, 1.0),
    "Relu": ("ReLU", 0.0, math.inf),
    "Relu6": ("ReLU6", 0.0, 6.0),
    "Softplus": ("softplus", 0.0, math.inf),
    "Exp": ("exp", 0.0, math.inf),
    "Elu": ("ELU", -1.0, math.inf),
    "Selu": ("SELU", -1.758, math.inf),
    "LeakyRelu": ("leaky ReLU", -math.inf, math.inf),
}
LOOKED_AT_ROWS = 400
ADDING = ("Add", "AddV2", "AddN", "BiasAdd")
_MIXING = ("MatMul", "BatchMatMulV2", "Einsum", "Conv2D", "Conv3D", "DepthwiseConv2dNative")
_GUARDS = {"ClipByValue", "Maximum", "Minimum", "Add", "AddV2", "Sub", *RESHAPING}

# binary and categorical are cross-entropies, and sparse is one whose labels are class numbers.
# margin multiplies the prediction by a label of ±1, as the hinge does.
Family = Literal["difference", "binary", "categorical", "sparse", "margin", "other"]


@dataclass(frozen=True)
class Layer:
    op: Op  # that multiplies by the weights
    weights: Op
    input: Tensor


class Anatomy:
    def __init__(self, graph: GraphLandscape) -> None:
        self._graph, self.flow, self.roles = graph, graph.flow, graph.roles
        within = ancestors([graph.objective.op])
        self.forward = [op for op in graph.flow.ops if op in within]
        self.variables = [op for op in self.forward if op.type == "Variable" and Tensor(op).is_float]
        self.learned = descendants(self.variables, self.forward, values_only=True)
        self.given = descendants(graph.table, self.forward, values_only=True)
        model = ancestors([self.roles.prediction.op]) if self.roles else within
        self.model = [op for op in self.forward if op in model]

    @cached_property
    def layers(self) -> list[Layer]:
        """From the input to the output. Where no matrix mixes the inputs, each `w * x` counts as one."""
        return self._layers(_MIXING) or self._layers(["Mul"])

    @cached_property
    def hidden_layers(self) -> list[Layer]:
        return [layer for layer in self.layers if layer.op in self._before_a_layer]

    @cached_property
    def hidden_activations(self) -> list[Op]:
        return [op for op in self._activations if op in self._before_a_layer]

    @cached_property
    def output(self) -> Tensor:
        """The prediction, before the loss has clipped it to take its log."""
        assert self.roles
        tensor = self.roles.prediction.origin
        if self.takes_log and self.roles.scale == "value":
            return self._unguarded(tensor)
        return tensor

    @cached_property
    def last_activation(self) -> Op | None:
        """One with no variable between it and the prediction."""
        late = [op for op in self._activations if op not in self._before_a_layer]
        if not self.roles or not late:
            return None
        after = descendants(late[-1:], self.model) - {late[-1]}
        others = {source for op in after for source in op.sources} - after - {late[-1]}
        return None if others & self.learned else late[-1]

    @cached_property
    def score(self) -> Tensor:
        """What the model works out, before any last activation."""
        return self.last_activation.inputs[0] if self.last_activation else self.output

    @cached_property
    def in_the_loss(self) -> list[Op]:
        """The ops between the prediction and the loss."""
        assert self.roles
        model = set(self.model) - {self.roles.meeting}
        return [op for op in self.forward if op in self.learned and op in self.given and op not in model]

    @cached_property
    def after_meeting(self) -> list[Op]:
        assert self.roles
        later = descendants([self.roles.meeting], self.forward, values_only=True)
        return [op for op in self.forward if op in later]

    @cached_property
    def takes_log(self) -> bool:
        """Whether the loss takes the log of the prediction itself, as of a probability."""
        assert self.roles
        meeting = self.roles.meeting
        multiplies = meeting.type == "Mul" or "CrossEntropy" in meeting.type
        logged = any(op.type == "Log" for op in ancestors([meeting]).intersection(self.in_the_loss))
        return multiplies and logged

    @cached_property
    def target(self) -> Tensor:
        """A cross-entropy may negate, weigh or smooth its labels. These are as given."""
        assert self.roles
        if self.family in ("binary", "categorical"):
            graph, some = self._graph, at_most(self._graph.table, LOOKED_AT_ROWS)
            shape = graph.over_rows(self.roles.target, graph.somewhere, some).shape
            for source in self.sources_of_the_target:
                given = graph.over_rows(source, graph.somewhere, some)
                if given.shape == shape and ((given >= 0) & (given <= 1)).all():
                    return source
        return self.roles.target

    def as_given(self, target: Array) -> Array:
        """Where y is a numpy array, −y and 1 − y reach a hand-written cross-entropy ready made."""
        if not (self.family in ("binary", "categorical") and self.takes_log and self.target.op.is_leaf):
            return target
        size = np.abs(target) if (target <= 0).all() else target
        assert self.roles
        return 1 - size if self.target == self.roles.target and self._starts_with_the_zeros else size

    @cached_property
    def _starts_with_the_zeros(self) -> bool:
        """Whether the first term of a cross-entropy is that with log(1 − p), and is fed 1 − y."""
        assert self.roles
        first_term = ancestors([self.roles.meeting]).intersection(self.in_the_loss)
        subtracts = any(op.type == "Sub" and op.sources[1] in self.learned for op in first_term)
        readers = [op for op in self.forward if self.roles.target.op in op.sources]
        return subtracts and not any(op.type == "Sub" for op in readers)

    @cached_property
    def family(self) -> Family:
        if not self.roles:
            return "other"
        meeting, types = self.roles.meeting, [op.type for op in self.in_the_loss]
        if "CrossEntropy" in meeting.type:
            return "sparse" if meeting.type.startswith("Sparse") else "categorical"
        if meeting.type != "Mul":
            return "other" if meeting.type == "RealDiv" else "difference"
        if {op.type for op in self.after_meeting} & {"Exp", "Softplus", "Sigmoid", "Relu", "Maximum"}:
            return "margin"
        if self.roles.scale == "logit" or (self.takes_log and types.count("Log") == 2):
            return "binary"
        if self.normalises:
            return "categorical"
        # Poisson's loss, for one, has the prediction in a second term too.
        joining = {each for op in self.after_meeting[1:] for each in op.sources} - set(self.after_meeting)
        alone = not joining & self.learned & self.given
        return "categorical" if self.takes_log and alone and self.output.op.type != "Sigmoid" else "other"

    @cached_property
    def normalises(self) -> bool:
        """Whether the loss sees outputs that were made to add up to 1."""
        assert self.roles
        divided = any(
            op.type == "RealDiv" and op.sources[1].type == "Sum" for op in ancestors([self.roles.meeting])
        )
        adds_up_to_1 = divided or self.output.op.type == "Softmax"
        return self.roles.scale == "logits" or (self.takes_log and adds_up_to_1)

    @cached_property
    def penalties(self) -> list[Tensor]:
        """What is added to the loss that depends on the parameters and not on the data."""
        sums = [op for op in self.after_meeting if op.type in (*ADDING, "Pack")] if self.roles else []
        terms = [each for op in sums for each in op.inputs]
        alone = [each for each in terms if each.op in self.learned and each.op not in self.given]
        return [each for each in alone if each.origin.op.type != "Variable"]

    @cached_property
    def sources_of_the_target(self) -> list[Tensor]:
        """The labels as they are fed, or made one-hot, before any arithmetic."""
        assert self.roles
        behind = ancestors([self.roles.target.op]) - {self.roles.target.op}
        return [
            Tensor(op)
            for op in self.forward
            if op in behind & self.given and (op.is_leaf or op.type == "OneHot")
        ]

    def writes(self, variable: Op) -> list[Op]:
        return [op for op in self.flow.ops if op.written is variable]

    def _layers(self, types: Iterable[str]) -> list[Layer]:
        layers = []
        for op in (op for op in self.model if op.type in types):
            rows = [each for each in op.inputs if each.op in self.given]
            weights = ancestors(each.op for each in op.inputs if each not in rows)
            variables = [each for each in self.variables if each in weights]
            if rows and variables:
                layers.append(Layer(op, variables[0], rows[0]))
        return layers

    @cached_property
    def _activations(self) -> list[Op]:
        return [op for op in self.model if op.type in ACTIVATIONS and op in self.learned and op in self.given]

    @cached_property
    def _before_a_layer(self) -> set[Op]:
        return ancestors(
            [*(layer.input.op for layer in self.layers), *(op for op in self.model if op.inside)]
        )

    def _unguarded(self, tensor: Tensor) -> Tensor:
        op = tensor.op
        if op.normalises:
            return self._unguarded(op.inputs[0])
        learned = [each for each in op.inputs if each.op in self.learned]
        return self._unguarded(learned[0]) if op.type in _GUARDS and len(learned) == 1 else tensor


def line_of(*ops: Op | None) -> int | None:
    """That of the first of these that has one."""
    return next((op.lines[0] for op in ops if op and op.lines), None)


def fault(kind: str, op: Op, cause: str, remedy: str, proof: str = "") -> Finding:
    """One that points at this op and its line."""
    return Finding(kind, "fault", cause, remedy, line_of(op), op.name, proof)
