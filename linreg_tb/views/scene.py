"""All that the page needs to draw one run, at any step, with no further help from Python."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array, Encoding
from linreg_tb.core.trace import FRAMES, Steps
from linreg_tb.core.training import line_tags
from linreg_tb.core.wording import equation, number
from linreg_tb.quadratic.moments import Moments
from linreg_tb.quadratic.table_bowl import TableBowl
from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.runs.summary import Summary
from linreg_tb.views.paths import forecast_defaults, table_bowl

SENT_WEIGHTS = 24  # whose paths go with the scene; the tab asks for any other when it is picked
EQUATION_LETTERS = 170  # two lines
ROUNDING = 1e-26  # a loss this small, against that of predicting zero, is an exact fit


@np.errstate(all="ignore")
def scene(snapshot: Snapshot, wanted: Sequence[str] = ()) -> dict[str, Any]:
    """`wanted` are the tags of parameters that must be among those sent."""
    if not snapshot.arrays:
        return {**told(snapshot.summary), "graph": _graph(snapshot, []), "source": snapshot.source}
    trace = snapshot.trace
    numbered = np.flatnonzero(np.isin(trace.steps, list(snapshot.numbers)))
    frames = numbered if len(numbered) else trace.spread(FRAMES)
    models = table_bowl(snapshot).scaling.to_units(trace.parameters[frames])
    return {
        **told(snapshot.summary),
        "graph": _graph(snapshot, trace.steps[numbered].tolist()),
        "frames": [_frame(snapshot, int(point), model) for point, model in zip(frames, models, strict=True)],
        "fit": _fit(snapshot, models),
        "surface": _surface(snapshot, frames, wanted),
        "curves": _curves(snapshot),
        "source": snapshot.source,
        "whatIf": forecast_defaults(snapshot),
    }


def told(summary: Summary) -> dict[str, Any]:
    """The words above the charts."""
    return {
        key: getattr(summary, key)
        for key in ("run", "verdict", "headline", "findings", "diagnosis", "facts", "notes")
    }


def _frame(snapshot: Snapshot, point: int, model: Array) -> dict[str, Any]:
    """One stop of the slider. `point` is its place among the logged steps."""
    summary, trace, test = snapshot.summary, snapshot.trace, snapshot.loss_test
    *w, b = model.tolist()
    room = np.searchsorted(np.cumsum([len(name) + 10 for name in summary.w]), EQUATION_LETTERS)
    formula = equation(summary.target, dict(zip(summary.w, w, strict=True)), b, most=max(1, int(room)))
    loss = f"loss {number(trace.loss[point], 4)}" if np.isfinite(trace.loss[point]) else "loss overflowed"
    return {
        "point": point,
        "step": int(trace.steps[point]),
        "equation": formula if np.isfinite(model).all() else f"{summary.target} = NaN",
        "scores": loss if test is None else f"{loss}, test {number(test[point], 4)}",
    }


def _graph(snapshot: Snapshot, steps: list[int]) -> dict[str, Any] | None:
    if not snapshot.diagram:
        return None
    from linreg_tb.graphs.draw import template  # Graphviz must not load with every TensorBoard

    svg, texts = template(snapshot.diagram, [snapshot.numbers[step] for step in steps])
    return {"svg": svg, "texts": texts, "note": snapshot.graph_note}


def _fit(snapshot: Snapshot, models: Array) -> dict[str, Any]:
    summary = snapshot.summary
    features = Encoding.from_json(summary.encoding).features
    powers = [feature.power for feature in features]
    one_column = len({replace(feature, power=1) for feature in features}) == 1 and 1 in powers
    return {
        "target": summary.target,
        "features": list(summary.w),
        "powers": powers if one_column else None,  # then the model is a curve over that column
        "rows": summary.rows,
        "train": snapshot.sample,
        "test": snapshot.sample_test,
        "models": models,
        "exact": _vector(summary.exact),
        "exactName": "ridge optimum" if snapshot.settings.l2 else "least squares",
        "truth": _vector(summary.truth) if summary.truth else None,
    }


def _curves(snapshot: Snapshot) -> dict[str, Any]:
    bowl, settings = table_bowl(snapshot), snapshot.settings
    least = bowl.least_loss if bowl.least_loss > ROUNDING * np.sum(bowl.target**2) else 0.0
    return {
        "name": f"loss ({settings.loss.upper()}{' + penalty' * bool(settings.l2)})",
        "steps": snapshot.trace.steps,
        "train": snapshot.trace.loss,
        "test": snapshot.loss_test,
        "least": least,
        "leastText": number(least, 4),
    }


def _surface(snapshot: Snapshot, frames: Steps, wanted: Sequence[str]) -> dict[str, Any]:
    bowl, seen, settings = table_bowl(snapshot), snapshot.trace.parameters, snapshot.settings
    tags, exact = line_tags(snapshot.summary.w), _vector(snapshot.summary.exact)
    optimum, downhill = bowl.scaling.to_seen(exact), -bowl.gradient(seen[frames])
    # The weights with most to learn come first, and the first two parameters are the default axes.
    to_learn = np.abs(seen[0] - optimum) * np.linalg.norm(bowl.design, axis=0)
    weights = np.argsort(-to_learn[:-1], kind="stable")[:SENT_WEIGHTS].tolist()
    trained = tags if settings.intercept else tags[:-1]
    asked = [index for index, tag in enumerate(trained) if tag in ("b", *wanted)]
    sent, pair = sorted({*weights, *asked}), sorted(list(dict.fromkeys([*weights, *asked]))[:2])

    def space(design: Array, labels: list[str], path: Array, best: Array, arrows: Array) -> dict[str, Any]:
        # Away from the optimum by δ, the loss is ‖design·δ‖² above its least. R has the same norms.
        columns = np.linalg.qr(design).R.T
        return {
            tags[i]: dict(
                label=labels[i], column=column, optimum=best[i], path=path[:, i], downhill=arrows[:, i]
            )
            for i, column in zip(sent, columns, strict=True)
        }

    names = [*(f"w for {name}" for name in snapshot.summary.w), "b"]
    spaces, to_units = {}, bowl.scaling.to_units
    if settings.scale != "none":
        directions = [f"w for whitened direction {i}" for i in range(1, len(tags))]
        scaled = [f"{name}, scaled" for name in names]
        labels = [*directions, scaled[-1]] if settings.scale == "whiten" else scaled
        spaces["scaled"] = space(bowl.design[:, sent], labels, seen, optimum, downhill)
    spaces["data"] = space(_unscaled_design(snapshot, sent), names, to_units(seen), exact, to_units(downhill))
    return {
        "tags": trained,
        "pair": [tags[index] for index in pair],
        "spaces": spaces,
        "whitened": settings.scale == "whiten",
    }


def _unscaled_design(snapshot: Snapshot, parameters: list[int]) -> Array:
    """Its columns for these parameters. A bowl of their features alone has them, at far less cost."""
    whole, last = table_bowl(snapshot).moments, len(snapshot.summary.w)
    kept = sorted({*parameters, last})  # the last place is b's among parameters, and y's among columns
    part = Moments(whole.rows, whole.mean[kept], whole.factor[:, kept])
    design: Array = TableBowl(part, replace(snapshot.settings, scale="none")).design
    return design[:, : len(parameters)]


def _vector(named: dict[str, Any]) -> Array:
    return np.array([*named["w"].values(), named["b"]], dtype=float)
