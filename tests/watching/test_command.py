"""`linreg-tb watch`, as a process. Each test starts TensorFlow, so each asks for much."""

import json
import signal
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import start, until, whole
from oracles import events_of, least_squares, series

import linreg_tb
from linreg_tb.runs import store

SCRIPTS = Path(__file__).parents[2] / "scripts"

RANDOM_THROUGHOUT = """
import os, random, sys
print("tensorflow" in sys.modules, sys.argv[1:], __name__, sorted(os.environ.items()))
import keras, numpy as np, tensorflow as tf
import helper
keras.utils.set_random_seed(0)
X = np.random.normal(size=(50, 3))
model = keras.Sequential([keras.layers.Dense(4, "relu"), keras.layers.Dropout(0.5), keras.layers.Dense(1)])
model.compile("adam", "mse")
print(model.fit(X, X[:, 0], epochs=3, batch_size=8, validation_split=0.2, verbose=0).history)
w = tf.Variable(tf.random.normal(()))
for _ in range(40):
    with tf.GradientTape() as tape:
        loss = tf.square(w) + tf.random.normal(()) * w
    w.assign_sub(0.1 * tape.gradient(loss, w))
print(float(w), random.random(), np.random.rand(), float(tf.random.normal(())), keras.layers.Dense(1).name)
print(os.environ.get("CUDA_VISIBLE_DEVICES"), os.environ.get("XLA_FLAGS"), helper.NAME)
sys.exit(7)
"""

OLD_NOTEBOOK = [
    "%matplotlib inline\n!pip install tensorflow\nimport tensorflow as tf",
    "x, w = tf.placeholder(tf.float32), tf.Variable(tf.truncated_normal([], seed=1))\n"
    "miss = tf.abs(w * x - 6)\n"
    "loss = tf.cond(miss < 1, lambda: miss**2 / 2, lambda: miss - 0.5)\n"
    "train = tf.train.GradientDescentOptimizer(0.1).minimize(loss)",
    "session = tf.InteractiveSession()\ntf.global_variables_initializer().run()\n"
    "for _ in range(5):\n    print(loss.eval({x: 2}))\n    train.run({x: 2})\nprint(unknown)",
]

KERAS_2 = """
from keras.layers.core import Dense
from keras.utils import np_utils
import keras
assert np_utils.to_categorical([1]).tolist() == [[0, 1]]
model = keras.Sequential([Dense(1, input_shape=[1])])
model.compile(keras.optimizers.SGD(lr=RATE), "mse")
model.fit([1, 2, 3], [2, 4, 6], epochs=3, verbose=0)
model.predict([4], verbose=0)
"""


def test_a_script_prints_the_same_as_under_plain_python(tmp_path):
    environment = {"PATH": "", "TF_CPP_MIN_LOG_LEVEL": "2", "LC_CTYPE": "C.UTF-8"}
    environment |= {"PYTHONPATH": str(Path(linreg_tb.__file__).parents[1]), "HOME": str(tmp_path)}
    (tmp_path / "work").mkdir()
    (tmp_path / "work" / "helper.py").write_text("NAME = 'beside the script'")
    (tmp_path / "work" / "train.py").write_text(RANDOM_THROUGHOUT)
    how = {"cwd": tmp_path, "env": None if sys.platform == "win32" else environment}
    plain = whole("work/train.py", "--name", "-x", command=[sys.executable], **how)
    watched = whole("watch", "--json", "work/train.py", "--name", "-x", **how)
    assert (plain.status, watched.status) == (7, 7)
    assert plain.out.count("\n") == 4
    assert plain.out in watched.err
    assert [(run["steps"], run["run"][:6]) for run in watched.objects] == [(15, "train-"), (40, "train-")]


def test_an_old_notebook_runs_and_its_own_error_shows(tmp_path):
    cells = [{"cell_type": "code", "source": each.splitlines(keepends=True)} for each in OLD_NOTEBOOK]
    (tmp_path / "old.ipynb").write_text(json.dumps({"cells": [{"cell_type": "markdown"}, *cells]}))
    done = whole("watch", "old.ipynb", cwd=tmp_path)
    run = linreg_tb.load(logdir=tmp_path / "logs")
    assert (done.status, run.verdict, run.steps) == (1, "stopped_early", 5)  # the error came after its loop
    assert run.history["loss"][:5] == pytest.approx([float(each) for each in done.out.split()[:5]])
    traceback = done.err[done.err.index("Traceback") :]
    assert "print(unknown)" in traceback and "linreg_tb" not in traceback
    assert [line for line in done.err.splitlines() if "Adapted" in line and "tf.compat.v1" in line]


@pytest.mark.skipif(sys.platform == "win32", reason="it sends SIGINT")
def test_follow_runs_each_save_and_outlives_a_syntax_error(tmp_path):
    script, logs = tmp_path / "line.py", tmp_path / "logs"
    script.write_text("def broken(:")
    with start("watch", "--follow", "--no-board", "--json", script, cwd=tmp_path) as process:
        try:
            assert any("SyntaxError" in line for line in process.stderr)
            script.write_text(KERAS_2.replace("RATE", "0.01"))
            assert json.loads(process.stdout.readline())["lr"] == 0.01
            assert any("lr= stands for" in line and "lists" in line for line in process.stderr)
        finally:
            process.send_signal(signal.SIGINT)
        assert until(process.poll) == 130
    assert len(store.run_paths(logs)) == 1


def test_a_script_that_trains_nothing_is_told_so(cli):
    Path("idle.py").write_text("print('hello')")
    done = cli("watch", "idle.py")
    assert (done.status, done.out) == (0, "hello\n")
    assert "trained nothing" in done.err
    Path("bad.ipynb").write_text("{}")
    assert [cli("watch", each).status for each in ("bad.ipynb", "absent.py")] == [2, 2]


def test_the_tutorials_are_short_and_learn_what_they_say(tmp_path):
    """In one process, with TensorFlow 1's last. Each ends by opening TensorBoard on its run."""
    scripts = sorted(SCRIPTS.glob("*.py"), key=lambda path: path.stem.startswith("v1"))
    driver = (
        "import runpy, sys, types, linreg_tb\n"
        "linreg_tb.board = lambda runs: types.SimpleNamespace(wait=lambda: print('shown', runs[0].name))\n"
        "for script in sys.argv[1:]:\n"
        "    runpy.run_path(script)"
    )
    done = whole(driver, *scripts, command=[sys.executable, "-c"], cwd=tmp_path)
    assert done.status == 0, done.err
    assert max(len(path.read_text(encoding="utf-8").splitlines()) for path in scripts) <= 50
    shown = [line.split()[1] for line in done.out.splitlines() if line.startswith("shown")]
    runs = {name.rpartition("-")[0]: linreg_tb.load(name, logdir=tmp_path / "logs") for name in shown}

    table = Path(linreg_tb.__file__).parent / "tables" / "gapminder.tsv"
    gdp, life = np.loadtxt(table, delimiter="\t", skiprows=1, usecols=(1, 2), unpack=True, encoding="utf-8")
    answers = {
        "keras_line": ([2, -1], 0.2),
        "core_module": ([2, -3, 4], 0.1),
        "v1_batch": ([0.8, 2], 0.02),
        "v1_online": (least_squares((gdp - gdp.mean()) / gdp.std(), life), 0.1),
        "xla_loop": (least_squares(np.log(gdp) - np.log(gdp).mean(), life), 1e-3),
    }
    assert runs.keys() == answers.keys()
    for name, (line, within) in answers.items():
        assert [*runs[name].w.values(), runs[name].b] == pytest.approx(line, abs=within), name
        assert [each for each in runs[name].diagnosis if each["level"] == "fault"] == []
    assert runs["core_module"].test_rows == 25

    by_hand = events_of(next((tmp_path / "logs").glob("by-hand-*")))
    assert by_hand.Graph().node and len(by_hand.Tensors("residuals")) == 100
    assert series(by_hand, "w")[99] == pytest.approx(3, abs=0.05)
