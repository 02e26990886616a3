"""A watched script's training, as the recorder and the diagnosis take it."""

import math
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import asdict, replace
from functools import cached_property
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array, Encoding, Feature
from linreg_tb.core.landscape import Landscape
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Trace
from linreg_tb.core.training import (
    SMALL_PARAMETER,
    Rows,
    Training,
    confusion_of,
    fingerprint,
    line_tags,
    named_line,
    number_scores,
    small_values,
)
from linreg_tb.diagnosis.scripts.anatomy import Anatomy
from linreg_tb.graphs.feeding import Arrays, at_most, length
from linreg_tb.graphs.landscape import GraphLandscape
from linreg_tb.graphs.ops import Op
from linreg_tb.graphs.replay import ReplayError
from linreg_tb.graphs.roles import dropouts
from linreg_tb.quadratic.bowl import Bowl
from linreg_tb.watching.replaying import recognising
from linreg_tb.watching.replaying.pool import row_hashes

LOSS_COST = 1e7  # multiply-adds for the loss at one step, beyond which a sample of the rows stands for all
FEWEST_ROWS = 500
MOST_PRECISE = 2_000  # parameters: a larger model is replayed in its own type only
MOST_HISTOGRAMS = 24  # parameters that have their own
MOST_CONFUSED = 20  # classes in a confusion table


class Replayed(Training):
    def __init__(
        self, whole: GraphLandscape, all_rows_seen: bool, name: str, settings: Settings, features: list[str]
    ) -> None:
        """`features` are a caller's own names for the columns of X."""
        self.whole, self.all_rows_seen, self.name, self.settings = whole, all_rows_seen, name, settings
        self.graph = whole.on(at_most(whole.table, max(FEWEST_ROWS, int(LOSS_COST / whole.cost_of_a_row))))
        self.graph.loss(whole.somewhere)  # which raises if it cannot be replayed
        self.precise = _in_float64(whole) if whole.layout.size <= MOST_PRECISE else whole
        self.notes: list[str] = []
        self.reported: dict[str, dict[int, float]] = {"loss_test": {}, "lr": {}}  # curves, by step
        self.test, self._test_rows = None, 0
        self._test_graph: GraphLandscape | None = None
        self._labels = np.empty(0)  # of each class, in the script's own numbers
        self.train = self._rows(whole.table, first=True)
        self.features = features if self.train and len(features) == self.train.X.shape[1] else []
        self._remembered: dict[tuple[str, bytes], Any] = {}

    @property
    def landscape(self) -> Landscape:
        return self.bowl or self.graph

    @property
    def bowl(self) -> Bowl | None:
        return self._bowl if self.all_rows_seen else None

    @property
    def classes(self) -> int:
        return len(self._labels)

    def has_seen(self, batch: Arrays[Op]) -> bool:
        hashes = row_hashes(self.whole.row_layout.rows_of(batch))
        return np.array_equal(self._hashes.take(np.searchsorted(self._hashes, hashes), mode="clip"), hashes)

    def take_test_rows(self, graph: GraphLandscape, batches: list[Arrays[Op]]) -> None:
        table = graph.row_layout.joined(batches)
        self.test, self._test_rows = self._rows(table), length(table)
        self._test_graph = graph.on(at_most(table, max(FEWEST_ROWS, self.graph.rows)))
        self._remembered = {key: value for key, value in self._remembered.items() if key[0] != "test"}

    def curves(self, trace: Trace) -> dict[str, Array]:
        curves = {
            tag: np.array([values.get(step, np.nan) for step in trace.steps.tolist()])
            for tag, values in self.reported.items()
            if len(set(values.values())) >= (2 if tag == "lr" else 1)  # a constant rate needs no curve
        }
        if self._test_graph and "loss_test" not in curves:
            curves["loss_test"] = self._at_each("test", self._test_graph.loss, trace.parameters)
        return curves

    def line(self, path: Array) -> Array | None:
        return self._at_each("line", self._line, path) if self._line else None

    def scalars(self, path: Array) -> dict[str, Array]:
        if self.features and (line := self.line(path)) is not None:
            return dict(zip(line_tags(self.features), line.T, strict=True))
        reserved = ("loss", "loss_test", "lr", "step")
        return {
            f"{tag} (parameter)" if tag in reserved else tag: each
            for tag, each in super().scalars(path).items()
        }

    def distributions(self, theta: Array) -> dict[str, Array]:
        layout, samples = self.graph.layout, {"weights": theta}
        with suppress(ReplayError):
            samples["gradients"] = self._rough.gradient(theta)
        large = [name for name, shape in layout.shapes.items() if math.prod(shape) > SMALL_PARAMETER // 2]
        for kind, values in list(samples.items()) if len(layout.shapes) > 1 else ():
            parts = layout.split(values)
            samples |= {f"{kind}/{name}": parts[name] for name in large[:MOST_HISTOGRAMS]}
        if self.train and not self.classes:
            some = self.train.at_most(self._rough.rows)
            samples["residuals"] = self.graph.predict(theta, some.X) - some.y
        # TensorBoard fails on a tag that is both a scalar's and a histogram's.
        return {f"all {tag}" if tag in layout.shapes else tag: each for tag, each in samples.items()}

    def arrays(self) -> dict[str, Array]:
        bowl = self.bowl
        return dict(design=bowl.design, target=bowl.target, floor=np.array(bowl.floor)) if bowl else {}

    def results(self, theta: Array, verdict: str) -> dict[str, Any]:
        layout, table = self.graph.layout, self.whole.table
        results: dict[str, Any] = dict(
            data=self.name,
            rows=length(table),
            test_rows=self._test_rows,
            loss_name=self._loss_name(theta),
            parameters=small_values(layout.split(theta)),
            notes=[*self._notes_on_the_loss(), *self.notes],
            fingerprint=fingerprint(self._hashes) if table else "",
        )
        if self.train:
            results |= dict(target=self._encoding.target.name, encoding=asdict(self._encoding))
            if verdict != "running":
                results |= self._scores(theta, self.train) | {"test": self._scores(theta, self.test)}
        if self._line:
            results |= named_line(self._encoding.names, self._line(theta))
        if bowl := self.bowl:
            best = bowl.nearest(theta) if verdict != "diverged" else bowl.optimum
            exact = {"parameters": small_values(layout.split(best)), "loss": bowl.least_loss}
            if self._line:
                exact |= named_line(self._encoding.names, self._line(best))
                exact["mse"] = self._scores(best, self.train).get("mse", math.nan)
            results |= dict(exact=exact, condition_number=bowl.condition_number)
        return results

    def _notes_on_the_loss(self) -> list[str]:
        notes, rows = [], length(self.whole.table)
        if not self.all_rows_seen and rows:
            notes.append(
                f"The loss is over the first {rows:,} rows that the script trained on, not all of them."
            )
        if not self.bowl and self.graph.rows < rows:
            notes.append(
                f"To save time, the loss curve is over {self.graph.rows:,} of the {rows:,} training rows."
            )
        if self.settings.batch_size and self.graph.grows_with_rows:
            notes.append(
                f"The loss is a sum, so it is shown for an average batch of {self.settings.batch_size:,}."
            )
        if rows and not self.train:
            notes.append(
                "The fit is not drawn: the loss has no single number or class to predict for each row."
            )
        return notes

    def _scores(self, theta: Array, rows: Rows | None) -> dict[str, Any]:
        if not rows:
            return {}
        guess = self.precise.predict(theta, rows.X)
        if not self.classes:
            return number_scores(float(np.mean((guess - rows.y) ** 2)), float(rows.y.var()))
        if not np.isfinite(guess).all():
            return {}
        chosen = guess.argmax(axis=1) if guess.ndim > 1 else guess > 0.5
        confusion = (
            confusion_of(rows.y, chosen, self.classes).tolist() if self.classes <= MOST_CONFUSED else []
        )
        return {"accuracy": float(np.mean(chosen == rows.y)), "confusion": confusion}

    def _rows(self, table: Arrays[Op], first: bool = False) -> Rows | None:
        """As a table of X and y, where the model has such a thing."""
        graph, roles = self.whole, self.whole.roles
        if not (roles and roles.features and table) or not (first or self.train):
            return None
        with suppress(ReplayError, ValueError):
            X = np.column_stack([table[op].reshape(length(table), -1) for op in roles.features]).astype(float)
            y = self._anatomy.as_given(graph.over_rows(self._anatomy.target, graph.somewhere, table))
            y = y.astype(float)
            guess = graph.predict(graph.somewhere, X[:2])
            if y.shape[1] > 1 and roles.scale != "value" and np.allclose(y.sum(axis=1), 1):
                y = y.argmax(axis=1)[:, None].astype(float)
            if first and roles.scale != "value":
                self._labels = np.unique(y) if guess.ndim == 1 else np.arange(guess.shape[1], dtype=float)
                if guess.ndim == 1 and (len(self._labels) != 2 or not np.isfinite(self._labels).all()):
                    self._labels = np.empty(0)
            if self.classes:
                known = y.shape[1] == 1 and np.isin(y, self._labels).all()
                return Rows(X, np.searchsorted(self._labels, y[:, 0]).astype(float)) if known else None
            return Rows(X, y[:, 0]) if y.shape[1] == guess.ndim == 1 else None
        return None

    def _at_each(self, what: str, function: Callable[[Array], Any], path: Array) -> Array:
        """A live run asks again and again for the same steps."""
        keys = [(what, theta[:: 1 + len(theta) // 200].tobytes()) for theta in path]
        for key, theta in zip(keys, path, strict=True):
            if key not in self._remembered:
                self._remembered[key] = function(theta)
        return np.array([self._remembered[key] for key in keys])

    @cached_property
    def _encoding(self) -> Encoding:
        roles, table = self.whole.roles, self.whole.table
        assert roles
        names = self.features or [
            name for op in roles.features for name in _columns(op, table, len(roles.features))
        ]
        target = (
            roles.labels[0].title
            if self.classes or roles.target.op in roles.labels
            else f"f({roles.labels[0].title})"
        )
        classes = tuple(f"{label:g}" for label in self._labels)
        return Encoding(tuple(map(Feature, names)), Feature(target), classes=classes)

    @cached_property
    def _bowl(self) -> Bowl | None:
        covered = self.precise.rows >= length(self.whole.table)
        with suppress(ReplayError):
            if covered and (bowl := recognising.as_bowl(self.precise)):
                bowl.gain = self.settings.gain
                return bowl
        return None

    @cached_property
    def _line(self) -> Callable[[Array], Array] | None:
        with suppress(ReplayError):
            return recognising.as_line(self.precise, self.train.X, self.classes) if self.train else None
        return None

    def _loss_name(self, theta: Array) -> str:
        with suppress(ReplayError, ValueError):
            name = recognising.loss_name(self.precise, self._anatomy, theta) if self.whole.roles else ""
            return f"{name} with dropout" if name and dropouts(self.whole.flow) else name
        return ""

    @cached_property
    def _anatomy(self) -> Anatomy:
        return Anatomy(self.whole)

    @cached_property
    def _rough(self) -> GraphLandscape:
        return self.graph.rough()

    @cached_property
    def _hashes(self) -> Any:
        return np.sort(row_hashes(self.whole.table))


def _in_float64(graph: GraphLandscape) -> GraphLandscape:
    """Where every op has a kernel for that."""
    precise = replace(graph, precise=True)
    with suppress(ReplayError):
        precise.gradient(precise.somewhere)
        return precise
    return graph


def _columns(op: Op, table: Mapping[Op, Any], inputs: int) -> list[str]:
    count, stem = table[op][0].size, "x" if inputs == 1 else f"{op.title}_"
    return [op.title] if count == 1 else [f"{stem}{number}" for number in range(1, count + 1)]
