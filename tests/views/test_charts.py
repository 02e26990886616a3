"""What the charts show, against the runs' own numbers."""

import re

import numpy as np
import pytest
from browser import drawn, named, painted, traces
from numpy.testing import assert_allclose
from playwright.sync_api import expect

from linreg_tb.core.wording import equation, number


def parameters(run, step):
    history = run.history
    return np.array([history[tag][step] for tag in [*(f"w/{name}" for name in run.w), "b"]])


def test_one_step_drives_all_four_views(tab, runs):
    frame, run = tab("line", step=3, logsteps=0), runs["line"]
    (w, b), loss = parameters(run, 3), run.history["loss"]
    assert frame.inner_text("#equation") == equation("y", {"x": w}, b)
    assert frame.inner_text("#verdict") == run.headline
    x, y = np.transpose(painted(frame, "fit", "model"))
    assert_allclose(y, w * x + b, atol=0.02)
    assert_allclose(painted(frame, "surface", "model"), [[w, b]], atol=0.005)
    assert_allclose(painted(frame, "curves", "model"), [[3, loss[3]]], rtol=0.01)
    assert number(loss[3], 4) in frame.text_content("#diagram")
    assert named(frame, "curves", "train")["y"] == loss.tolist()
    assert_allclose(
        named(frame, "curves", f"least possible, {number(run.exact['mse'], 4)}")["y"], run.exact["mse"]
    )


def test_the_arrow_points_to_the_next_step(tab, runs):
    tail, tip = np.array(painted(tab("line", step=1), "surface", "gradient"))
    move = parameters(runs["line"], 2) - parameters(runs["line"], 1)
    assert_allclose((tip - tail) / np.linalg.norm(tip - tail), move / np.linalg.norm(move), atol=0.01)


@pytest.mark.parametrize(
    ("name", "view", "pair"),
    [
        *((name, {}, [0, 1]) for name in ("line", "scaled", "years", "collinear")),
        ("wide", {"x": "w/x2", "y": "b"}, [1, 40]),
    ],
)
def test_contours_are_level_lines_of_the_loss_on_the_rows(tab, runs, name, view, pair):
    frame, run = tab(name, units="data", **view), runs[name]
    rows = run.snapshot.sample
    rings = [trace for trace in traces(frame, "surface") if trace.get("hovertext", "").startswith("loss")]
    assert len(rings) > 5
    for ring in rings:
        models = np.tile([*run.exact["w"].values(), run.exact["b"]], (len(ring["x"]), 1))
        models[:, pair] = np.transpose([ring["x"], ring["y"]])
        losses = np.mean((rows[:, :-1] @ models[:, :-1].T + models[:, -1] - rows[:, -1:]) ** 2, axis=0)
        assert_allclose(losses, losses[0], rtol=1e-8)
        assert_allclose(losses[0], float(ring["hovertext"][5:].replace(",", "")), rtol=0.005)


def test_the_units_switch(tab, runs):
    frame, run = tab("scaled", step=5), runs["scaled"]
    assert_allclose(painted(frame, "surface", "model"), run.snapshot.trace.parameters[5:6], atol=0.02)
    frame.select_option("#units", "data")
    assert_allclose(painted(drawn(frame.page), "surface", "model"), [parameters(run, 5)], atol=0.01)


def test_a_wide_model_shows_predictions_residuals_and_any_pair(tab, runs):
    frame, run = tab("wide", step=2), runs["wide"]
    rows, model = run.snapshot.sample, parameters(run, 2)
    predicted = rows[:, :-1] @ model[:-1] + model[-1]
    assert_allclose(painted(frame, "fit", "model"), np.transpose([rows[:, -1], predicted]), atol=2)
    assert "other 39 parameters at their optimum" in frame.inner_text("#surface .key")
    frame.click("text=Residuals")
    frame.click("#axes summary")
    frame.select_option("#x", "w/x1")
    assert_allclose(
        np.array(painted(drawn(frame.page), "fit", "model"))[:, 1], predicted - rows[:, -1], atol=1
    )
    assert frame.text_content("#surface .xtitle") == "w for x1, scaled"


def test_a_long_equation_begins_with_the_features_that_matter_most(tab, runs):
    run = runs["wide"]
    spreads = run.snapshot.sample[:, :-1].std(axis=0)
    effects = dict(zip(run.w, np.abs([*run.w.values()]) * spreads, strict=True))
    frame = tab("wide")
    named_terms = re.findall(r"·(x\d+)", frame.inner_text("#equation"))
    assert named_terms[:8] == sorted(effects, key=effects.get, reverse=True)[:8]
    assert frame.locator("#weights tbody tr").count() == 41


def test_two_features_have_two_panels_and_a_plane(tab, runs):
    frame, run = tab("plane", step=4), runs["plane"]
    assert frame.locator("#fit :is(.xtitle, .x2title)").all_text_contents() == ["x1", "x2"]
    assert named(frame, "curves", "test")["y"] == run.history["loss_test"].tolist()
    frame, (w1, w2, b) = tab("plane", step=4, plane=1, **{"3d": 1}), parameters(run, 4)
    sheet = next(trace for trace in traces(frame, "fit") if trace["type"] == "surface")
    assert_allclose(sheet["z"], np.add.outer(w2 * np.array(sheet["y"]), w1 * np.array(sheet["x"])) + b)
    assert_allclose(named(frame, "surface", "path")["x"], run.history["w/x1"][:5])


def test_runs_with_other_scalings_are_laid_over_each_other(tab, runs):
    others = [runs[name] for name in ("scaled", "momentum", "wide")]
    frame = tab("line", compare=",".join(run.name for run in others))
    paths = {trace["meta"]: trace for trace in traces(frame, "surface") if "meta" in trace}
    curves = {trace["meta"]: trace for trace in traces(frame, "curves") if "meta" in trace}
    assert set(paths) == {run.name for run in others[:2]}  # the third is on other data
    for run in others[:2]:
        assert_allclose(paths[run.name]["x"], run.history["w/x"], atol=1e-9)
        assert_allclose(curves[run.name]["y"], run.history["loss"])
    frame.get_by_title(others[1].name).click()
    assert drawn(frame.page, others[1].name).locator("#overlaid button").count() == 3


def test_what_if_predicts_a_real_run(tab, runs):
    frame, real = tab("line", whatif=1, lr=0.02, momentum=0.8), runs["momentum"]
    path = np.transpose([real.history["w/x"], real.history["b"]])
    assert_allclose(painted(frame, "surface", "forecast")[:20], path[:20], atol=0.01)
    assert_allclose(
        np.array(painted(frame, "curves", "forecast"))[:20, 1], real.history["loss"][:20], rtol=0.02
    )
    assert frame.inner_text("#limit") == f"stable below {number(real.lr_limit)}"
    assert frame.inner_text("#outcome").startswith("Prediction: full-batch descent converges")
    frame.focus("#lr")
    frame.page.keyboard.press("End")
    expect(frame.locator("#outcome")).to_contain_text("diverges")


def test_a_click_on_the_surface_moves_the_start(tab):
    frame = tab("scaled", whatif=1, units="data")
    middle = frame.evaluate(
        "['xaxis', 'yaxis'].map(key => document.querySelector('#surface .plot').layout[key].range)"
    )
    frame.click("#surface .nsewdrag", force=True)
    frame.page.wait_for_url("**start=*")
    assert_allclose(painted(drawn(frame.page), "surface", "forecast")[0], np.mean(middle, axis=1), atol=0.03)


def test_a_zoom_draws_finer_contours_and_a_double_click_undoes_it(tab):
    frame = tab("line")
    outermost = "document.querySelector('#surface .plot').data.find(each => each.hovertext).hovertext"
    before, box = frame.evaluate(outermost), frame.locator("#surface .nsewdrag").bounding_box()
    mouse = frame.page.mouse
    mouse.move(box["x"] + 200, box["y"] + 80)
    mouse.down()
    mouse.move(box["x"] + 280, box["y"] + 160, steps=3)
    mouse.up()
    frame.wait_for_function(f"before => {outermost} !== before", arg=before)
    drawn(frame.page)
    mouse.dblclick(box["x"] + 50, box["y"] + 50)
    frame.wait_for_function(f"before => {outermost} === before", arg=before)


@pytest.mark.parametrize("chart", ["fit", "surface", "curves"])
def test_a_double_click_goes_back_to_this_runs_axes_and_leaves_the_start(tab, chart):
    tab("wide")
    frame = tab("line", whatif=1)
    ranges = f"JSON.stringify(document.querySelector('#{chart} .plot')._fullLayout.xaxis.range)"
    before, box = frame.evaluate(ranges), frame.locator(f"#{chart} .nsewdrag").bounding_box()
    mouse = frame.page.mouse
    mouse.move(box["x"] + 20, box["y"] + 30)
    mouse.down()
    mouse.move(box["x"] + 90, box["y"] + 90, steps=2)
    mouse.up()
    frame.wait_for_function(f"before => {ranges} !== before", arg=before)
    drawn(frame.page)
    mouse.dblclick(box["x"] + 20, box["y"] + 30)
    frame.wait_for_function(f"before => {ranges} === before", arg=before)
    frame.wait_for_timeout(400)  # by when a single click would have counted
    assert frame.input_value("#start-x") == "0"


def test_a_diverged_run_says_where_it_went(tab):
    frame = tab("diverged", step=10**6)
    assert frame.inner_text("#verdict").startswith("Diverged")
    assert frame.is_visible("#surface .away")


def test_one_parameter_has_a_parabola(tab, runs):
    history = runs["origin"].history
    dot = painted(tab("origin", step=1), "surface", "model")
    assert_allclose(dot, [[history["w/x"][1], history["loss"][1]]], rtol=0.01)


def test_names_stay_text(tab):
    frame = tab("tags")
    assert frame.text_content("#fit .xtitle") == "<b>x</b>"
    assert frame.text_content("#fit .ytitle") == "</script>&amp;"
    assert "·<b>x</b>^2" in frame.inner_text("#equation")


def test_a_link_with_nonsense_still_shows_the_run(tab):
    frame = tab(
        "line", step="x", x="constructor", units="?", whatif=1, lr=-1, momentum=7, start="1", compare=","
    )
    assert (frame.inner_text("#step-text"), frame.inner_text("#lr-text")) == ("60 of 60", "0.03")


@pytest.mark.parametrize("chart", ["fit", "surface", "curves", "graph"])
def test_every_chart_downloads(tab, runs, chart):
    frame = tab("line", step=1)
    for format, start in [("svg", b"<svg"), ("png", b"\x89PNG")]:
        with frame.page.expect_download() as caught:
            frame.get_by_label(f"Download {chart} as {format.upper()}").click()
        assert caught.value.suggested_filename == f"{runs['line'].name}-{chart}-1.{format}"
        assert caught.value.path().read_bytes().startswith(start)
