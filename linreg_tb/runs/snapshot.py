"""What the views need of a run, in float64, and its form in the event file. Writer and readers share it."""

import io
import json
import zipfile
import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.errors import InputError
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Trace
from linreg_tb.graphs.diagram import Diagram, Numbers
from linreg_tb.quadratic.bowl import Bowl
from linreg_tb.quadratic.moments import Moments
from linreg_tb.quadratic.problem import Problem
from linreg_tb.quadratic.scaling import Scaling
from linreg_tb.runs.summary import Summary

# Each tag holds one blob. A run that is still training writes them again and again: the last one counts.
PLUGIN = "linreg"
SUMMARY_TAG = "linreg/summary"  # the text of run.json: small, for lists of runs
SNAPSHOT_TAG = "linreg/snapshot"
SHOWN_ROWS = 1_500
SHOWN_CELLS = 100_000


@dataclass(frozen=True, eq=False)
class Snapshot:
    summary: Summary
    diagram: Diagram | None = None
    numbers: dict[int, Numbers] = field(default_factory=dict)  # on the graph's wires, by step
    graph_note: str = ""  # which rows those numbers are for
    arrays: dict[str, Array] = field(default_factory=dict)  # none in a run that holds only a graph

    @cached_property
    def settings(self) -> Settings:
        return Settings(**self.summary.settings)

    @cached_property
    def trace(self) -> Trace:
        if not self.arrays:
            raise InputError(f"Run {self.summary.run!r} holds only a graph.")
        return Trace(self.arrays["steps"].astype(np.int64), self.arrays["seen"], self.arrays["loss"])

    @property
    def loss_test(self) -> Array | None:
        return self.arrays.get("loss_test")

    @property
    def sample(self) -> Array:
        """Some of the training rows, as [X y] in the data's units."""
        return self.arrays["sample"]

    @property
    def sample_test(self) -> Array | None:
        return self.arrays.get("sample_test")

    @cached_property
    def bowl(self) -> Bowl:
        moments = Moments(self.summary.rows, self.arrays["mean"], self.arrays["factor"])
        return Bowl(moments, self.settings, Scaling(self.arrays["centre"], self.arrays["matrix"]))

    @property
    def history(self) -> dict[str, Array]:
        trace, names = self.trace, parameter_tags(self.summary.w)
        with np.errstate(all="ignore"):
            parameters = self.bowl.scaling.to_units(trace.seen)
        test = {} if self.loss_test is None else {"loss_test": self.loss_test}
        return {
            "step": self.arrays["steps"],
            "loss": trace.loss,
            **test,
            **dict(zip(names, parameters.T, strict=True)),
        }

    def to_bytes(self) -> bytes:
        diagram = self.diagram and self.diagram.to_json()
        with zipfile.ZipFile(blob := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("run.json", self.summary.to_json())
            graph = {"diagram": diagram, "numbers": self.numbers, "note": self.graph_note}
            archive.writestr("graph.json", json.dumps(graph))
            for name, array in self.arrays.items():
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, array)
        return blob.getvalue()

    @classmethod
    def from_bytes(cls, blob: bytes) -> Self:
        try:
            members = dict(np.load(io.BytesIO(blob), allow_pickle=False))
            summary = Summary.from_json(members.pop("run.json"))
            graph = json.loads(members.pop("graph.json"))
            numbers = {int(step): each for step, each in graph["numbers"].items()}
            diagram = graph["diagram"] and Diagram.from_json(graph["diagram"])
            return cls(summary, diagram, numbers, graph["note"], members)
        except InputError:
            raise
        except (EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError("This run's event file is damaged.") from error


def parameter_tags(features: Iterable[str]) -> list[str]:
    return [*(f"w/{name}" for name in features), "b"]


def arrays_of(problem: Problem, trace: Trace) -> dict[str, Array]:
    moments, scaling = problem.train.moments, problem.bowl.scaling
    arrays: dict[str, Any] = {"steps": trace.steps, "seen": trace.seen, "loss": trace.loss}
    arrays |= {
        "mean": moments.mean,
        "factor": moments.factor,
        "centre": scaling.centre,
        "matrix": scaling.matrix,
    }
    for name, part in (("sample", problem.train), ("sample_test", problem.test)):
        if part:
            shown = part.at_most(min(SHOWN_ROWS, SHOWN_CELLS // part.X.shape[1]))
            arrays[name] = np.column_stack([shown.X, shown.y])
    if problem.test:
        arrays["loss_test"] = problem.test_loss(trace.seen)
    return arrays
