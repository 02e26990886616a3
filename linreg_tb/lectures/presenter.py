"""Walk through a lecture, a page at a time."""

import sys
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from linreg_tb.lectures.screen import Screen
from linreg_tb.lectures.script import Code, Lecture, Prose, Result
from linreg_tb.views.launcher import Board, open_in_browser

if TYPE_CHECKING:
    from linreg_tb.lectures.bench import Bench


class Presenter:
    def __init__(self, lecture: Lecture, logdir: Path, board: Board | None, browser: bool) -> None:
        self._lecture, self._logdir, self._board = lecture, logdir, board
        self._screen, self._browser_due = Screen(), browser
        self._link = ""  # the last one shown

    @cached_property
    def bench(self) -> "Bench":
        """Made only once the first page is up, since it imports TensorFlow."""
        from linreg_tb.lectures.bench import Bench

        return Bench(self._lecture, self._logdir)

    def straight_through(self, first: int) -> None:
        for number in range(first, len(self._lecture.pages)):
            self.show(number)

    def present(self, first: int) -> None:
        number: int | None = first
        while number is not None:
            if self._opens_a_step(number):
                self._screen.clear()
            self.show(number)
            number = self._ask(number)

    def show(self, number: int) -> None:
        page = self._lecture.pages[number]
        if self._opens_a_step(number):
            self._screen.heading(self._lecture, page)
        for part in page.parts:
            match part:
                case Prose():
                    self._screen.prose(part.text)
                case Code():
                    self._screen.code(part.text)
                case Result():
                    self.bench.run_through(number)
                    self._show_output(part.code)
        if number == 0:
            self._screen.contents(self._lecture)

    def _opens_a_step(self, number: int) -> bool:
        return number == self._lecture.start_of(self._lecture.pages[number].step)

    def _show_output(self, code: Code) -> None:
        output, links = self.bench.outputs[code], []
        if self._board:
            for view in output.views:
                self._board.wait_for(view.runs)
                links.append(self._board.link(view.runs, view.tab, **view.keys))
        self._screen.output(output.printed.getvalue(), links)
        if links:
            self._link = links[-1]
            if self._browser_due:  # only once: a browser that jumps up at each step would hide the text
                self._browser_due = False
                open_in_browser(self._link)

    def _ask(self, number: int) -> int | None:
        """The page to show next, or None to quit."""
        lecture = self._lecture
        step, last = lecture.pages[number].step, number + 1 == len(lecture.pages)
        forward = "The end" if last else "Enter: next" if self._opens_a_step(number + 1) else "Enter: answer"
        keys = [
            forward,
            "b: back",
            f"0-{lecture.steps}: go to",
            *["o: open link"] * bool(self._link),
            "q: quit",
        ]
        while True:
            self._screen.note(" · ".join(keys) + " > ", end="")
            # The class is reading, so do the next page's work. The terminal keeps what is typed meanwhile.
            self.bench.run_through(number + 1)
            typed = (sys.stdin.readline() or "q").strip().lower()
            self._screen.forget_prompt()
            if typed == "q":
                return None
            if typed in ("", "n") and not last:
                return number + 1
            if typed == "b":
                return lecture.start_of(max(step - self._opens_a_step(number), 0))
            if typed in map(str, range(lecture.steps + 1)):
                return lecture.start_of(int(typed))
            if typed == "o" and self._link:
                open_in_browser(self._link)
