"""A lecture straight through, in a terminal."""

from collections.abc import Iterable
from pathlib import Path

from rich.console import Console
from rich.markdown import Markdown
from rich.padding import Padding
from rich.style import Style
from rich.syntax import Syntax
from rich.text import Text
from rich.theme import Theme

from linreg_tb.lectures.parsing import Code, Lecture, Part, Prose, Result
from linreg_tb.lectures.running import BlockRunner, Output
from linreg_tb.views.launcher import Board

# No backgrounds, so that it reads on a light terminal and on a dark one.
_THEME = Theme({"markdown.code": "cyan", "markdown.block_quote": "bold magenta"})


class Printer:
    def __init__(self, lecture: Lecture, logdir: Path, board: Board | None) -> None:
        self._lecture, self._runner, self._board = lecture, BlockRunner(lecture, logdir), board
        self._console = Console(theme=_THEME, markup=False, emoji=False, highlight=False)

    def print_from(self, first_step: int) -> None:
        lecture = self._lecture
        for step in range(first_step, lecture.steps + 1):
            pages = lecture.pages_of(step)
            place = f"{step}/{lecture.steps}  " if step else ""
            self._console.rule(Text(place + pages[0].heading, "bold"), align="left")
            self._console.print()
            self._parts(part for page in pages for part in page.parts)
            if step == 0:
                self._contents()

    def _parts(self, parts: Iterable[Part]) -> None:
        for part in parts:
            match part:
                case Prose():
                    self._prose(part.visible_text())
                case Code():
                    self._code(part.text)
                case Result():
                    self._output(self._runner.output_of(part.code))

    def _contents(self) -> None:
        for step in range(1, self._lecture.steps + 1):
            self._console.print(f"{step:>3}  {self._lecture.pages_of(step)[0].heading}")
        self._console.print()

    def _prose(self, markdown: str) -> None:
        rendered = self._console.render_lines(Markdown(markdown), pad=False)
        lines = [Text.assemble(*((each.text, each.style or "") for each in line)) for line in rendered]
        filled = [line for line in lines if line.plain.strip()]  # rich pads lists and tables
        if filled:
            self._console.print(*filled, sep="\n", end="\n\n")

    def _code(self, source: str) -> None:
        syntax = Syntax(source.rstrip(), "python", theme="ansi_light", word_wrap=True)
        spare = self._console.width - max(map(len, source.split("\n")))
        self._console.print(Padding(syntax, (0, 0, 1, 2 if spare >= 2 else 0), expand=False))

    def _output(self, output: Output) -> None:
        printed = output.printed.getvalue().rstrip()
        if printed:
            self._console.print(Padding(Text.from_ansi(printed), (0, 0, 1, 2), expand=False))
        if self._board:
            for view in output.views:  # with no line breaks of ours, so that it can be clicked or copied
                self._board.wait_for(view.runs)
                link = self._board.link(view.runs, view.tab, **view.keys)
                self._console.print(link, style=Style(dim=True, link=link), soft_wrap=True, end="\n\n")
