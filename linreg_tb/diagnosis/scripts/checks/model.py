"""Whether the model can fit the data at all."""

from dataclasses import replace

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.core.finding import Finding, Level
from linreg_tb.core.wording import listed, percent
from linreg_tb.diagnosis.scripts.anatomy import fault, line_of
from linreg_tb.diagnosis.scripts.case import GOOD, Case
from linreg_tb.diagnosis.scripts.minimise import minimised
from linreg_tb.diagnosis.scripts.trials import Trials
from linreg_tb.graphs.ops import Op, Tensor, ancestors
from linreg_tb.graphs.replay import Edit
from linreg_tb.graphs.roles import dropouts


def no_intercept(case: Case) -> Finding | None:
    if not case.comparable or not case.roles or case.parts.score.op not in case.parts.forward:
        return None
    if not np.ptp(case.labels):
        return None  # a bias alone would fit a constant target, so it was left out on purpose
    graph, score = case.graph, case.parts.score
    rows = case.sample(graph)
    origin = rows | {op: np.zeros_like(rows[op]) for op in case.roles.features}
    if np.any(graph.over_rows(score, case.near_the_start(0), origin)):
        return None
    width = case.values(score, case.start).shape[1]
    shape = (width,) if width > 1 else ()
    bias = Op("bias", "Variable", [], {}, [shape], [score.op.dtypes[score.port]])
    wider = replace(
        graph,
        parameters={**graph.parameters, "the new bias": bias},
        state={**graph.state, bias: np.zeros(shape)},
        edits={score: lambda replay: replay.unedited(score) + replay.copy(Tensor(bias))},
    )
    start = case.evidence.bowl.optimum if case.evidence.bowl else case.start
    with_bias = case.result_of(wider, minimised(wider, np.append(start, np.zeros(width))))
    if not case.much_better(with_bias, case.own_best):
        return None
    cause = (
        "The model has no bias, so its score is 0 where the inputs are 0, and the data say otherwise. "
        f"The best that it can do is {case.own_best.words}"
    )
    unused = list(case.evidence.unused)
    remedy = f"adding {listed(unused)}, which the model never uses" if unused else "adding a bias, + b"
    op = score.origin.op
    proof = f"With a bias, it is {with_bias.words}"
    return fault("no-intercept", op, cause, remedy, proof)


def no_nonlinearity(case: Case) -> Finding | None:
    if not case.behind or not case.is_flat:
        return None
    stacked, curve = case.parts.hidden_layers, case.yardstick
    flat = min(case.own_best, case.result, case.attainable(curved=False), key=lambda result: result.miss)
    gain = min(flat.miss, 1) - curve.miss
    if gain < (0.2 if case.classes and not stacked else 2 * GOOD) or curve.miss > 0.7 * flat.miss:
        return None
    # To fit a line to gently curved data is a choice. To stack layers that make a line is not.
    few = len(case.features) < 30 and flat.miss < 0.9
    sharply_curved = gain > 0.4 and curve.miss < 0.4 * flat.miss and not few
    level: Level = "fault" if stacked or sharply_curved else "remark"
    shape = "straight line" if case.features.shape[1] == 1 else "plane"
    cause = (
        f"The model is a {shape}, and the data are not. Its best is {flat.words}, where a curve gets "
        f"{curve.words}"
    )
    if stacked:
        cause = f"With no activation between them, the layers add up to one. {cause}"
        remedy, op = "an activation, such as ReLU or tanh, after each hidden layer", stacked[0].op
    else:
        remedy, op = "a hidden layer with an activation, or powers of the inputs", case.parts.score.origin.op
    return Finding("no-nonlinearity", level, cause, remedy, line_of(op), op.name)


def strong_penalty(case: Case, trials: Trials) -> Finding | None:
    penalties = case.parts.penalties
    if not penalties or case.result.miss < 0.5:
        return None
    trial = trials.of_edits({each: _none_of(each) for each in penalties})
    halfway = (min(case.result.miss, 1) + case.yardstick.miss) / 2
    if not trial.result.miss < halfway or trials.of_rate(1.0).result.miss < 0.5:
        return None
    cause = f"The penalty on the weights outweighs the data, and holds the model at {case.result.words}"
    op = next((op for op in ancestors([penalties[0].op]) if op.type == "Mul" and op.lines), penalties[0].op)
    proof = f"With no penalty, {trial.steps:,} steps reach {trial.result.words}"
    return fault("strong-penalty", op, cause, "a far smaller penalty, or none", proof)


def strong_dropout(case: Case, trials: Trials) -> Finding | None:
    found = {
        result: source
        for result, source in dropouts(case.graph.flow).items()
        if result.op in case.parts.model
    }
    if not found or case.diverged:
        return None
    kept = case.on_a_batch(*(result.op.inputs[0] for result in found))
    shares = {result: 1 - float(np.mean(mask)) for result, mask in zip(found, kept, strict=True)}
    worst = max(shares, key=lambda result: shares[result])
    if shares[worst] < 0.6:
        return None
    trial = trials.of_edits({result: _instead(source) for result, source in found.items()})
    if not trials.cures(trial):
        return None
    cause = (
        f"Dropout zeroes about {percent(shares[worst])} of the numbers in each step, and too few are left to "
        f"learn from: the run ends with {case.result.words}"
    )
    remedy = "no dropout, or a rate such as 0.1: it is the share that is dropped, not kept"
    proof = f"With none, {trial.steps:,} steps reach {trial.result.words}"
    return fault("strong-dropout", worst.op, cause, remedy, proof)


def dropout_of_the_output(case: Case) -> Finding | None:
    if not case.roles or case.parts.score.origin not in dropouts(case.graph.flow):
        return None
    op = case.parts.score.origin.op
    cause = "Dropout comes after the last layer, so in training it zeroes the answers themselves, at random"
    level: Level = "fault" if case.behind else "remark"
    return Finding("strong-dropout", level, cause, "dropout only between layers", line_of(op), op.name)


def _none_of(tensor: Tensor) -> Edit:
    return lambda replay: tf.zeros_like(replay.unedited(tensor))


def _instead(source: Tensor) -> Edit:
    return lambda replay: replay.copy(source)
