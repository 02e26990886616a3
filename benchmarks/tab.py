"""The Regression tab in Chromium: its opening, one step of the slider, and opening a block of ResNet-50.

An opening is timed from a click on the tab: to the first drawing, which has all but the charts' ticks and
labels, and until those are there too. The first opening has an empty cache.
"""

import tempfile
from contextlib import contextmanager
from statistics import median

import keras
import numpy as np
from browser import new_page

import linreg_tb
from linreg_tb.views.launcher import Board

OPENING = """async link => {
    const open = () => { location.hash = new URL(link).hash };
    const whole = timed(() => {}, () => inTab("[data-drawn]"));
    return Promise.all([timed(open, () => inTab(".moving path")), whole]);
}"""
FIRST_GRAPH = """link => timed(() => { location.hash = new URL(link).hash }, () => inTab("#diagram .box"))"""
ONE_STEP = """stop => {
    const [slider, before] = [inTab("#step"), inTab("body").dataset.step];
    const move = () => Object.assign(slider, { value: stop }).dispatchEvent(new Event("input"));
    return timed(move, () => inTab("[data-drawn]") && inTab("body").dataset.step !== before);
}"""
ONE_BLOCK = """async index => {
    const block = inTab("#diagram").querySelectorAll(".box.block")[index];
    const open = () => block.dispatchEvent(new MouseEvent("click", { bubbles: true }));
    const taken = await timed(open, () => inTab("#graph-path button"));
    await timed(() => inTab("#graph-path button").click(), () => true);
    return taken;
}"""


def wide(rows, features, logdir):
    X = np.random.default_rng(0).normal(size=(rows, features))
    return [linreg_tb.fit(X, X.sum(axis=1) + X[:, 0] ** 2, logdir=logdir)]


def rates(logdir):
    return linreg_tb.sweep("plane", lr=np.linspace(0.01, 0.5, 100), logdir=logdir)


CASES = {
    "the `keras` tutorial": lambda logdir: [linreg_tb.run("keras", logdir=logdir)],
    "`circle --hidden 16`": lambda logdir: [linreg_tb.fit("circle", hidden=16, logdir=logdir)],
    "1,000,000 rows × 10": lambda logdir: wide(1_000_000, 10, logdir),
    "100 features": lambda logdir: wide(10_000, 100, logdir),
    "1,000 features": lambda logdir: wide(10_000, 1_000, logdir),
    "one of 100 runs": lambda logdir: rates(logdir)[:1],
    "100 runs overlaid": rates,
}


@contextmanager
def browsing(make_runs):
    """A new browser's page, and the link to the first run with the others laid over it."""
    with tempfile.TemporaryDirectory() as logdir:
        runs = make_runs(logdir)
        with Board(logdir, port=0) as board, new_page() as page:
            board.wait_for(runs)
            yield page, board.link(runs[:1], compare=",".join(run.name for run in runs[1:]))


def opening(page, link):
    page.goto("about:blank")
    page.goto(link.replace("#linreg", "#text"), wait_until="networkidle")
    return " | ".join(f"{each / 1000:.2f} s" for each in page.evaluate(OPENING, link))


def main():
    print("| run | first drawing | whole | again: first drawing | whole | a slider step |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, train in CASES.items():
        with browsing(train) as (page, link):
            first, again = opening(page, link), opening(page, link)
            step = median(page.evaluate(ONE_STEP, stop) for stop in range(20))
        print(f"| {name} | {first} | {again} | {step:.0f} ms |", flush=True)

    resnet = keras.applications.ResNet50(weights=None)
    with browsing(lambda logdir: [linreg_tb.write_graph(resnet, logdir=logdir)]) as (page, link):
        page.goto(link.replace("#linreg", "#text"), wait_until="networkidle")
        print(f"\nThe first drawing of ResNet-50: {page.evaluate(FIRST_GRAPH, link) / 1000:.2f} s")
        blocks = page.frame_locator("iframe[src*=linreg]").locator("#diagram .box.block")
        taken = [page.evaluate(ONE_BLOCK, index) for index in range(blocks.count())]
    print(f"Opening one of its blocks: median {median(taken):.0f} ms, slowest {max(taken):.0f} ms")


if __name__ == "__main__":
    main()
