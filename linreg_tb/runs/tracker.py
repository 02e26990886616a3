"""Follow a descent as it runs: keep its path, and say when it is over."""

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.trace import Steps, Trace, kept_steps
from linreg_tb.quadratic.bowl import Bowl

BLOWN_UP = 1e12  # times the first loss: far beyond any overshoot that comes back
ARRIVED = 1e-9  # the relative error of every coefficient


class Tracker:
    """Only kept steps are looked at, so a run ends at the same step however its updates are delivered."""

    def __init__(
        self, bowl: Bowl, start: Array, total: int, stop_at_optimum: bool, first_step: int = 0
    ) -> None:
        self._bowl, self._stop_at_optimum = bowl, stop_at_optimum
        self._wanted = kept_steps(total)
        self._next = first_step + 1  # a position in `_wanted`
        self._latest = start
        self._kept = [self._measured(np.array([first_step]), start[None])]
        self._ceiling = BLOWN_UP * float(max(self._kept[0].loss[0], np.sum(bowl.target**2)))
        self.count = first_step
        self.blew_up = not np.isfinite(self._kept[0].loss[0])
        self.arrived = False

    @property
    def going(self) -> bool:
        return not (self.blew_up or self.arrived)

    def add(self, path: Array) -> None:
        """Take the parameters after each of the next updates, one a row."""
        before, self._latest = self.count, path[-1]
        self.count += len(path)
        if self._next < len(self._wanted) and self.count >= self._wanted[self._next]:
            end = int(np.searchsorted(self._wanted, self.count, side="right"))
            steps, self._next = self._wanted[self._next : end], end
            self._keep(steps, path[steps - before - 1])

    def trace(self, final: bool = True) -> Trace:
        """The kept steps. The final trace also ends with the very last step."""
        parts = list(self._kept)
        if final and self.going and self.count > parts[-1].steps[-1]:
            parts.append(self._measured(np.array([self.count]), self._latest[None]))
        return Trace(
            *(np.concatenate([getattr(part, name) for part in parts]) for name in ("steps", "seen", "loss"))
        )

    @np.errstate(all="ignore")
    def _measured(self, steps: Steps, seen: Array) -> Trace:
        return Trace(steps, seen, self._bowl.loss(seen))

    @np.errstate(all="ignore")
    def _keep(self, steps: Steps, seen: Array) -> None:
        part = self._measured(steps, seen)
        blown = ~(np.isfinite(part.loss) & (part.loss <= self._ceiling))
        over = blown | (self._bowl.gap(seen, floor=1e-5) <= ARRIVED) if self._stop_at_optimum else blown
        if over.any():
            end = int(over.argmax()) + 1
            part = Trace(steps[:end], seen[:end], part.loss[:end])
            self.count = int(steps[end - 1])
            self.blew_up, self.arrived = bool(blown[end - 1]), not blown[end - 1]
        self._kept.append(part)
