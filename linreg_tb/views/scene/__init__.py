"""All that the page needs to draw one run, at any step, with no further help from Python."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.trace import FRAMES
from linreg_tb.core.wording import equation, number
from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.runs.summary import Summary
from linreg_tb.views.scene.fit import encoding_of, fit, spreads
from linreg_tb.views.scene.surface import surface
from linreg_tb.views.scene.track import measures, track
from linreg_tb.views.scene.weights import weights

EQUATION_LETTERS = 170  # two lines
SPELT_OUT = 6  # parameters that are sure to fit in an equation


@np.errstate(all="ignore")
def scene(snapshot: Snapshot, wanted: Sequence[str] = ()) -> dict[str, Any]:
    """`wanted` are the tags of parameters that must be among those sent."""
    always = {**words(snapshot.summary), "source": snapshot.source}
    if not snapshot.arrays:
        return always | {"graph": _graph(snapshot, [])}
    trace = snapshot.trace
    frames = snapshot.arrays.get("frames", np.flatnonzero(np.isin(trace.steps, list(snapshot.numbers))))
    frames = frames.astype(np.intp) if len(frames) else trace.spread(FRAMES)
    stops = zip(frames.tolist(), _equations(snapshot, frames), _scores(snapshot, frames), strict=True)
    return always | {
        "graph": _graph(snapshot, trace.steps[frames].tolist() if snapshot.numbers else []),
        # `point` is a frame's place among the logged steps.
        "frames": [
            {"point": point, "step": int(trace.steps[point]), "equation": formula, "scores": scores}
            for point, formula, scores in stops
        ],
        "track": track(snapshot),
        "fit": fit(snapshot, frames),
        "surface": surface(snapshot, frames, wanted),
        "weights": weights(snapshot, frames),
        "rates": snapshot.arrays.get("lr"),
    }


def words(summary: Summary) -> dict[str, Any]:
    """What stands above the charts."""
    return {
        key: getattr(summary, key)
        for key in ("run", "verdict", "headline", "findings", "diagnosis", "facts", "notes")
    }


def _equations(snapshot: Snapshot, frames: Any) -> list[str]:
    size = snapshot.layout.size
    if snapshot.line is not None:
        return _formulas(snapshot, snapshot.line[frames])
    if len(snapshot.tags) == size <= SPELT_OUT:
        return [
            ", ".join(f"{tag} = {_value(value)}" for tag, value in zip(snapshot.tags, row, strict=True))
            for row in snapshot.arrays["scalars"][frames]
        ]
    hidden = " + ".join(map(str, snapshot.settings.hidden))
    kind = f"{hidden} hidden units," if hidden else "A model with"
    return [f"{kind} {size:,} parameters"] * len(frames)


def _formulas(snapshot: Snapshot, lines: Array) -> list[str]:
    """The end of a long one may be cut off, so its terms come in the order of their effect."""
    encoding = encoding_of(snapshot, lines.shape[1] - 1)
    order = np.arange(len(encoding.names))
    if len(order) > SPELT_OUT and all(feature.power == 1 for feature in encoding.features):
        order = np.argsort(-np.abs(lines[-1, :-1] * spreads(snapshot)), kind="stable")
    target, names = encoding.target.name, np.array(encoding.names)[order].tolist()
    room = max(1, int(np.searchsorted(np.cumsum([len(name) + 10 for name in names]), EQUATION_LETTERS)))
    dates = [each.column for each in (encoding.target, *encoding.features) if each.date]
    aside = f"  ({dates[0]} in days since 1970)" if dates else ""

    def formula(w: list[float], b: float) -> str:
        terms = "NaN"
        if np.isfinite([*w, b]).all():
            terms = equation("", dict(zip(names, w, strict=True)), b, most=room).removeprefix(" = ")
        if encoding.classes:
            return f"P({target} = {encoding.classes[1]}) = σ({terms}){aside}"
        return f"{target} = {terms}{aside}"

    return [formula(w, b) for *w, b in lines[:, [*order, -1]].tolist()]


def _scores(snapshot: Snapshot, frames: Any) -> list[str]:
    descended, *others = measures(snapshot)
    texts = [f"loss {_value(loss, 4)}" for loss in descended["train"][frames]]
    tested = next((each for each in (descended, *others) if each["test"] is not None), None)
    if not tested:
        return texts
    label = "test" if tested is descended else f"test {tested['name']}"
    return [
        text if np.isnan(test) else f"{text}, {label} {_value(test, 4)}"
        for text, test in zip(texts, tested["test"][frames], strict=True)
    ]


def _value(value: float, digits: int = 5) -> str:
    if np.isfinite(value):
        return number(value, digits)
    return "NaN" if np.isnan(value) else "overflowed"


def _graph(snapshot: Snapshot, steps: list[int]) -> dict[str, Any] | None:
    if not snapshot.diagram:
        return None
    from linreg_tb.graphs.panel import panel  # Graphviz must not load with every TensorBoard

    return panel(snapshot.diagram, [snapshot.numbers.get(step, {}) for step in steps], snapshot.graph_note)
