"""How the descent of a bowl stands, and how far it still has to go."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.dataset import Array
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Steps, Trace
from linreg_tb.quadratic.bowl import Bowl
from linreg_tb.quadratic.stability import MiniBatches
from linreg_tb.quadratic.table_bowl import TableBowl

CONVERGED = 1e-4  # every coefficient is right to four digits
ZERO = 1e-10  # of the size at which a coefficient would explain all of y: less is rounding
SWINGING = 200  # steps: for so long, an optimiser may still swing from its first overshoot
_HORIZONS = np.unique(np.geomspace(1, 1e18, 400).astype(np.int64))

# plain: a fixed rate, with or without momentum, which formulas can follow.
# adaptive: steps of about the rate's length. fading: steps that shrink by themselves.
Stepping = Literal["plain", "adaptive", "fading", "unknown"]


def stepping_of(settings: Settings) -> Stepping:
    if settings.optimizer == "unknown":
        return "unknown"
    if settings.optimizer == "adagrad":
        return "fading"
    return "adaptive" if settings.adaptive else "plain"


def coefficients(bowl: Bowl, theta: Array) -> tuple[Array, Array, Array]:
    """In the reader's units: those reached, those of the optimum, and the relative error of each.

    A coefficient of zero has no digits to get right. It is measured against a hundredth of the size at
    which it would explain all of y.
    """
    if isinstance(bowl, TableBowl):
        reached = bowl.scaling.to_units(theta)
        exact = bowl.exact.nearest(reached)
        whole, spread = bowl.moments.y_spread, np.append(bowl.exact.spread, 1.0)
    else:
        reached, exact = theta, bowl.nearest(theta)
        whole = math.sqrt(bowl.target @ bowl.target + abs(bowl.floor))
        spread = np.linalg.norm(bowl.design, axis=0).clip(1e-100)
    unit = (whole or 1.0) / spread
    size = np.where(np.abs(exact) > ZERO * unit, np.abs(exact), unit / 100)
    return reached, exact, np.abs(reached - exact) / size


def gap(bowl: Bowl, theta: Array) -> Array:
    return coefficients(bowl, theta)[2].max(axis=-1)


def arrived(bowl: Bowl, theta: Array) -> NDArray[np.bool_]:
    only_rounding = bowl.excess(theta) <= 1e-28 * np.sum(bowl.target**2)
    return only_rounding | (gap(bowl, theta) <= CONVERGED)


@np.errstate(all="ignore")
def steps_to_converge(bowl: Bowl, start: Array, lr: float, momentum: float) -> int | None:
    """For full-batch descent from rest."""
    away = ~arrived(bowl, bowl.forecast(start, lr, momentum, _HORIZONS))
    if away[-1] or lr >= bowl.lr_limit(momentum):
        return None
    return int(_HORIZONS[np.flatnonzero(away).max(initial=-1) + 1])


@dataclass(frozen=True, eq=False)
class Outlook:
    """One way of descending one bowl."""

    bowl: Bowl
    stepping: Stepping
    rate: float = math.nan
    momentum: float = 0.0
    share: float = 1.0  # a batch's gradient as a share of the bowl's: less than 1 for a summed loss
    batches: MiniBatches | None = None  # None: each step takes all the rows

    @cached_property
    def limit(self) -> float | None:
        """Every rate below this is stable on these batches."""
        if self.stepping != "plain":
            return None
        full = self.bowl.lr_limit(self.momentum) / self.share
        return self.batches.limit(self.momentum, full) if self.batches else full

    def verdict(self, trace: Trace) -> str:
        if not np.isfinite(trace.loss[-1]):
            return "diverged"
        if arrived(self.bowl, trace.parameters[-1]):
            return "converged"
        if self._grows(trace):
            return "diverged"
        if self.stepping == "plain" and not self.batches:
            return "stopped_early"  # a loss that rises is momentum's overshoot, and it will come back
        if self._leaps(trace):
            return "erratic"
        return "noise_floor" if self._only_jitters(trace) else "stopped_early"

    def steps_from(self, theta: Array) -> int | None:
        """About how many steps would converge, but for the noise of batches. None if no formula says."""
        if self.limit is None or self.rate >= self.limit:
            return None
        return steps_to_converge(self.bowl, theta, self.rate * self.share, self.momentum)

    def steps_left(self, trace: Trace) -> int | None:
        if self.stepping == "plain":
            return self.steps_from(trace.parameters[-1])
        if self.batches or self.stepping == "unknown":
            return None
        # There is no formula for these optimisers: assume that the recent pace holds.
        half = min(np.searchsorted(trace.steps, trace.steps[-1] // 2), len(trace) - 1)
        before, now = gap(self.bowl, trace.parameters[[half, -1]])
        if not CONVERGED < now < 0.999 * before:
            return None
        steps = int(trace.steps[-1] - trace.steps[half])
        return math.ceil(steps * math.log(now / CONVERGED) / math.log(before / now))

    def forecast(self, start: Array, steps: Steps) -> Array:
        """The path of plain descent, without the noise of batches."""
        return self.bowl.forecast(start, self.rate * self.share, self.momentum, steps)

    def _grows(self, trace: Trace) -> bool:
        loss = trace.loss
        if self.stepping == "unknown":
            return bool(loss[-1] > 100 * max(loss[0], np.sum(self.bowl.target**2)))
        if self.limit is None or self.rate <= self.limit or loss[-1] <= loss.min():
            return False
        return not self.batches or self.batches.run_away(self.rate, self.momentum)

    def _noise(self, trace: Trace) -> Array:
        """The loss that straying from the noiseless path adds, at each step."""
        expected = self.forecast(trace.parameters[0], trace.steps - trace.steps[0])
        return self.bowl.excess(trace.parameters - expected + self.bowl.optimum)

    def _leaps(self, trace: Trace) -> bool:
        """Whether the loss, late in the run, still jumps far above the least."""
        excess, late = self.bowl.excess(trace.parameters), trace.during(0.5)
        rise = excess - np.minimum.accumulate(excess)
        far = max(2 * self.bowl.least_loss, 0.05 * excess[0])
        if self.stepping == "plain":
            rise = np.minimum(rise, self._noise(trace))
        elif trace.steps[-1] < SWINGING:
            far = max(far, 2 * excess[0])
        return bool(rise[late].max() > far)

    def _only_jitters(self, trace: Trace) -> bool:
        """Whether what is left of the way is small beside the jitter, and the jitter does not shrink."""
        late, earlier = trace.during(0.75), trace.during(0.4, 0.75)
        if min(late.sum(), earlier.sum()) < 4 or self.stepping == "fading":
            return False
        if self.stepping == "plain":
            jitter = self._noise(trace)
            centre = self.forecast(trace.parameters[0], trace.steps[-1:] - trace.steps[0])[0]
        elif trace.steps[-1] < SWINGING:
            return False
        else:
            jitter = self.bowl.excess(trace.parameters)
            centre = trace.parameters[late].mean(axis=0)
        level = np.mean(jitter[late])
        if trace.steps[-1] < SWINGING and level > self.bowl.least_loss:
            return False  # so much jitter is usually an echo of the start, and dies away
        return bool(self.bowl.excess(centre) < level / 2 and level > np.median(jitter[earlier]) / 3)
