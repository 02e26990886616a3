"""More paths for a run's loss surface: those of other runs, and the one that theory predicts."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.trace import Trace, kept_steps
from linreg_tb.core.training import line_tags
from linreg_tb.quadratic.outlook import steps_to_converge
from linreg_tb.quadratic.scaling import Scaling
from linreg_tb.quadratic.table_bowl import TableBowl
from linreg_tb.quadratic.tuning import batch_share, stable_rate
from linreg_tb.runs.snapshot import Snapshot

OVERLAID_POINTS = 16_000  # shared among the runs: a few keep every point, and a large sweep is thinned
SHORTEST_FORECAST = 100  # steps, as a run that diverged at once leaves none to go by


def table_bowl(snapshot: Snapshot) -> TableBowl:
    assert isinstance(snapshot.bowl, TableBowl)
    return snapshot.bowl


@dataclass(frozen=True, eq=False)
class Track:
    """A descent, and the scaling that its parameters are for."""

    trace: Trace
    scaling: Scaling

    @classmethod
    def of(cls, snapshot: Snapshot) -> Self:
        return cls(snapshot.trace, Scaling(snapshot.arrays["centre"], snapshot.arrays["matrix"]))


@dataclass(frozen=True)
class Axes:
    """The plane in which a run's surface is drawn."""

    snapshot: Snapshot
    tags: tuple[str, str]
    scaled: bool

    @property
    def pair(self) -> list[int]:
        return [line_tags(self.snapshot.summary.w).index(tag) for tag in self.tags]

    def path(self, steps: Any, seen: Array) -> dict[str, Any]:
        bowl = table_bowl(self.snapshot)
        x, y = (seen if self.scaled else bowl.scaling.to_units(seen))[:, self.pair].T
        return {"steps": steps, "x": x, "y": y, "loss": bowl.loss(seen)}

    def moved(self, seen: Array, to: list[float]) -> Array:
        scaling = table_bowl(self.snapshot).scaling
        point = seen.copy() if self.scaled else scaling.to_units(seen)
        point[self.pair] = to
        return point if self.scaled else scaling.to_seen(point)


@np.errstate(all="ignore")
def overlays(axes: Axes, tracks: dict[str, Track]) -> list[dict[str, Any]]:
    """Each in this run's coordinates and measured by this run's loss, whatever its own were."""
    own, paths = table_bowl(axes.snapshot).scaling, []
    from_units = np.linalg.pinv(own.to_units(np.eye(len(own.centre) + 1)))
    for run, track in tracks.items():
        kept = track.trace.spread(OVERLAID_POINTS // len(tracks))
        seen, scaling = track.trace.parameters[kept], track.scaling
        if not (np.array_equal(scaling.matrix, own.matrix) and np.array_equal(scaling.centre, own.centre)):
            seen = scaling.to_units(seen) @ from_units
        paths.append({"run": run, **axes.path(track.trace.steps[kept], seen)})
    return paths


def forecast_defaults(snapshot: Snapshot) -> dict[str, Any]:
    settings, steps = snapshot.settings, snapshot.trace.steps
    return {
        "lr": settings.lr,
        "momentum": 0.0 if settings.adaptive else settings.momentum,
        "lastStep": int(steps[0] + max(steps[-1] - steps[0], SHORTEST_FORECAST)),
    }


@np.errstate(all="ignore")
def forecast(axes: Axes, lr: float, momentum: float, start: list[float]) -> dict[str, Any]:
    """Full-batch descent from the run's first point, or from `start` in the plane of the axes."""
    snapshot = axes.snapshot
    bowl, trace, limit = table_bowl(snapshot), snapshot.trace, _limit(snapshot, momentum)
    origin = axes.moved(trace.parameters[0], start) if start else trace.parameters[0]
    rate = lr * batch_share(snapshot.settings, snapshot.summary.rows)
    steps = kept_steps(forecast_defaults(snapshot)["lastStep"] - int(trace.steps[0]))
    if lr >= limit:
        outcome = "diverges" if lr > limit else "never settles"
    elif needed := steps_to_converge(bowl, origin, rate, momentum):
        outcome = f"converges in about {needed:,} step{'s' * (needed != 1)}"
    else:
        outcome = "is too slow ever to converge"
    path = axes.path(trace.steps[0] + steps, bowl.forecast(origin, rate, momentum, steps))
    return {**path, "limit": limit, "plainLimit": _limit(snapshot, momentum=0.0), "outcome": outcome}


def _limit(snapshot: Snapshot, momentum: float) -> float:
    return stable_rate(table_bowl(snapshot), replace(snapshot.settings, momentum=momentum))
