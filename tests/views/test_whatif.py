"""What if and Compare, in a report, which has no Python to ask."""

import re
from datetime import date

import numpy as np
import pytest
from browser import drawn, linked, named, opened, painted, pixel, traces
from numpy.testing import assert_allclose
from playwright.sync_api import expect

import linreg_tb
from linreg_tb.core.wording import number
from linreg_tb.quadratic.outlook import steps_to_converge
from linreg_tb.views.report import report_html

RATES = [0.01, 0.02, 0.04, 0.08, 0.1, 0.2, 0.3, 0.4, 0.6]


@pytest.fixture(scope="module")
def more(runs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("more")
    rows, common = runs["line"].snapshot.sample.T, dict(logdir=folder, scale="none", epochs=20)
    (folder / "sales.csv").write_text("day,sales\n2024-01-15,3\n2024-03-15,5\n2024-06-15,6\n")
    rates = linreg_tb.sweep(*rows, lr=RATES, **common | {"scale": "standard"})
    return runs | {
        "adam": linreg_tb.fit(*rows, optimizer="adam", **common),
        "batches": linreg_tb.fit(*rows, batch_size=1, lr=0.005, **common),
        "twin": linreg_tb.fit(*rows, lr=0.03, **common),
        "dates": linreg_tb.fit(folder / "sales.csv", logdir=folder),
        **dict(enumerate(rates)),
    }


@pytest.fixture(scope="module")
def show(window, more, tmp_path_factory):
    html = report_html(*(run.snapshot for name, run in more.items() if name not in ("graph", "plane")))
    with opened(window, tmp_path_factory.mktemp("whatif") / "runs.html", html) as page:

        def show(name, *others, **view):
            return linked(page, more[name].name, compare=",".join(more[each].name for each in others), **view)

        yield show


@pytest.mark.parametrize(
    ("name", "lr", "momentum"),
    [("line", 0.01, 0), ("scaled", 0.05, 0.9), ("years", 1e-7, 0.5), ("wide", 0.1, 0)],
)
def test_the_steps_to_converge_are_those_of_the_diagnosis(show, more, name, lr, momentum):
    snapshot = more[name].snapshot
    said = show(name, whatif=1, lr=lr, momentum=momentum).inner_text("#outcome")
    steps = steps_to_converge(snapshot.bowl, snapshot.trace.parameters[0], lr, momentum)
    assert_allclose(int(re.search(r"about ([\d,]+)", said)[1].replace(",", "")), steps, rtol=0.06)


def test_the_prediction_for_a_diverged_run_goes_all_the_way(show, more):
    frame, exact = show("diverged", whatif=1, lr=0.01), more["diverged"].exact
    assert_allclose(painted(frame, "surface", "forecast")[-1], [exact["w"]["x"], exact["b"]], atol=0.01)
    assert painted(frame, "curves", "forecast")[-1][0] > 2000


def test_plain_descent_is_not_passed_off_as_the_run(show, more):
    frame = show("adam", whatif=1)
    assert frame.inner_text("#outcome").endswith("That is not this run: it used Adam.")
    assert frame.inner_text("#limit").startswith("plain descent: stable below")
    own, full = more["batches"].lr_limit, more["line"].lr_limit
    frame = show("batches", whatif=1, lr=(own + full) / 2)
    assert own < full and frame.inner_text("#limit") == f"stable below {number(own)}"
    assert frame.inner_text("#outcome").endswith("batches of 1, which are not stable at this rate.")


@pytest.mark.parametrize("name", ["line", "scaled", "years"])
def test_a_dragged_point_moves_the_line_and_the_surface(show, more, name):
    frame, rows = show(name, whatif=1, units="data"), more[name].snapshot.sample
    mouse = frame.page.mouse
    mouse.move(*pixel(frame, "fit", *rows[6]))
    mouse.down()
    mouse.move(*pixel(frame, "fit", rows[4, 0], 2.0))
    mouse.up()
    expect(frame.locator("#curves .key")).to_contain_text("moved points")
    x, y = (np.array(named(drawn(frame.page), "fit", "data")[key]) for key in "xy")
    assert_allclose([x[6], y[6]], [rows[4, 0], 2], atol=0.2)
    w, b = np.polyfit(x, y, 1)
    line = named(frame, "fit", "least squares")
    assert_allclose(line["y"], w * np.array(line["x"]) + b, atol=1e-6)
    assert_allclose([named(frame, "surface", "optimum")[key][0] for key in "xy"], [w, b], rtol=1e-5)
    for ring in (each for each in traces(frame, "surface") if "hovertext" in each):
        losses = np.mean((np.outer(x, ring["x"]) + ring["y"] - y[:, None]) ** 2, axis=0)
        assert_allclose(losses, float(ring["hovertext"][5:].replace(",", "")), rtol=0.005)
    if name == "line":
        theta, design = np.zeros(2), np.column_stack([x, np.ones(8)])
        for point in painted(frame, "surface", "forecast")[:10]:
            assert_allclose(point, theta, atol=0.01)
            theta -= 0.03 * 2 * design.T @ (design @ theta - y) / 8


def looks(frame):
    chips = frame.locator("#overlaid button").all()
    pens = [
        [chip.locator("path").get_attribute(key) for key in ("stroke", "stroke-dasharray")] for chip in chips
    ]
    return dict(zip((chip.inner_text() for chip in chips), map(tuple, pens), strict=True))


def test_compared_runs_keep_a_look_of_their_own_and_are_named_by_what_differs(show, more):
    frame = show(*range(len(RATES)))
    before = looks(frame)
    assert list(before) == [f"lr={rate}" for rate in RATES] and len(set(before.values())) == len(RATES)
    frame.get_by_role("button", name="lr=0.2").click()
    assert looks(drawn(frame.page, more[5].name)) == before
    assert named(frame, "curves", "train")["line"]["color"] == before["lr=0.2"][0]
    for chart in ("fit", "surface", "curves"):
        with frame.page.expect_download() as caught:
            frame.get_by_label(f"Download {chart} as SVG").click()
        picture = caught.value.path().read_text("utf-8")
        assert all(re.search(f">{label}[<:]", picture) for label in before)


def test_a_run_on_the_same_path_shows_from_under_the_other(show):
    frame = show("line", "twin")
    hidden = next(each for each in traces(frame, "curves") if "meta" in each)
    assert hidden["line"]["width"] >= named(frame, "curves", "train")["line"]["width"] + 3
    assert len(looks(frame)) == 2


def test_dates_stay_dates(show, more):
    frame, run = show("dates"), more["dates"]
    assert "2024" in frame.text_content("#fit .xaxislayer-above")
    assert named(frame, "fit", "data")["x"][0].startswith("2024-01-15")
    x, y = np.transpose(painted(frame, "fit", "model"))
    days = x / 86_400_000
    assert days[0] < (date(2024, 1, 15) - date(1970, 1, 1)).days < days[-1]
    assert_allclose(y, run.w["day"] * days + run.b, atol=0.02)
