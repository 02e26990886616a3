"""The plugin in TensorBoard: both loaders, a path prefix, and logs that are not as they should be."""

import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
from dataclasses import replace

import pytest
from browser import drawn
from playwright.sync_api import expect

from linreg_tb.core.wording import equation
from linreg_tb.runs import store
from linreg_tb.runs.snapshot import SNAPSHOT_TAG, SUMMARY_TAG
from linreg_tb.runs.writer import EventWriter


@contextmanager
def tensorboard(logdir, *flags):
    command = [sys.executable, "-m", "linreg_tb.views.server", f"--logdir={logdir}", "--port=0", *flags]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        yield process.stdout.readline().strip()


def listed(page, url, count):
    """The runs that TensorBoard serves, once it has read this many."""
    for _ in range(600):
        if len(runs := page.request.get(f"{url}data/plugin/linreg/runs").json()) == count:
            return runs
        page.wait_for_timeout(100)
    raise AssertionError(f"TensorBoard has only {runs}")


def written(path):
    path.mkdir(parents=True)
    return closing(EventWriter(path))


@pytest.mark.parametrize("flags", [["--load_fast=auto"], ["--load_fast=false", "--path_prefix=/a/b"]])
def test_bad_runs_spoil_nothing(page, runs, logs, flags):
    good = runs["line"]
    summary = replace(good.snapshot.summary, created=1.0)
    with written(logs / "foreign") as events:
        events._blob(SUMMARY_TAG, b"\xff not ours")
    with written(logs / "damaged") as events:
        events._blob(SNAPSHOT_TAG, good.snapshot.to_bytes()[:500])
        events.summary(summary)
    with written(logs / "killed") as events:
        events.summary(killed := replace(summary, verdict="running"))
        store.save(logs / "killed", killed)
    shutil.copytree(good.path, logs / "nested" / "good")

    with tensorboard(logs, *flags) as url:
        verdicts = {each["run"]: each["verdict"] for each in listed(page, url, 4)}
        assert (verdicts["foreign"], verdicts["killed"]) == ("damaged", "interrupted")
        page.goto(url)
        frame = drawn(page)
        for run, said in [("foreign", "damaged"), ("damaged", "damaged"), ("killed", "no steps")]:
            frame.select_option("#run", run)
            expect(frame.locator("#message")).to_contain_text(said)
        frame.select_option("#run", index=0)
        expect(frame.locator("#equation")).to_have_text(equation("y", good.w, good.b))
        assert not drawn(page).is_visible("#message")


def test_empty_logs_say_what_to_run_and_new_runs_appear(page, runs, logs):
    logs.mkdir()
    with tensorboard(logs) as url:
        page.goto(f"{url}#linreg")
        assert "linreg-tb run" in drawn(page).inner_text("#message")
        shutil.copytree(runs["scaled"].path, logs / "first")
        expect(drawn(page, "first").locator("#step")).to_be_visible(timeout=30_000)
        shutil.copytree(runs["line"].path, logs / "second")
        listed(page, url, 2)
        page.click(".reload-button")
        drawn(page, "second")


def test_the_plugin_is_light_to_import():
    heavy = "{'tensorflow', 'plotly', 'pygraphviz', 'polars'}"
    code = f"import sys, linreg_tb.views.plugin; assert not {heavy} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
