"""What the views need of a run, in float64, and its form in the event file. Writer and readers share it."""

import io
import json
import zipfile
import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, Self

import numpy as np
import orjson

from linreg_tb.core.dataset import Array
from linreg_tb.core.errors import InputError
from linreg_tb.core.landscape import Layout
from linreg_tb.core.model import Model
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Trace
from linreg_tb.core.training import line_tags
from linreg_tb.graphs.diagram import Diagram, Numbers
from linreg_tb.quadratic.bowl import Bowl
from linreg_tb.quadratic.moments import Moments
from linreg_tb.quadratic.scaling import NetworkScaling, Scaling
from linreg_tb.quadratic.table_bowl import TableBowl
from linreg_tb.quadratic.uncertainty import Uncertainty
from linreg_tb.runs.summary import Summary

# Each tag holds one blob. Of several, the last one counts.
PLUGIN = "linreg"
SUMMARY_TAG = "linreg/summary"  # the text of run.json: small, for lists of runs
SNAPSHOT_TAG = "linreg/snapshot"


@dataclass(frozen=True, eq=False)
class Snapshot:
    summary: Summary
    diagram: Diagram | None = None
    numbers: dict[int, Numbers] = field(default_factory=dict)  # on the graph's wires, by step
    graph_note: str = ""  # which rows those numbers are for
    arrays: dict[str, Array] = field(default_factory=dict)  # none in a run that holds only a graph
    layout: Layout = field(default_factory=lambda: Layout({}))
    tags: list[str] = field(default_factory=list)  # of the parameters that have a curve
    source: dict[str, str] | None = None  # a watched script's `name` and `text`

    @cached_property
    def settings(self) -> Settings:
        return Settings(**self.summary.settings)

    @cached_property
    def trace(self) -> Trace:
        if not self.arrays:
            raise InputError(f"Run {self.summary.run!r} holds only a graph.")
        steps = self.arrays["steps"].astype(np.int64)
        return Trace(steps, self.arrays.get("parameters", np.empty((len(steps), 0))), self.arrays["loss"])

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
    def bowl(self) -> Bowl | None:
        """The exact landscape, where the loss is quadratic. That of a table's own run is a `TableBowl`."""
        arrays = self.arrays
        if "factor" in arrays:
            moments = Moments(self.summary.rows, arrays["mean"], arrays["factor"])
            return TableBowl(moments, self.settings, Scaling(arrays["centre"], arrays["matrix"]))
        if "design" in arrays:
            bowl = Bowl(self.layout, arrays["design"], arrays["target"], float(arrays["floor"]))
            bowl.gain = self.settings.gain
            return bowl
        return None

    @cached_property
    def uncertainty(self) -> Uncertainty | None:
        """For least squares and logistic fits with no penalty."""
        if isinstance(self.bowl, TableBowl) and not self.settings.l2:
            return Uncertainty.of_least_squares(self.bowl.exact)
        return Uncertainty.from_arrays(self.arrays)

    @cached_property
    def model(self) -> Model | None:
        """The run's result, in the data's units, if it is a line or one of the kit's networks."""
        arrays, settings = self.arrays, self.settings
        if "result" not in arrays:
            return self.summary.line_model
        scaling = NetworkScaling(Scaling(arrays["centre"], arrays["matrix"]), *arrays["target_scaling"])
        parameters = self.layout.split(scaling.to_units(self.layout, arrays["result"]))
        return Model(parameters, settings.activation, settings.loss == "logistic")

    @cached_property
    def line(self) -> Array | None:
        """(w…, b) in the data's units at each logged step, where the model is linear in its features."""
        if "line" in self.arrays or not isinstance(self.bowl, TableBowl):
            return self.arrays.get("line")
        with np.errstate(all="ignore"):
            return self.bowl.scaling.to_units(self.trace.parameters)

    @property
    def history(self) -> dict[str, Array]:
        curves: dict[str, Array] = {
            name: self.arrays[name] for name in ("loss_train", "loss_test", "lr") if name in self.arrays
        }
        loss, scalars = self.trace.loss, self.arrays.get("scalars", self.line)
        named = {} if scalars is None else dict(zip(self.tags, scalars.T, strict=True))
        return {"step": self.arrays["steps"], "loss": loss, **curves, **named}

    def to_bytes(self) -> bytes:
        with zipfile.ZipFile(blob := io.BytesIO(), "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            archive.writestr("run.json", self.summary.to_json())
            graph = {"diagram": self.diagram, "numbers": self.numbers, "note": self.graph_note}
            # These many numbers take `json` ten times as long.
            archive.writestr("graph.json", orjson.dumps(graph, list, orjson.OPT_NON_STR_KEYS))
            model = {"shapes": self.layout.shapes, "tags": self.tags, "source": self.source}
            archive.writestr("model.json", json.dumps(model))
            for name, array in self.arrays.items():
                # The many predictions are rounded already, and would hardly shrink.
                archive.compression = (
                    zipfile.ZIP_STORED if array.dtype == np.float32 else zipfile.ZIP_DEFLATED
                )
                with archive.open(f"{name}.npy", "w") as member:
                    np.save(member, array)
        return blob.getvalue()

    @classmethod
    def from_bytes(cls, blob: bytes, with_graph: bool = True) -> Self:
        """The graph's numbers take longest to read."""
        try:
            members = dict(np.load(io.BytesIO(blob), allow_pickle=False))
            summary = Summary.from_json(members.pop("run.json"))
            if "seen" in members:  # as format 1 called them
                members["parameters"] = members.pop("seen")
            text = members.pop("graph.json")
            graph = orjson.loads(text) if with_graph else {"diagram": None, "numbers": {}, "note": ""}
            numbers = {int(step): each for step, each in graph["numbers"].items()}
            diagram = graph["diagram"] and Diagram.from_json(graph["diagram"])
            model = json.loads(members.pop("model.json")) if "model.json" in members else _a_line(summary)
            layout = Layout({name: tuple(shape) for name, shape in model["shapes"].items()})
            return cls(
                summary, diagram, numbers, graph["note"], members, layout, model["tags"], model["source"]
            )
        except InputError:
            raise
        except (EOFError, KeyError, TypeError, ValueError, zipfile.BadZipFile, zlib.error) as error:
            raise InputError("This run's event file is damaged.") from error


def _a_line(summary: Summary) -> dict[str, Any]:
    """The only model of format 1, which therefore did not describe it."""
    return {"shapes": {"w": [len(summary.w)], "b": []}, "tags": line_tags(summary.w), "source": None}
