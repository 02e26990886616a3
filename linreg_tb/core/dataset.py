"""The data that descent sees, and the recipe that made it from a table."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]


@dataclass(frozen=True)
class Feature:
    """One column of X (or y): a table's column as it is, its log, a power, or one level of a category."""

    column: str
    log: bool = False
    power: int = 1
    level: str | None = None
    date: bool = False  # the column holds dates, which count as days since 1970-01-01

    @property
    def name(self) -> str:
        if self.level is not None:
            return f"{self.column}={self.level}"
        base = f"log({self.column})" if self.log else self.column
        return base if self.power == 1 else f"{base}^{self.power}"


@dataclass(frozen=True)
class Encoding:
    """How a table's columns become X and y. A run keeps it, to predict from new rows."""

    features: tuple[Feature, ...]
    target: Feature
    levels: dict[str, tuple[str, ...]] = field(default_factory=dict)  # of each category, baseline first
    na: tuple[str, ...] = ()  # the user's own marks for a missing value
    classes: tuple[str, ...] = ()  # the two levels of a text target: y is 0 for the first, 1 for the second

    @property
    def names(self) -> list[str]:
        return [feature.name for feature in self.features]

    @property
    def columns(self) -> list[str]:
        """The table's columns that a prediction needs, in order."""
        return list(dict.fromkeys(feature.column for feature in self.features))

    @classmethod
    def from_json(cls, stored: dict[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`."""
        return cls(
            tuple(Feature(**feature) for feature in stored["features"]),
            Feature(**stored["target"]),
            {column: tuple(levels) for column, levels in stored["levels"].items()},
            tuple(stored["na"]),
            tuple(stored.get("classes", ())),
        )


@dataclass(frozen=True, eq=False)
class Dataset:
    name: str  # short, such as the file's stem
    X: Array  # (rows, features), all finite
    y: Array  # (rows,), all finite
    encoding: Encoding
    dropped_rows: int = 0
    notes: tuple[str, ...] = ()  # sentences: what was used, left out and dropped, and why
    truth: tuple[float, ...] | None = None  # (w…, b) that made synthetic data

    def __post_init__(self) -> None:
        # An (n, 1) target would broadcast against (n,) predictions into an (n, n) loss.
        if self.y.ndim != 1 or self.X.shape != (len(self.y), len(self.encoding.features)):
            raise ValueError(f"X must be (rows, features) and y (rows,), not {self.X.shape}, {self.y.shape}")
