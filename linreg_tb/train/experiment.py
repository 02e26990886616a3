"""The pipeline: a problem → a variant trains → its trace → the diagnosis → a run on disk."""

from collections.abc import Callable
from copy import copy
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

import numpy as np

from linreg_tb.core.backend import small_job
from linreg_tb.core.dataset import Array
from linreg_tb.core.finding import Diagnosis
from linreg_tb.core.interrupts import deferred_interrupt
from linreg_tb.core.progress import listener
from linreg_tb.core.trace import MOST_POINTS, Trace
from linreg_tb.diagnosis.table_fits import diagnose_fit
from linreg_tb.graphs.capture import Traced
from linreg_tb.quadratic.table_training import TableTraining
from linreg_tb.runs.keeping import KeptSteps
from linreg_tb.runs.patience import Patience
from linreg_tb.runs.recorder import Recorder
from linreg_tb.train import xla_loop
from linreg_tb.train.task import Task
from linreg_tb.train.tutorials import TUTORIALS
from linreg_tb.train.wires import TaskGraph

MEASURING = 1e9  # multiplications for the losses at the kept steps, where each is a pass over many rows
FEWEST_POINTS = 60
TRIAL_POINTS = 40
TRIAL_WORK = 3e9


@dataclass(frozen=True)
class Reporter:
    """The observer that a variant is given."""

    recorder: Recorder
    task: Task
    carry_on: Callable[[], bool] = lambda: True
    draws: bool = True
    trains: bool = True

    def graph(self, traced: Traced, summary: str = "") -> bool:
        if self.draws:
            self.recorder.graph(TaskGraph(traced, self.task), summary)
        return self.trains

    def steps(self, path: Array) -> bool:
        kept = self.recorder.kept
        if kept.going:
            kept.extend(path if path.ndim == 2 else path[None])
            if self.recorder.due:
                self.recorder.write_live()
        return self.carry_on() and kept.going


def train(problem: TableTraining, logdir: Path, stem: str) -> Path:
    settings, report, total = problem.settings, listener.get(), problem.total_steps
    affordable = max(FEWEST_POINTS, min(settings.epochs, 300), MEASURING // (problem.landscape.cost or 1))
    kept = _kept_steps(problem, int(min(MOST_POINTS, affordable)))

    def judge(trace: Trace, known: str | None) -> tuple[TableTraining, Diagnosis]:
        return problem, diagnose_fit(problem, trace, known, kept.best_step, partial(_trial, ctrl_c.is_set))

    def carry_on() -> bool:
        report(stem, kept.count, total)
        return not ctrl_c.is_set()

    task, variant = Task(problem), TUTORIALS[settings.variant].train
    reporter = Reporter(Recorder(kept, judge, settings.variant), task, carry_on)
    with deferred_interrupt() as ctrl_c, small_job(), reporter.recorder.open(logdir, stem) as path:
        if task.shown != task.objective:  # the picture is of the step on the real rows
            shown = copy(task)
            shown.objective = task.shown
            variant(shown, replace(reporter, trains=False))
        variant(task, replace(reporter, draws=task.shown == task.objective))
        if kept.going and kept.count < total:
            raise KeyboardInterrupt
    return path


def _kept_steps(problem: TableTraining, most: int) -> KeptSteps:
    settings, test, patience = problem.settings, problem.test, None
    if settings.patience and test:
        patience = Patience(settings.patience, problem.batches_per_epoch, partial(problem.error, rows=test))
    arrived = problem.arrived if settings.stop_at_optimum else None
    return KeptSteps(
        problem.start, problem.total_steps, problem.landscape, arrived=arrived, patience=patience, most=most
    )


@dataclass(frozen=True)
class _Unrecorded:
    kept: KeptSteps
    carry_on: Callable[[], bool]

    def graph(self, traced: Traced, summary: str = "") -> bool:
        return True

    def steps(self, path: Array) -> bool:
        self.kept.extend(path)
        return self.kept.going and self.carry_on()


@np.errstate(all="ignore")
def _trial(interrupted: Callable[[], bool], problem: TableTraining) -> Trace | None:
    """Train without a record, to prove a remedy. None if that would keep the user waiting."""
    kept, task = _kept_steps(problem, TRIAL_POINTS), Task(problem)
    most = TRIAL_WORK / (task.batches.size * (task.layout.size + 10 + 10 * sum(problem.settings.hidden)))
    if most < 30 or (problem.settings.schedule != "constant" and most < problem.total_steps):
        return None
    xla_loop.train(task, _Unrecorded(kept, lambda: kept.count < most and not interrupted()))
    return None if kept.going and kept.count < problem.total_steps else kept.trace()
