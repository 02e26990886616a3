"""A new headless Chromium, with helpers for looking into the Regression tab."""

import shutil
from contextlib import contextmanager

from playwright.sync_api import sync_playwright

# Playwright attaches a debugger, for whose stack traces Chromium would otherwise parse plotly a second time.
AS_FOR_A_USER = "--js-flags=--no-enable-lazy-source-positions"
# For TensorBoard's page. `timed` gives the milliseconds until a change is on the screen.
HELPERS = """
if (window === top) {
    let tab = null;
    const frameIn = (root) => root.querySelector("iframe[src*=linreg]") ??
        [...root.querySelectorAll("*")].map((it) => it.shadowRoot && frameIn(it.shadowRoot)).find(Boolean);
    window.inTab = (selector) => (tab ??= frameIn(document))?.contentDocument.querySelector(selector);
    window.timed = async (act, isDone) => {
        const began = performance.now();
        act();
        while (!isDone()) await new Promise(requestAnimationFrame);
        await new Promise((done) => requestAnimationFrame(() => setTimeout(done)));
        return performance.now() - began;
    };
}"""


@contextmanager
def new_page():
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=[AS_FOR_A_USER])
        page = browser.new_page(viewport={"width": 1366, "height": 768})
        page.add_init_script(HELPERS)
        yield page
