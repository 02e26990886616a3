"""Write a run in which nothing trains: a graph alone, or what is known of a crash."""

from contextlib import closing
from dataclasses import replace
from pathlib import Path

from linreg_tb.graphs.simplify import Legible
from linreg_tb.runs import store
from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.runs.writer import EventWriter


def write_still_run(
    logdir: str | Path, stem: str, snapshot: Snapshot, legible: Legible | None = None
) -> Path:
    with store.new_run(logdir, stem) as path, closing(EventWriter(path)) as events:
        summary = replace(snapshot.summary, run=path.name)
        if legible:
            events.graphs(legible.display, legible.raw)
        events.snapshot(replace(snapshot, summary=summary))
        events.summary(summary)
        store.save(path, summary)
    return path
