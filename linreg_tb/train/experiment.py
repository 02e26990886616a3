"""The pipeline: a problem → a variant trains → its trace → the diagnosis → a run on disk."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from linreg_tb.core.backend import small_job
from linreg_tb.core.dataset import Array
from linreg_tb.core.interrupts import deferred_interrupt
from linreg_tb.core.progress import listener
from linreg_tb.diagnosis.descent import diagnose
from linreg_tb.graphs.capture import Traced
from linreg_tb.quadratic.problem import Problem
from linreg_tb.runs.keeping import KeptSteps
from linreg_tb.runs.recorder import Recorder
from linreg_tb.train.task import Task
from linreg_tb.train.tutorials import TUTORIALS
from linreg_tb.train.wires import TaskGraph

ARRIVED = 1e-9  # the relative error of every coefficient


@dataclass(frozen=True)
class Reporter:
    """The observer that a variant is given."""

    recorder: Recorder
    task: Task
    carry_on: Callable[[], bool] = lambda: True

    def graph(self, traced: Traced, summary: str = "") -> None:
        self.recorder.graph(TaskGraph(traced, self.task), summary)

    def step(self, w: Array, b: float) -> bool:
        path = np.empty((1, len(w) + 1))
        path[0, :-1], path[0, -1] = w, b
        return self.steps(path)

    def steps(self, path: Array) -> bool:
        kept = self.recorder.kept
        if kept.going:
            kept.extend(path)
            if self.recorder.due:
                self.recorder.write_live()
        return self.carry_on() and kept.going


def train(problem: Problem, logdir: Path, stem: str) -> Path:
    settings, report = problem.settings, listener.get()
    variant, total = TUTORIALS[settings.variant].train, settings.epochs * problem.batches_per_epoch
    arrived = (
        (lambda path: problem.bowl.gap(path, floor=1e-5) <= ARRIVED) if settings.stop_at_optimum else None
    )
    kept = KeptSteps(problem.start, total, problem.landscape, arrived=arrived)
    recorder = Recorder(
        kept, lambda trace, known: (problem, diagnose(problem, trace, known)), settings.variant
    )

    def carry_on() -> bool:
        report(stem, kept.count, total)
        return not ctrl_c.is_set()

    task = Task.of(problem)
    with deferred_interrupt() as ctrl_c, small_job(), recorder.open(logdir, stem) as path:
        variant(task, Reporter(recorder, task, carry_on))
        if kept.going and kept.count < total:
            raise KeyboardInterrupt
    return path
