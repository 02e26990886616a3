"""Train one run, or log one graph. Input is checked before TensorFlow is imported."""

import time
from pathlib import Path
from typing import Any, Unpack

from linreg_tb.core.files import check_name, slug
from linreg_tb.core.settings import FitOptions, checked, separated
from linreg_tb.models.problems import problem_of
from linreg_tb.models.table_problem import TableProblem
from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.runs.summary import Summary
from linreg_tb.tables.loading import load_dataset
from linreg_tb.train.tutorials import TUTORIALS, tutorial_options
from linreg_tb.views.results import Run


def run(
    variant: str, *, logdir: str | Path = "logs", name: str | None = None, **options: Unpack[FitOptions]
) -> Run:
    """Train a variant on its tutorial's data, with its tutorial's settings unless `options` say otherwise."""
    given = tutorial_options(checked({**separated(options)[1], "variant": str(variant)}))
    return fit(TUTORIALS[variant].data, logdir=logdir, name=name or variant, **{**options, **given})


def fit(
    X: Any,
    y: Any = None,
    *,
    variant: str | None = None,
    logdir: str | Path = "logs",
    name: str | None = None,
    **options: Unpack[FitOptions],
) -> Run:
    """Train on arrays `X` and `y`, or on a table `X`: a file, a frame, or a bundled set's name.

    With no training options, descent reaches the optimum.
    """
    check_name(name)
    table, training = separated(options)
    given = checked({**training, "variant": variant})
    data = load_dataset(X, y, **table)
    return train(problem_of(data, given), logdir, name or slug(data.name))


def train(problem: TableProblem, logdir: str | Path, stem: str) -> Run:
    from linreg_tb.train import experiment

    return Run.at(experiment.train(problem, Path(logdir), stem))


def write_graph(
    thing: Any, *example_inputs: Any, logdir: str | Path = "logs", name: str | None = None
) -> Run:
    """Log the graph of a function, a tf.Module, a v1 Graph or a Keras model, both legible and as traced."""
    from linreg_tb.graphs.capture import capture
    from linreg_tb.graphs.simplify import simplify
    from linreg_tb.runs.still import write_still_run

    legible = simplify(capture(thing, *example_inputs))
    own_name = getattr(thing, "__name__", None) or getattr(thing, "name", "graph")
    snapshot = Snapshot(Summary(run="", created=time.time(), variant="graph"), legible.diagram)
    return Run.at(write_still_run(logdir, name or slug(own_name), snapshot, legible))
