"""How the runs of a sweep compare."""

import math
from collections.abc import Iterable, Sequence

from linreg_tb.views.results import Run


def same_aim(runs: Iterable[Run]) -> bool:
    """Whether the runs descend one loss, of one model on the same rows, and so differ only in their paths."""
    names = ("loss", "delta", "l1", "l2", "hidden", "activation", "intercept", "patience")
    aims = [(run.fingerprint, list(run.w), [run.settings.get(name) for name in names]) for run in runs]
    return all(aim == aims[0] for aim in aims)


def shared_score(runs: Sequence[Run]) -> str:
    """The score by which runs of different aims compare: none of them has the others' loss."""
    losses = {run.settings["loss"] for run in runs}
    if "logistic" in losses:
        return "loss" if len(losses) == 1 else ""
    return "mae" if losses & {"mae", "huber"} else "mse"


def score_of(run: Run, score: str, test: bool) -> float:
    """With no penalty. NaN if the run has none."""
    if test:
        return math.nan if run.test.get(score) is None else float(run.test[score])
    return run.loss - run.penalty if score == "loss" else getattr(run, score, math.nan)


def ranked(runs: Iterable[Run]) -> list[Run]:
    """Paths to one optimum: the quickest first, then the closest. Different models: the least error first."""
    runs = list(runs)
    one_aim, score, tested = same_aim(runs), shared_score(runs), all(run.test for run in runs)

    def place(run: Run) -> tuple[int, float, float]:
        if run.verdict in ("erratic", "diverged"):  # where such a run happens to end says nothing
            return 2 if run.verdict == "erratic" else 3, run.lr, 0
        if not one_aim:
            return 0, score_of(run, score, tested) if score else 0, 0
        return (0, run.steps, run.gap) if run.verdict == "converged" else (1, run.loss, run.gap)

    return sorted(runs, key=place)
