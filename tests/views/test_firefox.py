"""Each kind of page in Firefox. Playwright drives only a build of its own, so this uses Mozilla's driver."""

import socket

import pytest
from browser import SMALL_PROJECTOR, program
from commands import until
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from linreg_tb.core.wording import equation
from linreg_tb.lectures import parsing, slides
from linreg_tb.lectures.outputs import outputs


class Firefox:
    def __init__(self, driver):
        self.driver = driver

    def open(self, address, frame=None):
        self.driver.navigate("about:blank")
        self.driver.navigate(address)
        if frame:
            self.driver.switch_to_frame(until(lambda: self.driver.find_elements("css selector", frame))[0])

    def value(self, expression):
        return self.driver.execute_script(
            f"const $ = (it) => document.querySelector(it); return {expression}"
        )

    def wait_for(self, selector):
        until(lambda: self.driver.find_elements("css selector", selector))

    def press(self, key):
        self.driver.actions.sequence("key", "keyboard").key_down(key).key_up(key).perform()

    def expect_charts(self, count):
        """Each has its axes, of a legible size, and the model on them."""
        areas = self.value(
            "[...document.querySelectorAll('.nsewdrag')].map((it) => it.getBoundingClientRect())"
        )
        assert len(areas) == count
        assert all(min(area["width"], area["height"]) >= 200 for area in areas)
        assert self.value("document.querySelectorAll('.moving:has([data-role=model] path)').length") == count
        assert not self.value("$('.failure:not(:empty)')?.textContent")


@pytest.fixture(scope="module")
def firefox():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    driver = Marionette(port=port, bin=program("firefox-esr", "firefox"), headless=True, gecko_log="-")
    try:
        driver.start_session()
        driver.set_window_rect(width=SMALL_PROJECTOR["width"], height=SMALL_PROJECTOR["height"] + 90)
        yield Firefox(driver)
    finally:
        driver.cleanup()


def test_the_tab(firefox, board, runs):
    others = runs["momentum"].name
    link = board.link([runs["line"]], step=3, whatif=1, compare=others, panels="fit,surface,curves,graph")
    firefox.open(link, frame="iframe[src*=linreg]")
    firefox.wait_for("body[data-drawn][data-step='3']")
    firefox.expect_charts(3)
    assert firefox.value("$('#surface [data-role=forecast] path').getAttribute('d')")
    firefox.press(Keys.PAGE_DOWN)
    firefox.wait_for("body[data-drawn][data-step='4']")
    history = runs["line"].history
    assert firefox.value("$('#equation').value") == equation("y", {"x": history["w/x"][4]}, history["b"][4])
    assert firefox.value("$('#graph svg').getBoundingClientRect().height") > 100


def test_a_run_in_a_notebook(firefox, runs, tmp_path):
    (page := tmp_path / "cell.html").write_text(f"<meta charset=utf-8>{runs['line']._repr_html_()}", "utf-8")
    firefox.open(page.as_uri(), frame="iframe")
    firefox.wait_for("body[data-drawn][data-step='60']")
    firefox.expect_charts(3)


def test_slides(firefox, runs, tmp_path):
    code = f"show(linreg_tb.load({str(runs['line'].path)!r}), panels='surface')"
    (tmp_path / "own.md").write_text(f"# T\n```python\n{code}\n```\n> **Predict:** Where?\n\nThere.", "utf-8")
    lecture = parsing.read(tmp_path / "own.md")
    page = tmp_path / "own.html"
    page.write_text(slides.slides_html(lecture, list(outputs(lecture, tmp_path))), "utf-8")
    firefox.open(page.as_uri())
    firefox.wait_for("body[data-slide='0.0']")
    assert "There." not in firefox.value("$('#words').innerText")
    firefox.press(Keys.PAGE_DOWN)
    firefox.wait_for("body[data-slide='0.1']")
    assert "There." in firefox.value("$('#words').innerText")
    firefox.expect_charts(1)
