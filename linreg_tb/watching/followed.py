"""One model of a watched script, from its first step to its stored run.

Its first batches are pooled, until they show which rows it trains on. Only then is there a landscape, and
the steps so far get their losses.
"""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from linreg_tb.core.finding import Diagnosis
from linreg_tb.core.landscape import Layout
from linreg_tb.core.limits import MAX_STEPS
from linreg_tb.core.trace import Step, Trace
from linreg_tb.core.training import Training
from linreg_tb.graphs.feeding import Arrays, RowLayout
from linreg_tb.runs.keeping import KeptSteps
from linreg_tb.runs.recorder import Recorder
from linreg_tb.watching.pool import Pool, changing, shared
from linreg_tb.watching.staging import SeenStep
from linreg_tb.watching.study import Sightings, Study
from linreg_tb.watching.unreplayed import place_of

if TYPE_CHECKING:
    from linreg_tb.watching.watcher import Watcher

POOLED_STEPS = 4_096
POOLED_NUMBERS = 4_000_000
KEPT_BATCH_NUMBERS = 20_000_000
FEWEST_IDLE_STEPS = 5  # a gradient that is worked out once or twice, and never applied, is no training
MOST_GLANCES = 100


class Followed:
    def __init__(
        self,
        watcher: "Watcher",
        names: dict[Any, str],
        read: Callable[[Sequence[Any]], Arrays[Any]],
        unused: list[str],
    ) -> None:
        self._watcher, self.read = watcher, read
        self.parameters, self.count = list(names), 0
        self.closed = self.has_graph = False
        self.needs_proof = False  # that its writes are a descent: a script may only be setting values
        self._seen = Sightings(dict(names), self.parameters, watcher.script.scope(), unused)
        self._kept: KeptSteps | None = None
        self._recorder: Recorder | None = None
        self._study: Study | None = None
        self._files, self._pooled_numbers, self._batch_numbers = ExitStack(), 0, 0
        self._next_validation = self._glances = self._last_kept = 0
        self._places: dict[int, int] = {}

    @property
    def wants_next(self) -> bool:
        """Whether the coming step's batch should be looked at."""
        return not self.closed and (not self._study or self._wants_parameters)

    @property
    def seeks_test_rows(self) -> bool:
        return self._glances < MOST_GLANCES and not (self._study and self._study.has_test_rows)

    @property
    def path(self) -> Path | None:
        return self._recorder.path if self._recorder else None

    def begin_step(self, values: Arrays[Any] | None = None) -> None:
        """`values` are the parameters before the update. Without them, the variables must still be so."""
        if self._wants_parameters:
            self._note_parameters(values or self.read(self.parameters))
            if self._recorder and self._recorder.due:
                self._recorder.write_live()
        self.count += 1

    def take_graph(
        self, step: SeenStep, variables: list[Any], names: dict[Any, str], for_now: bool = False
    ) -> None:
        """`for_now`: a later step may show more."""
        seen, self.has_graph = self._seen, not for_now or bool(getattr(step, "scores", None))
        if seen.step is None or getattr(step, "scores", None):
            seen.step, seen.names, seen.batches = step, names | seen.names, []
            seen.start = self.read([key for key in variables if key not in seen.start]) | seen.start

    def take_batch(self, number: int, batch: Arrays[Any], state: Arrays[Any], loss: float = math.nan) -> None:
        seen = self._seen
        if not seen.batches:
            seen.start |= state
        batch = shared(batch, seen.batches[0]) if seen.batches else batch
        new = sum(
            value.size
            for key, value in batch.items()
            if not seen.batches or value is not seen.batches[0].get(key)
        )
        if number in self._places:
            seen.losses[self._places.pop(number)] = loss
            if self._batch_numbers < KEPT_BATCH_NUMBERS or not number & (number - 1):
                seen.steps[number] = Step(number, {}, loss, batch=batch, state=state)
                self._batch_numbers += new if self._study else 0
            if self._study:
                self._study.take_step(Step(number, {}, loss, batch=batch, state=state))
        if not self._study:
            seen.batches.append(batch)
            self._pooled_numbers += new
            if self._is_training:
                self._open()
            if self._pool_is_full():
                self._examine(ended=False)

    def step_differs(self, number: int) -> None:
        self._seen.differing.append(number)
        if len(self._seen.differing) > 100 and not self._study and self._seen.batches:
            self._examine(ended=False)

    def take_score(self, value: float, arrays: list[Any]) -> None:
        """A number that the script computed between two steps, from these arrays. It may be a test loss."""
        if arrays:
            theta = self._theta()
            self._glance(lambda study: study.take_score(value, arrays, theta))

    def take_rows(self, feeds: Arrays[Any]) -> None:
        """What the script fed its graph between two steps."""
        latest = self._seen.batches[-1] if self._seen.batches else {}
        if any(value is not latest.get(key) for key, value in shared(feeds, latest).items() if value.ndim):
            self._glance(lambda study: study.take_other_rows(feeds))

    def take_validation(self, loss: float, batches: list[Arrays[Any]]) -> None:
        if batches:
            self._glance(lambda study: study.take_test_batches(batches))
            self._glances = MOST_GLANCES
        if self._kept and (self.count >= self._next_validation or self._kept.wants(self.count)):
            self._next_validation = math.ceil(1.03 * self.count)
            self._note_parameters(self.read(self.parameters), keep=True)
            self._seen.validation[self.count] = loss
        self._seen.last_validation = (self.count, loss)

    def missing(self, sentence: str) -> None:
        if sentence not in self._seen.notes:
            self._seen.notes.append(sentence)

    def close(self) -> None:
        """No more steps will come, and the variables may not last."""
        if not self.closed:
            self.closed = True
            with self._watcher.own_work(self):
                self._seen.end = self.read(list(self._seen.start))
                self._note_parameters(self._seen.end, keep=True)
                self._seen.validation.update(
                    [self._seen.last_validation] if self._seen.last_validation else []
                )

    def show_progress(self) -> None:
        """The script has paused, as between a notebook's cells."""
        if self._is_training and not self.closed:
            self._note_parameters(self.read(self.parameters))
        if self._is_training and self._open():
            if not self._study:
                self._examine(ended=True)
            assert self._recorder
            self._recorder.write_live()

    def finish(self, error: BaseException | None) -> None:
        self.close()
        if self._is_training and self._open():
            if not self._study:
                self._examine(ended=True)
            assert self._study
            self._study.error = error
        # The recorder tells an interrupted run by the exception that ends its block.
        self._files.__exit__(*((type(error), error, None) if error else (None, None, None)))

    @property
    def _wants_parameters(self) -> bool:
        again = self.count in self._places
        return (
            not self._kept
            or again
            or self._kept.wants(self.count)
            or bool(self._recorder and self._recorder.due)
        )

    @property
    def _is_training(self) -> bool:
        seen = self._seen
        if not (seen.step and seen.batches) or (self.needs_proof and not seen.descends()):
            return False
        return seen.moved or self.count >= FEWEST_IDLE_STEPS

    def _theta(self) -> Any:
        return self._layout.join(
            {self._seen.names[key]: each for key, each in self.read(self.parameters).items()}
        )

    def _note_parameters(self, values: Arrays[Any], keep: bool = False) -> None:
        seen = self._seen
        if not self._kept:
            seen.start |= {key: np.array(values[key]) for key in self.parameters}
            self._layout = Layout({seen.names[key]: np.shape(values[key]) for key in self.parameters})
        theta = self._layout.join({seen.names[key]: values[key] for key in self.parameters})
        if not self._kept:
            self._kept, self._first, keep = KeptSteps(theta, MAX_STEPS), theta, True
        elif self.count in self._places:  # noted already, after a validation
            return
        else:
            keep = (keep and self.count > self._last_kept) or self._kept.wants(self.count)
            self._kept.add(self.count, theta, keep)
            seen.moved = seen.moved or not np.array_equal(theta, self._first)
        if keep:
            self._places[self.count], self._last_kept = place_of(theta), self.count

    def _glance(self, look: Callable[[Study], None]) -> None:
        self._glances += 1
        if self._study:
            look(self._study)
        else:
            self._seen.glances.append(look)

    def _pool_is_full(self) -> bool:
        batches = self._seen.batches
        if not self._is_training:
            return False
        if len(batches) >= POOLED_STEPS or (self._pooled_numbers > POOLED_NUMBERS and len(batches) > 3):
            return True
        if len(batches) < 32 or len(batches) & (len(batches) - 1):  # it is looked at ever more rarely
            return False
        keys = changing(batches)
        with suppress(KeyError):
            return (
                not keys
                or Pool.of(batches, RowLayout.of({key: batches[0][key] for key in keys}), ended=False).whole
            )
        return False

    def _open(self) -> bool:
        if not self._recorder and self._kept:
            watcher = self._watcher
            recorder = Recorder(self._kept, self._judge, watcher.variant, watcher.trying)
            self._files.enter_context(recorder.open(watcher.logdir, watcher.stem, watcher.script.source))
            self._recorder = recorder
        return bool(self._recorder)

    def _examine(self, ended: bool) -> None:
        self._open()
        assert self._kept and self._recorder
        self._study = Study(self._seen, self._layout, self._watcher, ended)
        self._kept.landscape = self._study.training.landscape
        if self._study.graph:
            self._recorder.graph(self._study.graph)

    def _judge(self, trace: Trace, known: str | None) -> tuple[Training, Diagnosis]:
        assert self._study
        return self._study.judge(trace, known)
