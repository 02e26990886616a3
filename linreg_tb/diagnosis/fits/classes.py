"""What the data say of a logistic fit."""

from collections.abc import Iterator

import numpy as np

from linreg_tb.core.finding import Finding, advised
from linreg_tb.core.settings import Settings
from linreg_tb.core.wording import listed, percent
from linreg_tb.diagnosis.fits.residuals import findings_of_columns, uncertain_weights
from linreg_tb.models.convex import ConvexProblem, Optimum
from linreg_tb.models.optimum import Separation
from linreg_tb.models.table_problem import TableRows
from linreg_tb.quadratic.tuning import rounded

MOST_BENT = 6  # features: their products are tried, and there are many more of those
BEND_ROWS = 2_000


def class_findings(problem: ConvexProblem) -> list[Finding]:
    # As a number, a class bends with any feature. That is what the S-curve is for.
    of_columns = [
        each for each in findings_of_columns(problem, problem.train) if each.kind != "no-nonlinearity"
    ]
    if isinstance(problem.optimum.found, Separation):
        return [_separable(problem, problem.optimum.found), *of_columns]
    return [*of_columns, *(list(_bent_boundary(problem)) or uncertain_weights(problem))]


def _separable(problem: ConvexProblem, separation: Separation) -> Finding:
    exact = problem.bowl.exact
    if separation.rows == problem.rows:
        cause = "The classes are separable: the model can put every training row on its right side"
    else:
        parts = np.abs(problem.optimum.bowl.scaling.to_units(separation.direction)[:-1]) * exact.spread
        names = [problem.data.encoding.names[j] for j in np.argsort(-parts) if parts[j] > parts.max() / 100]
        cause = (
            f"The classes are partly separable: {listed(names)} can tell the class of {separation.rows:,} of "
            f"the {problem.rows:,} rows with no mistake"
        )
    cause += ". So the loss has no lowest point, and the weights grow for as long as descent runs"
    typical = np.median(exact.spread[exact.varies])
    return advised("separable", "remark", cause, {"l2": rounded(0.001 * typical**2)})


def _bent_boundary(problem: ConvexProblem) -> Iterator[Finding]:
    """Fit a sample again, with the squares and products of the features."""
    sample, features = problem.train.at_most(BEND_ROWS), problem.data.encoding.features
    bending = [
        j for j, feature in enumerate(features) if feature.level is None and problem.bowl.exact.varies[j]
    ]
    has_powers = any(feature.power > 1 for feature in features)
    if has_powers or not 0 < len(bending) <= MOST_BENT or not sample.y.std():
        return
    Z = (sample.X - problem.train.moments.mean[:-1]) / problem.bowl.exact.spread
    products = np.column_stack([Z[:, i] * Z[:, j] for i in bending for j in bending if i < j] or [Z[:, :0]])
    squares = np.column_stack([Z, Z[:, bending] ** 2])
    settings = Settings(loss="logistic", l2=1e-4)  # so that there is an optimum
    straight, squared, bent = (
        Optimum.of(TableRows(X, sample.y), settings).loss
        for X in (Z, squares, np.hstack([squares, products]))
    )
    by_chance = (20 + 3 * (len(bending) + products.shape[1])) / (2 * len(sample.y))
    if straight - bent > max(0.2 * straight, by_chance):
        enough = straight - squared > 0.8 * (straight - bent)
        gain = percent(1 - (squared if enough else bent) / straight)
        cause = (
            f"The boundary between the classes is not straight, and a curve would remove {gain} of the loss"
        )
        yield advised("no-nonlinearity", "remark", cause, {"poly": 2} if enough else {"hidden": 16})
