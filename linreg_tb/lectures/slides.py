"""A lecture as one page of slides, in the form that static/slides.js reads."""

from typing import Any

from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer

from linreg_tb.lectures.parsing import Code, Lecture, Part, Prose
from linreg_tb.views.assets import STATIC
from linreg_tb.views.report import page_markup, standalone

_MARKDOWN = MarkdownIt().enable("table")


def slides_html(lecture: Lecture, outputs: list[dict[str, Any]] | None, first_step: int = 0) -> str:
    """With no `outputs`, the page asks its server for them."""
    steps = [_step(lecture, step) for step in range(lecture.steps + 1)]
    data = {"steps": steps, "first": first_step, "blocks": len(lecture.blocks), "results": outputs}
    body = (STATIC / "slides.html").read_text("utf-8").replace("<!-- page.html -->", page_markup())
    return standalone(lecture.title, body, "slides.js", data)


def _step(lecture: Lecture, step: int) -> dict[str, Any]:
    pages = lecture.pages_of(step)
    return {
        "heading": _MARKDOWN.renderInline(Prose(pages[0].heading, 0).visible_text()),
        "pages": [[_part(lecture, step, part) for part in page.parts if _is_seen(part)] for page in pages],
    }


def _is_seen(part: Part) -> bool:
    return not isinstance(part, Code) or bool(part.on_a_slide)


def _part(lecture: Lecture, step: int, part: Part) -> dict[str, Any]:
    if isinstance(part, Prose):
        kind = "question" if part.is_question else "prose"
        return {"kind": kind, "html": _MARKDOWN.render(lecture.illustrated(part, step))}
    if isinstance(part, Code):
        coloured = highlight(part.on_a_slide, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
        lines = [f'<span class="line">{line}\n</span>' for line in coloured.rstrip("\n").split("\n")]
        return {"kind": "code", "html": f"<pre>{''.join(lines)}</pre>"}
    return {"kind": "result", "block": lecture.blocks.index(part.code)}
