"""Inputs or targets in awkward units, and the same training with them standardised."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.wording import number
from linreg_tb.diagnosis.scripts.case import Case
from linreg_tb.graphs.landscape import GraphLandscape
from linreg_tb.graphs.ops import Op

MANY_COLUMNS = 60  # more are pixels or the like, and share one scale


@dataclass(frozen=True)
class Rescaling:
    kind: str
    cause: str
    remedy: str
    input: Op
    graph: GraphLandscape


def rescalings(case: Case) -> Iterator[Rescaling]:
    """The features alone, the target alone, then both: those whose sizes are awkward."""
    if not case.roles or not case.comparable:
        return
    features, labels = (
        [op for op in ops if case.graph.table[op].dtype.kind == "f"]
        for ops in (case.roles.features, case.roles.labels)
    )
    features = features or [op for op in case.roles.features if op in _cast_to_float(case)]
    of_x = _awkward_features(case) if features else ""
    amounts = bool(labels) and case.parts.family == "difference" and not case.classes
    of_y = _awkward_target(case) if amounts else ""
    standard_x = "standardising the inputs, (X - X.mean(0)) / X.std(0)"
    if of_x:
        yield Rescaling("unscaled-features", of_x, standard_x, features[0], _standardised(case, features))
    if of_y:
        remedy = "standardising the targets, (y - y.mean()) / y.std(), and undoing that on the predictions"
        yield Rescaling("unscaled-target", of_y, remedy, labels[0], _standardised(case, labels))
    if of_x and amounts:  # a target of a usual size may still be too far for a few short steps
        both, remedy = _standardised(case, features + labels), f"{standard_x}, and the targets likewise"
        yield Rescaling("unscaled-features", f"{of_x}. {of_y}" if of_y else of_x, remedy, features[0], both)


def _cast_to_float(case: Case) -> list[Op]:
    return [op.sources[0] for op in case.parts.model if op.type == "Cast" and op.dtypes[0].is_floating]


def _awkward_features(case: Case) -> str:
    """As they enter the first layer: the model may scale them itself."""
    entering = dict.fromkeys(
        each.input for each in case.parts.layers if each.input.op not in case.parts.learned
    )
    X = np.hstack([case.values(each, case.start) for each in entering]) if entering else case.features
    X = X.reshape(-1, 1) if X.shape[1] > MANY_COLUMNS else X
    spread = X.std(axis=0)
    size = np.hypot(X.mean(axis=0), spread)
    awkward = np.where(spread > 0, np.maximum.reduce([size / 8, size / spread / 4, 0.05 / size]), 0)
    worst = int(awkward.argmax())
    if awkward[worst] < 1:
        return ""
    which = "The inputs run" if X.shape[1] == 1 else f"Column {worst} of the inputs runs"
    return f"{which} {_span(X[:, worst])}, while descent needs numbers that lie around 0 with a spread near 1"


def _awkward_target(case: Case) -> str:
    y = case.labels
    if 0.01 < np.sqrt(np.mean(y**2)) < 50:
        return ""
    return f"The targets run {_span(y)}, far from the sizes near 1 that a new model gives"


def _span(values: Array) -> str:
    return f"from {number(values.min(), 4)} to {number(values.max(), 4)}"


def _standardised(case: Case, inputs: list[Op]) -> GraphLandscape:
    graph, layout = case.graph, case.graph.row_layout
    scales = {}
    for op in inputs:
        values = graph.table[op].astype(np.float64)
        axis = None if values[0].size > MANY_COLUMNS else 0
        spread = values.std(axis=axis)
        scales[op] = np.where(spread > 0, values.mean(axis=axis), 0), np.where(spread > 0, spread, 1)

    def scaled(rows: dict[Op, Array]) -> dict[Op, Array]:
        return rows | {op: (rows[op] - centre) / spread for op, (centre, spread) in scales.items()}

    batches = [batch | layout.batch_of(scaled(layout.rows_of(batch)), single=True) for batch in graph.batches]
    return graph.on(scaled(graph.table), batches)
