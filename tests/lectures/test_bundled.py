"""Every bundled lecture is run, and what it says is held against what happens."""

import re
from decimal import Decimal
from pathlib import Path

import pytest

from linreg_tb.graphs.pictures.lines import Lines, shape_of
from linreg_tb.lectures import catalogue, parsing
from linreg_tb.lectures.parsing import QUOTATION, Code, Prose, Result
from linreg_tb.lectures.running import BlockRunner
from linreg_tb.views.scene import scene

NUMBER = r"(?<![\w.,])−?\d+(?:,\d{3})*(?:\.\d+)?(?:e-?\d+)?"
VALUE = re.compile(rf"({NUMBER})<!-- = (.*?) -->")
ASSERTION = re.compile(r"<!-- assert (.*?) -->")
PICTURE = re.compile(r"!\[[^\]]+\]\(([^)]+)\)")
# Names, the numbers of a list's items, and formulas in whole numbers.
NO_RESULT = re.compile(
    r"(?i:lecture|tensorflow|year)\s\d+|\d+-bit|^\d\. |`[^`.]*`|`[a-z]\w*\.[a-z][^`]*`", re.M
)

each_lecture = pytest.mark.parametrize("name", catalogue.bundled())


def read(name):
    return parsing.read(catalogue.bundled()[name])


def parts(pages, kind):
    return [part for page in pages for part in page.parts if isinstance(part, kind)]


def decimal(text):
    return Decimal(text.replace("−", "-").replace(",", ""))


def box(run, wanted):
    """All that stands at step 0 in the graph's box of this kind or symbol."""
    diagram, numbers = run.snapshot.diagram, run.snapshot.numbers[0]
    (found,) = (each for each in diagram.boxes if wanted in (each.kind, each.symbol))
    lines = (line.text for line in Lines(diagram, tight=True).of(found, numbers))
    return " ".join([found.label, shape_of(found, numbers), *found.notes, *lines])


def false_claims(prose, names):
    names = {"box": box, **names}
    for stated, expression in VALUE.findall(prose.text):
        found, last_digit = float(eval(expression, names)), 10.0 ** decimal(stated).as_tuple().exponent
        if not abs(found - float(decimal(stated))) <= last_digit / 2:
            yield f"line {prose.line}: it says {stated}, but {expression} is {found:g}"
    for expression in ASSERTION.findall(prose.text):
        if not eval(expression, names):
            yield f"line {prose.line}: {expression} is false"


def unchecked_numbers(prose, code):
    """A number needs no check if it only repeats a setting in the code."""
    settings = set(map(decimal, re.findall(r"(?<![\w.])\d+(?:\.\d+)?(?:e-?\d+)?", code)))
    rest = ASSERTION.sub("", VALUE.sub("", prose.text))
    assert "<!--" not in rest, f"line {prose.line}: a comment is not a check"
    rest = NO_RESULT.sub("", PICTURE.sub("", re.sub(r"(?s)```.*?```", "", rest)))
    return [number for number in re.findall(NUMBER, rest) if decimal(number) not in settings]


@each_lecture
def test_it_runs_and_says_what_happens(name, logs):
    lecture, faults = read(name), []
    runner = BlockRunner(lecture, logs)
    for page in lecture.pages:
        for code in parts([page], Code):
            runner.output_of(code)
        for prose in parts([page], Prose):
            faults += false_claims(prose, runner.names)
    assert not faults, "\n".join(faults)
    for code, output in runner.outputs.items():
        assert output.views or code.view is None, f"line {code.line}: nothing was watched"
        for view in output.views:
            assert_shows_what_it_names(view)


def assert_shows_what_it_names(view):
    snapshot, panels = view.runs[0].snapshot, view.keys["panels"].split(",")
    assert len({run.fingerprint for run in view.runs}) == 1  # or they could not be laid over each other
    assert "step" not in view.keys or int(view.keys["step"]) in snapshot.numbers
    assert {view.keys[axis] for axis in "xy" if axis in view.keys} <= set(snapshot.tags)
    drawn = scene(snapshot)
    assert all(drawn[{"curves": "track"}.get(panel, panel)] for panel in panels)
    if "graph" in panels or "residuals" in view.keys:
        assert snapshot.diagram.residual_sign != 1  # every lecture has r = y − ŷ, as Keras does


@each_lecture
def test_every_stated_result_has_a_check(name):
    pages = read(name).pages
    for page in pages:
        step = page.step + 1 if page.heading == "Exercises" else page.step  # their code is in the answers
        results = parts([each for each in pages if each.step == step], Result)
        for prose in parts([page], Prose):
            assert not unchecked_numbers(prose, "".join(each.code.text for each in results)), prose


def test_the_checks_catch_a_wrong_number_and_a_missing_check():
    assert not list(false_claims(Prose("−18.98<!-- = -18.9815 --> 1,200<!-- = 1200 -->", 1), {}))
    wrong = Prose(
        "18.99<!-- = 18.9815 --> 3e-9<!-- = 4e-9 --> 1<!-- = float('nan') --> <!-- assert 1 > 2 -->", 1
    )
    assert len(list(false_claims(wrong, {}))) == 4
    assert unchecked_numbers(Prose("At 0.01 it gives 18.98, so `b = 1.2`.", 1), "lr=0.01") == ["18.98", "1.2"]


@each_lecture
def test_its_code_is_a_textbooks_and_fits_a_slide(name):
    blocks = parts(read(name).pages, Code)
    assert any("linreg_tb.watch(" in code.text for code in blocks)
    for code in blocks:
        lines = code.on_a_slide.splitlines()
        assert not QUOTATION.match(code.text)
        assert not re.search(r"linreg_tb\.(?!watch)|\.snapshot", code.text)
        assert len(lines) <= 16, f"line {code.line}"
        assert all(len(line) <= 70 for line in lines), f"line {code.line}"


@each_lecture
def test_it_asks_questions_and_ends_with_exercises(name):
    lecture = read(name)
    assert len(lecture.pages) - lecture.steps > 4
    assert [page.heading for page in lecture.pages[-2:]] == ["Exercises", "Answers"]


def test_each_picture_is_there_and_is_used():
    used = [PICTURE.findall(path.read_text(encoding="utf-8")) for path in catalogue.bundled().values()]
    kept = Path(parsing.__file__).with_name("pictures").iterdir()
    assert all(used)
    assert {name for names in used for name in names} == {f"pictures/{path.name}" for path in kept}
