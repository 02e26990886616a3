"""What a run shows in TensorBoard's own tabs: curves, histograms, text and hparams."""

import re
from collections.abc import Iterator
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.settings import USES_MOMENTUM, Settings
from linreg_tb.core.trace import Steps, Trace
from linreg_tb.core.training import Training, line_tags
from linreg_tb.core.wording import number
from linreg_tb.quadratic.bowl import Bowl
from linreg_tb.runs import protos
from linreg_tb.runs.summary import Summary, finite

Events = Iterator[tuple[int, Any]]
HISTOGRAMS = 50
OPTIMUM_EVERY = 5  # points: a chart's axis leaves out the highest and lowest twentieth of all its points
_SQUARE = str.maketrans("()", "[]")


def chartable(trace: Trace) -> int:
    """How many points to chart of a run that is diverging, or may yet be."""
    return int(np.flatnonzero(trace.loss <= trace.ceiling).max(initial=-1)) + 1


def curves(training: Training, trace: Trace, more: dict[str, Array]) -> Events:
    return with_gaps(trace.steps, _columns(training, trace, more))


def _columns(training: Training, trace: Trace, more: dict[str, Array]) -> dict[str, Array]:
    landscape, path = training.landscape, trace.parameters
    columns = {"loss": trace.loss, **more, **training.scalars(path)}
    if isinstance(landscape, Bowl):
        columns["gradient_norm"] = np.linalg.norm(landscape.gradient(path), axis=1)
        columns["distance_to_optimum"] = np.linalg.norm(landscape.offset(path), axis=1)
    return columns


def with_gaps(steps: Steps, columns: dict[str, Array]) -> Events:
    whole = {tag: values for tag, values in columns.items() if not np.isnan(values).any()}
    if whole:
        yield from protos.scalars(steps.tolist(), whole)
    for tag in columns.keys() - whole.keys():  # such as a validation loss, which is known once an epoch
        known = ~np.isnan(columns[tag])
        yield from protos.scalars(steps[known].tolist(), {tag: columns[tag][known]})


def histograms(training: Training, trace: Trace, residual_sign: int) -> Events:
    """The sign is −1 where the code subtracts the prediction from y."""
    for position in np.linspace(0, len(trace) - 1, min(len(trace), HISTOGRAMS)).round().astype(int):
        samples = training.distributions(trace.parameters[position])
        if "residuals" in samples:
            samples["residuals"] = residual_sign * samples["residuals"]
        usable = {tag: sample for tag, sample in samples.items() if np.isfinite(sample).all()}
        yield int(trace.steps[position]), protos.histograms(usable)


def conclusions(training: Training, summary: Summary, trace: Trace, charted: Trace) -> Events:
    parameters = training.scalars(charted.parameters) if len(charted) else {}
    yield from _against_optimum(training, summary, charted.steps, parameters)
    if len(charted) < len(trace):
        yield from _leaving(training, trace, len(charted))
    scores = {f"final/{name}": [getattr(summary, name)] for name in ("mse", "r2", "accuracy")}
    if scores := {tag: score for tag, score in scores.items() if np.isfinite(score)}:
        yield from protos.scalars([summary.steps], scores)
    yield 0, protos.settings_row(summary.run, _row(training.settings, summary))
    yield summary.steps, protos.strings("diagnosis", "text", _markdown(summary).encode())


def _against_optimum(training: Training, summary: Summary, steps: Steps, curves: dict[str, Array]) -> Events:
    if (best := training.landscape.optimum) is None or not curves:
        return
    optimum = {tag: values[0] for tag, values in training.scalars(best[None]).items()}
    if list(optimum) == line_tags(summary.w) and "w" in summary.exact:  # of many optima, the nearest
        optimum = dict(zip(optimum, [*summary.exact["w"].values(), summary.exact["b"]], strict=True))
    some = sorted({*steps[::OPTIMUM_EVERY].tolist(), int(steps[-1])})
    levels = {f"optimum/{tag}": np.full(len(some), at) for tag, at in optimum.items()}
    charts, copies = {}, {}
    for tag in optimum:
        charts[tag] = [tag, f"optimum/{tag}"]
        if "(" in tag:  # Custom Scalars would take what follows it for the run's name, and draw nothing
            charts[tag] = [f"plain/{each.translate(_SQUARE)}" for each in charts[tag]]
            copies[charts[tag][0]], levels[charts[tag][1]] = curves[tag], levels[f"optimum/{tag}"]
    yield from protos.scalars(some, levels)
    yield from with_gaps(steps, copies)
    if copies and steps[-1] < summary.steps:
        yield from protos.scalars([summary.steps], {tag: [np.nan] for tag in copies})
    yield 0, protos.chart_layout("Each parameter against its optimum", charts)


def _leaving(training: Training, trace: Trace, charted: int) -> Events:
    """The loss rises to the ceiling. Each curve ends in NaN, or HParams would take it for the result."""
    end = int(trace.steps[-1])
    if trace.loss[charted] > trace.ceiling:
        yield from protos.scalars([int(trace.steps[charted])], {"loss": [trace.ceiling]})
        end = max(end, int(trace.steps[charted]) + 1)
    tags = _columns(training, trace[:1], training.curves(trace[:1]))
    yield from protos.scalars([end], {tag: [np.nan] for tag in tags})


def _row(settings: Settings, summary: Summary) -> dict[str, Any]:
    """Only what is known, and had a part in the training."""
    # HParams opens with five columns, in the order of their names, where capitals come first.
    row = {"Verdict": summary.verdict, "Final loss": summary.loss, "steps": summary.steps, "lr": settings.lr}
    row |= {"variant": summary.variant, "data": summary.data, "optimizer": settings.optimizer}
    row["momentum"] = settings.momentum if settings.optimizer in USES_MOMENTUM else None
    if settings.own_loop:
        row |= {
            "loss": summary.loss_name.lower(),
            "batch_size": settings.batch_size,
            "l2": settings.l2 or None,
        }
        row["momentum"] = row["momentum"] or None
    else:
        row |= {name: getattr(settings, name) for name in ("loss", "l2", "scale", "seed")}
        row["batch_size"] = settings.batch_size or summary.rows
        row |= {"l1": settings.l1 or None, "delta": settings.delta, "patience": settings.patience}
        if settings.hidden:
            row |= {"hidden": settings.network, "activation": settings.activation}
        if settings.schedule != "constant":
            row |= {"schedule": settings.schedule, "decay": settings.decay}
        row |= summary.sweep.get("values", {})
    return {name: value for name, value in finite(row).items() if value not in (None, "", "unknown")}


def _markdown(summary: Summary) -> str:
    paragraphs = [f"### {_text(summary.headline)}", *(f"**{_text(each)}**" for each in summary.findings)]
    if "w" in (exact := summary.exact):
        rows = [(name, value, exact["w"][name]) for name, value in summary.w.items()]
        rows += [("b", summary.b, exact["b"]), (summary.loss_name or "loss", summary.loss, exact.get("loss"))]
        lines = [f"| {_text(name)} | {number(got, 6)} | {number(best, 6)} |" for name, got, best in rows]
        paragraphs.append(
            "\n".join([f"| {_text(summary.target)} | learned | exact |", "|---|---|---|", *lines])
        )
    return "\n\n".join([*paragraphs, *map(_text, [*summary.facts, *summary.notes])])


def _text(plain: str) -> str:
    """Markdown leaves character references alone, so a column named a*b*c stays as it is."""
    return re.sub(r"[\\`*_{}\[\]<>#|&!~\n]", lambda sign: f"&#{ord(sign[0])};", plain)
