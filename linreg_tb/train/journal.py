"""Log one run while it trains: the observer that variants, and users' own loops, report to."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.interrupts import deferred_interrupt
from linreg_tb.core.trace import Trace
from linreg_tb.diagnosis.descent import Diagnosis, diagnose
from linreg_tb.graphs.capture import Traced
from linreg_tb.quadratic.problem import Problem
from linreg_tb.runs import dashboards, store
from linreg_tb.runs.snapshot import Snapshot, arrays_of
from linreg_tb.runs.summary import Summary, summarise
from linreg_tb.runs.tracker import Tracker
from linreg_tb.runs.writer import EventWriter
from linreg_tb.train.task import Task
from linreg_tb.train.wires import StepGraph, step_graph

LIVE_SECONDS = 2.0


# Given a verdict that is known already, if any. It may also correct the problem's settings.
Judge = Callable[[Problem, Trace, str | None], tuple[Problem, Diagnosis]]


class Journal:
    """Steps are kept in memory and written in bulk: every few seconds, and at the end."""

    def __init__(
        self,
        problem: Problem,
        task: Task,
        tracker: Tracker,
        carry_on: Callable[[], bool] = lambda: True,
        judge: Judge = lambda problem, trace, known: (problem, diagnose(problem, trace, known)),
    ) -> None:
        self._problem, self._task, self._tracker = problem, task, tracker
        self._carry_on, self._judge = carry_on, judge
        self._graph: StepGraph | None = None
        self._charted = 0
        self._began = time.monotonic()
        self._next_write = self._next_snapshot = 0.0

    @contextmanager
    def open(self, logdir: Path, stem: str) -> Iterator[Path]:
        with store.new_run(logdir, stem) as self._path, closing(EventWriter(self._path)) as self._events:
            self._summary = Summary(
                run=self._path.name, created=time.time(), variant=self._problem.settings.variant
            )
            self._write_live()
            known: str | None = "interrupted"
            try:
                yield self._path
                known = None
            finally:
                with deferred_interrupt():
                    self._finish("diverged" if self._tracker.blew_up else known)

    def graph(self, traced: Traced, summary: str = "") -> None:
        self._graph = step_graph(traced)
        self._summary = replace(self._summary, model_summary=summary)
        self._events.graphs(self._graph.legible.display, self._graph.legible.raw)

    def step(self, w: Array, b: float) -> bool:
        path = np.empty((1, len(w) + 1))
        path[0, :-1], path[0, -1] = w, b
        return self.steps(path)

    def steps(self, path: Array) -> bool:
        if self._tracker.going:
            self._tracker.add(path)
            if time.monotonic() > self._next_write:
                with deferred_interrupt():
                    self._write_live()
        return self._carry_on() and self._tracker.going

    @np.errstate(all="ignore")  # a run that diverges overflows, and is logged all the same
    def _finish(self, known: str | None) -> None:
        trace = self._tracker.trace()
        problem, diagnosis = self._judge(self._problem, trace, known)
        summary = summarise(self._summary, problem, trace, diagnosis)
        points = dashboards.chartable(trace) if summary.verdict == "diverged" else len(trace)
        self._chart(trace, points)
        self._events.write(dashboards.histograms(problem, trace, points))
        self._events.write(dashboards.conclusions(problem, summary, *trace.steps[[0, points - 1]].tolist()))
        numbers = self._graph.numbers(self._task, trace) if self._graph else {}
        self._events.snapshot(replace(self._snapshot(summary, trace), numbers=numbers))
        self._announce(summary)

    @np.errstate(all="ignore")
    def _write_live(self) -> None:
        now, trace = time.monotonic(), self._tracker.trace(final=False)
        summary = summarise(self._summary, self._problem, trace, diagnose(self._problem, trace, "running"))
        self._announce(summary)
        self._chart(trace, dashboards.chartable(trace))
        if now > self._next_snapshot and len(trace) > 1:  # they are large, so ever more rarely
            self._events.snapshot(self._snapshot(summary, trace))
            self._next_snapshot = now + (now - self._began)
        self._next_write = time.monotonic() + max(LIVE_SECONDS, (now - self._began) / 20)

    def _chart(self, trace: Trace, points: int) -> None:
        self._events.write(dashboards.curves(self._problem, trace, slice(self._charted, points)))
        self._charted = max(points, self._charted)

    def _snapshot(self, summary: Summary, trace: Trace) -> Snapshot:
        diagram = self._graph.legible.diagram if self._graph else None
        return Snapshot(summary, diagram, {}, self._task.note, arrays_of(self._problem, trace))

    def _announce(self, summary: Summary) -> None:
        self._events.summary(summary)
        store.save(self._path, summary)
