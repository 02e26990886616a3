"""Make a training, and the evidence for its diagnosis, from all that was seen of one model."""

import math
from contextlib import suppress
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from linreg_tb.core.finding import Diagnosis
from linreg_tb.core.landscape import Layout
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Step, Trace
from linreg_tb.core.training import Training
from linreg_tb.diagnosis.evidence import Evidence, Rate
from linreg_tb.diagnosis.watched import diagnose_watched
from linreg_tb.graphs.feeding import RowLayout, length
from linreg_tb.graphs.landscape import GraphLandscape
from linreg_tb.graphs.ops import Op, ancestors
from linreg_tb.graphs.replay import ReplayError
from linreg_tb.watching.held_out import HeldOut
from linreg_tb.watching.pool import Pool, changing
from linreg_tb.watching.rule import hidden_state, rate_of, repeats_the_update, update_rule
from linreg_tb.watching.sightings import Scored, Sightings
from linreg_tb.watching.staging import staged
from linreg_tb.watching.unreplayed import SeenLosses, Unreplayed
from linreg_tb.watching.watched import Watched
from linreg_tb.watching.wires import WatchedGraph

if TYPE_CHECKING:
    from linreg_tb.watching.watcher import Watcher


class Study:
    """Whatever cannot be followed is left out, with a note."""

    def __init__(self, seen: Sightings, layout: Layout, watcher: "Watcher", ended: bool) -> None:
        self._seen, self._watcher = seen, watcher
        self.error: BaseException | None = None
        self.graph: WatchedGraph | None = None
        self.watched: Watched | None = None
        self._rate: Rate | None = None
        settings = Settings(watcher.variant, math.nan, optimizer="unknown", loss="unknown", start="unknown")
        self._unreplayed = Unreplayed(SeenLosses(layout, seen.losses), watcher.stem, settings)
        with watcher.trying("Its graph could not be read", seen.notes):
            self._stage = staged(seen, watcher.script)
            with watcher.trying("Only what the script itself computed is shown", seen.notes):
                self.watched = self._replayed(settings, ended)
            with watcher.trying("Its graph could not be drawn", seen.notes):
                self.graph = WatchedGraph(self._stage, layout, seen, self._rows_note())
        for step in seen.steps.values():
            self._note_rate(step)
        seen.scope, seen.given, seen.batches = [], [], seen.batches[:1]

    @property
    def training(self) -> Watched | Unreplayed:
        return self.watched or self._unreplayed

    def take_step(self, step: Step) -> None:
        """A kept step after the pooled ones."""
        self._note_rate(step)
        watched, (first,) = self.watched, self._seen.batches
        changed = any(value is not first.get(key) for key, value in step.batch.items())
        if watched and watched.all_rows_seen and watched.whole.table and changed:
            watched.all_rows_seen = watched.has_seen(self._stage.batch(step.batch))

    def judge(self, trace: Trace, known: str | None) -> tuple[Training, Diagnosis]:
        seen, training, watched = self._seen, self.training, self.watched
        training.notes = [*seen.notes, *self._watcher.notes]
        if len(seen.differing) > 2:
            training.notes.append(
                f"Step {seen.differing[0]:,} and some later ones ran other ops. "
                "The graph and the loss are the first step's."
            )
        if watched:
            per_epoch = watched.settings.batches_per_epoch(length(watched.whole.table) or 1)
            watched.settings = replace(watched.settings, epochs=math.ceil(trace.steps[-1] / per_epoch) or 1)
            with self._watcher.trying("Its test rows could not be followed", training.notes):
                self._find_test_rows(watched)
            with self._watcher.trying("It could not be diagnosed", training.notes):
                if known == "running":
                    return watched, Diagnosis(known)
                return watched, diagnose_watched(self._evidence(watched, trace), known)
        return training, Diagnosis(
            known or ("ended" if np.isfinite(trace.parameters[-1]).all() else "diverged")
        )

    def _replayed(self, settings: Settings, ended: bool) -> Watched:
        seen, stage = self._seen, self._stage
        if not stage.flow.loss:
            raise ReplayError("its steps compute no loss that can be seen")
        batches = [
            batch for batch in map(stage.batch, seen.batches) if stage.row_layout.axes.keys() <= batch.keys()
        ]
        pool = Pool.of(batches, stage.row_layout, ended, [each for _, each in seen.scope], seen.given)
        graph = GraphLandscape(
            stage.flow,
            stage.traced.graph_def.library,
            stage.flow.loss,
            stage.parameters,
            stage.roles if pool.table else None,
            stage.by_op(seen.start),
            pool.batches,
            stage.row_layout if pool.table else RowLayout[Op]({}),
            pool.table,
        )
        self._check_against_the_script(graph)
        size = graph.row_layout.count(batches[0])
        settings = replace(settings, batch_size=size if 0 < size < length(pool.table) else None)
        watched = Watched(graph, pool.whole, self._watcher.stem, settings, self._watcher.features)
        watched.reported["loss_test"] = seen.validation
        self._rate, self._held_out = rate_of(graph, self._watcher.script), HeldOut(graph)
        self._hides_state = hidden_state(graph, self._rate, changing(batches))
        rule = update_rule(watched.precise, self._rate)
        if self._hides_state:  # only the rate can be believed
            rule = {"lr": rule["lr"]}
        watched.settings = replace(settings, **rule)
        return watched

    def _check_against_the_script(self, graph: GraphLandscape) -> None:
        """A replay that gave another loss than the script had would make all that follows false."""
        if any("Random" in op.type for op in ancestors([graph.objective.op])):
            return
        for step in (
            each for each in self._seen.steps.values() if each.parameters and math.isfinite(each.loss)
        ):
            given = self._stage.by_op(step.state) | self._stage.batch(step.batch)
            (loss,) = graph.values([graph.objective], graph.layout.join(step.parameters), given)
            if not math.isclose(float(np.sum(loss)), step.loss, rel_tol=1e-3, abs_tol=1e-9):
                raise ReplayError("part of its loss is computed outside TensorFlow")

    def _find_test_rows(self, watched: Watched) -> None:
        seen, held_out = self._seen, self._held_out
        before = len(held_out.batches)
        if not before:
            held_out.batches += map(self._stage.batch, seen.validation_batches)
        # Unless all the training rows are known, any other rows may be among them.
        for glance in seen.glances if watched.all_rows_seen and not seen.validation_batches else ():
            if isinstance(glance, Scored):
                held_out.take_if_scored(*glance)
            else:
                held_out.take_if_new(self._stage.batch(glance))
        seen.glances.clear()
        if len(held_out.batches) > before:
            watched.take_test_rows(held_out.graph, held_out.batches)

    def _note_rate(self, step: Step) -> None:
        if self._rate and self.watched and self._rate.tensor.op.type != "Const":
            known, graph = self._stage.by_op(step.state) | self._stage.by_op(step.batch), self.watched.whole
            with suppress(ReplayError):
                if all(op in known for op in ancestors([self._rate.tensor.op]) if op.is_leaf):
                    rate = known.get(self._rate.tensor.op)
                    rate = (
                        graph.values([self._rate.tensor], graph.somewhere, known)[0] if rate is None else rate
                    )
                    self.watched.reported["lr"][step.number] = abs(float(f"{rate.item():.7g}"))

    def _rows_note(self) -> str:
        whole = self.watched and self.watched.whole.table and not self.watched.settings.batch_size
        return (
            f"all {length(self.watched.whole.table):,} rows"
            if self.watched and whole
            else "the step's own batch"
        )

    def _evidence(self, watched: Watched, trace: Trace) -> Evidence:
        seen, stage, script = self._seen, self._stage, self._watcher.script
        steps = [
            replace(
                step,
                batch=stage.batch(step.batch),
                state=stage.by_op(step.state),
                parameters=watched.graph.layout.split(theta),
                rate=watched.reported["lr"].get(number, watched.settings.lr),
            )
            for number, theta in zip(trace.steps.tolist(), trace.parameters, strict=True)
            if (step := seen.steps.get(number))
        ]
        return Evidence(
            graph=watched.graph,
            bowl=watched.bowl,
            trace=trace,
            steps=steps,
            last_state=stage.by_op(seen.start | seen.end),
            settings=watched.settings,
            rate=self._rate,
            all_rows_seen=watched.all_rows_seen,
            loss_is_assumed=stage.loss_is_assumed,
            update_is_replayable=not self._hides_state and repeats_the_update(watched.graph, steps, trace),
            unused={name: script.assignment(name) for name in seen.unused},
            error=self.error,
            script_line=script.line,
        )
