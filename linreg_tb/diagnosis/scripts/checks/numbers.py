"""Where a NaN or an infinity came from."""

import math
from dataclasses import dataclass
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.finding import Finding
from linreg_tb.core.wording import number
from linreg_tb.diagnosis.scripts.anatomy import fault, line_of
from linreg_tb.diagnosis.scripts.case import Case
from linreg_tb.diagnosis.symptoms import BLOWN_UP
from linreg_tb.graphs.ops import Op, Tensor, ancestors
from linreg_tb.graphs.replay import Feeds

HUGE = 1e15
MOST_STEPS = 3_000  # replayed, from the last kept step that was finite
_FROM_LOGITS = "a loss that takes logits, such as tf.nn.sigmoid_cross_entropy_with_logits"
_DIVISION = "adding a tiny number, such as 1e-7, to what it divides by"
_ROOT = "adding a tiny number, such as 1e-7, under the root, or tf.abs for the root of a square"
_REMEDIES = {
    "Log": f"keeping what it takes above 0 with tf.clip_by_value(…, 1e-7, …), or {_FROM_LOGITS}",
    "Exp": "the built-in tf.sigmoid, tf.nn.softmax or tf.nn.softplus, which never overflow",
    "Pow": "a base that stays above 0, or a whole power",
    **dict.fromkeys(("Sqrt", "Rsqrt"), _ROOT),
    **dict.fromkeys(("RealDiv", "Div", "Reciprocal"), _DIVISION),
}


@dataclass(frozen=True)
class Breakdown:
    """The first op to make a number that is not finite out of numbers that are."""

    op: Op
    step: int
    exact_step: bool  # or else it is that step at the latest
    backwards: bool
    inputs: list[NDArray[Any]]
    made: NDArray[Any]
    overflow: bool  # of numbers that had been growing for some time

    @property
    def sentence(self) -> str:
        where = f" on line {line_of(self.op)}" if self.op.lines else ""
        what = "NaN" if np.isnan(self.made).any() else "infinity"
        op = f"the gradient of {self.op.type}" if self.backwards else self.op.type
        when = f"{'in' if self.exact_step else 'by'} step {self.step:,}"
        return f"The first {what} is made by {op}{where}, {when}"


def bad_data(case: Case) -> Finding | None:
    if not case.diverged:
        return None  # the script may well mask its gaps
    layout, roles = case.graph.row_layout, case.roles
    batches: list[Any] = [step.batch for step in case.evidence.steps if step.batch]
    for rows in (case.graph.table, *map(layout.rows_of, batches)):
        for op, values in rows.items():
            if values.dtype.kind == "f" and not np.isfinite(values).all():
                role = "targets" if roles and op in roles.labels else "inputs"
                count = np.sum(~np.isfinite(values).reshape(len(values), -1).all(axis=1))
                cause = (
                    f"The {role} hold {'NaN' if np.isnan(values).any() else 'infinity'} in {count:,} of "
                    f"{len(values):,} rows. One such number spoils the loss, and then every parameter"
                )
                remedy = "leaving out or filling in those rows before training; np.isfinite finds them"
                return fault("bad-data", op, cause, remedy)
    return None


def bad_operation(case: Case, found: Breakdown | None) -> Finding | None:
    if not found or found.overflow:
        return None
    op, taken = found.op, found.inputs[-1 if "Div" in found.op.type else 0]
    if taken.shape == found.made.shape:
        value = taken[~np.isfinite(found.made)][0]
    else:
        value = taken.flat[np.abs(taken).argmin()]
    given = f"it {'divides by' if 'Div' in op.type else 'is given'} {number(float(value))}"
    why = ", where its slope is infinite or undefined" if found.backwards else ""
    remedy = _REMEDIES.get(op.type, "keeping what it is given within the range where it is defined")
    return fault("bad-operation", op, f"{found.sentence}: {given}{why}", remedy)


def breakdown(case: Case) -> Breakdown | None:
    feeds, step, exact = _step_that_broke(case)
    graph, losses = case.graph, case.trace.loss[np.isfinite(case.trace.loss)]
    grown = len(losses) > 1 and losses[-1] > BLOWN_UP * abs(losses[0])
    written = [write for op in graph.parameters.values() for write in case.parts.writes(op)]
    ends = [graph.objective, *(each for write in written for each in write.inputs)]
    needed = ancestors(each.op for each in ends)
    tensors = list({*ends, *(each for op in needed for each in op.inputs)})
    tensors = [each for each in tensors if each.is_float]
    values = dict(zip(tensors, graph.replay(tensors, feeds), strict=True))
    bad = {each for each, value in values.items() if not np.isfinite(value).all()}

    def found(op: Op, made: NDArray[Any], backwards: bool) -> Breakdown:
        inputs = [values[each] for each in op.inputs if each in values]
        huge = any(np.abs(each).max(initial=0) > HUGE for each in inputs)
        return Breakdown(op, step, exact, backwards, inputs, made, bool(grown or huge))

    tensor, spoiled = None, [each for each in ends if each in bad]
    while spoiled:
        tensor = spoiled[0]
        spoiled = [each for each in tensor.op.inputs if each in bad]
    if tensor is None or not tensor.op.inputs:
        return None
    if tensor.op in case.parts.forward:
        return found(tensor.op, values[tensor], backwards=False)
    # The backward pass has no lines of its own. Blame the op whose gradient is spoiled on its way through.
    wires = [each for each in tensors if each.op in case.parts.learned]
    slopes = dict(
        zip(wires, graph.replay(graph.replay.gradients(graph.objective, wires), feeds), strict=True)
    )
    for op in reversed(case.parts.forward):
        spoiled = [each for each in op.inputs if each in slopes and not np.isfinite(slopes[each]).all()]
        if spoiled and _last_reader(case, spoiled[0], op):
            return found(op, slopes[spoiled[0]], backwards=True)
    return found(tensor.op, values[tensor], backwards=False)


def _last_reader(case: Case, tensor: Tensor, op: Op) -> bool:
    """Whether the op is to blame among those that read a tensor: one that can be, or the earliest."""
    readers = [each for each in case.parts.forward if tensor in each.inputs]
    return op.type in _REMEDIES or op is readers[0]


def _step_that_broke(case: Case) -> tuple[Feeds, int, bool]:
    """What it started from, and its number, and whether that is exact."""
    graph, trace = case.graph, case.trace
    broken = ~(np.isfinite(trace.parameters).all(axis=1))
    last_good = trace.steps[max(0, int(broken.argmax()) - 1)] if broken.any() else trace.steps[-1]
    kept = [step for step in case.evidence.steps if step.number <= last_good]
    lost = [step for step in kept if step.batch and math.isinf(step.loss)]
    step = lost[0] if lost else kept[-1]
    now: dict[Any, Any] = {**graph.state, **step.state}
    now |= {graph.parameters[name]: value for name, value in step.parameters.items()}
    batches: list[Any] = [step.batch or graph.batches[0], *graph.batches]
    if case.evidence.update_is_replayable:
        for count, (after, loss) in enumerate(islice(graph.descend(now, batches=batches), MOST_STEPS)):
            if not (math.isfinite(loss) and np.isfinite(graph.theta_of(after)).all()):
                feeds = {**graph.batches[0], **batches[count % len(batches)], **now}
                if count == 0 or len(graph.batches) == 1:
                    return feeds, step.number + count + 1, True
                return feeds, int(trace.steps[broken.argmax() if broken.any() else -1]), False
            now = after
    return {**graph.batches[0], **batches[0], **now}, step.number + 1, True
