"""The manual's examples run, its links lead somewhere, and it leaves nothing out."""

import re
import shlex
import shutil
from dataclasses import fields
from pathlib import Path

import numpy as np
import pytest

import linreg_tb
from linreg_tb.cli import cli as group
from linreg_tb.core import limits
from linreg_tb.runs.summary import Summary

ROOT = Path(__file__).parents[1]
PAGES = {path.name: path for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}
TEXTS = {name: path.read_text("utf-8") for name, path in PAGES.items()}
MANUAL = "\n".join(TEXTS.values())


def write_houses():
    random = np.random.default_rng(0)
    rows = zip(random.integers(30, 200, 40), random.integers(1, 6, 40), ["north", "south"] * 20, strict=True)
    lines = [
        f"{area},{rooms},{district},{2000 * area + random.integers(50_000)}" for area, rooms, district in rows
    ]
    Path("houses.csv").write_text("\n".join(["area,rooms,district,price", *lines]))


@pytest.mark.parametrize(
    "page", [name for name, text in TEXTS.items() if re.search("^```(py|sh)", text, re.M)]
)
def test_examples_run(page, cli):
    write_houses()
    shutil.copytree(ROOT / "scripts", "scripts")
    for script in ("homework.py", "homework.ipynb", "train.py"):
        Path(script).touch()
    linreg_tb.run("keras")
    names, examples = {}, 0
    for language, code in re.findall(
        r"^```(\w*)\n(.*?)^```$", re.sub(r"(?ms)^````.*?^````$", "", TEXTS[page]), re.M | re.S
    ):
        if language == "python":
            exec(code, names)
            examples += 1
        for line in re.findall(r"^linreg-tb (.*)", code, re.M):
            name, *arguments = shlex.split(line, comments=True)
            examples += 1
            if name in ("demo", "board", "lecture", "watch") or "--board" in arguments:  # these may wait
                group.commands[name].make_context(name, arguments)
            else:
                done = cli(name, *arguments)
                assert done.status in (0, 3), f"{line}: {done.err}"
    assert examples or page == "performance.md"


@pytest.mark.parametrize("page", PAGES)
def test_links(page):
    for target, anchor in re.findall(
        r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", re.sub(r"(?ms)^```.*?^```+$", "", TEXTS[page])
    ):
        path = PAGES[page].parent / (target or page)
        assert path.exists(), target
        if anchor:
            headings = re.findall(r"^#+ (.*)", path.read_text("utf-8"), re.M)
            assert anchor in [
                re.sub(r"[^\w-]", "", heading.lower().replace(" ", "-")) for heading in headings
            ]


LIMITS = {
    "MAX_ROWS": ("tables.md", "| rows | {} |"),
    "MAX_FEATURES": ("tables.md", "and powers | {} |"),
    "MAX_CELLS": ("tables.md", "| rows × features | {} |"),
    "MAX_POLY": ("tables.md", "| `--poly` | {} |"),
    "MAX_LAYERS": ("training.md", "up to {} layers"),
    "MAX_UNITS": ("training.md", "layers of {} units"),
    "MAX_PARAMETERS": ("training.md", "and {} parameters"),
    "MAX_STEPS": ("commands.md", "| steps in a run | {} |"),
    "MAX_SWEEP_RUNS": ("commands.md", "| runs in a sweep | {} |"),
    "MAX_GRAPH_NODES": ("graphs.md", "may have {} nodes"),
    "MAX_WATCHED_MODELS": ("watching.md", "| models in one script | {} |"),
}


@pytest.mark.parametrize("name", [name for name in vars(limits) if name.isupper()])
def test_each_limit_is_stated(name):
    page, words = LIMITS[name]
    assert words.format(f"{getattr(limits, name):,}") in TEXTS[page].replace("\n", " ")


def test_nothing_is_undocumented():
    for name, command in group.commands.items():
        assert re.search(rf"^\| `{name}\b", TEXTS["commands.md"], re.M), name
        for option in command.params:
            assert option.param_type_name == "argument" or any(flag in MANUAL for flag in option.opts), option
    assert [name for name in linreg_tb.__all__ if not re.search(rf"[`.]{name}\b", TEXTS["python.md"])] == []
    assert [each.name for each in fields(Summary) if f"`{each.name}`" not in TEXTS["format.md"]] == []
    assert [name for name in PAGES if name != "README.md" and f"docs/{name}" not in TEXTS["README.md"]] == []
