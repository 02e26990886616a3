"""Standard errors, intervals, and the remarks on a fitted line."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from oracles import least_squares, table

import linreg_tb
from linreg_tb.diagnosis.fits.residuals import line_findings
from linreg_tb.models.problems import problem_of
from linreg_tb.quadratic.uncertainty import student
from linreg_tb.tables.loading import load_dataset

# NIST's Statistical Reference Datasets, Wampler3: y for x = 0 … 20, and the certified standard deviations.
WAMPLER_Y = [
    *(760, -2042, 2111, -1684, 3888, 1858, 11379, 17560, 39287, 64382, 113159),
    *(175108, 273291, 400186, 581243, 811568, 1121004, 1506550, 2002767, 2611612, 3369180),
]
WAMPLER_SD = [2363.55173469681, 779.343524331583, 101.475507550350, 5.64566512170752, 0.112324854679312]


def remarks(X, y, **given):
    return {each.kind: each for each in line_findings(problem_of(load_dataset(X, y), given))}


def test_standard_errors_are_those_that_nist_certifies(logs):
    run = linreg_tb.fit(np.arange(21), WAMPLER_Y, poly=5, logdir=logs)
    assert [*run.stderr["w"].values(), run.stderr["b"]] == pytest.approx(
        [*WAMPLER_SD, 2152.32624678170], 1e-11
    )
    no_intercept = linreg_tb.fit(np.arange(60, 71), np.arange(130, 141), intercept=False, logdir=logs)
    assert no_intercept.stderr == {"w": {"x": pytest.approx(0.165289256198347e-01, 1e-12)}, "b": None}


def test_students_t():
    assert [student(freedom) for freedom in (1, 2, 10, 30, 10**8)] == pytest.approx(
        [np.tan(0.475 * np.pi), 0.95 * np.sqrt(2 / (1 - 0.95**2)), 2.228139, 2.042272, 1.959964], 1e-6
    )


def test_intervals_follow_the_textbook(logs, cli):
    X, y = table(rows=14)
    run, design = linreg_tb.fit(X, y, logdir=logs), np.column_stack([X, np.ones(14)])
    line, row = least_squares(X, y), np.array([1, 5, -2, 1])
    noise = np.sum((design @ line - y) ** 2) / 10
    covariance, ends = noise * np.linalg.inv(design.T @ design), np.array([-2.228139, 2.228139])
    assert run.intervals["w"]["x2"] == pytest.approx(line[1] + ends * covariance[1, 1] ** 0.5)
    of_line, of_row = (row @ line + ends * (row @ covariance @ row + more) ** 0.5 for more in (0, noise))
    assert run.interval(row[:3], of_line=True)[0] == pytest.approx(of_line)
    assert cli("predict", "latest", 1, 5, -2, "--interval", "--json").objects[0]["intervals"][
        0
    ] == pytest.approx(of_row)
    assert f"{covariance[1, 1] ** 0.5:.4g}" in cli("runs", "latest").out


def test_only_what_the_data_determine_has_an_error(logs):
    X, y = table()
    run = linreg_tb.fit(np.column_stack([X, 2 * X[:, 0]]), y, logdir=logs)
    alone = linreg_tb.fit(X, y, logdir=logs).stderr["w"]
    assert run.stderr["w"] == pytest.approx(alone | {"x1": None, "x4": None})
    assert linreg_tb.fit(X, y, l2=0.1, logdir=logs).stderr == {}


@settings(max_examples=40)
@given(st.integers(0, 10**6), st.sampled_from([30, 100, 1000]), st.integers(1, 4))
def test_clean_data_get_no_remark(seed, rows, features):
    assert remarks(*table(rows, features, seed)) == {}


@settings(max_examples=10)
@given(st.integers(0, 10**6))
def test_each_flaw_gets_its_own_remark(seed):
    (X, y), random = table(300, 2, seed), np.random.default_rng(seed + 1)
    found = remarks(X, y + 40 * (np.arange(300) < 6))
    assert list(found) == ["outliers"]
    assert found["outliers"].cause.startswith("6 of the 300") and found["outliers"].options == {
        "loss": "huber"
    }
    assert remarks(X, y + 40 * (np.arange(300) < 6), loss="huber") == {}

    x = random.uniform(1, 10, 300)
    assert list(remarks(x, 3 * x + 0.3 * x * random.normal(size=300))) == ["uneven-spread"]
    assert remarks(X, 1.0 * (y > y.mean()))["binary-target"].options == {"loss": "logistic"}

    design, idle = np.column_stack([X, np.ones(300), y]), random.normal(size=300)
    idle -= design @ np.linalg.lstsq(design, idle)[0]
    assert remarks(np.column_stack([X, idle]), y)["uncertain-weight"].options == {"drop": "x3"}
