"""A lecture as a Jupyter notebook, which has not been run."""

import json
from collections.abc import Iterable, Iterator
from itertools import groupby

from linreg_tb.lectures.parsing import QUOTATION, Code, Lecture, Page, Part, Prose, Result

_IMPORTS = """\
import os

os.environ.update(TF_CPP_MIN_LOG_LEVEL="3", TF_ENABLE_ONEDNN_OPTS="0")  # so that TensorFlow starts quietly

import numpy as np
import tensorflow as tf

import linreg_tb
from linreg_tb import fit, record, run, sweep, write_graph
from linreg_tb.lectures.cells import link, new_runs, rows, show"""
_KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}
Cell = tuple[str, str]  # its type and its source


def notebook_json(lecture: Lecture) -> str:
    cells = [cell for step in range(lecture.steps + 1) for cell in _step(lecture, step)]
    cells.insert(1, ("code", _IMPORTS))
    unrun: dict[str, dict[str, object]] = {"code": {"execution_count": None, "outputs": []}, "markdown": {}}
    notebook = {
        "cells": [
            {"id": f"cell-{place}", "cell_type": kind, "metadata": {}, "source": source, **unrun[kind]}
            for place, (kind, source) in enumerate(cells)
        ],
        "metadata": {"kernelspec": _KERNEL, "language_info": {"name": "python"}},
        "nbformat": 4,
        "nbformat_minor": 5,
    }
    return json.dumps(notebook, indent=1, ensure_ascii=False)


def _step(lecture: Lecture, step: int) -> Iterator[Cell]:
    """Its cells, with neighbouring text joined into one."""
    first, *answers = lecture.pages_of(step)
    heading = f"## {first.heading}" if step else f"# {first.heading}"
    cells = [("markdown", heading), *_cells(lecture, step, first.parts)]
    for page in answers:
        cells += _folded(lecture, page)
    for kind, group in groupby(cells, key=lambda cell: cell[0]):
        sources = [source for _, source in group if source]
        if kind == "code":
            yield from ((kind, source) for source in sources)
        elif sources:
            yield kind, "\n\n".join(sources)


def _folded(lecture: Lecture, page: Page) -> Iterator[Cell]:
    """The page after a question. Its first stretch of prose is the answer, which is folded away."""
    answered = False
    for is_prose, parts in groupby(page.parts, key=_is_statement):
        cells = list(_cells(lecture, page.step, parts))
        if is_prose and not answered:
            cells = [("markdown", "<details><summary>Answer</summary>"), *cells, ("markdown", "</details>")]
            answered = True
        yield from cells


def _is_statement(part: Part) -> bool:
    return isinstance(part, Prose) and not part.is_question


def _cells(lecture: Lecture, step: int, parts: Iterable[Part]) -> Iterator[Cell]:
    """A block stands where its output would, so after a question about it."""
    for part in parts:
        if isinstance(part, Prose):
            yield "markdown", lecture.illustrated(part, step)
        elif isinstance(part, Result):
            yield "code", _runnable(part.code)
        elif QUOTATION.match(part.text):
            yield "markdown", f"```python\n{part.text}```"


def _runnable(code: Code) -> str:
    if code.view is None:
        return code.text.rstrip()
    keys = "".join(
        f", {key}={json.dumps(value)}" if key.isidentifier() else f", **{json.dumps({key: value})}"
        for key, value in code.view.items()
    )
    return f"{code.text}\nlink(*new_runs(){keys})"
