"""What a lecture's code can use without importing it, be it on slides or in a notebook."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

from linreg_tb.core.dataset import Array
from linreg_tb.core.errors import InputError, unknown
from linreg_tb.runs import store
from linreg_tb.tables.loading import load_dataset
from linreg_tb.views.report import overlaid
from linreg_tb.views.results import Run

PANELS = ("fit", "surface", "curves", "weights", "graph", "source", "findings", "none")
USUAL_PANELS = "fit,surface,curves"


@dataclass(frozen=True)
class View:
    """What a block asks to have shown: runs, a tab of TensorBoard, and the keys of a link to it."""

    runs: tuple[Run, ...]
    tab: str
    keys: dict[str, str]

    @classmethod
    def of(cls, runs: tuple[Run, ...], tab: str, given: dict[str, object]) -> "View":
        """The Regression tab opens on the first run, with the others drawn beside it."""
        if not all(isinstance(each, Run) for each in runs):
            raise InputError("Pass each run by itself: show(a, b), or show(*runs) for a list.")
        keys = {key: _text(value) for key, value in given.items()}
        for panel in keys.get("panels", "").split(","):
            if panel and panel not in PANELS:
                raise unknown("panel", panel, PANELS)
        if tab == "linreg" and runs:
            keys = {**overlaid([each.name for each in runs]), **keys}
        return cls(runs, tab, keys)

    @property
    def keys_with_panels(self) -> dict[str, str]:
        """With no findings unless they are asked for: they might answer a later question."""
        return {"panels": USUAL_PANELS, **self.keys}


def _text(value: object) -> str:
    if isinstance(value, list | tuple):
        return ",".join(map(_text, value))
    return str(int(value) if isinstance(value, bool) else value)


def rows(table: Any, **options: Any) -> tuple[Array, Array]:
    """X and y of a file or a bundled set, as `fit` reads them."""
    data = load_dataset(table, None, **options)
    return data.X, data.y


def runs_made_since(made_before: int, logdir: Path) -> list[Run]:
    """This process's finished runs, without its first `made_before`."""
    runs = [Run.at(path, logdir) for path in store.made_here[made_before:] if path.exists()]
    return [run for run in runs if run.verdict != "running"]
