"""The loss over two axes, with the path on it: exactly where it is a bowl, and otherwise from a grid.

A space holds axes by their tags. An axis has the run's `path` along it, and `fromPoint` and `shift`, which
give the same for a point of another run's track.
"""

from collections.abc import Sequence
from typing import Any

from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.views.scene.bowl import bowl_surface, direction_label, tag_label
from linreg_tb.views.scene.track import all_tags


def surface(snapshot: Snapshot, frames: Any, wanted: Sequence[str]) -> dict[str, Any] | None:
    if snapshot.bowl and "parameters" in snapshot.arrays:
        return bowl_surface(snapshot, snapshot.bowl, frames, wanted)
    return _grid_surface(snapshot) if "plane_loss" in snapshot.arrays else None


def _grid_surface(snapshot: Snapshot) -> dict[str, Any]:
    arrays, size = snapshot.arrays, snapshot.layout.size
    if "plane_shares" in arrays:
        tags = ["direction-1", "direction-2"]
        labels = [direction_label(index, share) for index, share in enumerate(arrays["plane_shares"])]
    else:
        size = len(arrays["plane_ticks"])
        tags = all_tags(snapshot)[:size]
        scaled = ", scaled" if snapshot.settings.scale != "none" else ""
        labels = [tag_label(snapshot, tag) + scaled for tag in tags]
    basis, downhill = arrays.get("plane_basis"), arrays.get("plane_downhill")
    optimum = arrays["plane_optimum"]
    axes = {
        tag: {
            "label": labels[index],
            "ticks": arrays["plane_ticks"][index],
            "path": arrays["plane_path"][:, index],
            "optimum": float(optimum[0, index]) if len(optimum) else None,
            "downhill": None if downhill is None else downhill[:, index],
            "fromPoint": None if basis is None else arrays.get("plane_reads", basis)[index],
            "shift": 0.0 if basis is None else float(-basis[index] @ basis[-1]),
        }
        for index, tag in enumerate(tags)
    }
    rows = arrays.get("plane_rows")
    grid = {
        "loss": arrays["plane_loss"],
        "under": arrays.get("plane_under"),
        "rows": None if rows is None else int(rows),
    }
    return {"tags": tags, "pair": tags, "units": "data", "spaces": {"data": axes}, "size": size, "grid": grid}
