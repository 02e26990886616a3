"""The pipeline: a problem → a variant trains → its trace → the diagnosis → a run on disk."""

from pathlib import Path

from linreg_tb.core.backend import small_job
from linreg_tb.core.interrupts import deferred_interrupt
from linreg_tb.core.progress import listener
from linreg_tb.quadratic.problem import Problem
from linreg_tb.runs.tracker import Tracker
from linreg_tb.train.journal import Journal
from linreg_tb.train.task import Task
from linreg_tb.train.tutorials import TUTORIALS


def train(problem: Problem, logdir: Path, stem: str) -> Path:
    settings, report = problem.settings, listener.get()
    variant, task = TUTORIALS[settings.variant].train, Task.of(problem)
    total = settings.epochs * problem.batches_per_epoch
    tracker = Tracker(problem.bowl, problem.start, total, settings.stop_at_optimum)

    def carry_on() -> bool:
        report(stem, tracker.count, total)
        return not ctrl_c.is_set()

    journal = Journal(problem, task, tracker, carry_on=carry_on)
    # However this block ends, the journal diagnoses the trace so far, and leaves a whole run.
    with deferred_interrupt() as ctrl_c, small_job(), journal.open(logdir, stem) as path:
        variant(task, journal)
        if tracker.going and tracker.count < total:
            raise KeyboardInterrupt
    return path
