"""The plugin in TensorBoard: both loaders, a path prefix, and logs that are not as they should be."""

import shutil
import subprocess
import sys
from contextlib import closing, contextmanager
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


def test_the_tab_keeps_up_with_the_logs(page, runs, logs):
    """Runs appear, follow one another and are removed, and then the server stops."""
    logs.mkdir()
    requests = []
    page.on("request", lambda request: requests.append(request.url))
    with tensorboard(logs) as url:
        page.goto(f"{url}#linreg&follow=mine&whatif=1")
        frame = drawn(page)
        assert "linreg-tb run" in frame.inner_text("#message")
        shutil.copytree(runs["scaled"].path, logs / "mine-1")
        expect(drawn(page, "mine-1").locator("#step")).to_be_visible()
        shutil.copytree(runs["momentum"].path, logs / "mine-old-2")
        shutil.copytree(runs["line"].path, logs / "mine-3")
        drawn(page, "mine-3")
        page.wait_for_url("**compare=mine-1*")

        store.remove(logs / "mine-3")
        expect(frame.locator("#message")).to_have_text("The run mine-3 has been removed from the logs.")
        assert not frame.is_visible("#surface")
        requests.clear()
        for _ in range(2):
            page.wait_for_event("request", lambda request: request.url.endswith("linreg/runs"))
        assert all(each.endswith("/runs") for each in requests if "/linreg/" in each)
        frame.select_option("#run", "mine-1")
        drawn(page, "mine-1")
    expect(frame.locator("#notice")).to_contain_text("TensorBoard has stopped", timeout=30_000)
    page.keyboard.press("Home")
    expect(frame.locator("#step-text")).to_have_text("0 of 60")


def test_a_run_in_training_is_followed_with_one_step_count(page, runs, logs):
    whole = runs["line"].snapshot

    def reach(step):
        paths = {key: whole.arrays[key][: step + 1] for key in ("steps", "seen", "loss")}
        summary = replace(whole.summary, verdict="running", steps=step)
        with replacing(path / store.LIVE) as draft:
            draft.write_bytes(
                replace(whole, summary=summary, numbers={}, arrays=whole.arrays | paths).to_bytes()
            )

    def expect_step(step, last):
        expect(frame.locator("#step-text")).to_have_text(f"{step} of {last}", timeout=30_000)
        expect(frame.locator("#verdict")).to_have_text(f"Still running after {last} steps")

    with store.new_run(logs, "live") as path:
        with closing(EventWriter(path)) as events:
            events.summary(started := replace(whole.summary, verdict="running", steps=0))
        store.save(path, started)
        reach(10)
        with tensorboard(logs) as url:
            page.goto(f"{url}#linreg")
            frame = drawn(page, path.name)
            reach(20)
            expect_step(20, 20)
            page.keyboard.press("ArrowLeft")
            reach(30)
            expect_step(19, 30)
            page.keyboard.press("End")
            reach(40)
            expect_step(40, 40)
        expect(frame.locator("#verdict")).to_have_text("Was running when TensorBoard stopped", timeout=30_000)
        assert frame.is_visible("#fit .plot")
    killed = linreg_tb.load(path)
    assert (killed.verdict, killed.history["step"][-1]) == ("interrupted", 40)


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
