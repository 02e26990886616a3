"""The pipeline: a problem → a variant trains → its trace → the diagnosis → a run on disk."""

from pathlib import Path

from linreg_tb.backend import small_job
from linreg_tb.interrupts import deferred_interrupt
from linreg_tb.journal import open_journal
from linreg_tb.progress import listener
from linreg_tb.theory.diagnosis import diagnose
from linreg_tb.theory.problem import Problem
from linreg_tb.tracker import Tracker
from linreg_tb.variants.task import Task
from linreg_tb.variants.tutorials import TUTORIALS


def train(problem: Problem, logdir: Path, stem: str) -> Path:
    settings, report = problem.settings, listener.get()
    variant = TUTORIALS[settings.variant].train
    task = Task.of(problem)
    total = settings.epochs * problem.batches_per_epoch
    tracker = Tracker(problem.bowl, problem.start, total, settings.stop_at_optimum)

    with (
        deferred_interrupt() as ctrl_c,
        small_job(),
        open_journal(logdir, stem, problem, task, tracker) as journal,
    ):

        def carry_on() -> bool:
            report(stem, tracker.count, total)
            return not ctrl_c.is_set()

        journal.carry_on = carry_on
        variant(task, journal)
        trace = tracker.trace()
        cut_off = tracker.going and tracker.count < total
        known = "diverged" if tracker.blew_up else "interrupted" if cut_off else None
        journal.finish(problem, trace, diagnose(problem, trace, known))
    return journal.path
