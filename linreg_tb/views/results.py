"""A stored run, and what can be done with it. Only a SavedModel needs TensorFlow."""

import math
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

import numpy as np

from linreg_tb.core.dataset import Array, Encoding
from linreg_tb.core.errors import InputError
from linreg_tb.core.model import Model
from linreg_tb.core.wording import equation
from linreg_tb.runs import store
from linreg_tb.runs.summary import Summary

if TYPE_CHECKING:
    from linreg_tb.runs.snapshot import Snapshot


@dataclass(frozen=True, kw_only=True, repr=False)
class Run(Summary):
    path: Path

    @classmethod
    def at(cls, path: Path, logdir: str | Path | None = None) -> Self:
        name = store.name_in(logdir or path.parent, path)
        return cls(**vars(replace(store.read(path), run=name)), path=path)

    @property
    def name(self) -> str:
        return self.run

    @cached_property
    def snapshot(self) -> "Snapshot":
        from linreg_tb.runs.reader import read_snapshot

        stored = read_snapshot(self.path)  # a killed run's events say for ever that it is running
        return replace(stored, summary=replace(stored.summary, verdict=self.verdict))

    @property
    def history(self) -> dict[str, Array]:
        """`step`, `loss`, `loss_test`, `w/<feature>` and `b` at each logged step, in the data's units."""
        return self.snapshot.history

    @property
    def recipe(self) -> Encoding:
        """How to turn a table's columns into this model's features, if it is fit to predict."""
        if not self.verdict:
            raise InputError(f"Run {self.run!r} holds only a graph, so it cannot predict.")
        if not (self.w or self.settings.get("hidden")):
            raise InputError(f"Run {self.run!r} has stored no model, so it cannot predict.")
        if self.verdict == "diverged":
            raise InputError(f"Run {self.run!r} diverged, so its predictions would mean nothing.")
        return Encoding.from_json(self.encoding)

    @cached_property
    def model(self) -> Model:
        model = self.line_model or self.snapshot.model  # a line needs no more than `run.json`
        assert model
        return model

    def predict(self, rows: Any, **layout: Any) -> Array:
        """From a number, a list, an array, a dict, a frame or a file, in the data's own units.

        A logistic fit gives the probability of its second class.
        `layout` takes `sheet`, `skip_rows`, `encoding` and `day_first`, as `fit` does.
        """
        return self.predict_encoded(self._encoded(rows, layout))

    def classify(self, rows: Any, **layout: Any) -> list[str | None]:
        """The likelier class of each row, by its name."""
        return self.likelier(self.predict(rows, **layout))

    def interval(self, rows: Any, *, of_line: bool = False, **layout: Any) -> Array:
        """(rows, 2): the 95% interval of a new row's value, or with `of_line`, of the true line.

        A logistic fit's is for the probability.
        """
        return self.interval_encoded(self._encoded(rows, layout), of_line)

    def predict_encoded(self, X: Array) -> Array:
        return self._in_own_units(self.model.predict(X))

    def interval_encoded(self, X: Array, of_line: bool = False) -> Array:
        if not (uncertainty := self.snapshot.uncertainty):
            raise InputError(
                f"Run {self.run!r} has no intervals. They are known for a least-squares or logistic fit "
                "with no penalty and no hidden layer, that has an optimum and more rows than weights."
            )
        return self._in_own_units(np.column_stack(uncertainty.band(X, new_row=not of_line)))

    def likelier(self, probabilities: Array) -> list[str | None]:
        if not self.model.logistic:
            raise InputError(f"Run {self.run!r} predicts numbers. For classes, train with --loss logistic.")
        classes = self.recipe.classes or ("0", "1")
        return [None if math.isnan(each) else classes[each > 0.5] for each in probabilities.tolist()]

    def _encoded(self, rows: Any, layout: dict[str, Any]) -> Array:
        from linreg_tb.tables.predicting import encode_table

        return encode_table(self.recipe, rows, **layout)

    def _in_own_units(self, values: Array) -> Array:
        return np.exp(values) if self.recipe.target.log else values

    def export(self, path: str | Path, *, saved_model: bool = False, force: bool = False) -> None:
        """An .html report, a .csv of the descent, or a SavedModel directory.

        Without `force`, only what the kit itself wrote is replaced.
        """
        from linreg_tb.runs import csv_files, exports

        path = Path(path).expanduser()
        if saved_model:
            from linreg_tb.runs.saved_model import write_saved_model

            write_saved_model(self.recipe, self.model, path, force)
        elif path.suffix.lower() == ".csv":
            exports.write_file(path, csv_files.as_csv(self.history), force)
        elif path.suffix.lower() in (".html", ".htm"):
            exports.write_file(path, self._report().encode(), force)
        else:
            raise InputError(f"{path} must end in .html or .csv. For a SavedModel, add --saved-model.")

    def save_graph(
        self, path: str | Path, *, step: int | None = None, raw: bool = False, force: bool = False
    ) -> None:
        """As .svg, .png, .dot or .pbtxt. With `step`, that step's numbers stand on the wires."""
        from linreg_tb.runs import exports

        path = Path(path).expanduser()
        exports.write_file(path, exports.graph_file(self.path, path.suffix.lower()[1:], step, raw), force)

    def __repr__(self) -> str:
        left = f"log-odds of {self.target}" if self.gives_log_odds else self.target
        model = f", {equation(left, self.w, self.b)}" if self.w else ""
        return f"<Run {self.run}: {self.headline.lower()}{model}>"

    def _repr_html_(self) -> str:
        """Whole by itself. IPython takes the next method, whose outputs share what they can."""
        from linreg_tb.views.notebook import runs_html

        return runs_html([self.snapshot])

    def _ipython_display_(self) -> None:
        from linreg_tb.views.notebook import display_runs

        display_runs([self.snapshot], text=repr(self))

    def _report(self) -> str:
        from linreg_tb.views.report import report_html

        return report_html(self.snapshot)


def load(run: str | Path = "latest", *, logdir: str | Path = "logs") -> Run:
    """A run by its name, by the start of its name, as `latest`, or by its path."""
    return Run.at(store.find(logdir, str(run)), logdir)
