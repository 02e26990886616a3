"""What a run shows in TensorBoard's own tabs: curves, histograms, text and hparams."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.trace import Steps, Trace
from linreg_tb.core.training import Training, line_tags
from linreg_tb.core.wording import number
from linreg_tb.quadratic.bowl import Bowl
from linreg_tb.runs import protos
from linreg_tb.runs.summary import Summary

Events = Iterator[tuple[int, Any]]
HEADROOM = 10  # times the first loss: a curve that goes higher flattens every other run's
HISTOGRAMS = 50


def chartable(trace: Trace) -> int:
    """How many points to chart of a run that is diverging, or may yet be."""
    return int(np.flatnonzero(trace.loss <= HEADROOM * trace.loss[0]).max(initial=-1)) + 1


def curves(training: Training, trace: Trace, more: dict[str, Array]) -> Events:
    landscape, path = training.landscape, trace.parameters
    columns = {"loss": trace.loss, **more, **training.scalars(path)}
    if isinstance(landscape, Bowl):
        columns["gradient_norm"] = np.linalg.norm(landscape.gradient(path), axis=1)
        columns["distance_to_optimum"] = np.linalg.norm(landscape.offset(path), axis=1)
    return with_gaps(trace.steps, columns)


def with_gaps(steps: Steps, columns: dict[str, Array]) -> Events:
    whole = {tag: values for tag, values in columns.items() if not np.isnan(values).any()}
    if whole:
        yield from protos.scalars(steps.tolist(), whole)
    for tag in columns.keys() - whole.keys():  # such as a validation loss, which is known once an epoch
        known = ~np.isnan(columns[tag])
        yield from protos.scalars(steps[known].tolist(), {tag: columns[tag][known]})


def histograms(training: Training, trace: Trace) -> Events:
    for position in np.unique(
        np.linspace(0, len(trace) - 1, min(len(trace), HISTOGRAMS)).round().astype(int)
    ):
        samples = training.distributions(trace.parameters[position])
        finite = {tag: sample for tag, sample in samples.items() if np.isfinite(sample).all()}
        yield int(trace.steps[position]), protos.histograms(finite)


def conclusions(training: Training, summary: Summary, charted: Trace) -> Events:
    if (best := training.landscape.optimum) is not None and len(charted):
        optimum = {tag: values[0] for tag, values in training.scalars(best[None]).items()}
        if list(optimum) == line_tags(summary.w) and "w" in summary.exact:  # of many optima, the nearest
            optimum = dict(zip(optimum, [*summary.exact["w"].values(), summary.exact["b"]], strict=True))
        ends = sorted(set(charted.steps[[0, -1]].tolist()))  # two points make a level line
        if optimum:
            yield from protos.scalars(
                ends, {f"optimum/{tag}": [at] * len(ends) for tag, at in optimum.items()}
            )
            charts = {tag: [tag, f"optimum/{tag}"] for tag in optimum}
            yield 0, protos.chart_layout("Each parameter against its optimum", charts)
    scores = {f"final/{name}": [getattr(summary, name)] for name in ("mse", "r2", "accuracy")}
    scores = {tag: score for tag, score in scores.items() if np.isfinite(score)}
    if summary.verdict != "diverged" and scores:
        yield from protos.scalars([summary.steps], scores)

    shown = ("variant", "lr", "optimizer", "momentum", "loss", "l2", "scale", "seed")
    row = {key: summary.settings[key] for key in shown} | {"data": summary.data, "verdict": summary.verdict}
    row |= {"batch_size": training.settings.batch_size or summary.rows, "steps": summary.steps}
    yield 0, protos.settings_row(summary.run, row)
    yield summary.steps, protos.strings("diagnosis", "text", _markdown(summary).encode())


def _markdown(summary: Summary) -> str:
    paragraphs = [f"### {_text(summary.headline)}", *(f"**{_text(each)}**" for each in summary.findings)]
    if "w" in (exact := summary.exact):
        rows = [(name, value, exact["w"][name]) for name, value in summary.w.items()]
        rows += [("b", summary.b, exact["b"]), ("MSE", summary.mse, exact["mse"])]
        lines = [f"| {_text(name)} | {number(got, 6)} | {number(best, 6)} |" for name, got, best in rows]
        paragraphs.append(
            "\n".join([f"| {_text(summary.target)} | learned | exact |", "|---|---|---|", *lines])
        )
    return "\n\n".join([*paragraphs, *map(_text, [*summary.facts, *summary.notes])])


def _text(plain: str) -> str:
    """Markdown leaves character references alone, so a column named a*b*c stays as it is."""
    return re.sub(r"[\\`*_{}\[\]<>#|&!~\n]", lambda sign: f"&#{ord(sign[0])};", plain)
