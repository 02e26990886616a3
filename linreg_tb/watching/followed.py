"""One model of a watched script, from its first step to its stored run.

Its first batches are pooled, until they show which rows it trains on. Only then is there a landscape, and
the steps so far get their losses.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.finding import Diagnosis
from linreg_tb.core.hush import hushed
from linreg_tb.core.landscape import Layout
from linreg_tb.core.limits import MAX_STEPS
from linreg_tb.core.trace import Step, Trace
from linreg_tb.core.training import Training
from linreg_tb.graphs.feeding import Arrays, RowLayout
from linreg_tb.runs.keeping import KeptSteps
from linreg_tb.runs.recorder import Recorder
from linreg_tb.watching.context import Context
from linreg_tb.watching.replaying.pool import Pool, changing, same, shared
from linreg_tb.watching.replaying.sightings import RecordedStep, Scored, Sightings
from linreg_tb.watching.replaying.study import Study
from linreg_tb.watching.replaying.unreplayed import place_of

SMALL_STATE = 8  # numbers: a larger variable of the optimiser is read only at the first step
POOLED_STEPS = 4_096
POOLED_NUMBERS = 4_000_000
KEPT_BATCH_NUMBERS = 20_000_000
FEWEST_IDLE_STEPS = 5  # a gradient that is worked out once or twice, and never applied, is no training
MOST_GLANCES = 100
CHECKED_STEPS = 3  # the first, whose replayed loss is held against the script's own

Read = Callable[[Sequence[Any]], Arrays[Any]]  # the values of variables, by their keys


class FollowedModel:
    def __init__(self, context: Context, sightings: Sightings, read: Read) -> None:
        self._context, self.sightings, self.read = context, sightings, read
        self.parameters, self.notes = sightings.parameters, sightings.notes
        self.count = 0  # of the steps that have begun
        self.closed = False
        self._kept: KeptSteps | None = None
        self._recorder: Recorder | None = None
        self._study: Study | None = None
        self._files = ExitStack()
        self._moved = False
        self._numbers = self._glances = self._next_validation = 0
        self._last_kept = -1
        self._last_validation: dict[int, float] = {}
        self._awaiting_batch: dict[int, Array] = {}  # the parameters of kept steps
        self._last_batch: Arrays[Any] = {}

    @property
    def wants_next(self) -> bool:
        """Whether the coming step's batch should be looked at."""
        return not self.closed and (not self._study or self._wants_parameters)

    @property
    def seeks_test_rows(self) -> bool:
        return self._glances < MOST_GLANCES and not self.sightings.validation_batches

    @property
    def path(self) -> Path | None:
        return self._recorder.path if self._recorder else None

    def begin_step(self, values: Arrays[Any] | None = None) -> None:
        """`values` are the parameters before the update. Without them, the variables must still be so."""
        try:
            if self._wants_parameters:
                self._context.script.note_training()
                self._note_parameters(values or self.read(self.parameters))
                if self._recorder and self._recorder.due:
                    with hushed():
                        self._recorder.write_live()
        finally:
            self.count += 1

    def take_graph(self, step: RecordedStep, variables: list[Any], names: dict[Any, str]) -> None:
        """The step to show, in place of any earlier one. The batches that follow are in its terms."""
        if not self._study:
            sightings = self.sightings
            sightings.step, sightings.names = step, names | sightings.names
            sightings.batches, sightings.steps = [], {}
            sightings.start = (
                self.read([key for key in variables if key not in sightings.start]) | sightings.start
            )

    def take_batch(self, number: int, batch: Arrays[Any], state: Arrays[Any], loss: float = math.nan) -> None:
        sightings = self.sightings
        first = sightings.batches[0] if sightings.batches else {}
        self._last_batch = batch = shared(batch, first)
        if not number:
            sightings.start |= state
        theta = self._awaiting_batch.pop(number, None)
        has_room = self._numbers < KEPT_BATCH_NUMBERS or _is_a_power_of_two(number)
        if theta is not None:
            parameters = self._layout.split(theta) if number < CHECKED_STEPS else {}
            step = Step(number, parameters, loss, batch=batch, state=state)
            sightings.losses[place_of(theta)] = loss
            if has_room:
                sightings.steps[number] = step
            if self._study:
                self._study.take_step(step)
        if has_room:
            self._numbers += sum(value.size for key, value in batch.items() if value is not first.get(key))
        if not self._study:
            sightings.batches.append(batch)
            if self._is_training:
                self._open(study=self._pool_is_full())

    def step_differs(self, number: int) -> None:
        if len(self.sightings.differing) < POOLED_STEPS:
            self.sightings.differing.append(number)
        elif self._is_training:
            self._open(study=True)

    def take_scores(self, scores: list[float], arrays: list[Any]) -> None:
        """Numbers that the script computed between two steps, from these arrays. One may be a test loss."""
        if self._are_other_rows(arrays):
            self.sightings.glances.append(Scored(scores, arrays, self._theta(self.read(self.parameters))))

    def take_rows(self, feeds: Arrays[Any]) -> None:
        """What the script fed its graph between two steps."""
        if self._are_other_rows(list(feeds.values())):
            self.sightings.glances.append(feeds)

    def take_validation(self, loss: float, batches: list[Arrays[Any]]) -> None:
        self.sightings.validation_batches += batches
        self._last_validation = {self.count: loss}
        if self.count >= self._next_validation:  # ever more rarely, like all that is kept
            self._next_validation = math.ceil(1.03 * self.count)
            self._note_parameters(self.read(self.parameters), keep=True)
        if self._wants_parameters:
            self.sightings.validation |= self._last_validation

    def close(self) -> None:
        """No more steps will come, and the variables may not last."""
        if not self.closed:
            self.closed = True
            with self._context.own_work(self.notes):
                self.sightings.end = self.read(list(self.sightings.start) or self.parameters)
                self._note_parameters(self.sightings.end, keep=True)
                self.sightings.validation |= self._last_validation

    @hushed()
    def show_progress(self) -> None:
        """The script has paused, as between a notebook's cells."""
        if not self.closed:
            self._note_parameters(self.read(self.parameters))
        if self._is_training:
            self._open(study=True, ended=True).write_live()

    @hushed()
    def finish(self, error: BaseException | None, cut_short: bool) -> None:
        """`error` ended the script, which may have been after its training."""
        self.close()
        with self._files:
            if self._is_training:
                self._open(study=True, ended=True).interrupted = cut_short
            if self._study and (cut_short or isinstance(error, Exception)):
                self._study.error = error

    @property
    def _wants_parameters(self) -> bool:
        due = self._recorder and self._recorder.due
        return not self._kept or self.count == self._last_kept or self._kept.wants(self.count) or bool(due)

    @property
    def _is_training(self) -> bool:
        return bool(self.sightings.step and self.sightings.batches) and (
            self._moved or self.count >= FEWEST_IDLE_STEPS
        )

    def _theta(self, values: Arrays[Any]) -> Array:
        return self._layout.join({self.sightings.names[key]: values[key] for key in self.parameters})

    def _note_parameters(self, values: Arrays[Any], keep: bool = False) -> None:
        if not self._kept:
            self.sightings.start |= {key: np.array(values[key]) for key in self.parameters}
            self._layout = Layout(
                {self.sightings.names[key]: np.shape(values[key]) for key in self.parameters}
            )
            theta = self._start = self._theta(values)
            self._kept = KeptSteps(theta, MAX_STEPS)
            keep = True
        elif self.count > self._last_kept:
            theta = self._theta(values)
            keep = keep or self._kept.wants(self.count)
            self._kept.add(self.count, theta, keep)
            self._moved = self._moved or not np.array_equal(theta, self._start)
        else:
            return
        if keep:
            self._last_kept = self.count
            recent = {step: each for step, each in self._awaiting_batch.items() if step >= self.count - 1}
            self._awaiting_batch = recent | {self.count: theta}

    def _are_other_rows(self, arrays: list[Any]) -> bool:
        known = self._last_batch.values()
        other = any(each.ndim and not any(same(each, own) for own in known) for each in arrays)
        if other:
            self._glances += 1
        return other

    def _pool_is_full(self) -> bool:
        batches = self.sightings.batches
        if len(batches) >= POOLED_STEPS or (self._numbers > POOLED_NUMBERS and len(batches) > CHECKED_STEPS):
            return True
        if len(batches) >= 32 and _is_a_power_of_two(len(batches)):  # so it is looked at ever more rarely
            rows = RowLayout.of({key: batches[0][key] for key in changing(batches)})
            with suppress(KeyError):
                return Pool.of(batches, rows, ended=False).whole
        return False

    def _open(self, study: bool, ended: bool = False) -> Recorder:
        assert self._kept
        context = self._context
        if not self._recorder:
            recorder = Recorder(self._kept, self._judge, context.variant, context.trying)
            self._files.enter_context(recorder.open(context.logdir, context.stem, context.script.source))
            self._recorder = recorder
        if study and not self._study:
            with hushed():
                self._study = Study(self.sightings, self._layout, context, ended)
            self._kept.landscape = self._study.training.landscape
            if self._study.graph:
                self._recorder.graph(self._study.graph)
        return self._recorder

    def _judge(self, trace: Trace, known: str | None) -> tuple[Training, Diagnosis]:
        assert self._study
        return self._study.judge(trace, known)


def _is_a_power_of_two(number: int) -> bool:
    return not number & (number - 1)
