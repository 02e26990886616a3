from fractions import Fraction

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from oracles import descend, least_squares, table

from linreg_tb.core.errors import InputError
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import FRAMES, Trace, kept_steps
from linreg_tb.core.wording import equation, number, option
from linreg_tb.quadratic.least_squares import LeastSquares
from linreg_tb.quadratic.moments import Moments
from linreg_tb.quadratic.table_bowl import TableBowl

seeds = st.integers(0, 10_000)
scales = st.sampled_from(["none", "standard", "whiten"])


@given(seeds, st.integers(1, 9000), st.integers(1, 6))
def test_moments_give_the_loss_of_the_rows(seed, rows, features):
    X, y = table(rows, features, seed)
    point = np.random.default_rng(seed).normal(size=features + 1)
    assert Moments.of(X, y).mse(point) == pytest.approx(np.mean((X @ point[:-1] + point[-1] - y) ** 2))


@given(seeds, scales, st.booleans())
def test_scaling_keeps_predictions_and_goes_both_ways(seed, scale, intercept):
    random = np.random.default_rng(seed)
    X, y = table(30, 4, seed)
    X = (X + random.uniform(-100, 100, 4)) * 10.0 ** random.integers(-8, 9, 4)
    scaling = LeastSquares(Moments.of(X, y), intercept).scaling(scale)
    seen = random.normal(size=5)
    *w, b = scaling.to_units(seen)
    np.testing.assert_allclose(X @ w + b, scaling.apply(X) @ seen[:-1] + seen[-1], rtol=1e-7, atol=1e-8)
    np.testing.assert_allclose(scaling.to_scaled(np.array([*w, b])), seen, rtol=1e-6, atol=1e-8)


@given(seeds, scales, st.sampled_from(["mse", "sse"]), st.sampled_from([0.0, 0.7]))
def test_the_bowl_has_the_hessian_and_optimum_of_the_rows(seed, scale, loss, l2):
    X, y = table(25, 3, seed)
    bowl = TableBowl(Moments.of(X, y), Settings(scale=scale, loss=loss, l2=l2))
    weight = 1 if loss == "sse" else 1 / 25
    design, ridge = np.column_stack([X, np.ones(25)]), np.diag([l2, l2, l2, 0])
    exact = np.linalg.solve(weight * design.T @ design + ridge, weight * design.T @ y)
    np.testing.assert_allclose(bowl.exact.optimum, exact, rtol=1e-8)

    change = bowl.scaling.to_units(np.eye(4))
    hessian = 2 * change @ (weight * design.T @ design + ridge) @ change.T
    np.testing.assert_allclose(bowl.spectrum[0], np.linalg.eigvalsh(hessian)[::-1], rtol=1e-8)


@given(seeds, scales)
def test_stand_in_rows_have_the_tables_loss(seed, scale):
    X, y = table(300, 3, seed)
    bowl = TableBowl(Moments.of(X, y), Settings(scale=scale))
    Z, target = bowl.stand_in()
    *w, b = np.random.default_rng(seed).normal(size=4)
    assert len(Z) == 5
    assert np.mean((Z @ w + b - target) ** 2) == pytest.approx(
        np.mean((bowl.scaling.apply(X) @ w + b - y) ** 2)
    )


@given(seeds, st.floats(0.01, 1.05), st.sampled_from([0.0, 0.5, 0.95]))
def test_the_forecast_is_the_recurrence(seed, share, momentum):
    X, y = table(20, 2, seed)
    bowl = TableBowl(Moments.of(X, y), Settings())
    lr, start = share * bowl.lr_limit(momentum), [3.0, -1.0, 2.0]
    path = descend(X, y, start, [np.arange(20)] * 60, lr, "momentum", momentum)
    np.testing.assert_allclose(
        bowl.forecast(np.array(start), lr, momentum, range(61)), path, rtol=1e-6, atol=1e-8
    )


@pytest.mark.parametrize("momentum", [0.0, 0.8])
def test_the_limit_is_sharp(momentum):
    X, y = table()
    limit = TableBowl(Moments.of(X, y), Settings()).lr_limit(momentum)
    under, over = (
        descend(X, y, np.zeros(4), [np.arange(40)] * 3000, share * limit, "momentum", momentum)[-1]
        for share in (0.99, 1.01)
    )
    np.testing.assert_allclose(under, least_squares(X, y), rtol=1e-6)
    assert np.abs(over).max() > 1e6


def test_nearly_collinear_powers_with_large_residuals_keep_their_digits():
    x = np.arange(21)
    # A sixth difference is orthogonal to every quintic, so the optimum is all ones whatever its size.
    residual = np.convolve([1, -6, 15, -20, 15, -6, 1], np.arange(15) % 4 - 1) * 1_000_000
    X = x[:, None] ** np.arange(1, 6)
    assert not any(sum(map(Fraction, (residual * column).tolist())) for column in X.T)
    optimum = LeastSquares(Moments.of(X.astype(float), 1.0 + X.sum(axis=1) + residual)).optimum
    np.testing.assert_allclose(optimum, 1, rtol=1e-7)


def test_a_column_in_other_units_is_seen_as_collinear_despite_rounding():
    celsius = 1e6 + np.random.default_rng(0).normal(size=50)
    assert LeastSquares(Moments.of(np.column_stack([celsius, 1.8 * celsius + 32]), celsius)).rank == 1


def test_numbers_too_large_to_square_are_refused():
    with pytest.raises(InputError, match="too large"):
        Moments.of(np.array([[1e200], [2e200], [4e200]]), np.arange(3.0))


@given(st.integers(1, 10**9))
def test_kept_steps_fit_tensorboard_and_hold_both_ends(total):
    steps = kept_steps(total)
    assert len(steps) <= 1000
    assert steps[: min(total, 300)].tolist() == list(range(min(total, 300)))
    assert steps[-1] == total
    frames = Trace(steps, steps, steps).spread(FRAMES)
    assert len(frames) <= FRAMES
    assert (frames[0], frames[-1]) == (0, len(steps) - 1)
    assert (steps[frames[:-1] + 1] == steps[frames[:-1]] + 1).all()


def test_wording():
    assert equation("y", {"a + -b": -2, "c": -3}, 0) == "y = −2·a + -b − 3·c"
    assert equation("y", {"x": 2}, -1) == "y = 2·x − 1"
    assert [number(each) for each in (3.3e-9, 0.016549, 1234.5, -0.0, 2e12, np.nan)] == [
        *("3.3e-9", "0.0165", "1,234", "0", "2e12", "–")
    ]
    assert option("log", "price in $") == '--log "price in \\$"'
