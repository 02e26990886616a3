"""The kit's logs, diagnosis and tab for somebody's own training loop."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from linreg_tb.core.backend import small_job, tf
from linreg_tb.core.dataset import Array, Dataset
from linreg_tb.core.errors import InputError, unknown
from linreg_tb.core.interrupts import deferred_interrupt
from linreg_tb.core.limits import MAX_STEPS
from linreg_tb.core.settings import SQUARED, LoopOptions, checked
from linreg_tb.diagnosis.mistakes import diagnose_loop
from linreg_tb.quadratic.problem import Problem
from linreg_tb.runs import store
from linreg_tb.runs.keeping import KeptSteps
from linreg_tb.runs.recorder import Recorder
from linreg_tb.tables.loading import load_dataset
from linreg_tb.train.experiment import Reporter
from linreg_tb.train.task import Task
from linreg_tb.train.tf_model import loss_graph
from linreg_tb.views.results import Run


class Loop:
    def __init__(self, data: Dataset, given: dict[str, Any], logdir: Path, stem: str) -> None:
        self.files = ExitStack()
        self.path: Path | None = None
        self._journal: Reporter | None = None
        self._data, self._given, self._logdir, self._stem = data, given, logdir, stem
        self._features = data.X.shape[1]

    @property
    def result(self) -> Run:
        """The run: whole once the `with` block has ended."""
        if not self.path:
            raise InputError("Nothing was recorded. Call run.step(w, b) in the loop, after each update.")
        return Run.at(self.path)

    def step(self, w: Any, b: Any = None) -> None:
        """Call it after each update, with variables, tensors, arrays or numbers. No b means no intercept."""
        if self._journal:
            self._journal.steps(np.append(*self._parameters(w, b)))
        else:
            self.begin(w, b, step=1)

    def begin(self, w: Any, b: Any = None, *, step: int = 0) -> None:
        if self.path:
            raise InputError("The `with` block has ended, and its run is closed.")
        fixed = {"variant": "own-loop", "scale": "none", "epochs": 1}
        problem = Problem.of(
            self._data, {"optimizer": "sgd", "intercept": b is not None} | self._given | fixed
        )
        kept = KeptSteps(np.append(*self._parameters(w, b)), MAX_STEPS, problem.bowl, first_step=step)
        # The loop's own ops and batches cannot be seen from here, so the graph is the loss that is logged.
        whole = replace(problem.settings, batch_size=None, epochs=MAX_STEPS)
        task = Task(replace(problem, settings=whole))
        task.note += " (the model and its loss, not the loop's own ops)"
        journal = Reporter(
            Recorder(kept, partial(diagnose_loop, problem, told_lr="lr" in self._given), "own-loop"), task
        )
        with deferred_interrupt(), small_job():
            self.path = self.files.enter_context(journal.recorder.open(self._logdir, self._stem))
            self.files.callback(setattr, self, "_journal", None)
            self._journal = journal
            journal.graph(loss_graph(task))

    def _parameters(self, w: Any, b: Any) -> tuple[Array, float]:
        w, b = _numbers(w), _numbers(0.0 if b is None else b)
        if w.size != self._features or b.size != 1:
            raise InputError(
                f"w must hold {self._features} number(s), one for each feature, and b one. "
                f"Their shapes are {w.shape} and {b.shape}."
            )
        return w.ravel(), b.item()


@contextmanager
def record(
    X: Any,
    y: Any,
    *,
    start: tuple[Any, Any] | None = None,
    logdir: str | Path = "logs",
    name: str | None = None,
    **options: Unpack[LoopOptions],
) -> Iterator[Loop]:
    """Log a loop that trains ŷ = Xw + b. `start` is (w, b) before the first update, for step 0.

    `options` describe the loop to the diagnosis, and change nothing in it.
    """
    store.check_name(name)
    for option in options.keys() - LoopOptions.__annotations__.keys():
        raise unknown("option", option, LoopOptions.__annotations__)
    given = checked(options)
    if given.get("loss", "mse") not in SQUARED:
        raise InputError("record measures squared error. For any other loss, use linreg_tb.watch.")
    data = load_dataset(X, y)
    if data.dropped_rows:
        raise InputError(
            f"{data.dropped_rows} row(s) of X and y hold NaN or infinity, which would make the loss NaN "
            "at any rate. Leave those rows out before the loop."
        )
    recorder = Loop(data, given, Path(logdir).expanduser().absolute(), name or "my-loop")
    with recorder.files:
        if start is not None:
            recorder.begin(*start)
        yield recorder
    _ = recorder.result  # which complains if there is none


def _numbers(value: Any) -> Any:
    if tf.is_symbolic_tensor(value) or (isinstance(value, tf.Variable) and not tf.executing_eagerly()):
        raise InputError(
            "Call run.step outside any tf.function, and for a v1 graph with what Session.run returns."
        )
    return np.asarray(value, np.float64)
