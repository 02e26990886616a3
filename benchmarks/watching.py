"""The time that `watch` adds to a script, and how soon `--follow` shows a saved one. Prints two tables."""

import argparse
import json
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import median

from measure import KIT, WORK, measure

NETWORK = WORK / "network.py"
STYLES = {"keras": "Keras `fit`", "eager": "eager tape", "function": "`tf.function`", "session": "v1 session"}
SCRIPTS = Path(__file__).parents[1] / "scripts"
EDITING = 8  # seconds between two saves


def added(label, plain, other):
    before, after = (median(each) for each in (plain, other))
    print(f"| {label} | {before:.1f} s | {after:.1f} s | {after / before - 1:.0%} |", flush=True)


def overhead():
    print("| style | alone | watched | added |\n|---|--:|--:|--:|")
    for style, label in STYLES.items():
        commands = [[sys.executable, NETWORK, style], [KIT, "watch", NETWORK, style]]
        if style == "keras":
            commands.append([sys.executable, NETWORK, "tensorboard"])
        rounds = [[measure(*command) for command in commands] for _ in range(arguments.rounds)]
        assert len({each.objects[0]["last"] for each in rounds[0]}) == 1, "it trained otherwise"
        plain, watched, *usual = zip(*([each.seconds for each in one] for one in rounds), strict=True)
        added(label, plain, watched)
        if usual:
            added("Keras `fit`, with Keras's TensorBoard callback in place of `watch`", plain, *usual)


def after_saves(script):
    """From each save until the new run is whole on disk."""
    command, seconds = [KIT, "watch", "--follow", "--no-board", "--json", script], []
    with subprocess.Popen(
        command, cwd=script.parent, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True
    ) as following:
        try:
            following.stdout.readline()
            for _ in range(arguments.rounds):
                time.sleep(EDITING)
                began = time.perf_counter()
                script.write_text(script.read_text("utf-8") + "\n", "utf-8")
                assert json.loads(following.stdout.readline())["steps"]
                seconds.append(time.perf_counter() - began)
        finally:
            following.send_signal(signal.SIGINT)
    return seconds


def follow():
    print("\n| script | after a save | run afresh | ratio |\n|---|--:|--:|--:|")
    for name in ("keras_line", "core_module", "v1_batch", "v1_online", "xla_loop"):
        with tempfile.TemporaryDirectory() as scratch:
            script = Path(shutil.copy(SCRIPTS / f"{name}.py", scratch))
            afresh = median(measure(KIT, "watch", script).seconds for _ in range(arguments.rounds))
            saved = median(after_saves(script))
        print(f"| `{name}.py` | {saved:.2f} s | {afresh:.2f} s | {afresh / saved:.1f}× |", flush=True)


CASES = {"overhead": overhead, "follow": follow}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("cases", nargs="*", help=", ".join(CASES))
arguments = parser.parse_args()
for case in arguments.cases or CASES:
    CASES[case]()
