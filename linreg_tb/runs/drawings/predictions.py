"""What the model predicts at each stop of the slider."""

import math

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.dataset import Array
from linreg_tb.core.landscape import Landscape
from linreg_tb.core.training import Rows, confusion_of
from linreg_tb.runs.drawings.inputs import MAP_NUMBERS, Inputs

MAPPED_CLASSES = 10
TABLED_CLASSES = 20  # in a confusion table: any further ones share its last row and column
SUREST = 1e-7  # float32 tells no probability nearer to 0 or 1
UNSATURATED = 10  # log-odds that a float32 probability still gives to a few digits
FAINT = 0.02  # of its weight: so little of a unit keeps the probability far from 0 and 1
MOST_UNITS = 64  # in the last hidden layer, for what each adds to be worked out
SHOWN_UNITS = 16
UNIT_POINTS, UNIT_SIDE = 60, 12


def predictions(
    landscape: Landscape,
    path: list[Array],
    shown: dict[str, Rows],
    inputs: Inputs | None,
    classes: int,
    final: bool,
) -> dict[str, Array]:
    """Each array has a row for each θ of `path`. The keys of `shown` end the names of their arrays."""
    tables = {part: rows.X for part, rows in shown.items()}
    arrays: dict[str, Array] = {}
    if inputs and classes <= MAPPED_CLASSES:
        mapped = classes and len(inputs.columns) == 2
        tables["probe"] = inputs.over(math.isqrt(MAP_NUMBERS // classes)) if mapped else inputs.along()
        arrays = {"inputs": np.array(inputs.columns), "probe": tables["probe"]}
    X, ends = np.vstack([*tables.values()]), np.cumsum([len(each) for each in tables.values()])
    outputs = landscape.predict_each(path, X)
    for part, output in zip(tables, np.split(outputs, ends[:-1], axis=1), strict=True):
        if part == "probe":
            arrays["probe_predicted"] = _compact(_scores(output, classes).reshape(len(path), -1), classes)
        elif classes:
            arrays |= _tallies(part, output, shown[part].y, classes)
        else:
            arrays[f"predicted{part}"] = _compact(output, classes)
    if final and inputs and classes <= 2:
        probe = inputs.over(UNIT_SIDE) if len(inputs.columns) == 2 else inputs.along(UNIT_POINTS)
        arrays |= _units(landscape, path, probe, classes)
    return arrays


def _scores(output: Array, classes: int) -> Array:
    """For classes, logarithms: between two points of a grid, these are far straighter than probabilities."""
    if not classes:
        return output
    chance = np.clip(output, SUREST, 1 - SUREST)
    return np.log(chance / (1 - chance) if classes == 2 else chance)


def _compact(values: Array, classes: int) -> Array:
    """In as few digits as a chart needs. The last step's values may lie very close together."""
    if classes:
        return np.asarray(values, np.float16)
    needs_digits = np.ptp(values[-1]) < 1e-3 * np.abs(values[-1]).max()
    return values if needs_digits else np.asarray(values, np.float32)


def _tallies(part: str, output: Array, y: Array, classes: int) -> dict[str, Array]:
    """A row whose prediction is NaN is in no cell of the table, and counts as wrong."""
    known = np.isfinite(output).reshape(len(output), len(y), -1).all(axis=-1) & np.isin(y, range(classes))
    chosen = output > 0.5 if classes == 2 else output.argmax(axis=-1)
    side = min(classes, TABLED_CLASSES)
    rows, columns = np.minimum(y, side - 1), np.minimum(chosen, side - 1)
    tables = [confusion_of(rows[ok], each[ok], side).ravel() for each, ok in zip(columns, known, strict=True)]
    return {f"confusion{part}": np.array(tables), f"right{part}": np.mean(known & (chosen == y), axis=1)}


def _units(landscape: Landscape, path: list[Array], probe: Array, classes: int) -> dict[str, Array]:
    """What each unit of the last hidden layer adds: the output with that unit alone, less that with none."""
    places = landscape.layout.split(np.arange(landscape.layout.size, dtype=float))
    several = [each for each in places.values() if each.size > 1]
    columns = [each for each in several if each.shape[1:] == (1,)]
    last = (columns or several or [np.zeros(0)])[-1].squeeze()
    if len(several) < 2 or last.ndim != 1 or last.size > MOST_UNITS:
        return {}
    outgoing = last.astype(int)

    biases = [int(each.item()) for each in places.values() if each.size == 1]
    share = FAINT if classes else 1.0

    def added(theta: Array, units: NDArray[np.intp]) -> Array:
        cut = np.tile(theta, (len(units) + 1, 1))  # one with each unit alone, and one with none
        cut[:, [*outgoing, *biases]] = 0
        cut[np.arange(len(units)), outgoing[units]] = share * theta[outgoing[units]]
        outputs = _scores(landscape.predict_each(list(cut), probe), classes) / share
        return outputs[:-1] - outputs[-1]

    # These are only guessed to be the output's weights. If they are, the whole is the parts plus a constant.
    every = np.arange(len(outgoing))
    theta = next((each for each in reversed(path) if np.isfinite(each).all()), path[0])
    parts, whole = added(theta, every), _scores(landscape.predict(theta, probe), classes)
    rest = (whole - parts.sum(axis=0))[np.abs(whole) < (UNSATURATED if classes else np.inf)]
    if len(rest) < 3 or not np.ptp(rest) < 1e-2 * np.ptp(whole):
        return {}
    shown = np.sort(np.argsort(-np.ptp(parts, axis=1))[:SHOWN_UNITS])
    return {
        "units": np.array([*shown, len(every)], dtype=float),
        "unit_parts": _compact(np.array([added(each, shown).ravel() for each in path]), classes),
    }
