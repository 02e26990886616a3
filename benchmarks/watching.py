"""The time that `watch` adds to a script, and how soon `--follow` shows a saved one. Prints two tables."""

import argparse
import random
import shutil
import signal
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path
from statistics import median

from browser import new_page
from measure import KIT, WORK, measure

NETWORK = WORK / "network.py"
STYLES = {"keras": "Keras `fit`", "eager": "eager tape", "function": "`tf.function`", "session": "v1 session"}
SCRIPTS = Path(__file__).parents[1] / "scripts"
EDITING = 5  # seconds between two saves
NEW_PICTURE = """before => {
    const run = inTab("body[data-drawn]")?.dataset.run;
    return run !== before && !inTab("#verdict.running") && run;
}"""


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


@contextmanager
def serving(script, *options):
    """Gives TensorBoard's address, once `watch` has run the script and printed it."""
    command = [KIT, "watch", *options, "--no-browser", "--port=0", script]
    pipes = dict(stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True)
    with subprocess.Popen(command, cwd=script.parent, **pipes) as watching:
        try:
            yield next(line.split()[3] for line in watching.stdout if line.startswith("TensorBoard is at"))
        finally:
            watching.send_signal(signal.SIGINT)


def shown_run(page, other_than=""):
    """Waits until the tab has drawn a finished run, and gives its name."""
    return page.wait_for_function(NEW_PICTURE, arg=other_than, polling=20, timeout=60_000).json_value()


def afresh(page, script):
    shutil.rmtree(script.with_name("logs"), ignore_errors=True)
    page.goto("about:blank")
    began = time.perf_counter()
    with serving(script, "--board") as address:
        page.goto(f"{address}#linreg", wait_until="commit")
        shown_run(page)
        return time.perf_counter() - began


def after_saves(page, script):
    with serving(script, "--follow") as address:
        page.goto(f"{address}#linreg&follow={script.stem}")
        run = shown_run(page)
        for _ in range(arguments.rounds):
            time.sleep(EDITING + random.random())  # not in step with TensorBoard's looks at the logs
            began = time.perf_counter()
            script.write_text(script.read_text("utf-8") + "\n", "utf-8")
            run = shown_run(page, other_than=run)
            yield time.perf_counter() - began


def follow():
    print("\n| script | after a save | run afresh | ratio |\n|---|--:|--:|--:|")
    for name in ("keras_line", "core_module", "v1_batch", "v1_online", "xla_loop"):
        with tempfile.TemporaryDirectory() as scratch, new_page() as page:
            script = Path(shutil.copy(SCRIPTS / f"{name}.py", scratch))
            anew = median(afresh(page, script) for _ in range(arguments.rounds))
            saved = median(after_saves(page, script))
        print(f"| `{name}.py` | {saved:.2f} s | {anew:.2f} s | {anew / saved:.1f}× |", flush=True)


CASES = {"overhead": overhead, "follow": follow}
parser = argparse.ArgumentParser(description=__doc__)
parser.add_argument("--rounds", type=int, default=3)
parser.add_argument("cases", nargs="*", help=", ".join(CASES))
arguments = parser.parse_args()
for case in arguments.cases or CASES:
    CASES[case]()
