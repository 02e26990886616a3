"""What is amiss in the data themselves, however well descent goes."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array, Feature
from linreg_tb.core.finding import Finding, advised
from linreg_tb.core.limits import MAX_POLY
from linreg_tb.core.model import on_line
from linreg_tb.core.wording import listed, percent
from linreg_tb.models.squared import SquaredProblem
from linreg_tb.models.table_problem import TableRows
from linreg_tb.quadratic.least_squares import LeastSquares
from linreg_tb.quadratic.tuning import rounded

MISSING_MARKS = {-200, -100, -9, 99, -99, 999, -999, 9999, -9999, 99999, -99999}


def data_findings(problem: SquaredProblem) -> list[Finding]:
    if problem.settings.own_loop:
        return []  # each cure is an option for reading a table
    return [*_redundancy(problem), *(list(_missing_marks(problem)) or _curvature(problem))]


def badly_scaled(problem: SquaredProblem) -> list[str]:
    """The features whose units alone would make a narrow valley, worst first."""
    moments, exact = problem.train.moments, problem.bowl.exact
    with np.errstate(all="ignore"):
        alone = np.where(exact.varies, (moments.rms[:-1] ** 2 + 1) ** 2 / moments.std[:-1] ** 2, 0)
    worst = [j for j in np.argsort(-alone) if alone[j] > max(30, alone.max() ** 0.5)]
    return [problem.data.encoding.names[j] for j in worst]


def entangled(problem: SquaredProblem) -> list[str]:
    """The features that make up the direction in which the data vary least."""
    share = np.abs(problem.bowl.exact.axes[-1])
    count = max(2, int(np.sum(share > share.max() / 3)))
    return [problem.data.encoding.names[j] for j in np.argsort(-share)[:count]]


def _redundancy(problem: SquaredProblem) -> Iterator[Finding]:
    exact, features = problem.bowl.exact, problem.data.encoding.features
    typical = np.median(exact.spread[exact.varies]) if exact.varies.any() else 1.0
    ridge = {"l2": rounded(0.01 * problem.bowl.weight * max(typical**2, 1e-300))}

    def leave_out(involved: list[Feature]) -> dict[str, Any]:
        columns = dict.fromkeys(feature.column for feature in involved)
        whole = all(feature in involved for feature in features if feature.column in columns)
        others = len(columns) < len(problem.data.encoding.columns)
        return {"drop": list(columns)} if whole and others else ridge

    constant = [feature for feature, varies in zip(features, exact.varies, strict=True) if not varies]
    if constant and not problem.settings.l2:
        verb = "changes" if len(constant) == 1 else "change"
        cause = f"{listed([feature.name for feature in constant])} never {verb}, and can explain nothing"
        yield advised("constant-feature", "remark", cause, leave_out(constant))
    if exact.rank == exact.varies.sum():
        return
    if len(features) + exact.intercept > problem.rows:
        yield advised(
            "too-few-rows",
            "remark",
            f"There are more parameters ({len(features) + exact.intercept}) than rows ({problem.rows}), "
            "so many answers fit equally well and none can be trusted",
            ridge,
        )
        return
    # A feature that lies wholly within the data's span has a full unit of it.
    collinear = [
        features[j] for j in np.flatnonzero(exact.varies & (np.sum(exact.axes**2, axis=0) < 1 - 1e-9))
    ]
    single = exact.rank == exact.varies.sum() - 1
    yield advised(
        "collinear",
        "remark",
        f"{listed([feature.name for feature in collinear])} are collinear: one follows from the rest, "
        "so the data cannot tell their weights apart",
        leave_out(collinear[-1:]) if single else ridge,
    )


def _missing_marks(problem: SquaredProblem) -> Iterator[Finding]:
    """A code such as −999 stands for a gap in many files. It shows as a crowd far from all other values."""
    sample, encoding = problem.train.sample, problem.data.encoding
    for feature, column in zip((encoding.target, *encoding.features), (sample.y, *sample.X.T), strict=True):
        for mark in MISSING_MARKS.intersection((column.min(), column.max())):
            rest = column[column != mark]
            apart = len(np.unique(rest)) > 10 and np.abs(rest - mark).min() > np.ptp(rest)
            if apart and len(column) - len(rest) > 1 and feature.name == feature.column:
                share = percent(1 - len(rest) / len(column))
                cause = f"{feature.name} is {mark:g} in {share} of the rows, far from all its other values"
                cause += ", which looks like a mark for a missing one"
                yield advised("bad-data", "remark", cause, {"na": f"{mark:g}"})
                return


def _curvature(problem: SquaredProblem) -> Iterator[Finding]:
    """Try a log and higher powers of each column on a sample, and report the one that mends most."""
    sample, features = problem.train.sample, problem.data.encoding.features
    exact = LeastSquares(sample.moments, problem.settings.intercept)
    spare_rows = len(sample.y) - exact.rank - 3
    before = float(sample.moments.mse(exact.optimum))
    bases = [
        j
        for j, feature in enumerate(features)
        if feature.level is None and feature.power == 1 and exact.varies[j]
    ]
    if not bases or spare_rows < 4 or before <= 1e-12 * sample.moments.rms[-1] ** 2:
        return
    basis = exact.scaling("whiten").apply(sample.X)
    basis = np.column_stack([basis, np.full(len(basis), float(exact.intercept))])
    residual = on_line(sample.X, exact.optimum) - sample.y

    # By how much would the next power of each column, and the one after, lower the loss?
    degree = max(feature.power for feature in features)
    x = (sample.X[:, bases] - sample.moments.mean[bases]) / sample.moments.std[bases].clip(1e-100)
    first = _unexplained(x ** (degree + 1), basis)
    second = _unexplained(x ** (degree + 2), basis)
    second = _normalised(second - first * np.mean(first * second, axis=0))
    gains = (
        np.cumsum([(residual @ column / len(residual)) ** 2 for column in (first, second)], axis=0) / before
    )
    best = int(gains[1].argmax())
    extra = 1 if gains[0, best] > gains[1, best] / 2 else 2
    gain, feature = float(gains[extra - 1, best]), features[bases[best]]
    if gain < 0.1 or gain * spare_rows < 20 * (1 - gain) or degree + extra > MAX_POLY:
        return  # too small to matter, or within chance
    cure: dict[str, Any] = {"poly": degree + extra}

    if not feature.log and degree == 1 and problem.train.X[:, bases[best]].min() > 0:
        X = sample.X.copy()
        X[:, bases[best]] = np.log(X[:, bases[best]])
        moments = TableRows(X, sample.y).moments
        log_gain = 1 - float(moments.mse(LeastSquares(moments, exact.intercept).optimum)) / before
        if log_gain > 0.8 * gain:  # it is the simpler model
            gain, cure = log_gain, {"log": feature.column}
    bend = f"The residuals bend with {feature.name}"
    yield advised(
        "no-nonlinearity", "remark", f"{bend}, and a curve would remove {percent(gain)} of the loss", cure
    )


def _unexplained(columns: Array, basis: Array) -> Array:
    """What an orthonormal basis leaves of each column."""
    columns = _normalised(columns)
    return _normalised(columns - basis @ (basis.T @ columns / len(basis)))


def _normalised(columns: Array) -> Array:
    size = np.sqrt(np.mean(columns**2, axis=0))
    return columns / np.where(size > 1e-6, size, np.inf)
