"""The data, and what the model makes of them at each stop of the slider."""

from dataclasses import replace
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array, Encoding, Feature
from linreg_tb.runs.drawings import OF_ROWS
from linreg_tb.runs.drawings.inputs import Inputs
from linreg_tb.runs.snapshot import Snapshot


def fit(snapshot: Snapshot, frames: Any) -> dict[str, Any] | None:
    """A row of `train` or `test` is [features…, y]. The model is drawn at the rows of X in `probe`."""
    summary, arrays = snapshot.summary, snapshot.arrays
    if "sample" not in arrays:
        return None
    encoding = encoding_of(snapshot, snapshot.sample.shape[1] - 1)
    columns, probe = probed(snapshot)
    drawn = {
        "target": _axis(encoding.target),
        "spreads": spreads(snapshot),
        "classes": encoding.classes,
        "inputs": inputs_of(snapshot, columns, probe),
        "rows": summary.rows,
        "testRows": summary.test_rows,
        "train": snapshot.sample,
        "test": snapshot.sample_test,
        "sign": (snapshot.diagram and snapshot.diagram.residual_sign) or 1,
        "probe": probe,
        "onProbe": sendable(arrays["probe_predicted"]) if "probe" in arrays else None,
        "models": snapshot.line[frames] if is_line(snapshot) and snapshot.line is not None else None,
        "exact": line_of(summary.exact),
        "exactName": _exact_name(snapshot),
        "truth": line_of(summary.truth),
        "band": None,
        "units": None,
    }
    if probe is not None and snapshot.uncertainty:
        drawn["band"] = np.array(snapshot.uncertainty.band(probe))
    if "units" in arrays:
        *shown, count = arrays["units"].tolist()
        drawn["units"] = dict(shown=shown, count=count, parts=sendable(arrays["unit_parts"]))
    return drawn | {name: arrays.get(name) for name in OF_ROWS}


def spreads(snapshot: Snapshot) -> Array:
    """Each feature's standard deviation, or 1 where the run has no rows to tell it from."""
    if "sample" not in snapshot.arrays:
        return np.ones(1)
    return snapshot.arrays.get("spreads", snapshot.sample[:, :-1].std(axis=0))


def encoding_of(snapshot: Snapshot, features: int) -> Encoding:
    if snapshot.summary.encoding:
        return Encoding.from_json(snapshot.summary.encoding)
    names = ["x"] if features == 1 else [f"x{number + 1}" for number in range(features)]
    return Encoding(tuple(map(Feature, names)), Feature(snapshot.summary.target or "y"))


def is_line(snapshot: Snapshot) -> bool:
    """Whether the run stores no predictions, as its line gives them."""
    return not {"predicted", "confusion"} & snapshot.arrays.keys()


def probed(snapshot: Snapshot) -> tuple[list[int], Array | None]:
    """The one or two columns of X over which the model can be drawn, and the rows at which it is."""
    if "probe" in snapshot.arrays:
        return snapshot.arrays["inputs"].astype(int).tolist(), snapshot.arrays["probe"]
    if "sample" not in snapshot.arrays or not is_line(snapshot):
        return [], None
    rows = np.vstack([each for each in (snapshot.sample, snapshot.sample_test) if each is not None])
    inputs = Inputs.of(rows[:, :-1])
    return (inputs.columns, inputs.along()) if inputs else ([], None)


def inputs_of(snapshot: Snapshot, columns: list[int], probe: Array | None) -> list[dict[str, Any]]:
    if probe is None:
        return []
    features = encoding_of(snapshot, probe.shape[1]).features
    return [
        {**_axis(features[i]), "column": i, "range": [float(probe[:, i].min()), float(probe[:, i].max())]}
        for i in columns
    ]


def sendable(values: Array) -> Array:
    """The page reads no float16."""
    return values.astype(np.promote_types(values.dtype, np.float32))


def line_of(named: dict[str, Any]) -> Array | None:
    return np.array([*named["w"].values(), named["b"]], dtype=float) if named.get("w") else None


def _axis(feature: Feature) -> dict[str, Any]:
    return {"name": feature.name, "date": feature == replace(feature, date=True, log=False, power=1)}


def _exact_name(snapshot: Snapshot) -> str:
    name = snapshot.summary.loss_name
    if name in ("MSE", "SSE"):
        return "least squares"
    is_ridge = name in ("MSE + penalty", "SSE + penalty") and snapshot.bowl and snapshot.settings.l2
    return "ridge optimum" if is_ridge else "optimum"
