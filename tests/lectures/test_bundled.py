"""Every bundled lecture is run, and what it says is held against what happens."""

import difflib
import re
from decimal import Decimal
from pathlib import Path

import pytest

from linreg_tb.lectures import catalogue, script
from linreg_tb.lectures.bench import Bench
from linreg_tb.lectures.script import QUOTATION, Code, Prose, Result

ROOT = Path(script.__file__).parents[2]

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
    return script.read(catalogue.bundled()[name])


def parts(pages, kind):
    return [part for page in pages for part in page.parts if isinstance(part, kind)]


def decimal(text):
    return Decimal(text.replace("−", "-").replace(",", ""))


def false_claims(prose, names):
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
    bench = Bench(lecture, logs)
    for page in lecture.pages:
        for result in parts([page], Result):
            bench.output_of(result.code)
        for prose in parts([page], Prose):
            faults += false_claims(prose, bench.names)
    for output in bench.outputs.values():
        for view in output.views:
            assert "step" not in view.keys or int(view.keys["step"]) in view.runs[0].snapshot.numbers
    assert not faults, "\n".join(faults)


@each_lecture
def test_every_stated_result_has_a_check(name):
    pages = read(name).pages
    for page in pages:
        step = page.step + (page.heading == "Exercises")  # whose code is in the answers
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
def test_quotations_are_still_in_the_source(name):
    def bare(text):
        return [line.partition("# type:")[0].strip() for line in text.strip().splitlines()]

    for code in parts(read(name).pages, Code):
        if quoted := QUOTATION.match(code.text):
            source = bare((ROOT / quoted[1]).read_text(encoding="utf-8"))
            for piece in map(bare, re.split(r"(?m)^ *\.\.\.$", code.text[quoted.end() :])):
                now = [difflib.get_close_matches(line, source, 1, 0)[0] for line in piece]
                assert "\n".join(piece) in "\n".join(source), f"{quoted[1]} now has:\n" + "\n".join(now)


@each_lecture
def test_it_asks_questions_and_ends_with_exercises(name):
    lecture = read(name)
    assert len(lecture.pages) - lecture.steps > 4
    assert [page.heading for page in lecture.pages[-2:]] == ["Exercises", "Answers"]


def test_each_picture_is_there_and_is_used():
    used = [PICTURE.findall(path.read_text(encoding="utf-8")) for path in catalogue.bundled().values()]
    kept = Path(script.__file__).with_name("pictures").iterdir()
    assert all(used)
    assert {name for names in used for name in names} == {f"pictures/{path.name}" for path in kept}
