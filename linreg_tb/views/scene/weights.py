"""Every coefficient, or every small parameter of a script: where it is, and where it should end."""

from typing import Any

import numpy as np

from linreg_tb.core.training import line_tags
from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.views.scene.fit import line_of
from linreg_tb.views.scene.track import all_tags, trained


def weights(snapshot: Snapshot, frames: Any) -> dict[str, Any] | None:
    summary, tags, bowl = snapshot.summary, snapshot.tags, snapshot.bowl
    values = snapshot.arrays.get("scalars", snapshot.line)
    if not tags or values is None:
        return None
    columns: dict[str, Any] = {"optimum": None, "stderr": None, "intervals": None}
    if tags == line_tags(summary.w):
        columns = {"optimum": line_of(summary.exact), "stderr": line_of(summary.stderr)}
        intervals = summary.intervals
        pairs = [*intervals["w"].values(), intervals["b"]] if intervals else []
        columns["intervals"] = np.array([pair or (None, None) for pair in pairs], float) if pairs else None
    elif bowl and "parameters" in snapshot.arrays:
        best = dict(zip(all_tags(snapshot), bowl.nearest(snapshot.trace.parameters[0]), strict=True))
        columns["optimum"] = np.array([best.get(tag, np.nan) for tag in tags])
    unlisted = max(0, snapshot.layout.size - len(tags))
    return {"tags": trained(snapshot, tags), "values": values[frames], "unlisted": unlisted, **columns}
