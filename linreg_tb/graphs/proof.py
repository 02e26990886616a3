"""Find out what a graph differentiates, where nobody took note: by trying each scalar on made-up numbers."""

from typing import Any

import numpy as np

from linreg_tb.graphs.ops import RESHAPING, Descent, Flow, Op, Tensor, ancestors, descendants
from linreg_tb.graphs.replay import Replay, ReplayError
from linreg_tb.graphs.sizes import Sizes

_MOST_TRIED = 8
_ROWS = 3


def proved_descents(flow: Flow, sizes: Sizes, gradients: list[Tensor], library: Any) -> list[Descent]:
    if not gradients:
        return []
    losses = [flow.loss] if flow.loss else _candidates(flow, sizes)
    needed = ancestors(each.op for each in [*losses, *gradients])
    leaves = [op for op in flow.ops if op in needed and op.is_leaf]
    variables = [op for op in leaves if op.type == "Variable" and Tensor(op).is_float]
    true = [(loss, variable) for loss in losses for variable in variables]
    try:
        replay = Replay(flow, library, precise=True)
        slopes = [each for loss in losses for each in replay.gradients(loss, list(map(Tensor, variables)))]
        values = replay([*slopes, *gradients], dict(zip(leaves, _made_up(leaves), strict=True)))
    except ReplayError:
        return []

    found: dict[Tensor, dict[Op, Tensor]] = {loss: {} for loss in losses}
    for (loss, variable), expected in zip(true, values, strict=False):
        pairs = zip(gradients, values[len(true) :], strict=True)
        if same := [each for each, value in pairs if _same(value, expected)]:
            found[loss][variable] = next((each for each in same if each not in found[loss].values()), same[0])
    # A term of the loss has the right gradients for some variables, and only the whole has them for all.
    complete = [Descent(loss, each) for loss, each in found.items() if {*each.values()} == {*gradients}]
    return complete[:1]


def _candidates(flow: Flow, sizes: Sizes) -> list[Tensor]:
    """The scalars that parameters affect, and the ends of the forward pass, which TensorFlow would sum."""
    backward = descendants((op for op in flow.ops if op.backward or op.written), flow.ops)
    affected = descendants((op for op in flow.ops if op.trainable), flow.ops, values_only=True)
    ops = [op for op in flow.ops if op in affected and op not in backward and Tensor(op).is_float]
    read = {each for op in ops for each in op.sources}
    ops = [op for op in ops if op.inputs and op.type not in RESHAPING]
    ops = [op for op in ops if sizes.shape(Tensor(op)) in ((), None) or op not in read]
    return [Tensor(op) for op in ops[-_MOST_TRIED:]]


def _made_up(leaves: list[Op]) -> list[Any]:
    random = np.random.default_rng(0)
    values = []
    for op in leaves:
        shape = Tensor(op).shape
        sizes = [_ROWS] if shape is None else [_ROWS if size is None else size for size in shape]
        fan_in = np.prod(sizes[:-1]) if op.type == "Variable" else 1  # so that no layer saturates
        values.append(np.asarray(random.uniform(0.1, 0.9, sizes) / fan_in, op.dtypes[0].as_numpy_dtype))
    return values


def _same(found: Any, expected: Any) -> bool:
    size = np.linalg.norm(expected)
    return bool(
        found.shape == expected.shape and size > 0 and np.linalg.norm(found - expected) <= 1e-6 * size
    )
