"""The Regression tab in Chromium: from a click on the tab until all is drawn, and one step of the slider."""

import shutil
import tempfile
import time
from statistics import median

import numpy as np
from playwright.sync_api import sync_playwright

import linreg_tb
from linreg_tb.views.launcher import Board

ONE_STEP = """async step => {
    const slider = document.querySelector("#step"), before = document.body.dataset.step;
    const frame = () => new Promise(requestAnimationFrame), began = performance.now();
    slider.value = step;
    slider.dispatchEvent(new Event("input", { bubbles: true }));
    while (document.body.dataset.step === before || !("drawn" in document.body.dataset)) await frame();
    await frame();
    return performance.now() - began;
}"""


def wide(rows, features, logdir):
    X = np.random.default_rng(0).normal(size=(rows, features))
    return [linreg_tb.fit(X, X.sum(axis=1) + X[:, 0] ** 2, logdir=logdir)]


CASES = {
    "the `keras` tutorial": lambda logdir: [linreg_tb.run("keras", logdir=logdir)],
    "1,000,000 rows × 10": lambda logdir: wide(1_000_000, 10, logdir),
    "100 features": lambda logdir: wide(10_000, 100, logdir),
    "1,000 features": lambda logdir: wide(10_000, 1_000, logdir),
    "one of 100 runs": lambda logdir: linreg_tb.sweep("plane", lr=np.linspace(0.01, 0.5, 100), logdir=logdir)[
        :1
    ],
    "100 runs overlaid": lambda logdir: linreg_tb.sweep(
        "plane", lr=np.linspace(0.01, 0.5, 100), logdir=logdir
    ),
}


def opening(page, link):
    page.goto("about:blank")
    page.goto(link.replace("#linreg", "#text"))
    page.wait_for_load_state("networkidle")
    began = time.perf_counter()
    page.evaluate("link => { location.hash = new URL(link).hash }", link)
    frame = page.wait_for_selector("iframe[src*=linreg]", state="attached").content_frame()
    frame.wait_for_function("document.querySelector('body[data-drawn]')")
    return frame, time.perf_counter() - began


print("| run | first opening | again | a slider step |\n|---|--:|--:|--:|")
with sync_playwright() as playwright:
    for name, train in CASES.items():
        with tempfile.TemporaryDirectory() as logdir:
            runs = train(logdir)
            with Board(logdir) as board:
                board.wait_for(runs)
                link = board.link(runs[:1], compare=",".join(run.name for run in runs[1:]))
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(viewport={"width": 1366, "height": 768})
                (_, first), (frame, again) = opening(page, link), opening(page, link)
                step = median(frame.evaluate(ONE_STEP, stop) for stop in range(20))
                browser.close()
        print(f"| {name} | {first:.2f} s | {again:.2f} s | {step:.0f} ms |", flush=True)
