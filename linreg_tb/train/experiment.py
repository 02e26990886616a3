"""The pipeline: a problem → a variant trains → its trace → the diagnosis → a run on disk."""

from collections.abc import Callable
from copy import copy
from functools import partial
from pathlib import Path

import numpy as np

from linreg_tb.core.backend import small_job
from linreg_tb.core.dataset import Array
from linreg_tb.core.finding import Diagnosis
from linreg_tb.core.interrupts import deferred_interrupt
from linreg_tb.core.progress import listener
from linreg_tb.core.trace import MOST_POINTS, Trace
from linreg_tb.diagnosis.fits.diagnose import diagnose_fit
from linreg_tb.graphs.capture import Captured
from linreg_tb.models.table_problem import TableProblem
from linreg_tb.runs.keeping import KeptSteps
from linreg_tb.runs.patience import Patience
from linreg_tb.runs.recorder import Recorder
from linreg_tb.train import xla_loop
from linreg_tb.train.task import Observer, Task
from linreg_tb.train.tutorials import TUTORIALS
from linreg_tb.train.wires import TaskGraph

MEASURING = 1e9  # multiplications for the losses at the kept steps, where each is a pass over many rows
FEWEST_POINTS = 60
TRIAL_POINTS = 40
TRIAL_WORK = 3e9


def train(problem: TableProblem, logdir: Path, stem: str) -> Path:
    settings, report, total = problem.settings, listener.get(), problem.total_steps
    affordable = max(FEWEST_POINTS, min(settings.epochs, 300), MEASURING // (problem.landscape.cost or 1))
    kept = _kept_steps(problem, int(min(MOST_POINTS, affordable)))

    def judge(trace: Trace, known: str | None) -> tuple[TableProblem, Diagnosis]:
        return problem, diagnose_fit(problem, trace, known, kept.best_step, partial(_trial, ctrl_c.is_set))

    def draw(captured: Captured, summary: str = "") -> None:
        recorder.graph(TaskGraph(captured, task), summary)

    def record(path: Array) -> bool:
        if kept.going:
            kept.extend(np.atleast_2d(path))
            if recorder.due:
                recorder.write_live()
        report(stem, kept.count, total)
        return kept.going and not ctrl_c.is_set()

    task, variant = Task(problem), TUTORIALS[settings.variant].train
    recorder = Recorder(kept, judge, settings.variant)
    with deferred_interrupt() as ctrl_c, small_job(), recorder.open(logdir, stem) as path:
        if task.shown == task.objective:
            variant(task, Observer(draw, record))
        else:  # stand-in rows train, but the picture is of the step on the real ones
            shown = copy(task)
            shown.objective = task.shown
            variant(shown, Observer(draw, steps=lambda path: False))
            variant(task, Observer(_no_picture, record))
        if kept.going and kept.count < total:
            raise KeyboardInterrupt
    return path


def _kept_steps(problem: TableProblem, most: int) -> KeptSteps:
    settings, test, patience = problem.settings, problem.test, None
    if settings.patience and test:
        patience = Patience(settings.patience, problem.batches_per_epoch, partial(problem.error, rows=test))
    arrived = problem.arrived if settings.stop_at_optimum else None
    return KeptSteps(
        problem.start, problem.total_steps, problem.landscape, arrived=arrived, patience=patience, most=most
    )


def _no_picture(captured: Captured, summary: str = "") -> None:
    pass


@np.errstate(all="ignore")
def _trial(interrupted: Callable[[], bool], problem: TableProblem) -> Trace | None:
    """Train without a record, to prove a remedy. None if that would keep the user waiting."""
    kept, task = _kept_steps(problem, TRIAL_POINTS), Task(problem)
    most = TRIAL_WORK / (task.batches.size * (task.layout.size + 10 + 10 * sum(problem.settings.hidden)))
    if most < 30 or (problem.settings.schedule != "constant" and most < problem.total_steps):
        return None

    def keep(path: Array) -> bool:
        kept.extend(path)
        return kept.going and kept.count < most and not interrupted()

    xla_loop.train(task, Observer(_no_picture, keep))
    return None if kept.going and kept.count < problem.total_steps else kept.trace()
