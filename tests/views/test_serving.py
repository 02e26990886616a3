"""The plugin in TensorBoard: both loaders, a path prefix, and logs that are not as they should be."""

import shutil
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager
from dataclasses import replace

import pytest
from browser import drawn
from playwright.sync_api import expect
from tensorboard.compat.tensorflow_stub import pywrap_tensorflow

import linreg_tb
from linreg_tb.core.files import replacing
from linreg_tb.core.wording import equation
from linreg_tb.runs import store
from linreg_tb.runs.snapshot import SNAPSHOT_TAG, SUMMARY_TAG
from linreg_tb.runs.writer import EventWriter
from linreg_tb.views.server import quicken_checksums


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
        events.summary(replace(summary, verdict="running", steps=5))  # the events lag behind
        store.save(logs / "killed", replace(summary, verdict="running"))
    shutil.copytree(good.path, logs / "nested" / "good")

    with tensorboard(logs, *flags) as url:
        verdicts = {each["run"]: each["verdict"] for each in listed(page, url, 4)}
        assert (verdicts["foreign"], verdicts["killed"]) == ("damaged", "interrupted")
        page.goto(url)
        frame = drawn(page)
        for run, said in [("foreign", "damaged"), ("damaged", "damaged"), ("killed", "no steps")]:
            frame.select_option("#run", run)
            expect(frame.locator("#message")).to_contain_text(said)
        assert frame.inner_text("#verdict") == "Interrupted after 60 steps"
        frame.select_option("#run", index=0)
        expect(frame.locator("#equation")).to_have_text(equation("y", good.w, good.b))
        assert not drawn(page).is_visible("#message")


def test_the_tab_keeps_up_with_the_logs(page, runs, logs):
    """Runs appear, follow one another, are removed and grow, and then the server stops."""
    logs.mkdir()
    with ExitStack() as training:
        with tensorboard(logs) as url:
            page.goto(f"{url}#linreg&follow=mine&whatif=1")
            frame = drawn(page)
            assert "linreg-tb run" in frame.inner_text("#message")
            expect_new_runs_to_be_followed(page, runs, logs)
            expect_a_removal_to_be_told(frame, logs / "mine-3")
            path = training.enter_context(store.new_run(logs, "mine"))
            expect_training_to_be_followed(frame, runs["line"].snapshot, path)
        expect(frame.locator("#notice")).to_contain_text("TensorBoard has stopped", timeout=30_000)
        expect(frame.locator("#verdict")).to_have_text("Was running when TensorBoard stopped")
        page.keyboard.press("Home")
        expect(frame.locator("#step-text")).to_have_text("0 of 40")
    killed = linreg_tb.load(path)
    assert (killed.verdict, killed.history["step"][-1]) == ("interrupted", 40)


def test_a_followed_run_shows_before_tensorboard_has_read_it(page, runs, logs):
    shutil.copytree(runs["scaled"].path, logs / "mine-1")
    with tensorboard(logs, "--reload_interval=0") as url:  # it reads the logs only once
        listed(page, url, 1)
        page.goto(f"{url}#linreg&follow=mine")
        drawn(page, "mine-1")
        for path in (logs / "mine-2", logs.parent / "elsewhere-3"):
            shutil.copytree(runs["line"].path, path)
        expected = equation("y", runs["line"].w, runs["line"].b)
        expect(drawn(page, "mine-2").locator("#equation")).to_have_text(expected)
        assert [each["run"] for each in listed(page, url, 1)] == ["mine-1"]
        assert page.request.get(f"{url}data/plugin/linreg/scene?run=../elsewhere-3").status == 400


def expect_new_runs_to_be_followed(page, runs, logs):
    shutil.copytree(runs["scaled"].path, logs / "mine-1")
    expect(drawn(page, "mine-1").locator("#step")).to_be_visible()
    shutil.copytree(runs["momentum"].path, logs / "mine-old-2")
    shutil.copytree(runs["line"].path, logs / "mine-3")
    drawn(page, "mine-3")
    page.wait_for_url("**compare=mine-1*")


def expect_a_removal_to_be_told(frame, path):
    store.remove(path)
    expect(frame.locator("#message")).to_have_text(f"The run {path.name} has been removed from the logs.")
    assert not frame.is_visible("#surface")
    for _ in range(3):  # and it asks for nothing but the list
        assert frame.page.wait_for_event("request", lambda asked: "/linreg/" in asked.url).url.endswith(
            "/runs?follow=mine"
        )


def expect_training_to_be_followed(frame, whole, path):
    started = replace(whole.summary, verdict="running", steps=0, created=whole.summary.created + 1)

    def reach(last, shown):
        arrays = whole.arrays | {
            key: whole.arrays[key][: last + 1] for key in ("steps", "parameters", "loss")
        }
        arrays.pop("frames", None)
        snapshot = replace(whole, summary=replace(started, steps=last), numbers={}, arrays=arrays)
        with replacing(path / store.LIVE) as draft:
            draft.write_bytes(snapshot.to_bytes())
        expect(frame.locator("#step-text")).to_have_text(f"{shown} of {last}", timeout=30_000)
        expect(frame.locator("#verdict")).to_have_text(f"Still running after {last} steps")

    with closing(EventWriter(path)) as events:
        events.summary(started)
    store.save(path, started)
    reach(10, shown=10)
    reach(20, shown=20)
    frame.page.keyboard.press("ArrowLeft")
    reach(30, shown=19)
    frame.page.keyboard.press("End")
    reach(40, shown=40)


def test_tensorboards_python_loader_takes_the_quick_checksums(monkeypatch):
    record = bytes(range(256))
    expected = pywrap_tensorflow.masked_crc32c(record)
    monkeypatch.setattr(pywrap_tensorflow, "crc32c", pywrap_tensorflow.crc32c)  # put back afterwards
    monkeypatch.delattr(pywrap_tensorflow, "crc_update")  # the slow loop
    quicken_checksums()
    assert pywrap_tensorflow.masked_crc32c(record) == expected


def test_the_plugin_is_light_to_import():
    heavy = "{'tensorflow', 'plotly', 'pygraphviz', 'polars'}"
    code = f"import sys, linreg_tb.views.plugin; assert not {heavy} & sys.modules.keys()"
    subprocess.run([sys.executable, "-c", code], check=True)
