"""Real Chromium, for the tests that look at a page."""

import os
import shutil
from contextlib import contextmanager
from urllib.parse import urlencode

import pytest
from playwright.sync_api import sync_playwright

NAMES = ("chromium", "chromium-browser", "google-chrome", "chrome")
PROJECTOR = {"width": 1366, "height": 768}
SMALL_PROJECTOR = {"width": 1024, "height": 620}
FLAGS = [
    "--enable-unsafe-swiftshader",  # the 3D views need WebGL, also with no graphics card
    "--js-flags=--no-enable-lazy-source-positions",  # quicker: see benchmarks/tab.py
]


def program(*names):
    """A browser on PATH. Without one the test is skipped, or fails if LINREG_TB_REQUIRE_BROWSER is set."""
    path = next(filter(None, map(shutil.which, names)), None)
    if not path:
        give_up = pytest.fail if os.environ.get("LINREG_TB_REQUIRE_BROWSER") else pytest.skip
        give_up(f"The browser is not on PATH. Install one of: {', '.join(names)}.")
    return path


@contextmanager
def chromium():
    path = program(*NAMES)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=FLAGS)


def drawn(page, run=None):
    """The Regression tab's frame, or a report's, once it has drawn all that it was asked to."""
    frame = page.main_frame
    if page.url.startswith("http") or page.query_selector("iframe"):
        frame = page.wait_for_selector("iframe[src*=linreg], iframe[srcdoc]:visible").content_frame()
    frame.wait_for_selector("body[data-drawn]" + (f'[data-run="{run}"]' if run else ""), state="attached")
    return frame


def slide(page):
    """The place, as "step.presses", once that slide is whole."""
    return page.wait_for_selector("body[data-slide]", state="attached").get_attribute("data-slide")


def each_slide(page):
    """Pages through an open lecture with the button that a clicker stands for."""
    yield slide(page)
    while page.is_enabled("#on"):
        page.keyboard.press("PageDown")
        yield slide(page)


def traces(frame, chart):
    """What plotly holds for the chart "fit", "surface" or "curves"."""
    return frame.evaluate("chart => document.querySelector(`#${chart} .plot`).data", chart)


def painted(frame, chart, role):
    """The corners of a moving line, or the centres of moving dots, read back from pixels into values."""
    return frame.evaluate(
        r"""([chart, role]) => {
            const { xaxis, yaxis } = document.querySelector(`#${chart} .plot`)._fullLayout;
            const path = document.querySelector(`#${chart} [data-role=${role}] path`).getAttribute("d");
            return [...path.matchAll(/[ML]([-\d.]+),([-\d.]+)/g)].map(
                ([, x, y]) => [xaxis.p2c(Number(x)), yaxis.p2c(Number(y))]
            );
        }""",
        [chart, role],
    )


def linked(page, run, **view):
    """Pastes a link into an open report, and gives its frame once that is drawn."""
    link = urlencode({"run": run, **view})
    page.evaluate(
        """link => {
            delete document.body.dataset.drawn;
            history.replaceState(null, "", "#linreg");
            location.hash = `linreg&${link}`;
        }""",
        link,
    )
    frame = drawn(page, run)
    assert not frame.locator(".failure:visible").all_inner_texts()
    return frame


@contextmanager
def opened(window, path, html):
    """A page of its own for a report, in which no script may fail."""
    path.write_text(html, "utf-8")
    page, errors = window.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto(path.as_uri())
    drawn(page)
    yield page
    page.close()
    assert not errors


def named(frame, chart, name):
    return next(trace for trace in traces(frame, chart) if trace.get("name") == name)


def pixel(frame, chart, x, y):
    """Where these values are on the screen."""
    return frame.evaluate(
        """([chart, x, y]) => {
            const plot = document.querySelector(`#${chart} .plot`);
            const [{ xaxis, yaxis }, box] = [plot._fullLayout, plot.getBoundingClientRect()];
            const zoom = box.width / plot.clientWidth;
            const along = (axis, value) => zoom * (axis._offset + axis.c2p(value));
            return [box.x + along(xaxis, x), box.y + along(yaxis, y)];
        }""",
        [chart, x, y],
    )
