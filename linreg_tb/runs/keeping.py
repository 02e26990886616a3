"""Which steps of a descent are kept, and when it is over."""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.dataset import Array
from linreg_tb.core.landscape import Landscape
from linreg_tb.core.trace import MOST_POINTS, Steps, Trace, kept_steps
from linreg_tb.runs.patience import Patience

HOPELESS = 1e12  # times the first loss: far beyond any overshoot that comes back
KEPT_NUMBERS = 24_000_000  # of all the kept steps together, so a large model keeps fewer
FEWEST_POINTS = 3
COSTLY = 5e6  # multiply-adds for one loss


class KeptSteps:
    """Only kept steps are looked at, so a run ends at the same step however its updates are delivered."""

    def __init__(
        self,
        start: Array,
        total: int,
        landscape: Landscape | None = None,
        first_step: int = 0,
        arrived: Callable[[Array], NDArray[np.bool_]] | None = None,
        patience: Patience | None = None,
        most: int = MOST_POINTS,
    ) -> None:
        """A watched script's `landscape` is set later, once its rows have been seen."""
        self.landscape, self._has_arrived, self._patience = landscape, arrived, patience
        self._room = max(FEWEST_POINTS, KEPT_NUMBERS // len(start))
        self._wanted = kept_steps(total, min(most, 8 * self._room))
        self._next = int(np.searchsorted(self._wanted, first_step, side="right"))  # a place in `_wanted`
        self._measured: list[Trace] = []
        self._waiting = [(first_step, start)]  # kept, but their loss is not worked out yet
        self._start, self._latest, self.count = start, (first_step, start), first_step
        self.blew_up = self._arrived = False

    @property
    def going(self) -> bool:
        return not (self.blew_up or self._arrived or (self._patience and self._patience.ran_out))

    @property
    def best_step(self) -> int | None:
        """The one with the least test loss, if that is watched."""
        return min(self._patience.best[0], self.count) if self._patience and self._patience.best else None

    def wants(self, step: int) -> bool:
        return self.going and self._next < len(self._wanted) and step >= self._wanted[self._next]

    def add(self, step: int, theta: Array, keep: bool = False) -> None:
        """Take one step of a loop that is only watched. It may skip those that are not wanted."""
        self._latest, self.count = (step, theta), step
        if self.wants(step) or (keep and self.going):
            self._next = int(np.searchsorted(self._wanted, step, side="right"))
            self._waiting.append((step, theta))
            self.blew_up = not np.isfinite(theta).all()
            self._make_room()

    def extend(self, path: Array) -> None:
        """Take the parameters after each of the next updates, one a row, of a loop that can be stopped."""
        before = self.count
        if self._patience:
            path = self._patience.cut(before, path)
        self.count += len(path)
        self._latest = (self.count, path[-1])
        if self._next < len(self._wanted) and self.count >= self._wanted[self._next]:
            end = int(np.searchsorted(self._wanted, self.count, side="right"))
            steps, self._next = self._wanted[self._next : end], end
            self._keep_until_over(steps, path[steps - before - 1])
            self._make_room()

    def trace(self, with_latest: bool = True) -> Trace:
        self._measure_waiting()
        self._measured = [Trace.joined(self._measured)]
        (kept,) = self._measured
        if not with_latest:
            return kept
        for step, theta in filter(None, [self._latest, self._patience.best if self._patience else None]):
            if step <= self.count and step not in kept.steps:
                kept = Trace.joined([kept, self._with_loss(np.array([step]), theta[None])])
        return kept[np.argsort(kept.steps)] if self._patience else kept

    @np.errstate(all="ignore")
    def _with_loss(self, steps: Steps, path: Array) -> Trace:
        assert self.landscape
        return Trace(steps, path, self.landscape.loss(path))

    def _measure_waiting(self) -> None:
        if self._waiting:
            steps, path = zip(*self._waiting, strict=True)
            self._measured.append(self._with_loss(np.array(steps), np.array(path)))
            self._waiting = []

    @np.errstate(all="ignore")
    def _keep_until_over(self, steps: Steps, path: Array) -> None:
        gauge, ceiling = self._gauge
        part = Trace(steps, path, gauge.loss(path))
        blown = ~(np.isfinite(part.loss) & (part.loss <= ceiling))
        over = blown | self._has_arrived(path) if self._has_arrived else blown
        if over.any():
            part = part[: int(over.argmax()) + 1]
            self.count = int(part.steps[-1])
            self._latest = (self.count, part.parameters[-1])
            self.blew_up = bool(blown[len(part) - 1])
            self._arrived = not self.blew_up
        if gauge is self.landscape:
            self._measure_waiting()
            self._measured.append(part)
        else:
            self._waiting += zip(part.steps.tolist(), part.parameters, strict=True)

    @cached_property
    def _gauge(self) -> tuple[Landscape, float]:
        """What tells a blow-up, and its loss that counts as one.

        Of many rows a sample tells it as well. The real losses then wait, as one pass gives many at once.
        """
        assert self.landscape
        gauge = self.landscape.rough() if self.landscape.cost > COSTLY else self.landscape
        return gauge, HOPELESS * gauge.loss(np.array([self._start, 0 * self._start])).max()

    def _make_room(self) -> None:
        """Past the room, drop a quarter: the steps that are nearest the one before, on a log scale."""
        if self._room >= MOST_POINTS or len(self._waiting) + sum(map(len, self._measured)) <= self._room:
            return
        steps = np.concatenate(
            [*(part.steps for part in self._measured), [step for step, _ in self._waiting]]
        )
        staying = np.arange(len(steps))
        while len(staying) > max(FEWEST_POINTS, self._room * 3 // 4):
            spans = np.log(steps[staying][2:] + 10) - np.log(steps[staying][:-2] + 10)
            staying = np.delete(staying, 1 + int(spans.argmin()))
        self._measured = [part[np.isin(part.steps, steps[staying])] for part in self._measured]
        self._waiting = [(step, theta) for step, theta in self._waiting if step in steps[staying]]
