"""Take the bundled lectures' pictures anew: `python tests/lectures/take_pictures.py`. It needs Chromium.

A picture is the view on the last slide of its step.
"""

import re
import sys
import tempfile
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parents[1]))
from browser import chromium, slide

from linreg_tb.lectures import catalogue, parsing
from linreg_tb.lectures.outputs import outputs
from linreg_tb.lectures.slides import slides_html

PICTURE = re.compile(r"!\[[^\]]+\]\(([^)]+)\)")
ONLY_THE_CHARTS = "#view > header, #player, .panel :is(button, select, details, a) { visibility: hidden }"


def pictures(lecture):
    """Each one's step and path."""
    for page in lecture.pages:
        for part in page.parts:
            if isinstance(part, parsing.Prose):
                yield from ((page.step, lecture.path.parent / name) for name in PICTURE.findall(part.text))


def photograph(browser, address, path):
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.goto(address)
    slide(page)
    if page.inner_text("#play") == "Pause":
        page.wait_for_selector("#play:text-is('Play')", timeout=120_000)
    page.add_style_tag(content=ONLY_THE_CHARTS)
    view, player = (page.locator(name).bounding_box() for name in ("#view", "#player"))
    top = player["y"] + player["height"]
    page.screenshot(path=path, clip={**view, "y": top, "height": view["y"] + view["height"] - top})
    page.close()


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        for name, source in catalogue.bundled().items():
            lecture, slides = parsing.read(source), Path(folder, f"{name}.html")
            slides.write_text(slides_html(lecture, list(outputs(lecture, Path(folder, name)))), "utf-8")
            for step, path in pictures(lecture):
                photograph(browser, f"{slides.as_uri()}#{step}.99", path)
