"""Make a training, and the evidence for its diagnosis, from all that was seen of one model."""

import math
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from itertools import pairwise, permutations
from typing import TYPE_CHECKING, Any

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.finding import Diagnosis
from linreg_tb.core.landscape import Layout
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Step, Trace
from linreg_tb.core.training import Training
from linreg_tb.diagnosis.evidence import Evidence, Rate
from linreg_tb.graphs.feeding import Arrays, RowLayout, length
from linreg_tb.graphs.landscape import GraphLandscape
from linreg_tb.graphs.ops import Op, ancestors
from linreg_tb.graphs.replay import ReplayError
from linreg_tb.watching.pool import Pool
from linreg_tb.watching.rule import rate_tensor, update_rule
from linreg_tb.watching.staging import SeenStep, Stage, staged
from linreg_tb.watching.unreplayed import SeenLosses, Unreplayed
from linreg_tb.watching.watched import Watched
from linreg_tb.watching.wires import WatchedGraph

if TYPE_CHECKING:
    from linreg_tb.watching.watcher import Watcher


@dataclass
class Sightings:
    """What the hooks saw of one model. The keys of inputs and variables are the hooks' own."""

    names: dict[Any, str]  # of the variables
    parameters: list[Any]
    scope: list[tuple[str, Any]]  # what the script could name at its first step
    unused: list[str]  # variables that it differentiates by, and never reads
    step: SeenStep | None = None
    start: Arrays[Any] = field(default_factory=dict)  # every variable
    end: Arrays[Any] = field(default_factory=dict)
    moved: bool = False
    batches: list[Arrays[Any]] = field(default_factory=list)  # of the first steps
    steps: dict[int, Step] = field(default_factory=dict)  # of the kept ones
    losses: dict[int, float] = field(default_factory=dict)  # the script's own, by the place of the parameters
    validation: dict[int, float] = field(default_factory=dict)  # Keras's, by step
    last_validation: tuple[int, float] | None = None
    differing: list[int] = field(default_factory=list)  # steps that ran other ops
    glances: list[Callable[["Study"], None]] = field(default_factory=list)  # at rows that may be test rows
    notes: list[str] = field(default_factory=list)

    def descends(self) -> bool:
        """Whether the step computes new parameters from the old."""
        calls = getattr(self.step, "ops").calls  # noqa: B009 (only an eager step needs the proof)
        return any(call.type == "ReadVariableOp" and id(call.inputs[0]) in self.parameters for call in calls)


class Study:
    """Whatever cannot be followed is left out, with a note."""

    def __init__(self, seen: Sightings, layout: Layout, watcher: "Watcher", ended: bool) -> None:
        self._seen, self._watcher = seen, watcher
        self.error: BaseException | None = None
        self.graph: WatchedGraph | None = None
        self._rate: Rate | None = None
        settings = Settings(watcher.variant, math.nan, optimizer="unknown")
        self.training: Watched | Unreplayed = Unreplayed(
            SeenLosses(layout, seen.losses), watcher.stem, settings
        )
        with self._trying("Its graph could not be read"):
            assert seen.step
            self._stage = staged(seen.step, seen.names, seen.parameters, seen.start, seen.batches, seen.scope)
            self._add_lines(self._stage)
            with self._trying(
                "Its graph could not be replayed, so the loss is that of each step's own batch"
            ):
                self._replay(self._stage, settings, ended)
            with self._trying("Its graph could not be drawn"):
                self.graph = WatchedGraph(
                    self._stage, layout, seen.steps, self._stage.by_op(seen.start), self._rows_note()
                )
        for look in seen.glances:
            look(self)
        for step in seen.steps.values():
            self._note_rate(step)
        seen.scope, seen.glances, seen.batches = [], [], seen.batches[:1]

    @property
    def has_test_rows(self) -> bool:
        return not isinstance(self.training, Watched) or self.training.has_test_rows

    def take_step(self, step: Step) -> None:
        """A kept step after the pooled ones."""
        self._note_rate(step)
        if isinstance(watched := self.training, Watched) and watched.all_rows_seen and watched.whole.table:
            first = self._seen.batches[0]
            if any(value is not first.get(key) for key, value in step.batch.items()):
                rows = watched.whole.row_layout.rows_of(self._stage.batch(step.batch))
                watched.all_rows_seen = watched.share_seen(rows) == 1

    def take_test_batches(self, batches: list[Arrays[Any]]) -> None:
        if isinstance(self.training, Watched):
            with suppress(ReplayError, KeyError, ValueError):
                self.training.take_test_rows([self._stage.batch(each) for each in batches])

    def take_other_rows(self, feeds: Arrays[Any]) -> None:
        """They are test rows if the script never trains on them."""
        with suppress(KeyError, TypeError, ValueError):
            if self._are_new(self._stage.by_op(feeds)):
                self.take_test_batches([feeds])

    def take_score(self, value: float, arrays: list[Any], theta: Array) -> None:
        """The arrays are test rows if the loss on them is that very number, and they are never trained on."""
        if not isinstance(watched := self.training, Watched) or len(arrays) > 4:
            return
        graph = replace(watched.whole, dropout=False) if self._has_dropout else watched.whole
        for order in permutations(arrays, len(graph.table)):
            batch = dict(zip(graph.table, order, strict=True))
            with suppress(ReplayError, ValueError, IndexError):
                rows = graph.row_layout.rows_of(batch)
                alike = all(
                    each.shape == (length(rows), *graph.table[op].shape[1:]) for op, each in rows.items()
                )
                if alike and self._are_new(batch):
                    usual = graph.on(rows, [graph.batches[0] | batch, *graph.batches[:1]][::-1]).loss(theta)
                    summed = usual * length(rows) / graph.row_layout.count(graph.batches[0])
                    if np.isclose([usual, summed], value, rtol=1e-4, atol=0).any():
                        watched.take_test_rows([graph.batches[0] | batch])

    def judge(self, trace: Trace, known: str | None) -> tuple[Training, Diagnosis]:
        seen, training = self._seen, self.training
        training.notes = [*seen.notes, *self._watcher.notes]
        if len(seen.differing) > 2:
            training.notes.append(
                f"Step {seen.differing[0]:,} and some later ones ran other ops. "
                "The graph and the loss are the first step's."
            )
        plain = Diagnosis(known or ("ended" if np.isfinite(trace.parameters[-1]).all() else "diverged"))
        if not isinstance(training, Watched):
            return training, plain
        training.reported["loss_test"] = seen.validation
        per_epoch = training.settings.batches_per_epoch(length(training.whole.table) or 1)
        training.settings = replace(training.settings, epochs=math.ceil(trace.steps[-1] / per_epoch) or 1)
        with self._trying("It could not be diagnosed", training.notes):
            from linreg_tb.diagnosis.watched import diagnose_watched

            return training, diagnose_watched(self._evidence(training, trace), known)
        return training, plain

    def _replay(self, stage: Stage, settings: Settings, ended: bool) -> None:
        seen = self._seen
        if not stage.flow.loss:
            seen.notes.append("Its steps compute no loss that can be seen, so only the parameters are shown.")
            return
        batches = [stage.batch(each) for each in seen.batches]
        batches = [each for each in batches if stage.row_layout.axes.keys() <= each.keys()]
        pool = Pool.of(batches, stage.row_layout, ended)
        row_layout = stage.row_layout if pool.table else RowLayout[Op]({})
        library = stage.traced.graph_def.library
        state = stage.by_op(seen.start)
        graph = GraphLandscape(
            stage.flow,
            library,
            stage.flow.loss,
            stage.parameters,
            stage.roles if pool.table else None,
            state,
            pool.batches,
            row_layout,
            pool.table,
        )
        size = row_layout.count(batches[0])
        settings = replace(settings, batch_size=size if 0 < size < length(pool.table) else None)
        watched = Watched(graph, pool, self._watcher.stem, settings)
        self._check_against_the_script(graph)
        watched.features = (
            self._watcher.features
            if watched.train and len(self._watcher.features) == watched.train.X.shape[1]
            else []
        )
        self._has_dropout = any("RandomUniform" in op.type for op in stage.flow.ops)
        with suppress(ReplayError):
            if tensor := rate_tensor(stage.flow, list(stage.parameters.values())):
                value = float(f"{graph.values([tensor], graph.theta_of(state))[0].item():.7g}")
                write = next(op for op in stage.flow.ops if op.written and op.written.trainable)
                reader = next((op for op in stage.flow.ops if tensor in op.inputs), write)
                line = next(iter(reader.lines or write.lines), None)
                self._rate = Rate(abs(value), line and self._watcher.script.setting(line, abs(value)), tensor)
        lr = self._rate.value if self._rate else math.nan
        watched.settings = replace(settings, lr=lr, **update_rule(watched.precise, lr))
        self.training = watched

    def _check_against_the_script(self, graph: GraphLandscape) -> None:
        """A replay that gives another loss than the script had would make everything after it false."""
        first = self._seen.steps.get(0)
        behind = ancestors([graph.objective.op])
        if first and math.isfinite(first.loss) and not any("Random" in op.type for op in behind):
            (loss,) = graph.values(
                [graph.objective], graph.theta_of(graph.state), self._stage.batch(first.batch)
            )
            if not math.isclose(float(np.sum(loss)), first.loss, rel_tol=1e-3, abs_tol=1e-9):
                raise ReplayError("part of its loss is computed outside TensorFlow")

    def _add_lines(self, stage: Stage) -> None:
        """A variable's line is the one that makes it. Other leaves take that of their first reader."""
        for op in stage.flow.ops:
            for source in op.sources:
                if not source.inputs and not source.lines:
                    source.lines = op.lines
        for op in stage.flow.ops:
            if op.is_leaf and op.title.isidentifier() and (line := self._watcher.script.assignment(op.title)):
                op.lines = (line, *op.lines)

    def _note_rate(self, step: Step) -> None:
        if (
            self._rate
            and self._rate.tensor.op.type != "Const"
            and isinstance(watched := self.training, Watched)
        ):
            known = self._stage.by_op(step.state) | self._stage.by_op(step.batch)
            if all(op in known for op in ancestors([self._rate.tensor.op]) if op.is_leaf):
                tensor, graph = self._rate.tensor, watched.whole
                value = (
                    known[tensor.op]
                    if tensor.op in known
                    else graph.replay([tensor], graph.feeds(graph.somewhere) | known)[0]
                )
                watched.reported["lr"][step.number] = abs(float(f"{value.item():.7g}"))

    def _are_new(self, batch: Arrays[Op]) -> bool:
        watched = self.training
        if (
            not (isinstance(watched, Watched) and watched.all_rows_seen and watched.whole.table)
            or watched.has_test_rows
        ):
            return False
        return watched.share_seen(watched.whole.row_layout.rows_of(batch)) < 0.3

    def _rows_note(self) -> str:
        size = self._stage.row_layout.count(self._stage.batch(self._seen.batches[0]))
        if not size or not isinstance(self.training, Watched) or self.training.settings.batch_size:
            return "the step's own batch"
        return f"all {size:,} rows"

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
            train=watched.train,
            classes=watched.classes,
            all_rows_seen=watched.all_rows_seen,
            loss_is_assumed=stage.loss_is_assumed,
            update_is_replayable=self._update_is_replayable(watched.graph, steps),
            unused={name: script.assignment(name) for name in seen.unused},
            error=self.error,
        )

    def _update_is_replayable(self, graph: GraphLandscape, steps: list[Step]) -> bool:
        pairs = [(one, then) for one, then in pairwise(steps[:3]) if then.number == one.number + 1]
        if self._has_dropout and any(op.type == "RandomUniform" for op in graph.flow.ops):
            return True  # its draws cannot be made again, but others are as good
        with suppress(ReplayError):
            for one, then in pairs[:1]:
                before, after = (graph.layout.join(each.parameters) for each in (one, then))
                start = dict(zip(graph.parameters.values(), one.parameters.values(), strict=True))
                variables, _ = next(graph.descend({**one.state, **start}, batches=[one.batch]))
                tolerance = 1e-3 * np.nanmax(np.abs(after - before), initial=0)
                moves_alike = np.allclose(
                    graph.theta_of(variables), after, rtol=1e-6, atol=tolerance, equal_nan=True
                )
                return bool(moves_alike)
        return False

    def _trying(self, loss: str, notes: list[str] | None = None) -> Any:
        return self._watcher.trying(loss, self._seen.notes if notes is None else notes)
