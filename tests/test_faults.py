"""Whatever goes wrong, the message is clear and nothing else is spoilt."""

import errno
import json
import os
import signal
import socket
import sys
from concurrent.futures import ThreadPoolExecutor
from http.client import IncompleteRead
from pathlib import Path

import numpy as np
import pytest
from commands import get, start, until, whole
from oracles import events_of, series

import linreg_tb
from linreg_tb.runs import store
from linreg_tb.views.launcher import Board

posix = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals and limits")
ENDLESS = ["fit", "plane", "--lr", "1e-12", "--epochs", "1000000000"]


def training(logs):
    """The endless run, once it has logged some steps."""
    runs = [linreg_tb.load(path.parent) for path in logs.glob("plane*/run.json")]
    return runs and runs[0].steps and runs[0]


def group_is_gone(process):
    try:
        os.killpg(process.pid, 0)
    except ProcessLookupError:
        return True
    return False


def refuses_connections(url):
    try:
        get(url)
    except OSError:
        return True
    except IncompleteRead:
        pass  # it ended in the middle of this answer, so ask again
    return False


def test_runs_started_together_stay_apart(logs):
    linreg_tb.fit("line", logdir=logs)
    with ThreadPoolExecutor(4) as pool:
        runs = list(
            pool.map(lambda k: linreg_tb.fit([0, 1, 2], [0, k, 2 * k], name="same", logdir=logs), range(1, 9))
        )
    assert len({run.path for run in runs}) == 8
    for k, run in enumerate(runs, 1):
        assert series(events_of(run.path), "w/x")[run.steps] == pytest.approx(k) == run.w["x"]


@posix
@pytest.mark.parametrize("variant", ["xla", "keras"])
def test_ctrl_c_leaves_whole_logs_and_no_child(variant, logs):
    with start(*ENDLESS, "--variant", variant, "--logdir", logs, "--board", "--no-browser") as process:
        live = until(lambda: training(logs))
        assert live.verdict == "running"
        until(lambda: len(series(events_of(live.path), "loss")) > 1)
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    until(lambda: group_is_gone(process))
    run = linreg_tb.load(logdir=logs)
    assert (run.verdict, run.history["step"][-1]) == ("interrupted", run.steps)
    assert (
        max(series(events_of(run.path), "loss")) == max(series(events_of(run.path), "residuals")) == run.steps
    )


@posix
def test_kill_9_spoils_nothing(cli, logs):
    earlier = linreg_tb.fit("line", logdir=logs)
    before = {file: file.read_bytes() for file in earlier.path.iterdir()}
    with start(*ENDLESS, "--logdir", logs) as process:
        until(lambda: training(logs))
        assert "still training" in cli("runs", "--remove", "plane").err
        process.kill()
    assert [run["verdict"] for run in cli("runs", "--json").objects] == ["converged", "interrupted"]
    assert {file: file.read_bytes() for file in earlier.path.iterdir()} == before
    with Board(logs) as board:
        until(lambda: len(json.loads(get(board.url + "data/plugin/scalars/tags"))) == 2)
    assert cli("runs", "--remove", "plane").status == 0
    assert list(logs.iterdir()) == [earlier.path]


@posix
@pytest.mark.parametrize(("sign", "status"), [("SIGINT", 130), ("SIGKILL", -9)])
def test_board_ends_with_its_command(sign, status, logs):
    with start("board", "--logdir", logs, "--no-browser", "--port=0") as process:
        assert "no runs" in process.stdout.readline()
        url = process.stdout.readline().split()[3]
        assert url.startswith("http://127.0.0.1:")
        assert next(iter(json.loads(get(url + "data/plugins_listing")))) == "linreg"
        if sys.platform == "linux":
            (child,) = Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text().split()
            assert "libtensorflow" not in Path(f"/proc/{child}/maps").read_text()
        process.send_signal(getattr(signal, sign))
        process.communicate()
    assert process.returncode == status
    until(lambda: refuses_connections(url))


def test_a_busy_port(cli):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        done = cli("board", "--port", port, "--no-browser")
    assert done.status == 2
    assert f"port {port}" in done.err


@posix
def test_a_full_disk(logs):
    import resource

    def small_disk():
        signal.signal(signal.SIGXFSZ, signal.SIG_IGN)
        resource.setrlimit(resource.RLIMIT_FSIZE, (60_000, 60_000))

    earlier = linreg_tb.fit("line", logdir=logs)
    done = whole("fit", "plane", "--logdir", logs, preexec_fn=small_disk)
    assert (done.status, done.err.count("\n")) == (2, 1)
    assert "Cannot write to" in done.err
    assert linreg_tb.load("plane", logdir=logs).verdict == "interrupted"
    assert linreg_tb.load("line", logdir=logs).history["step"][-1] == earlier.steps


def test_a_log_directory_that_cannot_be_written(cli, monkeypatch):
    Path("file").touch()
    assert "file" in cli("fit", "line", "--logdir", "file/logs").err

    def read_only(path, *args, **kwargs):  # permissions do not bind root, who often runs these tests
        raise OSError(errno.EROFS, os.strerror(errno.EROFS), str(path))

    monkeypatch.setattr(Path, "mkdir", read_only)
    done = cli("fit", "line")
    assert (done.status, done.err) == (2, "Error: Read-only file system: logs\n")


def test_spaces_and_accents_in_paths(cli):
    logdir = Path("mes cours [été]", "régression")
    Path("données 1.csv").write_text("x,y\n1,3\n2,5\n4,9\n")
    (run,) = cli("fit", "données 1.csv", "--logdir", logdir, "--json").objects
    assert float(cli("predict", "données", 3, "--logdir", logdir).out) == pytest.approx(7)
    with linreg_tb.board(logdir, runs=[run["run"]], browser=False) as board:
        assert json.loads(get(board.url + "data/runs")) == [run["run"]]


@pytest.mark.parametrize(
    "damage",
    [
        lambda text: text[:100],
        lambda text: "",
        lambda text: "[]",
        lambda text: text.replace('"steps": ', '"steps": "x", "_": '),
        lambda text: text.replace('"converged"', '"fine"'),
        lambda text: text.replace('"features"', '"lost"'),
        lambda text: text.replace('"optimizer"', '"lost"'),
    ],
)
def test_a_damaged_summary(damage, cli):
    bad, good = (cli("fit", name, "--json").objects[0] for name in ("line", "plane"))
    summary = Path(bad["path"], "run.json")
    summary.write_text(damage(summary.read_text()))
    listing = cli("runs", "--json")
    assert (listing.status, listing.objects, "damaged" in listing.err) == (0, [good], True)
    assert "damaged" in cli("predict", "line", 1).err
    assert cli("runs", "latest", "--json").objects == [good]
    assert cli("runs", "--remove", "line").status == 0


def test_a_newer_format_is_refused_by_name(cli):
    summary = Path(cli("fit", "line", "--json").objects[0]["path"], "run.json")
    summary.write_text(json.dumps(json.loads(summary.read_text()) | {"format": 7}))
    assert "format version 7" in cli("predict", "line", 1).err


def test_a_truncated_or_scrambled_event_file(cli):
    (events,) = Path(cli("fit", "line", "--json").objects[0]["path"]).glob("events*")
    content, random = events.read_bytes(), np.random.default_rng(0)
    for cut in random.integers(0, len(content) - 10_000, 12):
        for damaged in (content[:cut], content[:cut] + random.bytes(50) + content[cut + 50 :]):
            events.write_bytes(damaged)
            done = cli("export", "line", "-o", "descent.csv")
            assert (done.status, "damaged" in done.err, Path("descent.csv").exists()) == (2, True, False)
    assert float(cli("predict", "line", 10).out) == pytest.approx(19)


@posix
@pytest.mark.parametrize(
    ("columns", "options", "words"),
    [(1500, [], "1,000"), (200, ["--poly", "10"], "1,000"), (2, ["--poly", "5000"], "--poly")],
)
def test_limits_are_refused_within_little_memory_and_time(columns, options, words, tmp_path):
    import resource

    def capped():
        resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
        resource.setrlimit(resource.RLIMIT_CPU, (30, 30))

    np.savetxt(tmp_path / "wide.csv", np.random.default_rng(0).normal(size=(30, columns)), delimiter=",")
    done = whole("fit", "wide.csv", *options, cwd=tmp_path, preexec_fn=capped)
    assert (done.status, done.err.count("\n"), words in done.err) == (2, 1, True)


@pytest.mark.parametrize("fault", [MemoryError, KeyboardInterrupt])
def test_a_fault_in_a_live_write_leaves_the_run_whole(fault, logs, monkeypatch):
    save, calls = store.save, []

    def failing_save(path, summary):
        calls.append(save(path, summary))
        if len(calls) == 4 and fault is KeyboardInterrupt:
            signal.raise_signal(signal.SIGINT)
        elif len(calls) == 4:
            raise fault

    monkeypatch.setattr("linreg_tb.runs.recorder.LIVE_SECONDS", 0)
    monkeypatch.setattr(store, "save", failing_save)
    with pytest.raises(fault):
        linreg_tb.run("v1-online", epochs=10**6, logdir=logs)
    run = linreg_tb.load(logdir=logs)
    assert run.verdict == run.snapshot.summary.verdict == "interrupted"
    assert max(run.snapshot.numbers) == run.steps > 2


def test_a_summary_that_is_busy_for_a_moment_as_on_windows(logs, monkeypatch):
    refusals, replace = [PermissionError()] * 3, Path.replace

    def busy(path, target):
        if refusals:
            raise refusals.pop()
        return replace(path, target)

    monkeypatch.setattr(Path, "replace", busy)
    assert linreg_tb.fit("line", logdir=logs).verdict == "converged"


def test_board_ignores_the_students_own_modules(cli):
    name = cli("fit", "line", "--json").objects[0]["run"]
    Path("random.py").write_text("print('mine')")
    with linreg_tb.board(runs=["latest"], browser=False) as board:
        assert json.loads(get(board.url + "data/runs")) == [name]
