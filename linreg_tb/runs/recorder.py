"""Log one run while it trains. The kit's trainers, watched scripts and `record` all report here."""

import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, closing, contextmanager, nullcontext
from dataclasses import asdict, replace
from pathlib import Path
from typing import Protocol

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.files import replacing
from linreg_tb.core.finding import Diagnosis
from linreg_tb.core.interrupts import deferred_interrupt
from linreg_tb.core.trace import Trace
from linreg_tb.core.training import Training
from linreg_tb.graphs.diagram import Numbers
from linreg_tb.graphs.simplify import Legible
from linreg_tb.runs import dashboards, store
from linreg_tb.runs.drawings import drawings
from linreg_tb.runs.keeping import KeptSteps
from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.runs.summary import Summary
from linreg_tb.runs.writer import EventWriter

LIVE_SECONDS = 2.0
SLOW_LIVE_SECONDS = 5.0  # for a run whose writes would take more than a fiftieth of its time
STORED_PARAMETERS = 1_001  # a larger model's path is stored only as the views draw it

# Takes the verdict, if that is known already. The path may correct what was assumed of the training.
Judge = Callable[[Trace, str | None], tuple[Training, Diagnosis]]
# Around a part that a watched script's run can do without. If it fails, the list gets a sentence on that.
Trying = Callable[[str, list[str]], AbstractContextManager[None]]


class StepGraph(Protocol):
    """The graph of one training step."""

    legible: Legible
    note: str  # for a reader of the numbers: which rows they are for

    def numbers(self, trace: Trace) -> dict[int, Numbers]: ...


class Recorder:
    """Steps are kept in memory and written in bulk: every few seconds, and at the end."""

    def __init__(
        self, kept: KeptSteps, judge: Judge, variant: str, trying: Trying = lambda *_: nullcontext()
    ) -> None:
        self._trying = trying
        self.kept, self._judge, self._variant = kept, judge, variant
        self.interrupted = False
        self._graph: StepGraph | None = None
        self._charted = -1  # the last step in TensorBoard's own charts
        self._charted_curves: set[str] = set()
        self._next_write = self._next_summary = 0.0

    @contextmanager
    def open(self, logdir: Path, stem: str, source: dict[str, str] | None = None) -> Iterator[Path]:
        """However the block ends, the trace so far is diagnosed, and a whole run is left."""
        with store.new_run(logdir, stem) as self.path, closing(EventWriter(self.path)) as self._events:
            self._blank = Summary(run=self.path.name, created=time.time(), variant=self._variant)
            self._source = source
            self._announce(replace(self._blank, verdict="running"))
            self._next_write = time.monotonic() + LIVE_SECONDS / 4
            try:
                yield self.path
            except BaseException:
                self.interrupted = True
                raise
            finally:
                known = "interrupted" if self.interrupted else None
                with deferred_interrupt():
                    self._finish("diverged" if self.kept.blew_up else known)

    def graph(self, graph: StepGraph, model_summary: str = "") -> None:
        self._graph, self._blank = graph, replace(self._blank, model_summary=model_summary)
        self._events.graphs(graph.legible.display, graph.legible.raw)

    @property
    def due(self) -> bool:
        """Whether it is time to show how far the run has come."""
        return time.monotonic() > self._next_write

    @np.errstate(all="ignore")  # a run that diverges overflows, and is logged all the same
    def write_live(self) -> None:
        """The snapshot goes to a file that is replaced each time, so a long run's logs stay small."""
        began = time.monotonic()
        with deferred_interrupt():
            if self.kept.landscape is None:
                summary = replace(self._blank, verdict="running", steps=self.kept.count)
            else:
                trace = self.kept.trace()
                training, diagnosis = self._judge(trace, "running")
                summary = self._summary(training, trace, diagnosis)
                for_good = self.kept.trace(with_latest=False)
                self._chart(training, for_good[: dashboards.chartable(for_good)])
                with replacing(self.path / store.LIVE) as draft:
                    draft.write_bytes(self._snapshot(training, summary, trace, []).to_bytes())
            store.save(self.path, summary)
            if began > self._next_summary:  # these add up in the event file, so ever more rarely
                self._events.summary(summary)
                self._next_summary = began + time.time() - summary.created
        took = time.monotonic() - began
        self._next_write = time.monotonic() + max(LIVE_SECONDS, min(50 * took, SLOW_LIVE_SECONDS), 10 * took)

    @np.errstate(all="ignore")
    def _finish(self, known: str | None) -> None:
        trace = self.kept.trace()
        training, diagnosis = self._judge(trace, known)
        summary = self._summary(training, trace, diagnosis)
        charted = trace[: dashboards.chartable(trace)] if summary.verdict == "diverged" else trace
        self._chart(training, charted)
        missing: list[str] = []
        with self._trying("There are no histograms", missing):
            sign = self._graph.legible.diagram.residual_sign if self._graph else 1
            self._events.write(dashboards.histograms(training, charted, sign or 1))
        snapshot = self._snapshot(training, summary, trace, missing)
        with self._trying("The graph has no numbers", missing):
            snapshot = replace(snapshot, numbers=self._graph.numbers(trace) if self._graph else {})
        summary = replace(summary, notes=[*summary.notes, *missing])
        self._events.write(dashboards.conclusions(training, summary, trace, charted))
        self._events.snapshot(replace(snapshot, summary=summary))
        self._announce(summary)
        (self.path / store.LIVE).unlink(missing_ok=True)

    def _chart(self, training: Training, trace: Trace) -> None:
        charted = np.searchsorted(trace.steps, self._charted, side="right")
        old, new = trace[:charted], trace[charted:]
        # A script may show its test rows only after it has trained.
        curves = training.curves(old) if len(old) else {}
        late = {tag: curve for tag, curve in curves.items() if tag not in self._charted_curves}
        self._events.write(dashboards.with_gaps(old.steps, late))
        self._charted_curves |= late.keys()
        if len(new):
            curves = training.curves(new)
            self._events.write(dashboards.curves(training, new, curves))
            self._charted, self._charted_curves = int(new.steps[-1]), self._charted_curves | curves.keys()

    def _result(self, trace: Trace, verdict: str | None) -> int:
        """Where in the trace the run's result is: at the end, unless early stopping keeps a better step."""
        best = self.kept.best_step
        return -1 if best is None or verdict == "diverged" else int(np.searchsorted(trace.steps, best))

    def _summary(self, training: Training, trace: Trace, diagnosis: Diagnosis) -> Summary:
        box_of = self._graph.legible.box_of if self._graph else lambda op: None
        end = self._result(trace, diagnosis.verdict)
        return replace(
            self._blank,
            verdict=diagnosis.verdict,
            best_step=None if diagnosis.verdict == "diverged" else self.kept.best_step,
            steps=int(trace.steps[-1]),
            loss=float(trace.loss[end]),
            lr=training.settings.lr,
            lr_limit=diagnosis.lr_limit or np.nan,
            gap=diagnosis.gap,
            steps_left=diagnosis.steps_left,
            diagnosis=[each.to_dict(box_of(each.op) if each.op else None) for each in diagnosis.findings],
            findings=[each.text for each in diagnosis.findings],
            settings=asdict(training.settings),
            **training.results(trace.parameters[end], diagnosis.verdict),
        )

    def _snapshot(self, training: Training, summary: Summary, trace: Trace, missing: list[str]) -> Snapshot:
        layout, scalars = training.landscape.layout, training.scalars(trace.parameters)
        arrays: dict[str, Array] = {"steps": np.asarray(trace.steps), "loss": trace.loss}
        arrays |= training.curves(trace) | training.arrays()
        with self._trying("The fit and the surface are not drawn", missing):
            arrays |= drawings(training, trace, summary.verdict != "running", summary)
        if layout.size <= STORED_PARAMETERS:
            arrays["parameters"] = trace.parameters
        if "target_scaling" in arrays:  # one of the kit's networks, which can predict
            arrays["result"] = trace.parameters[self._result(trace, summary.verdict)]
        if "factor" not in arrays:  # from which a table's own run works these two out again
            if (line := training.line(trace.parameters)) is not None:
                arrays["line"] = line
            arrays["scalars"] = np.reshape([*scalars.values()], (len(scalars), len(trace))).T
        diagram, note = (self._graph.legible.diagram, self._graph.note) if self._graph else (None, "")
        return Snapshot(summary, diagram, {}, note, arrays, layout, list(scalars), self._source)

    def _announce(self, summary: Summary) -> None:
        self._events.summary(summary)
        store.save(self.path, summary)
