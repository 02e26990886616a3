"""Exploring the graph, in a report, which has no server behind it."""

import numpy as np
import pytest
from browser import drawn

import linreg_tb
from linreg_tb.core.backend import tf
from linreg_tb.views.report import report_html

X, Y = np.arange(1.0, 9.0), np.array([1.0, 3, 4, 7, 9, 10, 13, 15])


@pytest.fixture(scope="module")
def reports(tmp_path_factory):
    logs = tmp_path_factory.mktemp("graphs")
    weights = [tf.Variable(tf.ones((3, 3))) for _ in range(12)]

    def deep(x):
        for first, second in zip(weights[::2], weights[1::2], strict=True):
            x = x + tf.tanh(x @ first) @ second
        return x

    runs = {
        "line": linreg_tb.fit(X, Y, lr=0.01, epochs=3, scale="none", optimizer="sgd", logdir=logs),
        "sigmoids": linreg_tb.fit(X, Y, hidden=(6, 6, 6, 6), activation="sigmoid", epochs=2, logdir=logs),
        "deep": linreg_tb.write_graph(tf.function(deep, autograph=False), tf.ones((2, 3)), logdir=logs),
    }
    return {name: (run, report_html(run.snapshot, view={"step": "1"})) for name, run in runs.items()}


@pytest.fixture
def opened(page, reports):
    def show(name):
        page.set_content(reports[name][1])
        drawn(page)
        return reports[name][0]

    return show


def box(page, text):
    return page.locator("#diagram .box", has_text=text).first


def test_a_block_opens_to_its_layers_and_a_layer_to_its_ops(page, opened):
    opened("deep")
    box(page, "residual block × 6").click()
    assert page.locator("#diagram .block").count() == 6
    box(page, "residual block").click()
    box(page, "tanh(").click()
    assert page.locator("#diagram .op text").all_text_contents() == ["MatMul", "2×3", "Tanh", "2×3"]
    page.get_by_role("button", name="Whole graph").click()
    assert box(page, "× 6").is_visible()


def test_zoom_and_pan(page, opened):
    opened("deep")
    block = box(page, "× 6").locator("text").first
    fitted = block.bounding_box()
    block.hover()
    for _ in range(3):
        page.get_by_label("Zoom in").click()
    near = block.bounding_box()
    assert near["width"] > 2 * fitted["width"]
    page.mouse.move(700, 400)
    page.mouse.down()
    page.mouse.move(730, 400)
    page.mouse.up()
    assert block.bounding_box()["x"] == pytest.approx(near["x"] + 30, abs=2), "a drag opens nothing"
    page.get_by_label("Fit the graph").click()
    assert block.bounding_box() == fitted


def test_a_wire_shows_its_tensor(page, opened):
    run = opened("line")
    w, b = run.snapshot.trace.parameters[1]
    place = [each.symbol for each in run.snapshot.diagram.boxes].index("ŷ")
    page.locator(f"#diagram .wire.of-{place} polygon").click()

    def cells():
        return [float(each.replace("−", "-")) for each in page.locator("#graph-side td").all_text_contents()]

    assert cells() == pytest.approx(w * X + b, rel=1e-3)
    page.get_by_role("button", name="Gradient", exact=True).click()
    assert cells() == pytest.approx(2 * (w * X + b - Y) / len(X), rel=1e-3)
    page.get_by_role("button", name="Heat map").click()
    assert page.locator("#graph-side .heat td").count() == len(X)


def test_the_walk_goes_forwards_and_then_backwards(page, opened):
    w, b = opened("line").snapshot.trace.parameters[1]
    page.get_by_label("Walk through").click()
    stops = []
    for _ in range(7):
        stops.append(page.inner_text("#graph-side"))
        page.get_by_label("Next box").click()
    assert [each.split()[0] for each in stops] == [*["Forwards"] * 3, *["Backwards"] * 3, "Update"]
    assert "∂L/∂w = Xᵀ @ ∂L/∂ŷ" in stops[5]
    assert f"∂L/∂w = {2 * np.mean((w * X + b - Y) * X):.4g}".replace("-", "−") in stops[5]


def test_shading_shows_a_gradient_fading_towards_the_input(page, opened):
    boxes = opened("sigmoids").snapshot.diagram.boxes
    page.get_by_label("Shade the boxes").click()
    layers = [place for place, each in enumerate(boxes) if each.symbol.startswith("h")]
    styles = [page.locator(f"#shade-{place} stop").first.get_attribute("style") for place in layers]
    shares = [int(each.partition("%")[0].split()[-1]) for each in styles]
    assert shares == sorted(set(shares))
    assert len(shares) == 4
    picture, legend = (page.locator(each).bounding_box() for each in ("#diagram svg", "#graph-legend"))
    assert picture["y"] + picture["height"] <= legend["y"] + 1, "the legend covers nothing"
