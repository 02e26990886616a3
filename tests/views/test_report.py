"""The one-file report, on disk and in a notebook."""

from dataclasses import replace

from browser import drawn, painted
from numpy.testing import assert_allclose
from playwright.sync_api import expect

from linreg_tb.core.wording import equation
from linreg_tb.views.report import report_html


def test_a_report_needs_nothing_but_itself(page, runs, tmp_path):
    run, requests = runs["tags"], []
    run.export(path := tmp_path / "report.html")
    page.on("request", lambda request: requests.append(request.url))
    page.goto(f"{path.as_uri()}#linreg&step=2")
    frame = drawn(page, run.name)
    assert_allclose(painted(frame, "surface", "model"), run.snapshot.trace.parameters[2:3, :2], atol=0.05)
    page.keyboard.press("End")
    expect(frame.locator("#equation")).to_have_text(equation(run.target, run.w, run.b))
    assert "sample of the data's rows" in frame.inner_text("footer")
    assert not frame.is_visible("text=What if")
    assert {url.partition(":")[0] for url in requests} <= {"file", "data"}


def test_a_run_shows_itself_in_a_notebook(page, runs):
    page.set_content(runs["line"]._repr_html_())
    frame = drawn(page, runs["line"].name)
    frame.get_by_role("slider", name="Step").fill("7")
    expect(frame.locator("#step-text")).to_have_text("7 of 60")
    assert frame.evaluate("document.body.scrollHeight <= innerHeight")


def test_a_run_in_training_has_a_slider_but_no_numbers_on_its_graph(page, runs):
    page.set_content(report_html(replace(runs["line"].snapshot, numbers={})))
    assert drawn(page).inner_text("#step-text") == "60 of 60"
    assert page.is_visible("#diagram svg")
    assert not page.is_visible("#graph-key")


def test_a_report_of_a_graph_alone(page, runs, tmp_path):
    runs["graph"].export(path := tmp_path / "graph.html")
    page.goto(path.as_uri())
    assert drawn(page).is_visible("#diagram svg")
