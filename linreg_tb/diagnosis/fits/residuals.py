"""How far a fitted line can be trusted: remarks on its residuals, its weights and its target."""

from collections.abc import Iterator

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.finding import Finding, advised
from linreg_tb.core.model import Model, on_line
from linreg_tb.core.settings import SQUARED
from linreg_tb.core.wording import listed, number
from linreg_tb.diagnosis.fits.data_findings import data_findings
from linreg_tb.models.optimum import robust_spread
from linreg_tb.models.squared import SquaredProblem
from linreg_tb.models.table_problem import TableProblem, TableRows
from linreg_tb.quadratic.least_squares import LeastSquares

GROSS = 6  # robust spreads from the line: with normal noise, one row in 500 million
FEW = 0.2  # of the rows
FAN = 1.6  # times as wide at one end
SPARE_ROWS = 6  # beyond two for each parameter: with fewer, residuals say nothing


def line_findings(problem: TableProblem) -> list[Finding]:
    settings = problem.settings
    question = ("line findings", settings.loss, settings.l1, settings.l2, settings.intercept)
    return problem.train.once(question, lambda: _line_findings(problem))


def _line_findings(problem: TableProblem) -> list[Finding]:
    of_columns, squared = findings_of_columns(problem, problem.train), problem.settings.loss in SQUARED
    if binary := list(binary_target(problem)):
        return [*binary, *(each for each in of_columns if each.kind != "no-nonlinearity")]
    line = None if "bad-data" in _kinds(of_columns) else _robust_line(problem)
    if line is None:
        return of_columns or uncertain_weights(problem)

    sample, outliers = problem.train.sample, list[Finding]()
    fitted = on_line(sample.X, line)
    residuals, fan = fitted - sample.y, _fan(fitted, fitted - sample.y)
    spread = max(map(robust_spread, _thirds(residuals, fitted))) if fan else robust_spread(residuals)
    limit = GROSS * (1 + 10 / (len(fitted) - len(line))) * max(spread, 1e-9 * sample.moments.rms[-1])
    if gross := _outliers(problem, line, limit):
        usual = np.abs(residuals) <= limit
        # The end of a curve looks like outliers, and outliers look like a curve. The other rows tell which.
        if "no-nonlinearity" not in _kinds(
            findings_of_columns(problem, TableRows(sample.X[usual], sample.y[usual]))
        ):
            of_columns = [each for each in of_columns if each.kind != "no-nonlinearity"]
            outliers = [gross] if squared else []
    if outliers:  # mend that first: the rest may follow from it
        return [*outliers, *of_columns]
    bent = "no-nonlinearity" in _kinds(of_columns)
    uneven = [_uneven_spread(problem, fan)] if fan and problem.uncertainty else []
    uneven = [each for each in uneven if each.options or not bent]  # a missed curve looks like a fan too
    return [*of_columns, *uneven, *uncertain_weights(problem, may_drop=not bent)]


def findings_of_columns(problem: TableProblem, rows: TableRows) -> list[Finding]:
    """What least squares would find amiss in the table, such as collinear features or a curve."""
    if isinstance(problem, SquaredProblem) and rows is problem.train:
        return data_findings(problem)
    settings = problem.settings
    given = {"intercept": settings.intercept, "lr": 1.0, "epochs": 1, "scale": "standard"}
    found = data_findings(SquaredProblem.of(problem.data, given, (rows, None)))
    # A penalty is the cure for these.
    cured = ("collinear", "too-few-rows", "constant-feature") if settings.penalised else ()
    return [each for each in found if each.kind not in cured]


def binary_target(problem: TableProblem) -> Iterator[Finding]:
    y, name = problem.train.y, problem.data.encoding.target.name
    if problem.settings.loss != "logistic" and len(y) > 4 and ((y == 0) | (y == 1)).all() and np.ptp(y):
        cause = f"{name} is always 0 or 1, and this model can predict any number"
        yield advised("binary-target", "remark", cause, {"loss": "logistic"})


def uncertain_weights(problem: TableProblem, may_drop: bool = True) -> list[Finding]:
    """A feature with no straight effect may have a curved one, and must then not be dropped."""
    sure, encoding = problem.uncertainty, problem.data.encoding
    if not sure or (sure.noise is not None and sure.noise <= 1e-10 * problem.train.moments.rms[-1]):
        return []
    w, reach = sure.line[:-1], sure.multiplier * sure.stderr[:-1]
    unsure = [j for j in np.argsort(np.abs(w) / reach) if abs(w[j]) < reach[j]]
    if not unsure:
        return []
    names, first = listed([encoding.names[j] for j in unsure]), unsure[0]
    cause = f"The weights of {names} cannot be told from zero: their 95% intervals hold 0"
    if len(unsure) == 1:
        interval = f"{number(w[first] - reach[first])} to {number(w[first] + reach[first])}"
        cause = f"The weight of {names} cannot be told from zero: its 95% interval is {interval}"
    # One at a time, since features that move together may each be needless only beside the other.
    columns = [feature.column for feature in encoding.features]
    alone = [columns[j] for j in unsure if columns.count(columns[j]) == 1 and len(encoding.columns) > 1]
    return [advised("uncertain-weight", "remark", cause, {"drop": alone[0]} if alone and may_drop else {})]


def _kinds(findings: list[Finding]) -> set[str]:
    return {each.kind for each in findings}


def _robust_line(problem: TableProblem) -> Array | None:
    """Of a sample, by least squares again and again with the far residuals cut short."""
    sample = problem.train.sample
    exact = LeastSquares(sample.moments, problem.settings.intercept)
    if len(sample.y) < 2 * (exact.rank + 1) + SPARE_ROWS:
        return None
    whitening = exact.scaling("whiten")
    Z = np.column_stack([whitening.apply(sample.X), np.full(len(sample.y), float(exact.intercept))])
    theta = sample.y @ Z / len(Z)
    for _ in range(200):
        residuals = Z @ theta - sample.y
        spread = robust_spread(residuals)
        step = residuals.clip(-1.345 * spread, 1.345 * spread) @ Z / len(Z)
        theta -= step
        if np.abs(step).max() <= 0.002 * spread or spread < 1e-10 * sample.moments.rms[-1]:
            break
    return whitening.to_units(theta)


def _outliers(problem: TableProblem, line: Array, limit: float) -> Finding | None:
    train = problem.train
    sizes = Model({"w": line[:-1], "b": line[-1]}).misses(train.X, train.y)
    gross = sizes[sizes > limit]
    if not 0 < len(gross) <= FEW * len(sizes) or gross @ gross < 0.4 * (sizes @ sizes):
        return None
    rows = f"{len(gross):,} of the {len(sizes):,} rows {'lies' if len(gross) == 1 else 'lie'}"
    farthest = f"{problem.data.encoding.target.name} = {number(train.y[sizes.argmax()], 4)}"
    cause = (
        f"{rows} far from the line of the rest (the farthest has {farthest}), "
        "and squared error lets such rows drag the line"
    )
    return advised("outliers", "remark", cause, {"loss": "huber"})


def _thirds(residuals: Array, fitted: Array) -> list[Array]:
    return np.array_split(residuals[np.argsort(fitted, kind="stable")], 3)


def _fan(fitted: Array, residuals: Array) -> float | None:
    """The spread at the highest predictions over that at the lowest, if that is far from 1 beyond chance."""
    sizes = np.abs(residuals)
    if np.ptp(fitted) <= 1e-9 * np.abs(fitted).max() or np.median(sizes) <= 1e-9 * np.abs(fitted).max():
        return None
    ranks = [np.argsort(np.argsort(each, kind="stable")) for each in (fitted, sizes)]
    low, _, high = map(robust_spread, _thirds(residuals, fitted))
    beyond_chance = abs(np.corrcoef(ranks[0], ranks[1])[0, 1]) * np.sqrt(len(fitted)) > 3.7
    return high / low if beyond_chance and max(high, low) > FAN * min(high, low) > 0 else None


def _uneven_spread(problem: TableProblem, fan: float) -> Finding:
    sample, target = problem.train.sample, problem.data.encoding.target
    wide, narrow = ("high", "low") if fan > 1 else ("low", "high")
    cause = (
        f"The residuals fan out: they are {number(max(fan, 1 / fan), 2)} times as wide at {wide} "
        f"predictions as at {narrow} ones. The intervals assume an even spread, so do not trust their width"
    )
    options = {}
    if fan > 1 and not target.log and problem.data.y.min() > 0:
        logged = TableRows(sample.X, np.log(sample.y))
        line = LeastSquares(logged.moments, problem.settings.intercept).optimum
        fitted = on_line(sample.X, line)
        options = {} if _fan(fitted, fitted - logged.y) else {"log": target.column}
    return advised("uneven-spread", "remark", cause, options)
