"""A run's track: the little that the page needs to lay it over another run on the same rows."""

import re
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.model import on_line
from linreg_tb.core.training import line_tags
from linreg_tb.quadratic.table_bowl import TableBowl
from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.views.scene.fit import inputs_of, is_line, line_of, probed, sendable

PATH_NUMBERS = 8_000  # a wide model's path is thinned to this, so that a whole sweep stays small
FEWEST_POINTS = 20
ROUNDING = 1e-26  # a loss this small, against that of predicting zero, is an exact fit


@np.errstate(all="ignore")
def track(snapshot: Snapshot) -> dict[str, Any]:
    summary = snapshot.summary
    powers = [feature["power"] for feature in summary.encoding.get("features", [])]
    scores = {name: getattr(summary, name) for name in ("mse", "mae", "accuracy")}
    return {
        "run": summary.run,
        "name": re.sub(r"-[0-9a-z]+$", "", summary.run),
        "created": summary.created,
        "verdict": summary.verdict,
        "settings": {**summary.settings, "lr": summary.lr, "poly": max(powers, default=1)},
        "swept": summary.sweep.get("values", {}),
        "steps": snapshot.trace.steps,
        "ceiling": snapshot.trace.ceiling,
        "kept": summary.best_step,
        "measures": measures(snapshot),
        "scores": {"train": scores, "test": {name: summary.test.get(name) for name in scores}},
        "w": summary.w,
        "path": _path(snapshot),
        "fitted": _fitted(snapshot),
    }


def measures(snapshot: Snapshot) -> list[dict[str, Any]]:
    """The loss that was descended, then other measures of the error. Equal keys can share an axis."""
    summary, settings, arrays, bowl = snapshot.summary, snapshot.settings, snapshot.arrays, snapshot.bowl
    name, test = summary.loss_name, snapshot.loss_test
    plain, mse, mse_test = arrays.get("loss_train"), arrays.get("mse"), arrays.get("mse_test")
    if isinstance(bowl, TableBowl) and snapshot.line is not None:
        mse = bowl.moments.mse(snapshot.line)
        if test is not None and settings.loss == "sse" and "frames" not in arrays:
            test = test * summary.rows / summary.test_rows  # format 1 summed over the test rows
        plain = bowl.weight * mse if settings.l2 else None
        mse_test = None if test is None else test / bowl.weight

    def measure(name: str, train: Array, test: Array | None, *depends_on: str) -> dict[str, Any]:
        key = " ".join([name, *(str(summary.settings.get(each)) for each in depends_on)])
        return {"key": key, "name": name, "train": train, "test": test}

    robust = ["delta"] if name.startswith("Huber") else []
    penalties = ["l1", "l2"] if name.endswith("penalty") else []
    descended = measure(name, snapshot.trace.loss, test if plain is None else None, *robust, *penalties)
    found = [descended | {"least": _least(snapshot)}]
    if plain is not None:
        found.append(measure(name.removesuffix(" + penalty"), plain, test, *robust) | {"unpenalised": True})
    if mse is not None and found[-1]["name"] != "MSE":
        found.append(measure("MSE", mse, mse_test))
    return found


def all_tags(snapshot: Snapshot) -> list[str]:
    """A name for each number of θ."""
    layout, features = snapshot.layout, snapshot.summary.w
    if snapshot.tags == line_tags(features) and list(layout.shapes) == ["w", "b"]:
        return snapshot.tags
    return [tag for name in layout.shapes for tag in layout.tags(name)]


def trained(snapshot: Snapshot, tags: list[str]) -> list[str]:
    """A table's line with no intercept has a b all the same, which stays at 0."""
    idle = not snapshot.settings.intercept and tags == line_tags(snapshot.summary.w)
    return tags[:-1] if idle else tags


def _least(snapshot: Snapshot) -> float | None:
    if not (bowl := snapshot.bowl):
        return snapshot.summary.exact.get("loss")
    return bowl.least_loss if abs(bowl.least_loss) > ROUNDING * np.sum(bowl.target**2) else 0.0


def _path(snapshot: Snapshot) -> dict[str, Any] | None:
    """Paths with the same `model` can share a surface."""
    if "parameters" not in snapshot.arrays:
        return None
    in_units = isinstance(snapshot.bowl, TableBowl) or "plane_reads" in snapshot.arrays
    trace, points = snapshot.trace, snapshot.line if in_units else snapshot.trace.parameters
    assert points is not None
    kept = trace.spread(max(FEWEST_POINTS, PATH_NUMBERS // points.shape[1]))
    model = repr([all_tags(snapshot), "none" if in_units else snapshot.settings.scale])
    return {"model": model, "at": kept, "points": points[kept]}


def _fitted(snapshot: Snapshot) -> dict[str, Any] | None:
    """The model that the run ends with, along its one input or over its two."""
    columns, probe = probed(snapshot)
    if probe is None:
        return None
    if is_line(snapshot):
        line = line_of({"w": snapshot.summary.w, "b": snapshot.summary.b})
        values = None if line is None else on_line(probe, line)
    else:
        steps = snapshot.trace.steps[snapshot.arrays["frames"].astype(int)]
        kept = np.flatnonzero(steps == snapshot.summary.best_step)
        values = sendable(snapshot.arrays["probe_predicted"][kept[0] if len(kept) else -1])
    return None if values is None else {"inputs": inputs_of(snapshot, columns, probe), "values": values}
