"""A run's last step as words and one small picture, for wherever scripts do not run."""

import base64
import html
import math
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.model import on_line, sigmoid
from linreg_tb.core.wording import number
from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.views.scene import scene

WIDTH, HEIGHT = 250, 190  # between a chart's axes
LEFT, TOP, BOTTOM = 90, 30, 45
MOST_POINTS = 300
GREY, BLUE, ORANGE = "#5f6b77", "#0072b2", "#e07b00"


def as_text(text: str) -> str:
    """A notebook would take what stands between two dollar signs for a formula, unless tags part them."""
    return html.escape(text).replace("$", "<span>$</span>")


@np.errstate(all="ignore")
def still_html(snapshot: Snapshot, findings: bool) -> str:
    summary = snapshot.summary
    heading = f"<p><b>{as_text(summary.run)}</b>: {summary.headline}</p>"
    said = "".join(f"<p>{as_text(text)}</p>" for text in summary.findings if findings)
    if snapshot.arrays:
        drawn = scene(replace(snapshot, diagram=None))  # which would take longest
        charts = _side_by_side([*_fit(drawn["fit"]), _losses(snapshot)])
        last = drawn["frames"][-1]
        model = f"<p>{as_text(last['equation'])}; {as_text(last['scores'])}</p>"
        return heading + _picture("The run at its last step", charts) + model + said
    if snapshot.diagram:
        from linreg_tb.graphs.draw import render  # Graphviz is slow to import

        return heading + _picture("The computation graph", render(snapshot.diagram, "svg").decode()) + said
    return heading + said


def _picture(description: str, svg: str) -> str:
    """An untrusted notebook drops an <svg>, but keeps an <img>."""
    return (
        f'<img alt="{description}" src="data:image/svg+xml;base64,{base64.b64encode(svg.encode()).decode()}">'
    )


def _side_by_side(charts: list[str]) -> str:
    across = LEFT + WIDTH
    placed = (
        f'<g transform="translate({LEFT + i * across} {TOP})">{each}</g>' for i, each in enumerate(charts)
    )
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{len(charts) * across + 30}" '
        f'height="{TOP + HEIGHT + BOTTOM}" font-family="sans-serif" font-size="13" text-anchor="middle">'
        f'<rect width="100%" height="100%" fill="white"/>{"".join(placed)}</svg>'
    )


def _fit(drawn: dict[str, Any] | None) -> Iterator[str]:
    """A curve over one input, a map of two classes over two, or predicted against actual numbers."""
    if not drawn:
        return

    def predictions(stored: str, X: Array) -> Array:
        if drawn[stored] is not None:
            return np.asarray(drawn[stored][-1], dtype=float)
        return on_line(X, drawn["models"][-1])

    rows, target = drawn["train"], drawn["target"]["name"]
    inputs, classes, probe = drawn["inputs"], drawn["classes"], drawn["probe"]
    if len(inputs) == 1 and len(classes) <= 2:
        column, curve = inputs[0]["column"], predictions("onProbe", probe)
        heights = sigmoid(curve) if classes else curve  # of two classes, the scene has the log-odds
        line = np.column_stack([probe[:, column], heights])
        yield _chart("The fit", (inputs[0]["name"], target), line, [(_thinned(rows[:, [column, -1]]), GREY)])
    elif len(inputs) == len(classes) == 2:
        columns, rows = [each["column"] for each in inputs], _thinned(rows)
        grid, second = probe[:, columns], predictions("onProbe", probe) > 0
        marks = [(grid[~second], "#d5e8f4"), (grid[second], "#fbe3c8")]
        marks += [(rows[rows[:, -1] == 0][:, columns], BLUE), (rows[rows[:, -1] == 1][:, columns], ORANGE)]
        yield _chart(f"Predicted {classes[1]}: orange", [each["name"] for each in inputs], grid[:0], marks)
    elif not classes:
        perfect = np.repeat([[rows[:, -1].min()], [rows[:, -1].max()]], 2, axis=1)
        dots = _thinned(np.column_stack([rows[:, -1], predictions("predicted", rows[:, :-1])]))
        yield _chart("Predicted against actual", (f"actual {target}", "predicted"), perfect, [(dots, GREY)])


def _losses(snapshot: Snapshot) -> str:
    steps, loss = snapshot.trace.steps, snapshot.trace.loss
    log = bool(np.all(loss[np.isfinite(loss)] > 0))
    curve: Array = np.column_stack([steps, np.log10(loss) if log else loss])
    return _chart(
        "Training loss", ("step", "loss (log scale)" if log else "loss"), curve, [(curve[-1:], GREY)], log
    )


def _thinned(rows: Array) -> Array:
    return rows[:: math.ceil(len(rows) / MOST_POINTS)]


def _finite(points: Array) -> Array:
    return np.asarray(points[np.isfinite(points).all(axis=1)])


def _chart(
    title: str, names: Sequence[str], line: Array, dots: list[tuple[Array, str]], log: bool = False
) -> str:
    """A point is a row (x, y), and `dots` has points with their colour. An axis is marked at its two ends."""
    every = _finite(np.vstack([line, *(points for points, _ in dots)]))
    low, high = (every.min(axis=0), every.max(axis=0)) if len(every) else np.zeros((2, 2))

    def pixels(points: Array) -> Array:
        # Halved, or the differences could overflow.
        shares = (_finite(points) / 2 - low / 2) / np.where(high > low, high / 2 - low / 2, 1)
        return np.column_stack([shares[:, 0] * WIDTH, (1 - shares[:, 1]) * HEIGHT])

    def stamped(points: Array, colour: str) -> str:
        strokes = "".join(f"M{x:.0f},{y:.0f}h0" for x, y in pixels(points))
        return f'<path d="{strokes}" stroke="{colour}" stroke-width="7" stroke-linecap="round"/>'

    def text(words: str, place: str) -> str:
        return f"<text {place}>{html.escape(''.join(filter(str.isprintable, words[:40])))}</text>"

    bottom, top = (number(10**end if log else end) for end in (low[1], high[1]))
    corners = " ".join(dict.fromkeys(f"{x:.0f},{y:.0f}" for x, y in pixels(line)))
    return "".join(
        [
            f'<path d="M-6 -6V{HEIGHT + 6}H{WIDTH + 6}" fill="none" stroke="#98a4b1"/>',
            *(stamped(points, colour) for points, colour in dots),
            f'<polyline points="{corners}" fill="none" stroke="{BLUE}" stroke-width="2.5"/>',
            text(title, f'x="{WIDTH / 2}" y="-14" font-weight="bold"'),
            text(names[0], f'x="{WIDTH / 2}" y="{HEIGHT + 38}"'),
            text(names[1], f'transform="translate(-24 {HEIGHT / 2}) rotate(-90)"'),
            text(number(low[0], 4), f'y="{HEIGHT + 22}"'),
            text(number(high[0], 4), f'x="{WIDTH}" y="{HEIGHT + 22}"'),
            text(bottom, f'x="-10" y="{HEIGHT + 4}" text-anchor="end"'),
            text(top, 'x="-10" y="4" text-anchor="end"'),
        ]
    )
