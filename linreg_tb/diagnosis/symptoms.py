"""What can be said of any descent, whoever's loop it is."""

from collections.abc import Sequence

import numpy as np

from linreg_tb.core.dataset import Array, Dataset
from linreg_tb.core.finding import Diagnosis, Finding
from linreg_tb.core.trace import Trace
from linreg_tb.core.wording import number
from linreg_tb.quadratic.outlook import Outlook, coefficients, gap

BLOWN_UP = 100  # times the first loss
WORTH_WAITING = 200_000  # steps: no more are ever advised
UNSTABLE = ("diverged", "erratic")


@np.errstate(all="ignore")
def standing(outlook: Outlook, trace: Trace, known: str | None = None) -> Diagnosis:
    """A diagnosis with no findings yet."""
    verdict = known or outlook.verdict(trace)
    distance = float(gap(outlook.bowl, trace.parameters[-1]))
    if verdict == "running" and outlook.batches:  # the training waits meanwhile, and batches take a while
        return Diagnosis(verdict, gap=distance)
    left = 0 if verdict == "converged" else None
    if verdict in ("running", "interrupted", "stopped_early"):
        left = outlook.steps_left(trace)
    limit = outlook.limit
    if limit and verdict == "diverged":
        limit = min(limit, outlook.rate)  # a long run may meet worse batches than were followed
    return Diagnosis(verdict, limit, distance, left)


def verdict_by_loss(trace: Trace) -> str:
    """Where no optimum is known."""
    loss = trace.loss
    late, earlier = loss[trace.during(0.8)], loss[trace.during(0.5, 0.8)]
    if not np.isfinite(loss[-1]):
        return "diverged"
    sunk = loss[-1] < -1e4 * max(abs(loss[0]), 1)  # a loss with no floor
    if sunk or (loss[-1] > BLOWN_UP * abs(loss[0]) and loss[-1] == loss.max()):
        return "diverged"
    fallen = loss[0] - loss.min()
    tail = loss[-max(2, trace.during(0.9).sum()) :]
    if tail.max() - loss.min() < 1e-5 * fallen:  # a script may stop as soon as it arrives
        return "settled"
    if min(len(late), len(earlier)) < 2:
        return "stopped_early"
    if late.max() - loss.min() > max(0.5 * fallen, 0.5 * abs(loss.min())):
        return "erratic"
    gain = np.median(earlier) - np.median(late)
    still_falling = gain > min(0.02 * fallen, max(0.03 * abs(loss[-1]), 1e-4 * fallen))
    return "stopped_early" if still_falling else "settled"


def symptom_of(
    outlook: Outlook, trace: Trace, diagnosis: Diagnosis, names: Sequence[str], summed_rows: int = 0
) -> Finding | None:
    """What is amiss, with no remedy yet. `names` are the coefficients' own."""
    bowl, verdict, limit = outlook.bowl, diagnosis.verdict, diagnosis.lr_limit
    if verdict == "converged":
        return None
    if limit and outlook.rate >= limit and (verdict == "diverged" or not outlook.batches):
        return Finding("rate-too-high", "fault", _overshooting(outlook, limit, summed_rows))
    if verdict in UNSTABLE:
        return Finding("rate-too-high", "fault", unstable(outlook.rate, trace, verdict, bowl.least_loss))
    if verdict == "noise_floor":
        excess = bowl.excess(trace.parameters[trace.during(0.75)]).mean()
        return Finding("jitter", "remark", jittering(excess, batched=bool(outlook.batches)))

    cause, left = stopped_short(names, *coefficients(bowl, trace.parameters[-1])), diagnosis.steps_left
    if left and outlook.stepping == "plain":
        aim = "come as close as its batches allow" if outlook.batches else "close the gap"
        cause += f", and about {roughly(left)} more steps would {aim}"
    far = trace.loss[-1] > 2 * bowl.least_loss and (left is None or left > 100 * trace.steps[-1])
    unlearned = bowl.excess(trace.parameters[-1]) > 0.01 * bowl.excess(trace.parameters[0])
    return Finding("too-few-steps", "fault" if far and unlearned else "remark", cause)


def over_the_limit(rate: float, limit: float, batched: bool = False) -> str:
    times = f"{number(rate / limit)} times" if rate > 1.005 * limit else "not below"
    own = " for these batches" if batched else ""
    return f"The rate {number(rate)} is {times} the largest stable rate{own}, {number(limit)}"


def unstable(rate: float, trace: Trace, verdict: str, least: float | None) -> str:
    too_large = f"The rate {number(rate)} is too large"
    if verdict == "diverged":
        return f"{too_large}: the loss ends far above where it began"
    leap = trace.loss[trace.during(0.5)].max()
    floor = "" if least is None else f", where the least is {number(least)}"
    return f"{too_large}: in the second half of the run the loss still leaps to {number(leap)}{floor}"


def jittering(excess: float, batched: bool) -> str:
    above = f"the loss about {number(excess, 2)} above the least possible"
    if batched:
        return f"Each batch pulls its own way, which keeps {above} however long it runs"
    return f"This optimiser does not shorten its steps near the optimum, which keeps {above}"


def stopped_short(names: Sequence[str], reached: Array, exact: Array, errors: Array) -> str:
    """Of the coefficient with the largest relative error."""
    worst = int(errors.argmax())
    digits = 3 if errors[worst] > 0.02 else 6
    best = 0 if abs(exact[worst]) < 1e-9 * abs(reached[worst]) else exact[worst]
    return (
        f"Descent stopped with {names[worst]} at {number(reached[worst], digits)}, "
        f"where its optimum is {number(best, digits)}"
    )


def coefficient_names(data: Dataset) -> list[str]:
    return [*(f"the weight of {name}" for name in data.encoding.names), "b"]


def roughly(count: float) -> str:
    return number(float(f"{count:.2g}"))


def _overshooting(outlook: Outlook, limit: float, summed_rows: int) -> str:
    cause = over_the_limit(outlook.rate, limit, batched=bool(outlook.batches))
    if summed_rows > 1:
        cause += f" (a loss summed over {summed_rows:,} rows is that many times steeper than their mean)"
    if outlook.batches:
        return f"{cause}, so the steps overshoot by more and more"
    how_far = "more than" if outlook.rate > limit else "as much as"
    return f"{cause}, so each step overshoots by {how_far} the last"
