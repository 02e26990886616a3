"""How the parts of a lecture look in a terminal."""

import re

from rich.console import Console
from rich.control import Control
from rich.markdown import Markdown
from rich.padding import Padding
from rich.segment import ControlType
from rich.style import Style
from rich.syntax import Syntax
from rich.text import Text
from rich.theme import Theme

from linreg_tb.lectures.script import Lecture, Page

# Pictures are for those who read the file. The class has TensorBoard.
_PICTURE = re.compile(r"!\[[^\]]*\]\([^)]*\)")
# No backgrounds, so that it reads on a light terminal and on a dark one.
_THEME = Theme({"markdown.code": "cyan", "markdown.block_quote": "bold magenta"})


class Screen:
    def __init__(self) -> None:
        self._console = Console(theme=_THEME, markup=False, emoji=False, highlight=False)

    def clear(self) -> None:
        self._console.clear()

    def heading(self, lecture: Lecture, page: Page) -> None:
        place = f"{page.step}/{lecture.steps}  " if page.step else ""
        self._console.rule(Text(place + page.heading, "bold"), align="left")
        self._console.print()

    def contents(self, lecture: Lecture) -> None:
        for step, heading in {page.step: page.heading for page in lecture.pages if page.step}.items():
            self._console.print(f"{step:>3}  {heading}")
        self._console.print()

    def prose(self, markdown: str) -> None:
        rendered = self._console.render_lines(Markdown(_PICTURE.sub("", markdown)), pad=False)
        lines = [Text.assemble(*((each.text, each.style or "") for each in line)) for line in rendered]
        if filled := [line for line in lines if line.plain.strip()]:  # rich pads lists and tables
            self._console.print(*filled, sep="\n", end="\n\n")

    def code(self, source: str) -> None:
        syntax = Syntax(source.rstrip(), "python", theme="ansi_light", word_wrap=True)
        spare = self._console.width - max(map(len, source.split("\n")))
        self._console.print(Padding(syntax, (0, 0, 1, 2 if spare >= 2 else 0), expand=False))

    def output(self, printed: str, links: list[str]) -> None:
        if printed.strip():
            self._console.print(Padding.indent(Text.from_ansi(printed.rstrip()), 2))
        for link in links:  # with no line breaks of ours, so that it can be clicked or copied
            self._console.print(link, style=Style(dim=True, link=link), soft_wrap=True)
        if printed.strip() or links:
            self._console.print()

    def note(self, text: str, end: str = "\n") -> None:
        self._console.print(text, style="dim", end=end)

    def forget_prompt(self) -> None:
        """The answer to a question takes the place of the prompt."""
        if self._console.is_terminal:
            self._console.control(Control.move(y=-1), Control((ControlType.ERASE_IN_LINE, 2)))
