"""The kit's logs, diagnosis and tab for somebody's own training loop."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from linreg_tb.backend import small_job, tf
from linreg_tb.data.loading import load_dataset
from linreg_tb.errors import InputError, unknown
from linreg_tb.graphs.capture import Traced, capture
from linreg_tb.interrupts import deferred_interrupt
from linreg_tb.journal import Journal, open_journal
from linreg_tb.limits import MAX_STEPS
from linreg_tb.results import Run
from linreg_tb.runs import store
from linreg_tb.settings import LoopOptions, checked
from linreg_tb.theory.mistakes import diagnose_loop
from linreg_tb.theory.problem import Problem
from linreg_tb.tracker import Tracker
from linreg_tb.variants.maths import loss_of
from linreg_tb.variants.task import Task


class Recorder:
    result: Run  # once the `with` block has ended

    def __init__(self, problem: Problem, logdir: Path, stem: str, files: ExitStack) -> None:
        self.journal: Journal | None = None
        self._problem, self._logdir, self._stem, self._files = problem, logdir, stem, files
        self._features = problem.train.X.shape[1]

    def step(self, w: Any, b: Any = 0.0) -> None:
        """Call it after each update, with variables, tensors, arrays or numbers."""
        if self.journal:
            self.journal.steps(self._parameters(w, b))
        else:
            self.begin(w, b, step=1)

    def begin(self, w: Any, b: Any = 0.0, *, step: int = 0) -> None:
        problem = self._problem
        tracker = Tracker(problem.bowl, self._parameters(w, b)[0], MAX_STEPS, False, first_step=step)
        # The loop's own ops and batches cannot be seen from here, so the graph is the loss that is logged.
        task = Task.of(
            replace(problem, settings=replace(problem.settings, batch_size=None, epochs=MAX_STEPS))
        )
        task = replace(task, note=f"{task.note} (the model and its loss, not the loop's own ops)")
        with deferred_interrupt(), small_job():
            self.journal = self._files.enter_context(
                open_journal(self._logdir, self._stem, problem, task, tracker)
            )
            self.journal.graph(_loss_graph(task))

    def _parameters(self, w: Any, b: Any) -> Any:
        w, b = _numbers(w), _numbers(b)
        if w.size != self._features or b.size != 1:
            raise InputError(
                f"w must hold {self._features} number(s), one for each feature, and b one. "
                f"Their shapes are {w.shape} and {b.shape}."
            )
        parameters = np.empty((1, self._features + 1))
        parameters[0, :-1], parameters[0, -1] = w.ravel(), b.item()
        return parameters


@contextmanager
def record(
    X: Any,
    y: Any,
    *,
    start: tuple[Any, Any] | None = None,
    logdir: str | Path = "logs",
    name: str = "my-loop",
    **options: Unpack[LoopOptions],
) -> Iterator[Recorder]:
    """Log a loop that trains ŷ = Xw + b. `start` is (w, b) before the first update, for step 0.

    `options` describe the loop to the diagnosis, and change nothing in it.
    """
    store.check_name(name)
    for option in options.keys() - LoopOptions.__annotations__.keys():
        raise unknown("option", option, LoopOptions.__annotations__)
    given = checked(options)
    data = load_dataset(X, y)
    if data.dropped_rows:
        raise InputError(
            f"{data.dropped_rows} row(s) of X and y hold NaN or infinity, which would make the loss NaN "
            "at any rate. Leave those rows out before the loop."
        )
    problem = Problem.of(
        data, {"optimizer": "sgd", **given, "variant": "own-loop", "scale": "none", "epochs": 1}
    )

    with ExitStack() as files:
        recorder, known = Recorder(problem, Path(logdir), name, files), None
        if start is not None:
            recorder.begin(*start)
        try:
            yield recorder
        except BaseException:
            known = "interrupted"
            raise
        finally:
            if journal := recorder.journal:
                with deferred_interrupt():
                    trace, known = journal.tracker.trace(), "diverged" if journal.tracker.blew_up else known
                    problem, diagnosis = diagnose_loop(problem, trace, "lr" in given, known)
                    journal.finish(problem, trace, diagnosis)
                    files.close()
                    recorder.result = Run.at(journal.path)
    if not recorder.journal:
        raise InputError("Nothing was recorded. Call run.step(w, b) in the loop, after each update.")


def _numbers(value: Any) -> Any:
    if tf.is_symbolic_tensor(value) or (isinstance(value, tf.Variable) and not tf.executing_eagerly()):
        raise InputError(
            "Call run.step outside any tf.function, and for a v1 graph with what Session.run returns."
        )
    return np.asarray(value, np.float64)


def _loss_graph(task: Task) -> Traced:
    w = tf.Variable(task.start_w, name="w")
    b = tf.Variable(task.start_b, dtype=tf.float64, name="b")

    def loss(X: tf.Tensor, y: tf.Tensor) -> tf.Tensor:
        product = tf.linalg.matvec(X, w)
        return loss_of(product + b if task.settings.intercept else product, y, w, task.objective)

    return capture(loss, tf.TensorSpec(task.X.shape, tf.float64), tf.TensorSpec(task.y.shape, tf.float64))
