"""Whether the update goes down the loss, and the loss goes towards the targets."""

from dataclasses import replace

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.finding import Finding
from linreg_tb.core.wording import listed, number, percent
from linreg_tb.diagnosis.scripts.anatomy import fault, line_of
from linreg_tb.diagnosis.scripts.case import GOOD, Case
from linreg_tb.diagnosis.scripts.minimise import minimised
from linreg_tb.graphs.ops import MEASURING, Op, Tensor, ancestors, descendants

PLACES = 30  # at which the update is compared with the gradient
_FLAT = {"Round", "Rint", "Floor", "Ceil", "Sign", "ArgMax", "ArgMin", "StopGradient", "Greater", "Less"}
_FLAT |= {"GreaterEqual", "LessEqual", "Equal", "NotEqual"}


def wrong_loss(case: Case) -> Finding | None:
    """A loss must pull each prediction towards its target."""
    if not case.roles or case.roles.prediction.op not in case.parts.forward or case.parts.family == "margin":
        return None
    graph, roles = case.graph, case.roles
    (slope,) = graph.replay.gradients(graph.objective, [roles.prediction])
    slopes, predicted, y = graph.values(
        [slope, roles.prediction, case.parts.target], case.near_the_start(0, 0.1)
    )
    y = case.parts.as_given(y)
    if case.parts.family == "sparse":
        y = y.reshape(-1, 1) == np.arange(slopes.shape[-1])
    if slopes.size != y.size or not slopes.any() or not np.isfinite(slopes).all():
        return None
    last = graph.objective.origin.op
    if roles.scale in ("logit", "logits"):
        predicted = np.full(y.shape, 0.5)
    pull = np.sign(slopes.ravel()) * np.sign(predicted.ravel() - y.ravel())
    if case.comparable and (pull < 0).sum() > 0.9 * np.count_nonzero(pull) > 0:
        cause = "The loss is least where the predictions are worst: it has the wrong sign"
        minus = [op for op in case.parts.after_meeting if op.type == "Neg"]
        return Finding("wrong-sign", "fault", cause, "minus that loss", line_of(*minus, last), last.name)
    one_way = (slopes >= 0).all() or (slopes <= 0).all()
    if one_way and y.size > 1 and roles.scale == "probability" and case.parts.family == "other":
        cause = "The loss counts only the labels that are 1, so the model learns to answer 1 for all"
        remedy = "adding the term for the zeros, (1 − y)·log(1 − p)"
        if case.classes:
            return fault("wrong-loss", roles.meeting, cause, remedy)
    if case.parts.family == "difference" and slopes.size > 1 and np.ptp(slopes) == 0:
        types = {op.type for op in case.parts.after_meeting}
        first_sum = next((op for op in case.parts.after_meeting if op.type in ("Mean", "Sum")), last)
        if not {op.type for op in ancestors([first_sum])} & types & {"Abs", "Square", "Maximum", "Pow"}:
            cause = "The loss adds up the errors with their signs, so too high and too low cancel out"
            remedy = "squaring each error before they are added up"
            return fault("wrong-loss", first_sum, cause, remedy)
    return None


def wrong_update(case: Case) -> Finding | None:
    """From rest, every optimiser moves each number against its gradient, however far."""
    graph, agreements = case.graph, _agreements(case)
    uphill = [name for name, share in agreements.items() if share < 0.02]
    astray = [name for name, share in agreements.items() if share < 0.88]
    if not astray or not (case.comparable or case.diverged):
        return None
    if case.comparable and not case.own_best.miss < min(case.result.miss - GOOD, 1):
        return None
    proof = f"Following the true gradient reaches {case.own_best.words}" if case.comparable else ""
    own = _ops_of_the_update(case, [graph.parameters[name] for name in uphill or astray])
    # An update that cannot be replayed is seen at one place only, where any wrong formula may point uphill.
    certain = case.evidence.update_is_replayable or case.diverged or len(uphill) == len(agreements)
    if uphill == astray and certain:
        rate = case.evidence.rate
        cause = f"Each step moves {listed(uphill)} up the gradient, the way in which the loss rises"
        if rate and case.on_a_batch(rate.tensor)[0] < 0:
            cause = f"{cause}, because the rate −{number(rate.value)} is negative"
            return Finding("wrong-sign", "fault", cause, "a rate above 0", rate.line, proof=proof)
        minus = [op for op in own if op.type == "Neg" and not op.backward]
        op = (minus or own)[-1]
        return fault("wrong-sign", op, cause, "subtracting the gradient", proof)
    name = min(astray, key=lambda name: abs(agreements[name] - 0.5))
    cause = f"The update of {name} does not follow the loss's gradient: it went the opposite way"
    if case.evidence.update_is_replayable:
        cause += f" in {percent(1 - agreements[name])} of the places where the two were compared"
    else:
        cause += " in the first step"
    own = _ops_of_the_update(case, [graph.parameters[name]])
    sums = [op for op in own if op.type in ("Mean", "Sum", "MatMul") and not op.backward]
    op, remedy = (sums or own)[-1], f"checking the formula for {name} against what tf.GradientTape gives"
    if not sums:
        remedy = "pairing each variable with its own gradient"
    return fault("wrong-gradient", op, cause, remedy, proof)


def not_updated(case: Case) -> Finding | None:
    graph, parts = case.graph, case.parts
    fixed = [op for op in parts.variables if op in parts.model and op not in graph.parameters.values()]
    fixed = [op for op in fixed if not parts.writes(op) and op in graph.state]
    moved = graph.layout.split(case.end != case.start)
    still = [op for name, op in graph.parameters.items() if not moved[name].any()]
    cut_off = {op: cut for op in still if (cut := _cut_by(case, op))}
    stuck = [op for op in still if not parts.writes(op)] + fixed

    if cut_off and case.behind:
        cut, names = next(iter(cut_off.values())), listed([case.name_of(op) for op in cut_off])
        cause = f"No gradient reaches {names}: on the way to the loss is {cut.type}, whose slope is always 0"
        remedy = "a loss of the raw prediction, and rounding or comparing only to report a score"
        if cut.type == "StopGradient":
            remedy = "leaving out tf.stop_gradient"
        return fault("not-updated", cut, cause, remedy)
    if not stuck:
        return None
    wider = replace(graph, parameters={**graph.parameters, **{op.name: op for op in fixed}})
    start = wider.theta_of(graph.state)
    free = wider.layout.join(
        {name: np.full(np.shape(graph.state[op]), op not in stuck) for name, op in wider.parameters.items()}
    )
    without, together = (case.result_of(wider, minimised(wider, start, each)) for each in (free > 0, True))
    # Layers are frozen on purpose, but hardly a line's own trainable weight or bias.
    forgotten = not parts.hidden_layers and all(op.trainable for op in stuck) and graph.rows >= 30
    if not (case.much_better(together, without) or (forgotten and together.miss < without.miss - GOOD)):
        return None
    names = listed([case.name_of(op) for op in stuck])
    cause = (
        f"The loss depends on {names}, which no step ever changes. The best that the rest can do is "
        f"{without.words}"
    )
    remedy = f"making {names} trainable" if stuck == fixed else f"updating {names} too"
    writes = [write for op in graph.parameters.values() for write in parts.writes(op)]
    line = line_of(*stuck) if stuck == fixed else line_of(*writes, *stuck)
    return Finding(
        "not-updated", "fault", cause, remedy, line, stuck[0].name, f"With the cure, it is {together.words}"
    )


def _cut_by(case: Case, variable: Op) -> Op | None:
    """The op that stops the gradient, if every way from the variable to the loss has one."""
    reached, cuts = {variable}, []
    for op in case.parts.forward:
        if op.type not in MEASURING and reached.intersection(op.sources):
            if op.type in _FLAT or (op.type == "Cast" and not Tensor(op).is_float):
                cuts.append(op)
            else:
                reached.add(op)
    return cuts[0] if cuts and case.graph.objective.op not in reached else None


def _agreements(case: Case) -> dict[str, float]:
    """For each parameter that is updated, the share of its numbers that move downhill."""
    graph, places, afterwards = case.graph, [case.start], case.trace.parameters[1:2]
    if case.evidence.update_is_replayable:
        starts = [case.variables_at(theta) for theta in _places(case)]
        places = [graph.theta_of(each) for each in starts]
        ends = (next(graph.descend(each, batches=graph.batches[:1]))[0] for each in starts)
        afterwards = np.array([graph.theta_of(each) for each in ends])
    elif case.trace.steps[1] != 1:
        return {}
    on_one_batch = graph.on(graph.row_layout.rows_of(graph.batches[0]), graph.batches[:1])
    move = graph.layout.split(afterwards - places)
    slope, shares = graph.layout.split(on_one_batch.gradient(np.array(places))), {}
    for name in graph.parameters:
        size = np.nan_to_num(np.abs(slope[name]))
        clear = (size > 1e-4 * size.max()) & (move[name] != 0) & np.isfinite(move[name])
        if clear.any():
            shares[name] = float(np.mean(move[name][clear] * slope[name][clear] < 0))
    return shares


def _places(case: Case) -> Array:
    """Enough of them, and far enough apart, that each gradient takes both signs."""
    random, bowl, size = np.random.default_rng(0), case.evidence.bowl, len(case.start)
    draws = random.normal(size=(PLACES if size < 50 else 2, size))
    if not bowl:
        return case.start + draws * (0.3 if case.parts.hidden_layers else 2.0)
    excess = bowl.excess(case.trace.parameters[case.trace.during(0.7)])
    if np.ptp(excess) < 1e-3 * excess[-1]:  # it has come to rest in the wrong place: look there
        return case.end + 0.3 * draws * np.abs(bowl.optimum - case.end).mean()
    # In a narrow valley nearly every gradient points across it. Here they point all ways.
    curvature = bowl.design.T @ bowl.design
    away = draws @ np.linalg.inv(curvature + 1e-3 * np.trace(curvature) * np.eye(size))
    away /= np.linalg.norm(away, axis=1, keepdims=True)
    return bowl.optimum + away * np.linalg.norm(1 + np.abs(bowl.optimum))


def _ops_of_the_update(case: Case, variables: list[Op]) -> list[Op]:
    """Those that serve these variables' updates and not the loss, in order, ending in the writes."""
    writes = [write for variable in variables for write in case.parts.writes(variable)]
    own = ancestors(writes) - set(case.parts.forward)
    fed = descendants(case.parts.forward, case.graph.flow.ops)
    return [op for op in case.graph.flow.ops if op in own and (op in fed or op in writes)] or variables
