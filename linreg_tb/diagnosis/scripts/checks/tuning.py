"""The rate, the units and the number of steps. Each is blamed only if changing it cures the run."""

import math
from collections.abc import Iterable

import numpy as np

from linreg_tb.core.finding import Finding, Level
from linreg_tb.core.wording import number
from linreg_tb.diagnosis.scripts.anatomy import fault, line_of
from linreg_tb.diagnosis.scripts.case import GOOD, NO_PATTERN, Case
from linreg_tb.diagnosis.scripts.checks.sizes import Rescaling, rescalings
from linreg_tb.diagnosis.scripts.checks.units import killed_units
from linreg_tb.diagnosis.scripts.evidence import Rate
from linreg_tb.diagnosis.scripts.trials import FAILED, Trial, Trials
from linreg_tb.graphs.ops import Op
from linreg_tb.quadratic.tuning import rounded

USUAL_RATES = (0.1, 0.01)
TOO_SHORT_TO_JUDGE = 50  # steps


def unscaled(case: Case, trials: Trials) -> Finding | None:
    for rescaling in rescalings(case):
        scaled = _best_on(rescaling, case, trials)
        if not trials.cures(scaled):
            continue
        by_rate = _best_rate(case, trials)
        as_good = trials.best(by_rate, scaled) is by_rate
        # Where either would do, the rate is to blame if it is not far off, or would be wrong in any units.
        near = 0.005 < by_rate.factor < (20 if rescaling.kind == "unscaled-target" else 200)
        if as_good and (near or scaled.factor != 1):
            return None
        cause = f"{rescaling.cause}. The run ends with {case.result.words}"
        remedy = rescaling.remedy + (f", with {_rate(case, scaled)}" if scaled.factor != 1 else "")
        op = rescaling.input
        return Finding(rescaling.kind, _level(case), cause, remedy, line_of(op), op.name, scaled.proof)
    return None


def wrong_rate(case: Case, trials: Trials, exact_cause: str = "") -> Finding | None:
    """`exact_cause` is what theory says of a rate over the limit."""
    trial, rate = _best_rate(case, trials), case.evidence.rate
    helps = _helps(case, trials, trial)
    if not (helps or exact_cause):
        return None
    named, line = (f"The rate {number(rate.value)}", rate.line) if rate else ("The rate", None)
    remedy, proof = (_rate(case, trial), trial.proof) if helps else ("", "")
    options = {"lr": _new_rate(rate, trial)} if rate and helps else {}
    if trial.factor > 1 and not exact_cause:
        cause = f"{named} makes the steps so short that {case.steps:,} of them end with {case.result.words}"
        well_on_its_way = case.shortfall < 0.7 and trials.cures(trials.of_rate(10.0))
        level = "remark" if well_on_its_way else _level(case, trial.factor)
        return Finding("rate-too-low", level, cause, remedy, line, proof=proof, options=options)

    cause = exact_cause or f"{named} makes the steps overshoot, and the run ends with {case.result.words}"
    cause += killed_units(case)
    total, rows = _summing(case), case.graph.row_layout.count(case.graph.batches[0])
    if total and rows > 1:
        cause += f". The loss is a sum over {rows:,} rows, and so that many times steeper than their mean"
        mean = trials.of_rate(1 / rows)
        if trials.cures(mean) and trials.best(mean, trial) is mean:
            return fault(
                "rate-too-high", total, cause, "the mean of the rows' losses, tf.reduce_mean", mean.proof
            )
    level = "fault" if case.failed or exact_cause or case.result.loss > case.trace.loss[0] else "remark"
    return Finding("rate-too-high", level, cause, remedy, line, proof=proof, options=options)


def too_few_steps(case: Case, trials: Trials) -> Finding | None:
    if not _steady(case):
        return None
    times = 4 if case.steps >= TOO_SHORT_TO_JUDGE else 10 * math.ceil(TOO_SHORT_TO_JUDGE / max(case.steps, 1))
    trial = trials.of_more_steps(times)
    if not trials.cures(trial):
        return None
    cause = f"The loss was still falling when the run stopped, with {case.result.words}"
    remedy = f"{number(trial.steps / case.steps, 2)} times as many epochs"
    proof = f"Carried on to {trial.steps:,} steps, it reaches {trial.result.words}"
    return Finding("too-few-steps", "remark", cause, remedy, proof=proof)


def _helps(case: Case, trials: Trials, trial: Trial) -> bool:
    """The script's own loss must fall: a quantile's aims off the middle, so a worse descent may miss less."""
    tried, run, trace = trial.result, case.result, case.trace
    if trial.factor < 1 and run.miss > 10:
        return bool(tried.loss < trace.loss[0]) or trials.cures(trial)
    if trial.factor < 1 and case.erratic:  # where such a run happens to end says little
        usual = np.median(trace.loss[trace.during(0.5)])
        if 0 < tried.loss < usual / 2 and tried.miss < min(run.miss + GOOD, NO_PATTERN):
            return True
    return trials.cures(trial) and tried.loss < run.loss


def _level(case: Case, factor: float = 1.0) -> Level:
    """A run of a few steps is only a sketch, unless no sensible number of them would do."""
    sketch = case.steps < TOO_SHORT_TO_JUDGE and _steady(case) and factor < 1_000
    return "fault" if case.failed and not sketch else "remark"


def _rate(case: Case, trial: Trial) -> str:
    if case.evidence.rate:
        return f"a rate of {number(_new_rate(case.evidence.rate, trial))}"
    if trial.factor > 1:
        return f"a rate {number(trial.factor)} times larger"
    return f"a rate {number(1 / trial.factor)} times smaller"


def _new_rate(rate: Rate, trial: Trial) -> float:
    return float(f"{rate.value * trial.factor:.3g}")


def _steady(case: Case) -> bool:
    """Whether the loss fell, and never rose by much."""
    loss = case.trace.loss
    rise = np.max(loss - np.minimum.accumulate(loss))
    return not case.diverged and bool(rise <= 0.2 * (loss[0] - loss[-1]) + 1e-4 * abs(loss[0]))


def _best_rate(case: Case, trials: Trials) -> Trial:
    loss, rate, limit = case.trace.loss, case.evidence.rate, trials.limit
    lower = [0.3, 0.1, 0.03, *(10.0**-power for power in range(2, 12))]
    if limit and rate and rate.value >= limit:
        lower = [rounded(share * limit) / rate.value for share in (0.5, 0.15, 0.03)]
    elif not case.diverged:
        lower = [0.1, 0.01, 0.001, 0.0001]
    # The first steps lower the loss in proportion to the rate, so a run that hardly moved needs a leap.
    fallen = abs(loss[0] - loss[-1]) / abs(loss[0]) if np.isfinite(loss[-1]) and loss[0] else 1.0
    first = int(np.clip(-math.log10(fallen + 1e-5), 1, 5))
    higher = [10.0**power for power in range(first, first + 7)]
    if limit and rate:
        near_the_limit = rounded(0.5 * limit) / rate.value
        higher = [each for each in higher if each < near_the_limit]
        if near_the_limit > 3:
            higher.append(near_the_limit)
    if case.diverged:
        return _climb(case, trials, lower)
    if case.erratic:
        calmest = min(map(trials.of_rate, lower[:3]), key=lambda each: each.result.loss)
        if _helps(case, trials, calmest):
            return calmest
    # A rate far too high may look steady too: one wild step, and then every unit is stuck.
    likely, unlikely = (higher, lower) if _steady(case) else (lower, higher[:2])
    trial = _climb(case, trials, likely)
    return trial if trials.cures(trial) else trials.best(trial, _climb(case, trials, unlikely))


def _climb(case: Case, trials: Trials, factors: Iterable[float]) -> Trial:
    """Go on while it gets better, or while a falling rate is still large."""
    best, rate = FAILED, case.evidence.rate
    for factor in factors:
        trial = trials.of_rate(factor)
        still_large = best.result.miss >= 10 or (rate and rate.value * factor > USUAL_RATES[-1])
        if trial.result.miss < best.result.miss:
            best = trial
        elif trials.cures(best) or (factor > 1 and trial is FAILED) or (factor < 1 and not still_large):
            break
        if best.result.miss < case.aim + GOOD:
            break
    return best


def _best_on(rescaling: Rescaling, case: Case, trials: Trials) -> Trial:
    """With the script's own rate if that works. It may have been bent to suit the units."""
    rate = case.evidence.rate
    others = [usual / rate.value for usual in USUAL_RATES] if rate and rate.value > 0 else [100.0, 0.1]
    for factor in (1.0, *(each for each in others if not 0.5 < each < 2)):
        trial = trials.run(rescaling.graph, factor=factor)
        if trials.cures(trial):
            break
    return trial


def _summing(case: Case) -> Op | None:
    """The op that adds up the rows' losses, if the loss of twice the rows is twice as large."""
    graph = case.graph
    if not case.roles or case.evidence.settings.optimizer in ("adam", "rmsprop", "adagrad"):
        return None
    ops = [op for op in case.parts.after_meeting if op in case.parts.learned]
    if any(op.type == "Mean" for op in ops) and graph.objective.shape == ():
        return None
    if any("Div" in op.type for op in ops[-3:]):
        return None
    sums = [op for op in ops if op.type in ("Sum", "L2Loss")]
    if sums:
        return sums[-1]
    return graph.objective.op if graph.objective.shape else None  # a gradient adds up a loss for each row
