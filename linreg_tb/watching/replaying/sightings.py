"""What the hooks saw of one model. The keys of inputs and variables are the hooks' own."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from linreg_tb.core.dataset import Array
from linreg_tb.core.trace import Step
from linreg_tb.graphs.capture import Captured
from linreg_tb.graphs.feeding import Arrays


class RecordedStep(Protocol):
    def captured(self, inputs: Collection[Any], names: Mapping[Any, str]) -> tuple[Captured, dict[Any, str]]:
        """Its graph, and the node of each input's and variable's key."""


class Scored(NamedTuple):
    """Numbers that the script computed between two steps, from these arrays and at these parameters."""

    scores: list[float]
    arrays: list[Any]
    theta: Array


@dataclass
class Sightings:
    names: dict[Any, str]  # of the variables
    parameters: list[Any]
    scope: list[tuple[str, Any]]  # what the script could name at its first step
    unused: list[str]  # variables that it differentiates by, and never reads
    given: list[Any] = field(default_factory=list)  # the arrays that Keras was told to train on
    step: RecordedStep | None = None
    start: Arrays[Any] = field(default_factory=dict)  # every variable
    end: Arrays[Any] = field(default_factory=dict)
    batches: list[Arrays[Any]] = field(default_factory=list)  # of the first steps
    steps: dict[int, Step] = field(default_factory=dict)  # kept ones; only the first have their parameters
    losses: dict[int, float] = field(default_factory=dict)  # the script's own, by the place of the parameters
    differing: list[int] = field(default_factory=list)  # steps that ran other ops
    validation: dict[int, float] = field(default_factory=dict)  # Keras's loss, by step
    validation_batches: list[Arrays[Any]] = field(default_factory=list)
    glances: list[Scored | Arrays[Any]] = field(default_factory=list)  # at what may be test rows
    notes: list[str] = field(default_factory=list)
