"""Find the loss of a step that works its gradients out by hand, and so differentiates nothing."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.graphs.feeding import Arrays
from linreg_tb.graphs.ops import Flow, Op, Tensor, ancestors, descendants
from linreg_tb.graphs.replay import Replay, ReplayError
from linreg_tb.graphs.roles import new_op


class Found(NamedTuple):
    loss: Tensor | None
    assumed: bool = False  # the update is not along its gradient
    added: bool = False  # the step never computes it, so its ops were added to the flow


def loss_by_hand(flow: Flow, library: Any, parameters: list[Op], feeds: Arrays[Op]) -> Found:
    """The number along whose gradient the step moves. Failing that, the last number that it computes."""
    writes = [op for op in flow.ops if op.written in parameters]
    learned = descendants(parameters, flow.ops, values_only=True) - descendants(writes, flow.ops)
    update = ancestors(writes)
    own = [each for each in flow.outputs if each.op in learned - update and each.is_float and not each.shape]
    random = np.random.default_rng(0)
    feeds = feeds | {op: feeds[op] + random.normal(size=feeds[op].shape) for op in parameters}
    matches: list[Tensor] = []
    with suppress(ReplayError, ValueError):
        replay = Replay(flow, library, precise=True)
        after = {op: new for op, new in replay.after_step().items() if op in parameters}
        move = _flat(replay(list(after.values()), feeds)) - _flat([feeds[op] for op in after])

        def is_descended(loss: Tensor) -> bool:
            slope = _flat(replay(replay.gradients(loss, list(map(Tensor, after))), feeds))
            return bool(abs(slope @ move) > 0.999999 * np.linalg.norm(slope) * np.linalg.norm(move))

        matches = list(filter(is_descended, own))
        residuals = [op for op in flow.ops if op.type == "Sub" and op in update & learned]
        for usual in () if matches or own else _usual_losses(residuals, learned, replay, feeds):
            if is_descended(usual):
                flow.ops.extend(_in_order(usual.op, set(flow.ops)))
                return Found(usual, added=True)
    # Of a sum and its mean, or a loss and its root, the script's own is the one that it goes on to.
    found = matches or own
    read = {source for each in found for source in ancestors(each.op.sources)}
    return Found(next((each for each in found if each.op not in read), None), assumed=not matches)


def _usual_losses(
    residuals: list[Op], learned: set[Op], replay: Replay, feeds: Arrays[Op]
) -> Iterator[Tensor]:
    """Squared error and cross-entropy both have the gradient Xᵀ(ŷ − y)."""
    for op in (each for each in residuals if len(learned.intersection(each.sources)) == 1):
        guess, truth = sorted(op.inputs, key=lambda each: each.op not in learned)
        each_row = new_op("Square", Tensor(op))
        if guess.op.type == "Sigmoid":
            yield _mean(_cross_entropy(guess.op.inputs[0], truth), replay([Tensor(op)], feeds)[0].ndim)
        yield _mean(each_row, replay([Tensor(op)], feeds)[0].ndim)


def _cross_entropy(logit: Tensor, y: Tensor) -> Tensor:
    return new_op("Sub", new_op("Softplus", logit), new_op("Mul", logit, y))


def _mean(tensor: Tensor, rank: int) -> Tensor:
    whole = tf.compat.v1.AttrValue(type=tf.int32.as_datatype_enum)
    value = tf.compat.v1.AttrValue(tensor=tf.make_tensor_proto(np.arange(rank, dtype=np.int32)))
    axes = Op("axes", "Const", [], {"dtype": whole, "value": value}, [(rank,)], [tf.int32])
    mean = new_op("Mean", tensor, Tensor(axes))
    mean.op.attrs |= {"Tidx": whole, "keep_dims": tf.compat.v1.AttrValue(b=False)}
    mean.op.shapes = [()]
    return mean


def _in_order(op: Op, known: set[Op]) -> list[Op]:
    return [] if op in known else [*(each for source in op.sources for each in _in_order(source, known)), op]


def _flat(arrays: list[Any]) -> Any:
    return np.concatenate([np.ravel(each) for each in arrays])
