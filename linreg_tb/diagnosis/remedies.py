"""The smallest change of settings that theory expects to work."""

import math
from dataclasses import asdict
from typing import Any

from linreg_tb.quadratic.outlook import steps_to_converge
from linreg_tb.quadratic.problem import Problem
from linreg_tb.quadratic.tuning import batch_share, rounded, tune

PATIENCE = 5_000  # steps: a remedy that needs more gives way to a stronger one


def remedy(problem: Problem, start: Any, rescale: bool = False, **changes: Any) -> dict[str, Any]:
    """`changes`, with a good rate for them, and with scaling and more epochs if those are needed too."""
    now = problem.settings
    kept = {
        key: value for key, value in asdict(now).items() if key not in ("lr", "epochs", "stop_at_optimum")
    }
    stronger = {"none": ["standard", "whiten"], "standard": ["whiten"], "whiten": []}[now.scale]
    for scale in stronger if rescale and stronger else [now.scale, *stronger]:
        settings, bowl = tune({**kept, **changes, "scale": scale}, problem.train.moments, problem.train.X)
        rate = settings.lr * batch_share(settings, problem.rows)
        needed = None if settings.adaptive else steps_to_converge(bowl, start, rate, settings.momentum)
        per_epoch = settings.batches_per_epoch(problem.rows)
        if (needed or math.inf) <= max(PATIENCE, now.epochs * per_epoch):
            break
    options = {**changes, "scale": scale, "lr": settings.lr}
    epochs = enough_epochs(needed, per_epoch) if needed else settings.epochs
    if epochs > now.epochs and not now.stop_at_optimum:
        options["epochs"] = epochs
    return {key: value for key, value in options.items() if key == "lr" or value != getattr(now, key)}


def enough_epochs(steps: int, per_epoch: int) -> int:
    """With a margin, since a count of steps is an estimate."""
    return math.ceil(rounded(1.2 * steps / per_epoch, up=True))
