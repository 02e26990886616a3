"""Take the bundled lectures' pictures anew: `python tests/lectures/take_pictures.py`. It needs Chromium."""

import shutil
import tempfile
from pathlib import Path

from playwright.sync_api import sync_playwright

from linreg_tb.lectures import catalogue, script
from linreg_tb.lectures.bench import Bench
from linreg_tb.views.launcher import Board

PICTURES = Path(script.__file__).with_name("pictures")
# Each picture's part of the Regression tab, and the link to it in terms of the lecture's own names.
WANTED = {
    "one-neuron": {"one-step": ("#diagram", "[first], step=0"), "line": ("main", "[line]")},
    "core-api": {
        "module-step": ("#diagram", "[plane], step=3"),
        "valley": ("#surface", "[plane], x='w/x1', y='b'"),
    },
    "sessions": {"noise": ("main", "[summed]"), "v1-graph": ("#diagram", "[summed], step=0")},
    "real-data": {"gdp": ("#fit", "[scaled]"), "log-gdp": ("#fit", "[logged]")},
    "optimisers": {
        "batches": ("#overlaid, main", "[some], compare=f'{one.name},{whole.name}'"),
        "optimisers": ("#overlaid, main", "five, compare=','.join(each.name for each in five), logsteps=1"),
    },
    "network": {
        "overfit": ("#fit", "[wild]"),
        "line-graph": ("#diagram", "[line], step=0"),
        "network-graph": ("#diagram svg", "[graph]"),
    },
}


def photograph(browser, link, selector, path):
    page = browser.new_page(viewport={"width": 1400, "height": 900})
    page.goto(link)
    tab = page.frame_locator("iframe")
    tab.locator("body[data-drawn]").wait_for()
    boxes = [each.bounding_box() for each in tab.locator(selector).all()]
    height = boxes[-1]["y"] + boxes[-1]["height"] - boxes[0]["y"]
    page.screenshot(path=path, clip={**boxes[-1], "y": boxes[0]["y"], "height": height})
    page.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as logs, Board(logs) as board, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        for name, pictures in WANTED.items():
            lecture = script.read(catalogue.find(name))
            bench = Bench(lecture, Path(logs))
            bench.output_of(lecture.blocks[-1])
            board.wait_for(path.name for path in Path(logs).iterdir())
            for picture, (selector, view) in pictures.items():
                link = eval(f"board.link({view})", {**bench.names, "board": board})
                photograph(browser, link, selector, PICTURES / f"{picture}.png")
