"""The kit and each alternative in turn, on the same work. Prints a Markdown table of medians."""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

import numpy as np
import psutil
from measure import KIT, WORK, Measured, measure, print_row, write_table


def rates(count):
    return ",".join(f"{rate:.3g}" for rate in np.geomspace(0.001, 0.5, count))


def report(work, against, ours, theirs, within=None, rounds=None, memory=False):
    """The answers of the two sides must agree `within` so much."""
    kits, peers = zip(*((ours(), theirs()) for _ in range(rounds or arguments.rounds)), strict=True)
    if within is not None:
        assert kits[0].objects, work
        for run, other in zip(kits[0].objects, peers[0].objects, strict=True):
            answer = [*run["w"].values(), run["b"]] if "w" in run else run["parameters"]
            np.testing.assert_allclose(answer, other["parameters"], rtol=0, atol=within, err_msg=work)
    seconds = [median(each.seconds for each in side) for side in (kits, peers)]
    cells = [f"{each:.3g} s" for each in seconds]
    if memory:
        peaks = [max(each.megabytes for each in side) for side in (kits, peers)]
        cells = [f"{cell}, {peak:,.0f} MB" for cell, peak in zip(cells, peaks, strict=True)]
    print_row(work, against, *cells, f"{seconds[1] / seconds[0]:.1f}×")


def kit(*more, cwd=None):
    return lambda: measure(KIT, *more, cwd=cwd)


def peer(script, *more):
    return lambda: measure(arguments.peers, WORK / script, *more)


def warm(*case):
    """Both sides of a case in work/warm.py, each of which times its second call."""

    def side(python, name):
        done = measure(python, WORK / "warm.py", name, *case)
        return Measured(done.objects[0]["seconds"], output=done.output)

    return lambda: side(sys.executable, "kit"), lambda: side(arguments.peers, "peer")


def tutorials(scratch):
    sides = kit("run", "--json"), peer("usual_tutorials.py")
    report("`run`: the four tutorials", "the same, logged the usual way", *sides, within=0.15)


def sweep(scratch):
    table = write_table(scratch / "sweep.csv", 500, 4)
    ours = kit("sweep", table, "--lr", rates(32), "--epochs", 100, "--scale", "none", "--json")
    theirs = peer("keras_sweep.py", table, rates(32))
    report("`sweep`: 32 rates, 100 epochs", "a Keras `fit` for each", ours, theirs, within=1e-4, rounds=1)


def csv_file(scratch, rows, features, against, script, within):
    table = write_table(scratch / "table.csv", rows, features)
    sides = kit("fit", table, "--json"), peer(script, table)
    report(f"`fit`: CSV of {rows:,} × {features}", against, *sides, within=within, memory=True)


def small(scratch):
    csv_file(scratch, 200, 3, "pandas and scikit-learn", "scikit_fit.py", within=1e-7)


def million(scratch):
    csv_file(scratch, 1_000_000, 10, "pandas and one Keras epoch", "keras_epoch.py", within=0.15)


def ten_million(scratch):
    csv_file(scratch, 10_000_000, 10, "pandas and scikit-learn", "scikit_fit.py", within=1e-7)


def full_batch(scratch):
    work = "1,000 full-batch steps on 1,000,000 × 10, warm"
    report(work, "JAX `lax.scan`", *warm("full_batch"), within=1e-8, rounds=1)


def mini_batch(scratch):
    for size, features in [(16, 5), (48, 13), (200, 24)]:
        # Each side shuffles in its own order, so they agree within the noise of a batch.
        work = f"5,000 epochs of 9,600 rows in batches of {size} × {features}, warm"
        report(work, "JAX `lax.scan`", *warm("mini_batch", size, features), within=0.5 / size**0.5)


def losses(scratch):
    for loss, against, within in [
        ("huber", "HuberRegressor", 0.01),
        ("logistic", "LogisticRegression", 1e-6),
    ]:
        work = f"`--loss {loss}` on 1,000,000 × 10, warm"
        report(work, f"scikit-learn's `{against}`", *warm(loss), within=within)


def network(scratch):
    """The two start from different weights, so it is their final MSE that agrees."""
    for rows, size, epochs in [(500, 500, 1_000), (12_800, 128, 30)]:
        work = f"`--hidden 16`: {epochs * rows // size:,} steps on {size} of {rows:,} rows, warm"
        report(work, "Keras `fit`", *warm("network", rows, size, epochs), within=0.03, rounds=1)


@contextmanager
def serving(scratch, runs, *command):
    """Gives the server's process once every run's whole loss curve is served."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    opener, deadline = build_opener(ProxyHandler({})), time.monotonic() + 120

    def is_served(run):
        url = f"http://127.0.0.1:{port}/data/plugin/scalars/scalars?tag=loss&run={run['run']}"
        with suppress(OSError), opener.open(url) as answer:
            return json.load(answer)[-1][1] == run["steps"]

    pipes = dict(stdin=subprocess.PIPE, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    with subprocess.Popen([*command, f"--port={port}"], cwd=scratch, **pipes) as server:
        try:
            for run in runs:
                while not is_served(run):
                    if time.monotonic() > deadline:
                        raise TimeoutError(command)
                    time.sleep(0.05)
            yield psutil.Process(server.pid)
        finally:
            server.terminate()


def board(scratch):
    runs = measure(KIT, "run", "--json", cwd=scratch).objects

    def until_served(*command):
        began = time.perf_counter()
        with serving(scratch, runs, *command):
            return Measured(time.perf_counter() - began)

    report(
        "`board`, until the runs are served",
        "`tensorboard --logdir logs`",
        lambda: until_served(KIT, "board", "--no-browser"),
        lambda: until_served(Path(KIT).with_name("tensorboard"), "--logdir=logs"),
    )


def loaders(scratch):
    runs = measure(KIT, "sweep", "plane", "--lr", rates(30), "--epochs", 500, "--json", cwd=scratch).objects

    def processor_time(load_fast):
        """`board` chooses its loader by the platform, so this starts the same server and names one."""
        command = [
            sys.executable,
            "-m",
            "linreg_tb.views.server",
            "--logdir=logs",
            f"--load_fast={load_fast}",
        ]
        with serving(scratch, runs, *command) as server:
            times = [each.cpu_times() for each in (server, *server.children())]
            return Measured(sum(each.user + each.system for each in times))

    report(
        "`board` on 30 runs with the Python loader, processor time",
        "the fast loader",
        lambda: processor_time("false"),
        lambda: processor_time("true"),
    )


def light(scratch):
    measure(KIT, "run", cwd=scratch)
    for command in ("--help", "runs", "predict latest 5000"):
        ours = kit(*command.split(), cwd=scratch)
        report(
            f"`{command}`",
            "`import tensorflow`",
            ours,
            lambda: measure(sys.executable, "-c", "import tensorflow"),
        )


CASES = (tutorials, sweep, small, million, ten_million, full_batch, mini_batch, losses, network)
CASES = {case.__name__: case for case in (*CASES, board, loaders, light)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--peers", required=True, type=lambda path: Path(path).absolute(), help="their Python")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("cases", nargs="*", help=", ".join(CASES))
arguments = parser.parse_args()
print("| work | against | the kit | theirs | ratio |\n|---|---|--:|--:|--:|")
for name in arguments.cases or CASES:
    with tempfile.TemporaryDirectory() as directory:
        CASES[name](Path(directory))
