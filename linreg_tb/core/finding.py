"""What is said of a training, as data. Sentences are made from it, and never parsed back."""

import json
import math
from collections.abc import Mapping
from contextvars import ContextVar
from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from linreg_tb.core.wording import option

# A fault keeps the model from learning, or makes it learn the wrong thing. A remark is worth knowing.
Level = Literal["fault", "remark"]

on_command_line: ContextVar[bool] = ContextVar("on_command_line", default=False)


@dataclass(frozen=True)
class Finding:
    kind: str
    level: Level
    cause: str
    remedy: str = ""  # what follows the word "try"
    line: int | None = None  # of a watched script: the one to change
    op: str = ""  # the op to blame, by its name in the step's graph
    proof: str = ""  # what the remedy reached when it was tried
    options: dict[str, Any] = field(default_factory=dict)  # the remedy, where it is a change of options

    @property
    def text(self) -> str:
        said = ". ".join(filter(None, [self.cause, self.proof]))
        return f"{said}; try {self.remedy}" if self.remedy else said

    def to_dict(self, box: int | None = None) -> dict[str, Any]:
        """`box` is the place in the diagram of the box that holds the op."""
        return {**asdict(self), "box": box, "text": self.text}


@dataclass(frozen=True)
class Diagnosis:
    verdict: str
    lr_limit: float | None = None  # for the run's own batches; None where there is no fixed one
    gap: float = math.nan  # the largest relative error of a coefficient
    steps_left: int | None = None
    findings: tuple[Finding, ...] = ()  # the root cause first


def advised(kind: str, level: Level, cause: str, options: Mapping[str, Any], proof: str = "") -> Finding:
    """A finding whose remedy is a change of options. A list is an option that is given several times."""
    return Finding(kind, level, cause, spelled(options), proof=proof, options=dict(options))


def spelled(options: Mapping[str, Any]) -> str:
    """As the reader would type them: on the command line, or as keywords in Python."""
    if not on_command_line.get():
        return ", ".join(f"{name}={_literal(value)}" for name, value in options.items())
    return " ".join(
        option(name, each)
        for name, value in options.items()
        for each in (value if isinstance(value, list) else [value])
    )


def _literal(value: Any) -> str:
    return json.dumps(value, ensure_ascii=False) if isinstance(value, str | list) else repr(value)
