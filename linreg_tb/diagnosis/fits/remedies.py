"""The smallest change of options that mends a squared-error run. Each is tried first, by formula."""

import math
from collections.abc import Iterator
from dataclasses import asdict, dataclass, replace
from typing import Any

from linreg_tb.core.dataset import Array
from linreg_tb.diagnosis.fits.own_batches import outlook_of
from linreg_tb.diagnosis.symptoms import WORTH_WAITING, roughly
from linreg_tb.models.squared import SquaredProblem
from linreg_tb.quadratic.outlook import SWINGING
from linreg_tb.quadratic.tuning import rounded, tune

SOON_ENOUGH = 5_000  # steps: a remedy that needs more gives way to a stronger one
_STRONGER = {"none": ["standard", "whiten"], "standard": ["whiten"], "whiten": []}


@dataclass(frozen=True)
class Remedy:
    options: dict[str, Any]  # none if nothing worked
    steps: int = 0  # that it needs
    noisy: bool = False  # whether it keeps mini-batches

    @property
    def proof(self) -> str:
        if not self.options:
            return ""
        reaches = "comes as close as its batches allow" if self.noisy else "converges"
        return f"With the cure, it {reaches} in about {roughly(self.steps)} steps"


def remedy(problem: SquaredProblem, start: Array, rescale: bool = False, **changes: Any) -> Remedy:
    """`changes`, with a good rate for them, and with scaling and more epochs if those are needed too."""
    now, tried = problem.settings, []
    patience = min(max(SOON_ENOUGH, max(now.epochs, 30) * problem.batches_per_epoch), WORTH_WAITING)
    for other in _candidates(problem, rescale, changes):
        needed = outlook_of(other).steps_from(start)
        if needed is not None and needed <= WORTH_WAITING:
            tried.append((needed, other))
            if needed <= patience:
                break
    if not tried and now.batch_size and "batch_size" not in changes:
        return remedy(problem, start, rescale, **changes, batch_size=problem.rows)
    if not tried:
        return Remedy({})
    needed, other = min(tried, key=lambda each: each[0])
    new = other.settings
    options = {
        key: value for key, value in {**changes, "scale": new.scale}.items() if value != getattr(now, key)
    }
    options["lr"] = new.lr
    if now.momentum or new.momentum:  # even if it stays: a given rate turns a chosen momentum off
        options["momentum"] = new.momentum
    epochs = _enough_epochs(other, needed)
    if epochs > (new.epochs if now.stop_at_optimum else now.epochs):
        options["epochs"] = epochs
    return Remedy(options, needed, bool(new.batch_size))


def more_epochs(problem: SquaredProblem, steps: int) -> Remedy:
    epochs = _enough_epochs(problem, steps)
    return Remedy({"epochs": epochs}, steps, bool(problem.settings.batch_size))


def _enough_epochs(problem: SquaredProblem, steps: int) -> int:
    """With a margin, since a count of steps is an estimate."""
    enough = max(2 * steps, SWINGING) if problem.settings.batch_size else 1.2 * max(steps, 1)
    return math.ceil(rounded(enough / problem.batches_per_epoch, up=True))


def _candidates(problem: SquaredProblem, rescale: bool, changes: dict[str, Any]) -> Iterator[SquaredProblem]:
    """The least change first."""
    now = problem.settings
    kept = {
        key: value for key, value in asdict(now).items() if key not in ("lr", "epochs", "stop_at_optimum")
    }
    stronger = _STRONGER[now.scale]
    for scale in stronger if rescale and stronger else [now.scale, *stronger]:
        # A momentum that suits a narrow valley swings for ever in a round one.
        keep = not now.adaptive and (scale == now.scale or now.momentum <= 0.95)
        for momentum in dict.fromkeys([now.momentum if keep else 0.0, 0.0]):
            given = {**kept, **changes, "scale": scale, "momentum": momentum}
            settings, bowl = tune(given, problem.train.moments, problem.train.X)
            yield replace(problem, settings=settings, bowl=bowl)
