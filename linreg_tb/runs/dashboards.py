"""What a run shows in TensorBoard's own tabs: curves, histograms, text and hparams."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from linreg_tb.core.trace import Trace
from linreg_tb.core.wording import number
from linreg_tb.quadratic.problem import Problem
from linreg_tb.runs import protos
from linreg_tb.runs.snapshot import parameter_tags
from linreg_tb.runs.summary import Summary

Events = Iterator[tuple[int, Any]]
HEADROOM = 10  # times the first loss: a curve that goes higher flattens every other run's
HISTOGRAMS = 50
GRADIENT_CELLS = 20_000


def chartable(trace: Trace) -> int:
    """How many points to chart of a run that is diverging, or may yet be."""
    return int(np.flatnonzero(trace.loss <= HEADROOM * trace.loss[0]).max(initial=-1)) + 1


def curves(problem: Problem, trace: Trace, points: slice) -> Events:
    bowl, seen = problem.bowl, trace.seen[points]
    columns = {
        "loss": trace.loss[points],
        **({"loss_test": problem.test_loss(seen)} if problem.test else {}),
        **dict(zip(parameter_tags(problem.data.encoding.names), bowl.scaling.to_units(seen).T, strict=True)),
        "gradient_norm": np.linalg.norm(bowl.gradient(seen), axis=1),
        "distance_to_optimum": np.linalg.norm(bowl.offset(seen), axis=1),
    }
    return protos.scalars(trace.steps[points].tolist(), columns)


def histograms(problem: Problem, trace: Trace, points: int) -> Events:
    sample, scaling = problem.train.sample, problem.bowl.scaling
    Z = np.column_stack([scaling.apply(sample.X), np.ones(len(sample.y))])
    trained = slice(None if problem.settings.intercept else -1)
    some = slice(None, None, 1 + Z.size // GRADIENT_CELLS)
    positions = np.unique(np.linspace(0, points - 1, min(points, HISTOGRAMS)).round().astype(int))
    for position, residuals in zip(positions, trace.seen[positions] @ Z.T - sample.y, strict=True):
        samples = {
            "residuals": residuals,
            "weights": scaling.to_units(trace.seen[position])[trained],
            "gradients": 2 * residuals[some, None] * Z[some, trained],
        }
        yield int(trace.steps[position]), protos.histograms(samples)


def conclusions(problem: Problem, summary: Summary, first_step: int, last_step: int) -> Events:
    tags = parameter_tags(problem.data.encoding.names)
    optimum = [*summary.exact["w"].values(), summary.exact["b"]]
    ends = sorted({first_step, last_step})  # two points make a level line
    yield from protos.scalars(
        ends, {f"optimum/{tag}": [value] * len(ends) for tag, value in zip(tags, optimum, strict=True)}
    )
    yield (
        0,
        protos.chart_layout(
            "Each parameter against its optimum", {tag: [tag, f"optimum/{tag}"] for tag in tags}
        ),
    )
    if summary.verdict != "diverged":
        yield from protos.scalars([summary.steps], {"final/mse": [summary.mse], "final/r2": [summary.r2]})

    shown = ("variant", "lr", "optimizer", "momentum", "loss", "l2", "scale", "seed")
    row = {key: summary.settings[key] for key in shown} | {"data": summary.data, "verdict": summary.verdict}
    row |= {"batch_size": problem.settings.batch_size or problem.rows, "steps": summary.steps}
    yield 0, protos.settings_row(summary.run, row)
    yield summary.steps, protos.strings("diagnosis", "text", _markdown(summary).encode())


def _markdown(summary: Summary) -> str:
    exact = summary.exact
    rows = [(name, value, exact["w"][name]) for name, value in summary.w.items()]
    rows += [("b", summary.b, exact["b"]), ("MSE", summary.mse, exact["mse"])]
    paragraphs = [
        f"### {_text(summary.headline)}",
        *(f"**{_text(finding)}**" for finding in summary.findings),
        f"| {_text(summary.target)} | learned | exact |\n|---|---|---|\n"
        + "\n".join(f"| {_text(name)} | {number(got, 6)} | {number(best, 6)} |" for name, got, best in rows),
        *map(_text, [*summary.facts, *summary.notes]),
    ]
    return "\n\n".join(paragraphs)


def _text(plain: str) -> str:
    """Markdown leaves character references alone, so a column named a*b*c stays as it is."""
    return re.sub(r"[\\`*_{}\[\]<>#|&!~\n]", lambda sign: f"&#{ord(sign[0])};", plain)
