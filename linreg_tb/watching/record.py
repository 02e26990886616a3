"""The kit's logs, diagnosis and tab for somebody's own training loop."""

import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from linreg_tb.core.backend import small_job, tf
from linreg_tb.core.dataset import Array, Dataset
from linreg_tb.core.errors import InputError, unknown
from linreg_tb.core.files import check_name, log_directory
from linreg_tb.core.interrupts import deferred_interrupt
from linreg_tb.core.limits import MAX_STEPS
from linreg_tb.core.settings import LoopOptions, checked
from linreg_tb.diagnosis.loops.diagnose import diagnose_loop
from linreg_tb.graphs.capture import capture
from linreg_tb.models.problems import TrainAndTest
from linreg_tb.models.table_problem import TableProblem, TableRows, split
from linreg_tb.runs.keeping import KeptSteps
from linreg_tb.runs.recorder import LIVE_SECONDS, Recorder
from linreg_tb.tables.loading import load_dataset
from linreg_tb.train.task import Task
from linreg_tb.train.tf_model import Network, batch_specs
from linreg_tb.train.wires import TaskGraph
from linreg_tb.views.results import Run
from linreg_tb.watching.loop_training import FunctionLandscape, LossFunction, OwnLoss, training_of

OPTIONS = (*LoopOptions.__annotations__, "delta")
# The run opens once its path has had time to show which loss it descends.
TELLING_STEPS = 300
LONGEST_WAIT = 20.0  # seconds
MOST_WAITING = 1_000_000  # numbers


class Loop:
    def __init__(
        self,
        data: Dataset,
        parts: TrainAndTest,
        given: dict[str, Any],
        function: LossFunction | None,
        logdir: Path,
        stem: str,
    ) -> None:
        self.files, self.closed = ExitStack(), False
        self._training = partial(training_of, data, parts, given, function)
        self._logdir, self._stem, self._features = logdir, stem, data.X.shape[1]
        lacks_delta = given.get("loss") == "huber" and "delta" not in given
        self._knows_loss = bool(function or "loss" in given) and not lacks_delta
        self._waiting: list[Array] = []
        self._recorder: Recorder | None = None

    @property
    def result(self) -> Run:
        """The run: whole once the `with` block has ended."""
        self.open()
        if not self._recorder:
            raise InputError("Nothing was recorded. Call run.step(w, b) in the loop, after each update.")
        return Run.at(self._recorder.path)

    def step(self, w: Any, b: Any = None) -> None:
        """Call it after each update, with variables, tensors, arrays or numbers. No b means no intercept."""
        if self.closed:
            raise InputError("The `with` block has ended, and its run is closed.")
        if self._recorder:
            self._extend(self._recorder, self._theta(w, b)[None])
        elif not self._waiting:
            self.begin(w, b, step=1)
        else:
            self._waiting.append(self._theta(w, b))
            steps, waited = len(self._waiting), time.monotonic() - self._began
            patience = LIVE_SECONDS if steps >= TELLING_STEPS else LONGEST_WAIT
            if waited > patience or steps * (self._features + 1) > MOST_WAITING:
                self.open()

    def begin(self, w: Any, b: Any = None, *, step: int = 0) -> None:
        self._waiting, self._first_step, self._has_b = [self._theta(w, b)], step, b is not None
        self._began = time.monotonic()
        if self._knows_loss:
            self.open()

    def open(self) -> None:
        if not self._waiting:
            return
        path, self._waiting = np.array(self._waiting), []
        with deferred_interrupt(), small_job():
            problem, sure = self._training(path, self._has_b)
            kept = KeptSteps(path[0], MAX_STEPS, problem.landscape, first_step=self._first_step)
            self._recorder = Recorder(kept, partial(diagnose_loop, problem, sure=sure), "own-loop")
            self._measures = not isinstance(problem, OwnLoss)
            self.files.enter_context(self._recorder.open(self._logdir, self._stem))
            if self._measures and sure:
                self._recorder.graph(_graph_of(problem))
            if len(path) > 1:
                self._extend(self._recorder, path[1:])

    def _extend(self, recorder: Recorder, path: Array) -> None:
        kept = recorder.kept
        if not self._measures:  # a loss that is not the kit's own says nothing of a blow-up
            for theta in path:
                kept.add(kept.count + 1, theta)
        elif kept.going:
            kept.extend(path)
        if kept.going and recorder.due:
            recorder.write_live()

    def _theta(self, w: Any, b: Any) -> Array:
        w, b = _numbers(w), _numbers(0.0 if b is None else b)
        if w.size != self._features or b.size != 1:
            raise InputError(
                f"w must hold {self._features} number(s), one for each feature, and b one. "
                f"Their shapes are {w.shape} and {b.shape}."
            )
        return np.append(w, b)


@contextmanager
def record(
    X: Any,
    y: Any,
    *,
    loss: str | LossFunction | None = None,
    test: tuple[Any, Any] | None = None,
    start: tuple[Any, Any] | None = None,
    logdir: str | Path = "logs",
    name: str | None = None,
    **options: Any,
) -> Iterator[Loop]:
    """Log a loop that trains ŷ = Xw + b. `start` is (w, b) before the first update, and `test` is (X, y).

    `loss` is a name, or a function of (prediction, y). `options` describe the loop, and change nothing in it.
    """
    check_name(name)
    for option in options.keys() - set(OPTIONS):
        raise unknown("option", option, (*OPTIONS, "test", "start"))
    function = loss if callable(loss) else None
    given = checked({**options, "loss": None if function else loss})
    data, parts = _rows(X, y, test)
    if function:  # a faulty one fails here, before the loop has run
        with np.errstate(all="ignore"):
            FunctionLandscape(function, parts[0]).loss(np.zeros(data.X.shape[1] + 1))
    loop = Loop(data, parts, given, function, log_directory(logdir).absolute(), name or "my-loop")
    with loop.files:
        if start is not None:
            loop.begin(*start)
        try:
            yield loop
        finally:
            loop.open()
            loop.closed = True
    _ = loop.result  # which complains if there is none


def _rows(X: Any, y: Any, test: tuple[Any, Any] | None) -> tuple[Dataset, TrainAndTest]:
    data = load_dataset(X, y)
    if data.dropped_rows:
        raise InputError(
            f"{data.dropped_rows} row(s) of X and y hold NaN or infinity, which would make the loss NaN "
            "at any rate. Leave those rows out before the loop."
        )
    train, _ = split(data, test_fraction=0, seed=0)
    if test is None:
        return data, (train, None)
    if not isinstance(test, tuple | list) or len(test) != 2:
        raise InputError("test must be a pair: (X_test, y_test).")
    held = load_dataset(*test)
    if held.X.shape[1] != data.X.shape[1]:
        raise InputError(f"The test rows have {held.X.shape[1]} feature(s), and X has {data.X.shape[1]}.")
    both = replace(data, X=np.vstack([data.X, held.X]), y=np.append(data.y, held.y))
    return both, (train, TableRows(held.X, held.y))


def _graph_of(problem: TableProblem) -> TaskGraph:
    """The loop's own ops and batches cannot be seen from here, so the graph is the loss that is logged."""
    task = Task(replace(problem, settings=replace(problem.settings, batch_size=None, epochs=MAX_STEPS)))
    task.note += " (the model and its loss, not the loop's own ops)"
    network = Network(task.start, task.shown)

    def loss(X: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        with tf.GradientTape() as tape:
            value = network.loss(X, y)
        tape.gradient(value, network.parameters())  # which puts the gradients on the wires
        return value

    return TaskGraph(capture(loss, *batch_specs(task)), task)


def _numbers(value: Any) -> Any:
    if tf.is_symbolic_tensor(value) or (isinstance(value, tf.Variable) and not tf.executing_eagerly()):
        raise InputError(
            "Call run.step outside any tf.function, and for a v1 graph with what Session.run returns."
        )
    return np.asarray(value, np.float64)
