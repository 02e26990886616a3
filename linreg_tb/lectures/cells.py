"""`show` and `link` for a lecture that was written as a notebook: the views appear below the cell."""

from pathlib import Path

from IPython import get_ipython
from IPython.display import display

from linreg_tb.lectures.names import View, rows, runs_made_since
from linreg_tb.runs import store
from linreg_tb.views.notebook import Runs, display_runs
from linreg_tb.views.results import Run

__all__ = ["link", "new_runs", "rows", "show"]

_cell = {"made_before": 0}
get_ipython().events.register("pre_run_cell", lambda *_: _cell.update(made_before=len(store.made_here)))


def new_runs() -> list[Run]:
    """Those that this cell has made."""
    return runs_made_since(_cell["made_before"], Path("logs"))


def show(*runs: Run, tab: str = "linreg", **keys: object) -> None:
    """The runs' results, and their views."""
    trained = [run for run in View.of(runs, tab, keys).runs if run.verdict]
    if trained:
        display(Runs(trained))
    link(*runs, tab=tab, **keys)


def link(*runs: Run, tab: str = "linreg", **keys: object) -> None:
    view = View.of(runs, tab, keys)
    if tab != "linreg":
        print(f"This view is in TensorBoard's tab {tab!r}. Open it with linreg_tb.board().")
    elif runs:
        display_runs([each.snapshot for each in runs], view.keys_with_panels)
