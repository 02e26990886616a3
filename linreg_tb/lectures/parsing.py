"""Read a lecture's Markdown as pages: what appears between one key press and the next."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import unquote

from markdown_it import MarkdownIt

from linreg_tb.core.errors import InputError

QUOTATION = re.compile(r"# From (\S+\.py)\n")
_QUESTION = re.compile(r">\s*\*\*Predict")
_PYTHON = re.compile(r"python(\s+\w+=\S+)*")  # and the link keys of its view
_NAMES_PANELS = re.compile(r"```python .*panels ?=")
_LAST_LINK = re.compile(r"^link\(.*\)\s*\Z", re.M)
_CALLS_WATCH = re.compile(r"\bwatch\(")
_CALLS_SHOW_OR_LINK = re.compile(r"(?<![.\w])(show|link)\(")
_CODE_OR_COMMENT = re.compile(r"((`+).*?\2)|<!--.*?-->", re.S)
_CODE_OR_PICTURE = re.compile(r"((`+).*?\2)|!\[([^\]]*)\]\(([^)]*)\)", re.S)
_PICTURE_TYPES = {".png": "png", ".jpg": "jpeg", ".jpeg": "jpeg", ".gif": "gif", ".webp": "webp"}


@dataclass(frozen=True)
class Prose:
    text: str
    line: int

    @property
    def is_question(self) -> bool:
        return bool(_QUESTION.match(self.text))

    def visible_text(self, picture: Callable[[str, str], str] = lambda caption, address: "") -> str:
        """The Markdown without its comments, and with what `picture` gives in the place of each picture."""
        text = _CODE_OR_COMMENT.sub(lambda found: found[1] or "", self.text)
        return _CODE_OR_PICTURE.sub(lambda found: found[1] or picture(found[3], found[4]), text).strip("\n")


@dataclass(frozen=True)
class Code:
    text: str
    line: int  # of its first statement
    keys: str = ""  # what follows the word `python`

    @property
    def on_a_slide(self) -> str:
        """A `link` in the last line is for the slides, and means nothing to the class."""
        return _LAST_LINK.sub("", self.text)

    @property
    def view(self) -> dict[str, str] | None:
        """The link keys with which the runs that it makes are shown, or None if they are not."""
        keys = dict(pair.split("=", 1) for pair in self.keys.split())
        if keys.get("panels") == "none":
            return None
        only_watches = _CALLS_WATCH.search(self.text) and not _CALLS_SHOW_OR_LINK.search(self.text)
        return keys if keys or only_watches else None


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

    @property
    def blocks(self) -> list[Code]:
        """Those that are run, in order."""
        return [part.code for page in self.pages for part in page.parts if isinstance(part, Result)]

    def pages_of(self, step: int) -> list[Page]:
        if not 0 <= step <= self.steps:
            raise InputError(f"There is no step {step}. The last one is {self.steps}.")
        return [page for page in self.pages if page.step == step]

    def heading_over(self, code: Code) -> str:
        return next(page.heading for page in self.pages if code in page.parts)

    def illustrated(self, prose: Prose, step: int) -> str:
        """Its Markdown with the pictures inside. In a step that runs code, they stand for its views."""

        def embedded(caption: str, address: str) -> str:
            path = self.path.parent / unquote(address.partition(' "')[0].strip("<> "))
            kind = _PICTURE_TYPES.get(path.suffix.lower())
            if not kind or not path.is_file():
                return ""
            return f"![{caption}](data:image/{kind};base64,{b64encode(path.read_bytes()).decode()})"

        runs_code = any(isinstance(part, Result) for page in self.pages_of(step) for part in page.parts)
        return prose.visible_text() if runs_code else prose.visible_text(embedded)


def read(path: Path) -> Lecture:
    pages: list[Page] = []
    for kind, text, line in _blocks(_markdown(path)):
        is_title, is_first = kind == "h1", not pages
        if is_title != is_first:
            raise mistake(path, line, "A lecture starts with one '# Title', and each step with '## Heading'.")
        if is_title:
            pages.append(Page(0, text))
        elif kind == "h2":
            pages.append(Page(pages[-1].step + 1, text))
        elif kind == "prose" and _NAMES_PANELS.match(text):
            raise mistake(path, line, "Write each key with no space in it, as in panels=fit,curves step=3.")
        elif kind.startswith("python"):
            pages[-1].parts.extend(_code(path, Code(text, line + 1, keys=kind.removeprefix("python"))))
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


def _markdown(path: Path) -> str:
    saved = path.read_bytes()
    try:
        return re.sub(r"\r\n?", "\n", saved.decode(json.detect_encoding(saved)))  # UTF-8, or Windows's UTF-16
    except UnicodeDecodeError as error:
        line = saved[: error.start].count(b"\n") + 1
        raise mistake(path, line, "A letter cannot be read. Save the file as UTF-8.") from error


def _blocks(markdown: str) -> Iterator[tuple[str, str, int]]:
    """The kind, the text and the line number of each outermost block."""
    lines, tokens = markdown.split("\n"), MarkdownIt().enable("table").parse(markdown)
    for place, token in enumerate(tokens):
        if token.level or not token.map:
            continue
        first, end = token.map
        if token.tag in ("h1", "h2"):
            yield token.tag, tokens[place + 1].content, first + 1
        elif token.type == "fence" and _PYTHON.fullmatch(token.info.strip()):
            yield token.info.strip(), token.content, first + 1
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
