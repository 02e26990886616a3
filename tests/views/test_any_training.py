"""The charts of models that are no line, and of losses that are no squared error."""

from dataclasses import replace

import numpy as np
import pytest
from browser import linked, named, opened, painted, traces
from numpy.testing import assert_allclose
from toys import Toy, toys

from linreg_tb.graphs.diagram import Box, Diagram
from linreg_tb.quadratic.bowl import Bowl
from linreg_tb.views.report import report_html

X = np.random.default_rng(0).normal(size=(12, 3))
PLANE = Toy("plane", X, X @ [1, 2, 3] + np.arange(12) % 2, lr=0.1, steps=40)


@pytest.fixture(scope="module")
def report(window, tmp_path_factory):
    wave, bowl = toys()["wave"], Bowl.like(PLANE.landscape, np.zeros(4))
    gaps = np.where(wave.trace.steps % 50 == 7, wave.trace.loss + 1, np.nan)
    odd = wave.snapshot(loss=wave.trace.loss - 1, loss_test=gaps, lr=0.99**wave.trace.steps)
    backwards = Diagram((Box("L", "loss"),), (), residual_sign=-1)
    snapshots = [
        *(toy.snapshot("diverged" if name == "blown" else "settled") for name, toy in toys().items()),
        replace(odd, summary=replace(odd.summary, run="odd"), diagram=backwards),
        PLANE.snapshot(design=bowl.design, target=bowl.target, floor=np.array(bowl.floor)),
    ]
    with opened(window, tmp_path_factory.mktemp("toys") / "toys.html", report_html(*snapshots)) as page:
        yield page


def predictions(name, step, X):
    toy = toys()[name]
    return toy.landscape.predict(toy.trace.parameters[step], np.array(X))


@pytest.mark.parametrize("name", ["wave", "coin"])
def test_one_input_has_a_curve_at_each_step(report, name):
    for step in (3, 30):
        x, y = np.transpose(painted(linked(report, name, step=step), "fit", "model"))
        assert len(x) > 50
        assert_allclose(y, predictions(name, step, x[:, None]), atol=0.01)


@pytest.mark.parametrize("name", ["xor", "thirds"])
def test_the_boundary_is_where_two_classes_are_equally_likely(report, name):
    frame, toy = linked(report, name, step=30), toys()[name]
    chances = predictions(name, 30, painted(frame, "fit", "boundary"))
    second, first = np.sort(np.column_stack([chances, 1 - chances]) if name == "xor" else chances).T[-2:]
    assert len(first) > 20 and np.abs(first - second).max() < 0.05
    chances = predictions(name, 30, toy.train.X)
    right = np.mean((chances > 0.5 if name == "xor" else chances.argmax(axis=1)) == toy.train.y)
    assert frame.inner_text("#fit .caption") == f"{100 * right:.3g}% right"


def test_many_inputs_have_a_confusion_table_or_predicted_against_actual(report):
    rows, counts = toys()["tabled"].train, np.zeros((4, 4), int)
    np.add.at(counts, (rows.y.astype(int), predictions("tabled", 5, rows.X).argmax(axis=1)), 1)
    assert traces(linked(report, "tabled", step=5), "fit")[0]["text"] == counts.astype(str).tolist()
    rows = toys()["many"].train
    dots = painted(linked(report, "many"), "fit", "model")
    assert_allclose(dots, np.transpose([rows.y, predictions("many", -1, rows.X)]), atol=0.01)


def test_contours_from_a_grid_are_level_lines_of_the_loss(report):
    rings = [each for each in traces(linked(report, "coin"), "surface") if "hovertext" in each]
    assert len(rings) > 8
    for ring in rings:
        points = np.transpose([ring["x"], ring["y"]]).astype(float)
        losses = toys()["coin"].landscape.loss(points[np.isfinite(points[:, 0])])
        assert_allclose(losses, float(ring["hovertext"][5:]), rtol=0.005)


def test_a_plane_through_many_parameters_says_so_and_owns_up_to_the_loss_off_it(report):
    frame, toy = linked(report, "wave", step=0), toys()["wave"]
    assert "a flat cut through 19 parameters" in frame.inner_text("#surface .key")
    assert frame.inner_text("#surface .caption").startswith(f"loss {toy.trace.loss[0]:.3g}, but")
    assert not linked(report, "wave").inner_text("#surface .caption")  # the plane goes through the end
    assert not frame.is_visible("text=What if")
    assert "MSE" not in frame.inner_text("#panels") and "least" not in frame.inner_text("#panels")


def test_each_hidden_unit_has_a_curve_or_a_map(report):
    assert linked(report, "wave", hidden=1).locator("#fit [data-role=unit]").count() == 6
    assert [each["type"] for each in traces(linked(report, "xor", hidden=1), "fit")] == ["heatmap"] * 6


def test_a_negative_loss_a_test_loss_with_gaps_and_a_changing_rate(report):
    frame, loss = linked(report, "odd", logsteps=0), toys()["wave"].trace.loss
    assert_allclose(painted(frame, "curves", "model"), [[400, loss[-1] - 1]], rtol=0.01)
    assert named(frame, "curves", "test")["x"] == list(range(7, 400, 50))
    frame = linked(report, "odd", curves="rate", step=20, logsteps=0)
    assert_allclose(painted(frame, "curves", "rate"), [[20, 0.99**20]], rtol=0.01)


def test_residuals_have_the_sign_that_the_code_gives_them(report):
    rows = toys()["wave"].train
    for name, sign, title in [("wave", 1, "predicted − actual"), ("odd", -1, "actual − predicted")]:
        frame = linked(report, name, residuals=1, step=9)
        residuals = np.array(painted(frame, "fit", "model"))[:, 1]
        assert_allclose(residuals, sign * (predictions("wave", 9, rows.X) - rows.y), atol=0.01)
        assert frame.text_content("#fit .ytitle") == title


def test_a_loss_that_is_not_a_number_is_called_so(report):
    frame = linked(report, "blown", step=300)
    assert frame.locator(".away:visible").all_inner_texts() == ["NaN"] * 3
    assert frame.inner_text("#scores") == "loss NaN"


def test_a_quadratic_loss_over_a_scripts_own_parameters_is_exact(report):
    frame = linked(report, "plane", whatif=1, x="W0/2", y="b0", step=2)
    best = np.linalg.lstsq(np.column_stack([X, np.ones(12)]), PLANE.train.y)[0]
    assert_allclose([named(frame, "surface", "optimum")[key][0] for key in "xy"], best[2:])
    assert_allclose(painted(frame, "surface", "forecast")[:10], PLANE.trace.parameters[:10, 2:], atol=0.01)
    assert "not this run" not in frame.inner_text("#outcome")
    row = frame.locator("#weights tbody tr").nth(2).inner_text().split()
    assert row == ["W0/2", f"{PLANE.trace.parameters[2, 2]:.5g}", f"{best[2]:.5g}"]
    assert linked(report, "plane").text_content("#surface .xtitle").startswith("direction 1")
