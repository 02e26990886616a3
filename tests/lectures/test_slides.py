"""A lecture as slides in a browser: in class, and as a file."""

import signal
import sys
from urllib.error import HTTPError

import pytest
from browser import SMALL_PROJECTOR, chromium, each_slide, slide
from commands import get, start
from PIL import Image
from playwright.sync_api import expect

from linreg_tb.cli import exit_status

LECTURE = f"""\
# My lecture

Welcome, `<!-- kept -->`.<!-- a note to myself --> ![A sketch](my%20sketch.png)

## Training

```python
mine = fit("line", name="mine", lr=0.01, epochs=20, scale="none")
print("<b>trained</b>")
show(mine, panels="fit", step=3)
```

> **Predict:** What is the slope?

Nearly two. ![A still of the view](my%20sketch.png)

## Faster

```python panels=curves,findings
faster = fit("line", name="faster", lr=0.5, epochs=20, scale="none")
```

## Watched

```python panels=graph
w = tf.Variable(0.0)
with linreg_tb.watch():
    for _ in range(3):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((w * tf.constant([1.0, 2.0]) - 2) ** 2)
        w.assign_sub(0.1 * tape.gradient(loss, w))
```

## Much to read

{"Words and words. " * 400}

The end.
"""


@pytest.fixture(scope="module")
def browser():
    with chromium() as started:
        yield started


@pytest.fixture
def page(browser):
    page, errors = browser.new_page(viewport=SMALL_PROJECTOR), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    folder = tmp_path_factory.mktemp("slides")
    (folder / "own.md").write_text(LECTURE, encoding="utf-8")
    Image.new("RGB", (40, 30)).save(folder / "my sketch.png")
    paths = [str(folder / name) for name in ("own.md", "own.html", "logs")]
    assert exit_status(["lecture", paths[0], "-o", paths[1], "--logdir", paths[2]]) == 0
    return folder / "own.html"


@pytest.fixture(scope="module")
def offline(browser, written):
    """One page for several tests, as each loading takes seconds."""
    with browser.new_context(viewport=SMALL_PROJECTOR, offline=True) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(written.as_uri())
        yield page
    assert not errors


def go_to(page, place, size=SMALL_PROJECTOR):
    page.set_viewport_size(size)
    page.evaluate("place => { location.hash = place }", place)
    expect(page.locator("body")).to_have_attribute("data-slide", place, timeout=30_000)
    return page


def press(page, key):
    page.keyboard.press(key)
    return slide(page)


def panels(page):
    return [each.get_attribute("id") for each in page.locator(".panel:visible").all()]


def test_a_clicker_holds_back_the_answer_and_shows_only_what_is_named(page, written):
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    page.goto(written.as_uri())
    assert slide(page) == "0.0"
    assert page.inner_text("#words p").strip() == "Welcome, <!-- kept -->."
    assert page.get_by_alt_text("A sketch").evaluate("picture => picture.naturalWidth") == 40
    assert "myself" not in written.read_text(encoding="utf-8")

    assert press(page, "PageDown") == "1.0"
    assert "What is the slope?" in page.inner_text("#words")
    assert (page.locator(".result").count(), "Nearly two" in page.inner_text("#words")) == (0, False)
    assert panels(page) == []

    assert press(page, "ArrowRight") == "1.1"
    assert page.inner_text(".result").startswith("<b>trained</b>")
    assert (panels(page), page.locator("#words img").count()) == (["fit"], 0)
    assert not any(map(page.is_visible, ["#findings", "#verdict", "#compare"]))  # nor a run still to come
    assert min(page.locator("#fit .nsewdrag").bounding_box()[side] for side in ("width", "height")) > 200
    page.keyboard.press("Shift+ArrowRight")
    expect(page.locator("#step-text")).to_have_text("4 of 20")

    assert [press(page, " "), press(page, "PageDown")] == ["2.0", "2.1"]
    assert panels(page) == ["curves"]
    assert page.inner_text("#verdict").startswith("Diverged")
    assert page.is_visible("#findings")
    assert page.is_visible("#compare")

    assert [press(page, "PageUp"), press(page, "PageUp")] == ["2.0", "1.1"]
    page.reload()
    assert (slide(page), panels(page)) == ("1.1", ["fit"])
    assert {url.partition(":")[0] for url in requests} <= {"file", "data"}


def test_compare_and_what_if_work_offline_and_leave_the_clicker_working(offline):
    page = go_to(offline, "2.1")
    page.click("#compare summary")
    page.get_by_role("checkbox", name="mine").check()
    expect(page.get_by_role("button", name="lr=0.01")).to_be_visible()
    page.click("#compare summary")
    page.get_by_role("button", name="What if").click()
    expect(page.locator("#limit")).to_have_text("stable below 0.177")
    assert press(page, "PageDown") == "3.0"


def test_a_clicker_reaches_the_end_of_words_that_do_not_fit(offline):
    page = go_to(offline, "4.0")
    expect(page.get_by_text("The end.")).not_to_be_in_viewport()
    for _ in range(5):
        page.keyboard.press("PageDown")
    expect(page.get_by_text("The end.")).to_be_in_viewport()


def test_a_box_of_the_graph_marks_its_line_on_the_slide(offline):
    page = go_to(offline, "3.1")
    assert panels(page) == ["graph"]
    page.locator("#graph svg").get_by_text("w ← w").first.hover(force=True)
    expect(page.locator("#words .pointed")).to_have_text("w.assign_sub(0.1 * tape.gradient(loss, w))")


def test_slides_read_on_a_phone(offline):
    page = go_to(offline, "0.0", size={"width": 360, "height": 740})
    for place in each_slide(page):
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), place
        expect(page.locator("#on")).to_be_in_viewport()
    assert place == "4.0"


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_in_class_the_slides_wait_for_their_code_and_outlast_a_mistake(page, tmp_path):
    (tmp_path / "own.md").write_text("""\
# T
## Slow
```python
import os, time
while not os.path.exists("go"):
    time.sleep(0.05)
print(*range(100), sep="\\n")
1 / 0
```
## On
```python
link(tab="timeseries")
```
""")
    with start("lecture", "own.md", "--step", "1", "--port", "0", "--no-browser", cwd=tmp_path) as process:
        try:
            address = next(line for line in process.stdout if line.startswith("The slides")).split()[4]
            with pytest.raises(HTTPError, match="404"):
                get("/".join(address.split("/")[:3]))
            page.goto(address)
            expect(page.locator(".waiting")).to_have_text("Running…")
            (tmp_path / "go").touch()
            assert slide(page) == "1.0"
            assert page.inner_text(".result pre") == "0\n1\n2\n3\n… 92 more lines …\n96\n97\n98\n99"
            assert page.inner_text(".mistake").startswith("own.md, line 8: ZeroDivisionError")
            page.goto(f"{address}#2.1")
            expect(page.locator("#other-tab")).to_be_visible(timeout=30_000)
            assert page.get_attribute("#other-tab", "src").endswith("#timeseries")
        finally:
            process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert "line 8: ZeroDivisionError" in process.stderr.read()
