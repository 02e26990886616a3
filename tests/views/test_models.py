"""The charts that compare models, and say how sure a fit is."""

from pathlib import Path

import numpy as np
import pytest
from browser import linked, named, opened, painted, traces
from numpy.testing import assert_allclose

import linreg_tb
from linreg_tb.runs.reader import read_snapshot
from linreg_tb.views.report import report_html

X = np.linspace(-1, 1, 30)
Y = np.sin(2 * X) + np.random.default_rng(0).normal(0, 0.2, 30)
WIDE = np.random.default_rng(1).normal(size=(400, 130))
T_975 = 2.048407  # Student's t for 28 degrees of freedom
STORED = read_snapshot(next((Path(__file__).parents[1] / "stored").glob("format-1-*")))


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    logs = {"logdir": tmp_path_factory.mktemp("models")}
    tested = logs | {"test_fraction": 0.3}
    return {
        "line": [linreg_tb.fit(X, Y, **logs)],
        "origin": [linreg_tb.fit(X, Y + 1, loss="huber", intercept=False, **logs)],
        "wide": [linreg_tb.fit(WIDE, WIDE @ np.arange(130) + 7, **logs)],
        "poly": list(linreg_tb.sweep(X, Y, poly=[1, 3, 7], **tested)),
        "l2": list(linreg_tb.sweep(np.column_stack([X, 10 * np.cos(X)]), Y, l2=[0.01, 0.1, 1.0], **tested)),
        "loss": list(linreg_tb.sweep(X, Y, loss=["mse", "sse", "huber"], **tested)),
    }


@pytest.fixture(scope="module")
def report(window, made, tmp_path_factory):
    html = report_html(STORED, *(run.snapshot for runs in made.values() for run in runs))
    with opened(window, tmp_path_factory.mktemp("models") / "models.html", html) as page:
        yield page


def compared(report, runs, **view):
    return linked(report, runs[0].name, compare=",".join(run.name for run in runs), **view)


def overlaid(frame, chart):
    return {trace["meta"]: trace for trace in traces(frame, chart) if "meta" in trace}


def test_a_wide_table_lists_the_rest_of_its_weights_when_asked(report, made):
    frame = linked(report, made["wide"][0].name)
    rows = frame.locator("#weights tbody tr")
    assert rows.count() == 120
    frame.get_by_role("button", name="List all 131 parameters").click()
    assert [row.split()[:2] for row in rows.all_inner_texts()[-2:]] == [["w/x130", "129"], ["b", "7"]]


def test_the_band_and_the_table_are_the_textbooks(report, made):
    frame = linked(report, made["line"][0].name, step=2)
    w, b = np.polyfit(X, Y, 1)
    noise, spread = np.sqrt(np.sum((w * X + b - Y) ** 2) / 28), np.sum(X**2)
    x, y = (np.array(named(frame, "fit", "95% band")[key]) for key in "xy")
    assert_allclose(np.abs(y - w * x - b), T_975 * noise * np.sqrt(1 / 30 + x**2 / spread), rtol=1e-5)
    cells = frame.locator("#weights tbody tr").first.inner_text().replace(" to ", " ").split()
    error, now = noise / np.sqrt(spread), made["line"][0].history["w/x"][2]
    assert_allclose(np.float64(cells[1:]), [now, w, error, w - T_975 * error, w + T_975 * error], rtol=0.005)


def test_a_sweep_over_models_shows_each_curve_and_its_errors(report, made):
    runs = made["poly"]
    frame = compared(report, runs)
    assert named(frame, "curves", "test")["x"] == [1, 3, 7]
    assert_allclose(named(frame, "curves", "train")["y"], [run.mse for run in runs])
    assert_allclose(named(frame, "curves", "test")["y"], [run.test["mse"] for run in runs])
    for run, degree in zip(runs[1:], (3, 7), strict=True):
        curve, rows = overlaid(frame, "fit")[run.name], run.snapshot.sample
        assert_allclose(curve["y"], np.polyval(np.polyfit(*rows.T[[0, -1]], degree), curve["x"]), atol=1e-6)
    dotted = [each["y"] for each in traces(compared(report, runs, curves="loss"), "curves") if "line" in each]
    assert all(run.history["loss_test"].tolist() in dotted for run in runs)


def test_train_and_test_leave_the_penalty_out_and_the_weights_shrink_with_it(report, made):
    runs = made["l2"]
    frame, run = linked(report, runs[2].name), runs[2]
    ends = [named(frame, "curves", name)["y"][-1] for name in ("train", "test", "with penalty")]
    assert_allclose(ends, [run.mse, run.test["mse"], run.mse + sum(w * w for w in run.w.values())])
    path = named(compared(report, runs, curves="weights"), "curves", "x2")
    assert_allclose(path["y"], [each.w["x2"] * run.snapshot.sample[:, 1].std() for each in runs])


def test_runs_of_different_losses_share_a_measure_and_a_surface(report, made):
    mse, sse, huber = made["loss"]
    frame = compared(report, [huber, mse, sse], curves="loss")
    assert frame.text_content("#curves .ytitle") == "loss (MSE)"
    assert_allclose(named(frame, "curves", "train")["y"][-1], huber.mse)
    assert_allclose(overlaid(frame, "curves")[sse.name]["y"][-1], mse.mse)
    path = overlaid(frame, "surface")[mse.name]
    assert_allclose([path["x"][-1], path["y"][-1]], mse.snapshot.trace.parameters[-1])
    frame = compared(report, made["loss"])
    assert_allclose(named(frame, "curves", "test")["y"], [run.test["mae"] for run in made["loss"]])


def test_no_axis_is_a_whitened_direction_unless_asked_for(report, made):
    run = made["poly"][2]
    assert run.settings["scale"] == "whiten"
    assert linked(report, run.name).text_content("#surface .xtitle").startswith("w for x")
    assert "whitened direction" in linked(report, run.name, units="scaled").text_content("#surface .xtitle")


def test_a_line_with_no_intercept_has_one_parameter_whatever_its_loss(report, made):
    (run,) = made["origin"]
    frame = linked(report, run.name)
    assert frame.text_content("#surface .ytitle") == "loss (Huber)"
    assert_allclose(min(traces(frame, "surface")[0]["y"]), run.loss, rtol=1e-3)


def test_a_run_of_format_1_has_every_chart(report):
    frame = linked(report, STORED.summary.run, whatif=1)
    assert frame.locator(".panel:visible").count() == 5
    assert all(painted(frame, chart, "model") for chart in ("fit", "surface", "curves"))
    assert frame.locator("#weights tbody tr").count() == len(STORED.summary.w) + 1
    assert frame.inner_text("#outcome").startswith("Prediction")
