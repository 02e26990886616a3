"""A lecture as one page of slides, in the form that static/slides.js reads."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Any

from markdown_it import MarkdownIt
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from rich.text import Text

from linreg_tb.core.errors import InputError
from linreg_tb.lectures.script import Code, Lecture, Part, Prose
from linreg_tb.views.assets import STATIC
from linreg_tb.views.launcher import Board
from linreg_tb.views.report import page_markup, shelved, standalone

if TYPE_CHECKING:
    from linreg_tb.lectures.names import View

MOST_LINES, KEPT_LINES = 40, 4  # of a block's output; and at each end of a longer one
_MARKDOWN = MarkdownIt().enable("table")


def slides_html(lecture: Lecture, results: list[dict[str, Any]] | None, first_step: int = 0) -> str:
    """With no `results`, the page asks its server for them."""
    steps = [_step(lecture, step) for step in range(lecture.steps + 1)]
    data = {"steps": steps, "first": first_step, "blocks": len(lecture.blocks), "results": results}
    body = (STATIC / "slides.html").read_text("utf-8").replace("<!-- page.html -->", page_markup())
    return standalone(lecture.title, body, "slides.js", data)


def results(lecture: Lecture, logdir: Path, board: Board | None = None) -> Iterator[dict[str, Any]]:
    """Runs the blocks, and gives what each printed and showed. After a mistake in one, the others go on."""
    from linreg_tb.lectures.bench import Bench  # only now: the first slide need not wait for TensorFlow

    bench = Bench(lecture, logdir)
    sent: set[str] = set()
    for code in lecture.blocks:
        mistake, new = "", []
        try:
            views = bench.output_of(code).views
            runs = {run.name: run for view in views for run in _named(view, logdir) if run.name not in sent}
            new = [shelved(run.snapshot) for run in runs.values()]
            sent.update(runs)
        except InputError as error:
            mistake, views = str(error), []
        yield {
            "printed": _shortened(bench.outputs[code].printed.getvalue()),
            "mistake": mistake,
            "views": [_view(view, board) for view in views],
            "runs": new,
        }


def _shortened(printed: str) -> str:
    """As a terminal would leave it, but without the middle of a long log, such as Keras's."""
    lines = Text.from_ansi(printed.replace("\r\n", "\n")).plain.rstrip().split("\n")
    if len(lines) > MOST_LINES:
        lines[KEPT_LINES:-KEPT_LINES] = [f"… {len(lines) - 2 * KEPT_LINES:,} more lines …"]
    return "\n".join(lines)


def _named(view: "View", logdir: Path) -> list[Any]:
    """Its runs, and those that its keys name."""
    from linreg_tb.views.results import load

    given = {run.name for run in view.runs}
    names = [view.keys.get("run", ""), *view.keys.get("compare", "").split(",")]
    return [*view.runs, *(load(name, logdir=logdir) for name in names if name and name not in given)]


def _view(view: "View", board: Board | None) -> dict[str, Any]:
    if board and view.tab != "linreg":  # which, unlike ours, would not wait for its runs
        board.wait_for(view.runs)
    link = board.link(view.runs, view.tab, **view.keys) if board else ""
    return {"tab": view.tab, "keys": view.keys_in_class, "link": link}


def _step(lecture: Lecture, step: int) -> dict[str, Any]:
    def described(part: Part) -> dict[str, Any]:
        if isinstance(part, Prose):
            kind = "question" if part.is_question else "prose"
            return {"kind": kind, "html": _MARKDOWN.render(lecture.illustrated(part, step))}
        if isinstance(part, Code):
            coloured = highlight(part.on_a_slide, PythonLexer(stripnl=False), HtmlFormatter(nowrap=True))
            lines = "".join(
                f'<span class="line">{line}\n</span>' for line in coloured.rstrip("\n").split("\n")
            )
            return {"kind": "code", "html": f"<pre>{lines}</pre>"}
        return {"kind": "result", "block": lecture.blocks.index(part.code)}

    def is_seen(part: Part) -> bool:
        return not isinstance(part, Code) or bool(part.on_a_slide)

    pages = lecture.pages_of(step)
    return {
        "heading": _MARKDOWN.renderInline(Prose(pages[0].heading, 0).for_the_class()),
        "pages": [[described(part) for part in page.parts if is_seen(part)] for page in pages],
    }
