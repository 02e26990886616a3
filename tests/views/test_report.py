"""The one-file report."""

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
    assert {url.partition(":")[0] for url in requests} <= {"file", "data"}


def test_a_report_of_several_runs_compares_them_on_a_phone(page, runs, logdir, cli, tmp_path):
    names = [runs[name].name for name in ("line", "momentum", "wide", "line")]
    assert cli("export", *names, "--logdir", logdir, "-o", "all.html").status == 0
    page.set_viewport_size({"width": 360, "height": 740})
    page.goto((tmp_path / "all.html").as_uri())
    assert drawn(page, names[0]).locator("#run option").all_inner_texts() == names[:3]
    assert page.locator("#compare :checked").evaluate_all("all => all.map(box => box.value)") == names[1:2]
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.select_option("#run", names[2])
    assert drawn(page, names[2]).is_visible("#fit .plot")
    assert "Only a report" in cli("export", *names, "--logdir", logdir, "-o", "all.csv").err


def test_a_graph_with_no_numbers_alone_or_in_training(page, runs):
    page.set_content(report_html(runs["graph"].snapshot, replace(runs["line"].snapshot, numbers={})))
    assert drawn(page).is_visible("#diagram svg")
    page.select_option("#run", runs["line"].name)
    assert drawn(page, runs["line"].name).inner_text("#step-text") == "60 of 60"
    assert page.is_visible("#diagram svg")
    assert not page.is_visible("#graph-key")
