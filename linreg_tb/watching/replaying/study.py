"""Make a training, and the evidence for its diagnosis, from all that was seen of one model."""

import math
from contextlib import suppress
from dataclasses import replace

import numpy as np

from linreg_tb.core.finding import Diagnosis
from linreg_tb.core.landscape import Layout
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Step, Trace
from linreg_tb.core.training import Training
from linreg_tb.diagnosis.scripts.diagnose import diagnose_watched
from linreg_tb.diagnosis.scripts.evidence import Evidence, Rate
from linreg_tb.graphs.feeding import RowLayout, length
from linreg_tb.graphs.landscape import GraphLandscape
from linreg_tb.graphs.ops import Op, ancestors
from linreg_tb.graphs.replay import ReplayError
from linreg_tb.watching.context import Context
from linreg_tb.watching.replaying.held_out import HeldOut
from linreg_tb.watching.replaying.pool import Pool, changing
from linreg_tb.watching.replaying.preparing import prepare
from linreg_tb.watching.replaying.replayed import Replayed
from linreg_tb.watching.replaying.rule import hidden_state, rate_of, repeats_the_update, update_rule
from linreg_tb.watching.replaying.sightings import Scored, Sightings
from linreg_tb.watching.replaying.unreplayed import ReportedLosses, Unreplayed
from linreg_tb.watching.replaying.wires import WatchedGraph


class Study:
    """Whatever cannot be followed is left out, with a note."""

    def __init__(self, sightings: Sightings, layout: Layout, context: Context, ended: bool) -> None:
        self._sightings, self._context = sightings, context
        self.error: BaseException | None = None
        self.graph: WatchedGraph | None = None
        self.replayed: Replayed | None = None
        self._rate: Rate | None = None
        settings = Settings(context.variant, math.nan, optimizer="unknown", loss="unknown", start="unknown")
        self._unreplayed = Unreplayed(ReportedLosses(layout, sightings.losses), context.stem, settings)
        with context.trying("Its graph could not be read", sightings.notes):
            self._prepared = prepare(sightings, context.script)
            with context.trying("Only what the script itself computed is shown", sightings.notes):
                self.replayed = self._replay(settings, ended)
            with context.trying("Its graph could not be drawn", sightings.notes):
                self.graph = WatchedGraph(self._prepared, layout, sightings, self._rows_note())
        for step in sightings.steps.values():
            self._note_rate(step)
        sightings.scope, sightings.given, sightings.batches = [], [], sightings.batches[:1]

    @property
    def training(self) -> Replayed | Unreplayed:
        return self.replayed or self._unreplayed

    def take_step(self, step: Step) -> None:
        """A kept step after the pooled ones."""
        self._note_rate(step)
        replayed, (first,) = self.replayed, self._sightings.batches
        changed = any(value is not first.get(key) for key, value in step.batch.items())
        if replayed and replayed.all_rows_seen and replayed.whole.table and changed:
            replayed.all_rows_seen = replayed.has_seen(self._prepared.batch(step.batch))

    def judge(self, trace: Trace, known: str | None) -> tuple[Training, Diagnosis]:
        sightings, training, replayed = self._sightings, self.training, self.replayed
        training.notes = [*sightings.notes, *self._context.notes]
        if len(sightings.differing) > 2:
            training.notes.append(
                f"Step {sightings.differing[0]:,} and some later ones ran other ops. "
                "The graph and the loss are the first step's."
            )
        if replayed:
            per_epoch = replayed.settings.batches_per_epoch(length(replayed.whole.table) or 1)
            replayed.settings = replace(replayed.settings, epochs=math.ceil(trace.steps[-1] / per_epoch) or 1)
            with self._context.trying("Its test rows could not be followed", training.notes):
                self._find_test_rows(replayed)
            with self._context.trying("It could not be diagnosed", training.notes):
                if known == "running":
                    return replayed, Diagnosis(known)
                return replayed, diagnose_watched(self._evidence(replayed, trace), known)
        return training, Diagnosis(
            known or ("ended" if np.isfinite(trace.parameters[-1]).all() else "diverged")
        )

    def _replay(self, settings: Settings, ended: bool) -> Replayed:
        sightings, prepared = self._sightings, self._prepared
        if not prepared.flow.loss:
            raise ReplayError("its steps compute no loss that can be seen")
        batches = [
            batch
            for batch in map(prepared.batch, sightings.batches)
            if prepared.row_layout.axes.keys() <= batch.keys()
        ]
        pool = Pool.of(
            batches, prepared.row_layout, ended, [each for _, each in sightings.scope], sightings.given
        )
        graph = GraphLandscape(
            prepared.flow,
            prepared.captured.graph_def.library,
            prepared.flow.loss,
            prepared.parameters,
            prepared.roles if pool.table else None,
            prepared.by_op(sightings.start),
            pool.batches,
            prepared.row_layout if pool.table else RowLayout[Op]({}),
            pool.table,
        )
        self._check_against_the_script(graph)
        size = graph.row_layout.count(batches[0])
        settings = replace(settings, batch_size=size if 0 < size < length(pool.table) else None)
        replayed = Replayed(graph, pool.whole, self._context.stem, settings, self._context.features)
        replayed.reported["loss_test"] = sightings.validation
        self._rate, self._held_out = rate_of(graph, self._context.script), HeldOut(graph)
        self._hides_state = hidden_state(graph, self._rate, changing(batches))
        rule = update_rule(replayed.precise, self._rate)
        if self._hides_state:  # only the rate can be believed
            rule = {"lr": rule["lr"]}
        replayed.settings = replace(settings, **rule)
        return replayed

    def _check_against_the_script(self, graph: GraphLandscape) -> None:
        """A replay that gave another loss than the script had would make all that follows false."""
        if any("Random" in op.type for op in ancestors([graph.objective.op])):
            return
        for step in (
            each for each in self._sightings.steps.values() if each.parameters and math.isfinite(each.loss)
        ):
            given = self._prepared.by_op(step.state) | self._prepared.batch(step.batch)
            (loss,) = graph.values([graph.objective], graph.layout.join(step.parameters), given)
            if not math.isclose(float(np.sum(loss)), step.loss, rel_tol=1e-3, abs_tol=1e-9):
                raise ReplayError("part of its loss is computed outside TensorFlow")

    def _find_test_rows(self, replayed: Replayed) -> None:
        sightings, held_out = self._sightings, self._held_out
        before = len(held_out.batches)
        if not before:
            held_out.batches += map(self._prepared.batch, sightings.validation_batches)
        # Unless all the training rows are known, any other rows may be among them.
        for glance in (
            sightings.glances if replayed.all_rows_seen and not sightings.validation_batches else ()
        ):
            if isinstance(glance, Scored):
                held_out.take_if_scored(*glance)
            else:
                held_out.take_if_new(self._prepared.batch(glance))
        sightings.glances.clear()
        if len(held_out.batches) > before:
            replayed.take_test_rows(held_out.graph, held_out.batches)

    def _note_rate(self, step: Step) -> None:
        if not (self._rate and self.replayed) or self._rate.tensor.op.type == "Const":
            return
        tensor, graph = self._rate.tensor, self.replayed.whole
        known = self._prepared.by_op(step.state) | self._prepared.by_op(step.batch)
        with suppress(ReplayError):
            if all(op in known for op in ancestors([tensor.op]) if op.is_leaf):
                rate = known.get(tensor.op)
                if rate is None:
                    (rate,) = graph.values([tensor], graph.somewhere, known)
                self.replayed.reported["lr"][step.number] = abs(float(f"{rate.item():.7g}"))

    def _rows_note(self) -> str:
        replayed = self.replayed
        if replayed and replayed.whole.table and not replayed.settings.batch_size:
            return f"all {length(replayed.whole.table):,} rows"
        return "the step's own batch"

    def _evidence(self, replayed: Replayed, trace: Trace) -> Evidence:
        sightings, prepared, script = self._sightings, self._prepared, self._context.script
        steps = [
            replace(
                step,
                batch=prepared.batch(step.batch),
                state=prepared.by_op(step.state),
                parameters=replayed.graph.layout.split(theta),
                rate=replayed.reported["lr"].get(number, replayed.settings.lr),
            )
            for number, theta in zip(trace.steps.tolist(), trace.parameters, strict=True)
            if (step := sightings.steps.get(number))
        ]
        return Evidence(
            graph=replayed.graph,
            bowl=replayed.bowl,
            trace=trace,
            steps=steps,
            last_state=prepared.by_op(sightings.start | sightings.end),
            settings=replayed.settings,
            rate=self._rate,
            all_rows_seen=replayed.all_rows_seen,
            loss_is_assumed=prepared.loss_is_assumed,
            update_is_replayable=not self._hides_state and repeats_the_update(replayed.graph, steps, trace),
            unused={name: script.assignment(name) for name in sightings.unused},
            error=self.error,
            script_line=script.line,
        )
