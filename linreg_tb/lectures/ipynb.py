"""A lecture as a Jupyter notebook, which has not been run."""

import json
from collections.abc import Iterator
from itertools import groupby

from linreg_tb.lectures.script import QUOTATION, Code, Lecture, Page, Prose, Result

_IMPORTS = """\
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
    pages = lecture.pages_of(step)
    heading = ("markdown", f"{'##' if step else '#'} {pages[0].heading}")
    pieces = [heading, *(piece for page in pages for piece in _page(lecture, page, page is not pages[0]))]
    for kind, group in groupby(pieces, key=lambda piece: piece[0]):
        sources = [source for _, source in group if source]
        if kind == "code":
            yield from ((kind, source) for source in sources)
        elif sources:
            yield kind, "\n\n".join(sources)


def _page(lecture: Lecture, page: Page, answers: bool) -> Iterator[Cell]:
    """A block stands where its output would, so after a question about it. An answer is folded away."""
    for is_text, parts in groupby(
        page.parts, key=lambda part: isinstance(part, Prose) and not part.is_question
    ):
        pieces = []
        for part in parts:
            if isinstance(part, Prose):
                pieces.append(("markdown", lecture.illustrated(part, page.step)))
            elif isinstance(part, Result):
                pieces.append(("code", _runnable(part.code)))
            elif QUOTATION.match(part.text):
                pieces.append(("markdown", f"```python\n{part.text}```"))
        if is_text and answers:
            pieces = [("markdown", "<details><summary>Answer</summary>"), *pieces, ("markdown", "</details>")]
            answers = False
        yield from pieces


def _runnable(code: Code) -> str:
    if code.view is None:
        return code.text.rstrip()
    keys = "".join(
        f", {key}={json.dumps(value)}" if key.isidentifier() else f", **{json.dumps({key: value})}"
        for key, value in code.view.items()
    )
    return f"{code.text}\nlink(*new_runs(){keys})"
