"""Try a cure before it is advised: the script's own update, replayed with one thing changed."""

import math
import time
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.diagnosis.moves import EXACT, Moves, first_steps
from linreg_tb.diagnosis.scripts.case import NO_PATTERN, Case, Result
from linreg_tb.graphs.landscape import GraphLandscape
from linreg_tb.graphs.ops import Op, Tensor, ancestors
from linreg_tb.graphs.replay import Edit, ReplayError
from linreg_tb.quadratic.outlook import Outlook

SECONDS = 12.0  # of the processor's time, for all the trials of a run together
TRIAL_SECONDS = 1.0  # by estimate, so that a trial is as long on every machine
FEWEST_STEPS = 20
SHORTEST = 200  # steps

Variables = Mapping[Op, Any]
Descent = Iterator[tuple[dict[Op, Any], float]]  # each step's variables and loss


@dataclass(frozen=True)
class Trial:
    result: Result
    steps: int
    factor: float = 1.0  # of the rate

    @property
    def proof(self) -> str:
        return f"With the cure, {self.steps:,} steps reach {self.result.words}"


FAILED = Trial(Result(math.inf, math.inf, ""), 0)


class Trials:
    def __init__(self, case: Case, outlook: Outlook | None) -> None:
        self._case, self._outlook = case, outlook
        self.limit = outlook.limit if outlook else None
        self._deadline = time.process_time() + SECONDS
        self._by_rate: dict[float, Trial] = {}

    @property
    def possible(self) -> bool:
        return self._case.evidence.update_is_replayable or self._plain_rate is not None

    def of_rate(self, factor: float) -> Trial:
        if factor not in self._by_rate:
            self._by_rate[factor] = self._by_formula(factor) or self.run(factor=factor)
        return self._by_rate[factor]

    def of_edits(self, edits: Mapping[Tensor, Edit], start: Array | None = None) -> Trial:
        return self.run(replace(self._case.graph, edits=edits), start)

    def patiently(self, edits: Mapping[Tensor, Edit] | None = None, start: Array | None = None) -> Trial:
        """A change of the model, which gets a second chance with more steps."""
        graph = replace(self._case.graph, edits=edits) if edits else self._case.graph
        trial = self.run(graph, start)
        if self.cures(trial) or 2 * trial.steps > self._most or trial is FAILED:
            return trial
        longer = self.run(graph, start, steps=4 * trial.steps)
        unchanged = self.run(steps=4 * trial.steps) if self.cures(longer) else longer
        return trial if self.cures(unchanged) else longer

    def of_more_steps(self, times: int) -> Trial:
        case = self._case
        trial = self.run(variables=case.evidence.last_state, steps=(times - 1) * case.steps)
        return replace(trial, steps=case.steps + trial.steps)

    def run(
        self,
        graph: GraphLandscape | None = None,
        start: Array | None = None,
        factor: float = 1.0,
        variables: Variables | None = None,
        steps: int = 0,
    ) -> Trial:
        """For as many steps as the script took, if there is time."""
        case, graph = self._case, graph or self._case.graph
        if not self.possible or time.process_time() > self._deadline:
            return FAILED
        now = dict(variables or {})
        if start is not None:
            now |= case.variables_at(start)
        try:
            done = 0
            for state, loss in islice(
                self._descent(graph, now, factor), min(steps or self._length, self._most)
            ):
                if not math.isfinite(loss):
                    return FAILED
                done, now = done + 1, state
                if time.process_time() > self._deadline:
                    break
            return Trial(case.result_of(graph, graph.theta_of(now)), done, factor) if done else FAILED
        except ReplayError:
            return FAILED

    def cures(self, trial: Trial) -> bool:
        """Whether it learns at least half of what the run failed to, which a mere repetition does not."""
        case = self._case
        halfway = (min(case.result.miss, 1.0) + case.aim) / 2
        enough = 1.5 * case.aim if case.aim > NO_PATTERN else halfway
        return trial.result.miss < enough <= self.of_rate(1.0).result.miss

    def best(self, *trials: Trial) -> Trial:
        """The first that is about as good as any."""
        least = min(trial.result.miss for trial in trials)
        return next(trial for trial in trials if trial.result.miss <= 1.1 * least + 0.02)

    def _descent(self, graph: GraphLandscape, start: Variables, factor: float) -> Descent:
        if self._plain_rate:
            return _plain_descent(graph, start, factor * self._plain_rate)
        if factor != 1 and self._rate:
            (rate,) = self._case.on_a_batch(Tensor(self._rate))
            return graph.descend({**start, self._rate: factor * rate})
        if factor > 100:  # float32 would have lost the move before it is multiplied
            graph = replace(graph, precise=True)
        return graph.descend(start, factor)

    def _by_formula(self, factor: float) -> Trial | None:
        outlook, case = self._outlook, self._case
        if not outlook or outlook.limit is None or outlook.batches:
            return None
        if factor * outlook.rate >= outlook.limit:
            return FAILED
        faster = replace(outlook, rate=factor * outlook.rate)
        (end,) = faster.forecast(case.start, np.array([self._length]))
        return Trial(case.result_of(case.graph, end), self._length, factor)

    @cached_property
    def _length(self) -> int:
        """A script that stops at the first NaN meant to go on."""
        return SHORTEST if self._case.diverged and self._case.steps < SHORTEST / 4 else self._case.steps

    @cached_property
    def _most(self) -> int:
        graph = self._case.graph
        rows = graph.row_layout.count(graph.batches[0]) or 1
        arithmetic = 3 * rows * (graph.cost / max(graph.rows, 1)) + 20 * graph.layout.size
        seconds = 4e-5 + 1e-6 * len(graph.flow.ops) + 4e-6 * len(graph.state) + arithmetic / 2e10
        return max(FEWEST_STEPS, int(TRIAL_SECONDS / seconds))

    @cached_property
    def _plain_rate(self) -> float | None:
        """Of an update that cannot be replayed, as one in numpy, if its path shows plain descent."""
        case = self._case
        if case.evidence.update_is_replayable:
            return None
        rule = Moves(first_steps(case.trace)[:5]).rule(case.graph.gradient, momentum=False)
        return rule.rate if rule.misfit < EXACT and rule.rate > 0 else None

    @cached_property
    def _rate(self) -> Op | None:
        """The rate as an op that can be fed, if every update reads that one."""
        case, rate = self._case, self._case.evidence.rate
        if not rate or rate.tensor.origin.port:
            return None
        op = rate.tensor.origin.op
        writes = [write for each in case.graph.parameters.values() for write in case.parts.writes(each)]
        fixed = op.type == "Const" or op.is_leaf
        return op if fixed and all(op in ancestors([write]) for write in writes) else None


def _plain_descent(graph: GraphLandscape, start: Variables, rate: float) -> Descent:
    theta = graph.theta_of({**graph.state, **start})
    while True:
        theta = theta - rate * graph.gradient(theta)
        yield graph.variables_at(theta), float(graph.loss(theta))
