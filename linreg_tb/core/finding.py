"""What is said of a training, as data. Sentences are made from it, and never parsed back."""

import math
from dataclasses import asdict, dataclass
from typing import Any, Literal

# A fault keeps the model from learning, or makes it learn the wrong thing. A remark is worth knowing.
Level = Literal["fault", "remark"]


@dataclass(frozen=True)
class Finding:
    kind: str
    level: Level
    cause: str
    remedy: str = ""  # what follows the word "try"
    line: int | None = None  # of a watched script: the one to change
    op: str = ""  # the op to blame, by its name in the step's graph

    @property
    def text(self) -> str:
        return f"{self.cause}; try {self.remedy}" if self.remedy else self.cause

    def to_dict(self, box: int | None = None) -> dict[str, Any]:
        """`box` is the place in the diagram of the box that holds the op."""
        return {**asdict(self), "box": box, "text": self.text}


@dataclass(frozen=True)
class Diagnosis:
    verdict: str
    lr_limit: float | None = None  # None where there is no fixed one
    gap: float = math.nan  # the largest relative error of a coefficient
    steps_left: int | None = None
    findings: tuple[Finding, ...] = ()  # the root cause first
