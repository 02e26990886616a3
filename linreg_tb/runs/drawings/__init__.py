"""The arrays that a run stores for its views, which never load TensorFlow to work anything out."""

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.trace import FRAMES, Trace
from linreg_tb.core.training import Training
from linreg_tb.models.table_problem import TableProblem
from linreg_tb.quadratic.bowl import Bowl
from linreg_tb.runs.drawings.inputs import Inputs
from linreg_tb.runs.drawings.plane import plane
from linreg_tb.runs.drawings.predictions import predictions
from linreg_tb.runs.summary import Summary

SHOWN_ROWS = 1_500
SHOWN_CELLS = 100_000
FEWEST_ROWS = 50
WORK = 2e10  # multiply-adds for the predictions, and as many for the surface
LIVE_WORK = 1e9
LIVE_FRAMES = 20
# The arrays that have a row for each stop of the slider.
OF_ROWS = ("predicted", "predicted_test", "confusion", "confusion_test", "right", "right_test")
PER_FRAME = ("frames", "probe_predicted", "unit_parts", "plane_under", "plane_downhill", *OF_ROWS)


def drawings(training: Training, trace: Trace, final: bool, summary: Summary) -> dict[str, Array]:
    """Unless `final`, the training is waiting to go on, so this must be quick."""
    classes = len(summary.encoding.get("classes", ()))
    landscape, work = training.landscape, WORK if final else LIVE_WORK
    is_line = not classes and training.line(trace.parameters[:1]) is not None
    is_bowl = isinstance(landscape, Bowl)
    frames = trace.spread(FRAMES if final or (is_line and is_bowl) else LIVE_FRAMES)
    frames = np.union1d(frames, np.flatnonzero(trace.steps == summary.best_step))
    arrays: dict[str, Array] = {"frames": np.asarray(frames)}
    rows = len(training.train.y) if training.train else 1
    row_cost = max(landscape.layout.size, landscape.cost / (landscape.rows or rows))
    is_table_line = isinstance(training, TableProblem) and not training.settings.hidden
    if not is_bowl:
        idle = 1 if is_table_line and not training.settings.intercept else 0  # b, which then stays at 0
        arrays |= plane(landscape, trace, frames, work, row_cost * rows, landscape.layout.size - idle)
    if "plane_basis" in arrays and is_table_line:
        to_line = training.line(np.eye(landscape.layout.size))
        assert to_line is not None
        arrays["plane_reads"] = np.asarray(np.linalg.lstsq(to_line, arrays["plane_basis"][:-1].T)[0].T)
    if not training.train:
        return arrays

    most = SHOWN_CELLS // training.train.X.shape[1] if is_line else int(work / row_cost / len(frames) / 2)
    parts = {"": training.train, "_test": training.test}
    shown = {
        part: each.at_most(min(SHOWN_ROWS, max(FEWEST_ROWS, most))) for part, each in parts.items() if each
    }
    inputs = Inputs.of(np.vstack([each.X for each in shown.values()]))
    for part, each in shown.items():
        arrays[f"sample{part}"] = np.column_stack([each.X, each.y] if is_line or inputs else [each.y])
    if summary.w and not (is_line or inputs):
        arrays["spreads"] = shown[""].X.std(axis=0)
    if is_line:  # the views work a line out for themselves
        return arrays
    path = [trace.parameters[frame] for frame in frames]  # not copied: a large model's fill the memory
    return arrays | predictions(landscape, path, shown, inputs, classes, final)
