"""The user's source: its text, its lines on the stack, and what it calls things."""

import ast
import linecache
import re
import sys
import traceback
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from types import FrameType
from typing import Any

_CELL = re.compile(r"^<(?!frozen|string)|ipykernel_\d+|ipython-input")
MOST_LOOKED_AT = 200  # of a list or dict, in search of a variable


class Script:
    """One file; or in a notebook, the cells that took part, one after another."""

    def __init__(self, filename: str, text: str | None = None, name: str = "") -> None:
        name = name or ("code" if _CELL.search(filename) else Path(filename).name)
        text = "".join(linecache.getlines(filename)) if text is None else text
        self.source = {"name": name, "text": text}
        self._lines_before: dict[str, int | None] = {filename: 0}
        self._training_lines: set[int] = set()

    def line(self, filename: str, number: int) -> int | None:
        """Its number in `source`, if the file is part of that."""
        if filename not in self._lines_before:
            self._lines_before[filename] = None
            if _CELL.search(filename) and (cell := linecache.getlines(filename)):
                before = self.source["text"].rstrip("\n") + "\n\n# %%\n"
                self._lines_before[filename], self.source["text"] = before.count("\n"), before + "".join(cell)
        offset = self._lines_before[filename]
        return None if offset is None else offset + number

    def lines(self, places: Iterable[tuple[str, int]]) -> tuple[int, ...]:
        return tuple(line for filename, number in places if (line := self.line(filename, number or 0)))

    def lines_now(self) -> tuple[int, ...]:
        """Innermost first."""
        return self.lines((frame.f_code.co_filename, frame.f_lineno) for frame in stack())

    def scope(self) -> list[tuple[str, Any]]:
        """What the running code can name, the plainest names first."""
        frames = [frame for frame in stack() if self.line(frame.f_code.co_filename, 1)]
        spaces = [*(frame.f_globals for frame in frames), *(frame.f_locals for frame in frames[::-1])]
        named = [(name, value) for space in spaces for name, value in list(space.items()) if name[:1] != "_"]
        named += [part for name, value in named for part in _parts(name, value, depth=2)]
        loops = (node.target for node in self._nodes() if isinstance(node, ast.For | ast.comprehension))
        passing = {name for target in loops for name in _names(target)}  # these name each in turn
        return sorted(named, key=lambda each: each[0] in passing)

    def assignment(self, name: str) -> int | None:
        """The first line that gives this name, or this attribute, a value."""
        stored = (node for node in self._nodes() if isinstance(getattr(node, "ctx", None), ast.Store))
        return min((node.lineno for node in stored if _name(node) == name), default=None)

    def setting(self, line: int, value: float) -> int:
        """Where a number that this line uses is written: here, or where one of its names was set to it."""
        nodes = self._nodes()
        spans = [
            node
            for node in nodes
            if isinstance(node, ast.stmt) and node.lineno <= line <= (node.end_lineno or 0)
        ]
        used = _names(spans[-1]) if spans else set()
        for node in nodes:
            if isinstance(node, ast.Assign) and used & _names(node.targets[0]) and _holds(node.value, value):
                return node.lineno
        return line

    def note_training(self) -> None:
        """The line that is running now makes a step."""
        self._training_lines.update(self.lines_now()[:1])

    def may_have_cut_short(self, error: BaseException) -> bool:
        """It has not if it was raised outside every loop, and on no line that trains: by a last plot, say."""
        frames = traceback.walk_tb(error.__traceback__)
        lines = self.lines((frame.f_code.co_filename, number) for frame, number in frames)
        loops = [node for node in self._nodes() if isinstance(node, ast.For | ast.While)]
        in_loop = any(loop.lineno <= line <= (loop.end_lineno or 0) for loop in loops for line in lines)
        return in_loop or not (lines and self._nodes()) or not self._training_lines.isdisjoint(lines)

    def _nodes(self) -> list[Any]:
        return _parsed(self.source["text"])


@lru_cache(maxsize=1)
def _parsed(text: str) -> list[Any]:
    try:
        return list(ast.walk(ast.parse(text)))
    except SyntaxError:  # a cell may hold a notebook's own commands
        return []


def stack(frame: FrameType | None = None) -> Iterator[FrameType]:
    frame = frame or sys._getframe(1)
    while frame:
        yield frame
        frame = frame.f_back


def _name(node: ast.AST) -> str:
    return getattr(node, "id", None) or getattr(node, "attr", "")


def _names(tree: ast.AST) -> set[str]:
    return {_name(node) for node in ast.walk(tree)} - {""}


def _holds(tree: ast.AST, number: float) -> bool:
    written = (node.value for node in ast.walk(tree) if isinstance(node, ast.Constant))
    return any(isinstance(each, int | float) and abs(each - number) <= 1e-6 * number for each in written)


def _parts(name: str, value: Any, depth: int) -> Iterator[tuple[str, Any]]:
    """`model.w` is called w, and the items of a list or dict go by their keys."""
    parts: list[tuple[str, Any]] = []
    if isinstance(value, dict | list | tuple) and len(value) <= MOST_LOOKED_AT:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        parts = [(f"{name}[{key}]", part) for key, part in items]
    elif type(value).__module__.partition(".")[0] not in ("builtins", "keras", "tensorflow", "numpy"):
        prefix = "" if depth == 2 else f"{name}."
        own = getattr(value, "__dict__", {}) if not isinstance(value, type) else {}
        parts = [(f"{prefix}{key}", part) for key, part in list(own.items()) if str(key)[:1] != "_"]
    yield from parts
    for key, part in parts if depth > 1 else ():
        yield from _parts(key, part, depth - 1)
