"""The arrays that a run stores for its views, which never load TensorFlow to work anything out."""

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.trace import Trace
from linreg_tb.core.training import Training

SHOWN_ROWS = 1_500
SHOWN_CELLS = 100_000


def drawings(training: Training, trace: Trace, final: bool) -> dict[str, Array]:
    """Unless `final`, the training is waiting to go on, so this must be quick."""
    arrays = {}
    for name, rows in (("sample", training.train), ("sample_test", training.test)):
        if rows:
            shown = rows.at_most(min(SHOWN_ROWS, SHOWN_CELLS // rows.X.shape[1]))
            arrays[name] = np.column_stack([shown.X, shown.y])
    return arrays
