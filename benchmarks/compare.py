"""The kit and each alternative in turn, on the same work. Prints a Markdown table of medians."""

import argparse
import json
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import geometric_mean, median
from urllib.request import ProxyHandler, build_opener

import numpy as np
from measure import KIT, WORK, Measured, measure, write_table

RATES = ",".join(f"{rate:.3g}" for rate in np.geomspace(0.001, 0.5, 32))


def report(work, against, goal, ours, theirs, check=None, rounds=None, memory=False):
    pairs = [(ours(), theirs()) for _ in range(rounds or arguments.rounds)]
    if check:
        check(*(side.objects for side in pairs[0]))
    sides = list(zip(*pairs, strict=True))
    us, them = (median(each.seconds for each in side) for side in sides)
    peaks = [f", {max(each.megabytes for each in side):,.0f} MB" * memory for side in sides]
    cells = [
        work,
        against,
        f"{us:.3g} s{peaks[0]}",
        f"{them:.3g} s{peaks[1]}",
        f"{them / us:.1f}×",
        f"{goal}×" if goal else "–",
    ]
    print("|", " | ".join(cells), "|", flush=True)


def agree(tolerance):
    def check(ours, theirs):
        for run, other in zip(ours, theirs, strict=True):
            np.testing.assert_allclose([*run["w"].values(), run["b"]], other["parameters"], atol=tolerance)

    return check


def peer(script, *more):
    return lambda: measure(arguments.peers, WORK / script, *more)


def kit(*more, cwd=None):
    return lambda: measure(KIT, *more, cwd=cwd)


def tutorials(scratch):
    report(
        "`run`: the four tutorials",
        "the same, logged the usual way",
        5,
        kit("run", "--json"),
        peer("usual_tutorials.py"),
        agree(0.15),
    )


def million(scratch):
    table = write_table(scratch / "million.csv", 1_000_000, 10)
    report(
        "`fit`: CSV of 1,000,000 × 10",
        "pandas and one Keras epoch",
        5,
        kit("fit", table, "--json"),
        peer("keras_epoch.py", table),
        agree(0.15),
    )


def ten_million(scratch):
    table = write_table(scratch / "ten-million.csv", 10_000_000, 10)
    report(
        "`fit`: CSV of 10,000,000 × 10",
        "pandas and scikit-learn",
        2,
        kit("fit", table, "--json"),
        peer("scikit_fit.py", table),
        agree(1e-7),
        memory=True,
    )


def small(scratch):
    table = write_table(scratch / "small.csv", 200, 3)
    report(
        "`fit`: CSV of 200 × 3",
        "pandas and scikit-learn",
        None,
        kit("fit", table, "--json"),
        peer("scikit_fit.py", table),
        agree(1e-7),
    )


def steps(scratch):
    def warm(python, side, kind):
        def once():
            done = measure(python, WORK / "steps.py", side, kind)
            return Measured(geometric_mean(each["seconds"] for each in done.objects), 0, done.output)

        return once

    def check(ours, theirs):
        for run, other in zip(ours, theirs, strict=True):
            np.testing.assert_allclose(run["parameters"], other["parameters"], rtol=1e-8)

    for kind, work, goal in [
        ("full", "1,000 full-batch steps on 1,000,000 × 10, logged", 20),
        ("mini", "one mini-batch step, over four shapes", 2),
    ]:
        report(
            work,
            "JAX `lax.scan`",
            goal,
            warm(sys.executable, "kit", kind),
            warm(arguments.peers, "jax", kind),
            check,
        )


def sweep(scratch):
    table = write_table(scratch / "sweep.csv", 500, 4)
    options = ["--lr", RATES, "--epochs", 100, "--scale", "none", "--json"]
    report(
        "`sweep`: 32 rates, 100 epochs",
        "a Keras `fit` for each",
        20,
        kit("sweep", table, *options),
        peer("keras_sweep.py", table, RATES),
        agree(1e-4),
        rounds=1,
    )


def board(scratch):
    measure(KIT, "run", cwd=scratch)
    opener = build_opener(ProxyHandler({}))

    def until_served(*command):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        began, quiet = time.perf_counter(), subprocess.DEVNULL
        with subprocess.Popen(
            [*command, f"--port={port}"], cwd=scratch, stdout=quiet, stderr=quiet
        ) as server:
            try:
                while time.perf_counter() - began < 120:
                    try:
                        if (
                            len(json.load(opener.open(f"http://127.0.0.1:{port}/data/plugin/scalars/tags")))
                            >= 4
                        ):
                            return Measured(time.perf_counter() - began, 0, "")
                    except OSError:
                        pass
                    time.sleep(0.02)
                raise TimeoutError(command)
            finally:
                server.terminate()

    plain = [Path(KIT).with_name("tensorboard"), "--logdir=logs"]
    report(
        "`board`, until the runs are served",
        "`tensorboard --logdir logs`",
        2,
        lambda: until_served(KIT, "board", "--no-browser"),
        lambda: until_served(*plain),
    )


def light(scratch):
    measure(KIT, "run", cwd=scratch)
    for command in ("--help", "runs", "predict latest 5000"):
        report(
            f"`{command}`",
            "`import tensorflow`",
            8,
            kit(*command.split(), cwd=scratch),
            lambda: measure(sys.executable, "-c", "import tensorflow"),
        )


CASES = {case.__name__: case for case in (tutorials, million, ten_million, small, steps, sweep, board, light)}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--peers", required=True, type=lambda path: Path(path).absolute(), help="their Python")
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("cases", nargs="*", help=", ".join(CASES))
arguments = parser.parse_args()
print("| work | against | the kit | theirs | ratio | goal |\n|---|---|--:|--:|--:|--:|")
for name in arguments.cases or CASES:
    with tempfile.TemporaryDirectory() as directory:
        CASES[name](Path(directory))
