"""Read a lecture's Markdown as pages: what appears between one key press and the next."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

from markdown_it import MarkdownIt

from linreg_tb.core.errors import InputError

QUOTATION = re.compile(r"# From (\S+\.py)\n")
_QUESTION = re.compile(r">\s*\*\*Predict")


@dataclass(frozen=True)
class Prose:
    text: str
    line: int


@dataclass(frozen=True)
class Code:
    text: str
    line: int  # of its first statement


@dataclass(frozen=True)
class Result:
    """The place where a block of code is run, and where its output stands."""

    code: Code


Part = Prose | Code | Result


@dataclass(frozen=True)
class Page:
    step: int  # 0 is the introduction
    heading: str
    parts: list[Part] = field(default_factory=list)


@dataclass(frozen=True)
class Lecture:
    path: Path
    pages: list[Page]

    @property
    def title(self) -> str:
        return self.pages[0].heading

    @property
    def steps(self) -> int:
        return self.pages[-1].step

    def start_of(self, step: int) -> int:
        """The number of the step's first page."""
        if not 0 <= step <= self.steps:
            raise InputError(f"There is no step {step}. The last one is {self.steps}.")
        return [page.step for page in self.pages].index(step)


def read(path: Path) -> Lecture:
    pages: list[Page] = []
    for kind, text, line in _blocks(path.read_text(encoding="utf-8-sig", errors="replace")):
        if (kind == "h1") == bool(pages):
            raise mistake(path, line, "A lecture starts with one '# Title', and each step with '## Heading'.")
        if kind in ("h1", "h2"):
            pages.append(Page(pages[-1].step + 1 if pages else 0, text))
        elif kind == "python":
            pages[-1].parts.extend(_code(path, Code(text, line + 1)))
        elif _QUESTION.match(text):
            # A question about the code above it holds back that code's output.
            page = pages[-1]
            held = [page.parts.pop()] if page.parts and isinstance(page.parts[-1], Result) else []
            page.parts.append(Prose(text, line))
            pages.append(Page(page.step, page.heading, held))
        else:
            pages[-1].parts.append(Prose(text, line))
    if not pages:
        raise mistake(path, 1, "The file is empty. A lecture starts with '# Title'.")
    return Lecture(path, pages)


def mistake(path: Path, line: int, what: str) -> InputError:
    return InputError(f"{path}, line {line}: {what}")


def _blocks(markdown: str) -> Iterator[tuple[str, str, int]]:
    """The kind, the text and the line number of each outermost block."""
    lines, tokens = markdown.split("\n"), MarkdownIt().enable("table").parse(markdown)
    for place, token in enumerate(tokens):
        if token.level or not token.map:
            continue
        first, end = token.map
        if token.tag in ("h1", "h2"):
            yield token.tag, tokens[place + 1].content, first + 1
        elif token.type == "fence" and token.info.strip() == "python":
            yield "python", token.content, first + 1
        else:
            yield "prose", "\n".join(lines[first:end]), first + 1


def _code(path: Path, code: Code) -> list[Part]:
    if QUOTATION.match(code.text):
        return [code]
    try:  # now, rather than in front of the class
        compile(code.text, str(path), "exec")
    except SyntaxError as error:
        raise mistake(path, code.line + (error.lineno or 1) - 1, f"SyntaxError: {error.msg}") from error
    return [code, Result(code)]
