"""The terminal's tables. Everything in them is plain text, never markup."""

import math
import re
from collections.abc import Sequence
from datetime import datetime
from typing import Any

import numpy as np
from rich.table import Table
from rich.text import Text

from linreg_tb.core.landscape import Layout
from linreg_tb.core.wording import number
from linreg_tb.views.ranking import same_aim, score_of, shared_score
from linreg_tb.views.results import Run

MOST_ROWS = 25
MOST_NUMBERS = 4  # of one parameter: a larger one is only described
_COLOURS = {"converged": "green", "settled": "green", "diverged": "red", "running": "cyan", None: "default"}


def coefficients(run: Run) -> Table:
    """w and b, beside the optimum and how sure that is."""
    answers = {"learned": {"w": run.w, "b": run.b, "loss": run.loss}, "exact": run.exact, "true": run.truth}
    answers = {title: answer for title, answer in answers.items() if "w" in answer}
    sure = (">std. error", ">95% interval") if _has_doubt(run) else ()
    table = _table("log-odds" if run.gives_log_odds else "", *(f">{t}" for t in answers), *sure)

    def add(label: str, *keys: str) -> None:
        cells = [number(_inside(answer, keys), 7) for answer in answers.values()]
        if sure:
            low, high = _inside(run.intervals, keys)
            cells += [number(_inside(run.stderr, keys), 4), "–" if low is None else _span(low, high)]
        table.add_row(plain(label), *cells)

    shown = set(sorted(run.w, key=lambda name: -_importance(run, name))[:MOST_ROWS])
    for name in run.w:
        if name in shown:
            add(f"w[{name}]", "w", name)
    if len(run.w) > MOST_ROWS:
        table.add_row(f"… {len(run.w) - MOST_ROWS} more, in --json")
    add("b", "b")
    table.add_row(run.loss_name or "loss", *(number(answer.get("loss"), 7) for answer in answers.values()))
    return table


def _has_doubt(run: Run) -> bool:
    """The standard errors of a perfect fit are only rounding."""
    if not run.stderr:
        return False
    errors, exact = (np.array([*each["w"].values(), each["b"]], float) for each in (run.stderr, run.exact))
    return bool((errors > 1e-11 * np.abs(exact).max()).any())


def _inside(nested: Any, keys: Sequence[str]) -> Any:
    return _inside(nested[keys[0]], keys[1:]) if keys else nested


def _span(low: float, high: float) -> str:
    """With digits enough to tell the two ends apart."""
    close = math.log10(max(abs(low), abs(high)) / (high - low)) if high > low else 0
    digits = min(7, max(3, 2 + math.ceil(close)))
    return f"{number(low, digits)} to {number(high, digits)}"


def _importance(run: Run, name: str) -> float:
    """Weights in different units compare only in standard errors. Without those, any but 0 counts."""
    error = run.stderr and run.stderr["w"][name]
    return abs(run.exact["w"][name]) / error if error else float(run.w[name] != 0)


def parameters(run: Run) -> Table:
    """Of any model, by their own names."""
    exact = run.exact.get("parameters", {})
    table = _table("", ">learned", *([">exact"] if exact else []))
    rows: list[list[str]] = []
    for name, values in run.parameters.items():
        both = [np.array(each, float) for each in (values, *([exact.get(name)] if exact else []))]
        if values is not None and both[0].size <= MOST_NUMBERS:
            for place, tag in enumerate(Layout({name: both[0].shape}).tags(name)):
                rows.append([tag, *(number(each.flat[place], 7) for each in both)])
        elif values is not None:
            shape = "×".join(map(str, both[0].shape))
            rows.append(
                [f"{name} ({shape})", *(f"{number(each.min())} … {number(each.max())}" for each in both)]
            )
        else:
            rows.append([name, "(too many to list)"])
    for label, *cells in rows[:MOST_ROWS]:
        table.add_row(plain(label), *cells)
    if len(rows) > MOST_ROWS:
        table.add_row(f"… {len(rows) - MOST_ROWS} more, in --json")
    if exact:
        table.add_row(run.loss_name or "loss", number(run.loss, 7), number(run.exact.get("loss"), 7))
    return table


def confusion(run: Run) -> Table:
    classes = run.encoding.get("classes") or [str(each) for each in range(len(run.confusion))]
    table = _table("", *(f">predicted {name}" if len(classes) == 2 else f">as {name}" for name in classes))
    for part, counts in (("train", run.confusion), ("test", run.test.get("confusion"))):
        for name, row in zip(classes, counts or [], strict=False):
            table.add_row(plain(f"{part}, truly {name}"), *(f"{count:,}" for count in row))
    return table


def ranking(runs: Sequence[Run]) -> Table:
    score, one_aim = shared_score(runs), same_aim(runs)
    title = runs[0].loss_name.removesuffix(" + penalty") if score == "loss" else score.upper()
    columns = {">steps": [f"{run.steps:,}" for run in runs]}
    if one_aim and runs[0].loss_name != title:
        columns[f">{runs[0].loss_name}"] = [number(run.loss, 5) for run in runs]
    for test in [False, True] if any(run.test for run in runs) else [False]:
        for name, heading in ((score, title), ("accuracy", "accuracy")):
            if not all(map(math.isnan, scores := [score_of(run, name, test) for run in runs])):
                columns[f">test {heading}" if test else f">{heading}"] = [number(each, 5) for each in scores]
    if any(run.settings["l1"] for run in runs):
        columns[">zeros"] = [str(sum(weight == 0 for weight in run.w.values())) for run in runs]
    if one_aim and any(math.isfinite(run.lr_limit) for run in runs):
        columns[">rate/limit"] = [number(run.lr / run.lr_limit) for run in runs]
    table = _table("", "run", "verdict", *columns)
    for place, (run, *cells) in enumerate(zip(runs, *columns.values(), strict=True), 1):
        table.add_row(str(place), plain(run.name), Text(str(run.verdict), colour(run)), *cells)
    return table


def list_of_runs(runs: Sequence[Run]) -> Table:
    table = _table("run", "variant", "verdict", ">steps", ">loss", "", "started")
    for run in runs:
        started = datetime.fromtimestamp(run.created).strftime("%b %d %H:%M")
        verdict, loss = Text(run.verdict or "–", colour(run)), (number(run.loss, 4), plain(run.loss_name))
        table.add_row(plain(run.name), run.variant, verdict, f"{run.steps:,}", *loss, started)
    return table


def _table(*titles: str) -> Table:
    """A title that starts with > stands over a column of numbers."""
    table = Table(box=None, pad_edge=False, header_style="bold")
    for title in titles:
        justify: Any = "right" if title[:1] == ">" else "left"
        table.add_column(plain(title.removeprefix(">")), justify=justify, overflow="fold")
    return table


def colour(run: Run) -> str:
    return _COLOURS.get(run.verdict, "yellow")


def plain(text: str, style: str = "") -> Text:
    """A column's name must not be able to send commands to the terminal."""
    return Text(re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", text), style)
