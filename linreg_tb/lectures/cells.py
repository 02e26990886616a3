"""`show` and `link` for a lecture that was written as a notebook: the views appear below the cell."""

import time
from pathlib import Path

from IPython import get_ipython
from IPython.display import display

from linreg_tb.lectures.names import View, made_since, rows
from linreg_tb.views.notebook import Runs, display_runs
from linreg_tb.views.results import Run

__all__ = ["link", "new_runs", "rows", "show"]

_cells_began = [time.time()]
get_ipython().events.register("pre_run_cell", lambda *_: _cells_began.append(time.time()))


def new_runs() -> list[Run]:
    """Those that this cell has made."""
    return made_since(_cells_began[-1], Path("logs"))


def show(*runs: Run, tab: str = "linreg", **keys: object) -> None:
    """The runs' results, and their views."""
    if trained := [each for each in View.of(runs, tab, keys).runs if each.verdict]:
        display(Runs(trained))
    link(*runs, tab=tab, **keys)


def link(*runs: Run, tab: str = "linreg", **keys: object) -> None:
    view = View.of(runs, tab, keys)
    if tab != "linreg":
        print(f"This view is in TensorBoard's tab {tab!r}. Open it with linreg_tb.board().")
    elif runs:
        display_runs([each.snapshot for each in runs], view.keys_in_class)
