"""The page's frame: its layout, keys, head and source panel."""

from dataclasses import replace

import pytest
from browser import PROJECTOR, SMALL_PROJECTOR, drawn
from playwright.sync_api import expect

from linreg_tb.core.finding import Finding
from linreg_tb.views.report import report_html

PHONE = {"width": 360, "height": 740}


@pytest.fixture
def screen(open_board):
    yield open_board.set_viewport_size
    open_board.set_viewport_size(PROJECTOR)


def boxes(frame, selector):
    return [each.bounding_box() for each in frame.locator(f"{selector} >> visible=true").all()]


def expect_steps(frame, *keys_and_steps):
    for key, step in keys_and_steps:
        frame.page.keyboard.press(key)
        expect(frame.locator("#step-text")).to_have_text(f"{step} of 60")


def test_keys_and_play_move_the_step_and_the_link_follows(tab):
    frame = tab("line", step=3)
    frame.click("#graph h2")
    expect_steps(frame, ("ArrowRight", 4), ("PageDown", 5), ("End", 60), ("PageUp", 59), ("Home", 0))
    frame.get_by_role("slider", name="Step").fill("58")
    frame.click("#play")
    expect(frame.locator("#step-text")).to_have_text("60 of 60")
    expect(frame.locator("#play")).to_have_text("Play")
    frame.page.wait_for_url("**step=60*")


def test_keys_move_the_step_from_the_run_picker_and_after_another_tab(tab, runs):
    frame = tab("scaled", step=3)
    frame.focus("#run")
    expect_steps(frame, ("ArrowRight", 4), ("PageDown", 5), ("ArrowLeft", 4))
    assert frame.input_value("#run") == runs["scaled"].name
    frame.page.wait_for_url("**step=4*")
    frame.page.get_by_role("tab", name="Text").click()
    expect(frame.page.locator("iframe[src*=linreg]")).to_be_hidden()
    frame.page.keyboard.press("PageDown")  # which is not for us
    frame.page.get_by_role("tab", name="Regression").click()
    expect_steps(frame, ("ArrowRight", 5), ("PageDown", 6))


@pytest.mark.parametrize(
    ("size", "name"), [(SMALL_PROJECTOR, "wide"), (SMALL_PROJECTOR, "diverged"), (PHONE, "line")]
)
def test_no_plot_is_small_and_nothing_spills_sideways(tab, screen, size, name):
    screen(size)
    frame = tab(name, whatif=1)
    areas = boxes(frame, ":is(#fit, #surface, #curves) .nsewdrag")
    assert len(areas) == 3
    assert min(min(area["width"], area["height"]) for area in areas) >= 200
    assert frame.evaluate("document.documentElement.scrollWidth <= innerWidth")
    if size != PHONE:
        assert all(area["y"] + area["height"] < size["height"] for area in areas)


def test_a_panel_fills_the_screen_in_large_type_until_escape(tab, screen):
    screen(SMALL_PROJECTOR)
    frame = tab("line")
    usual = frame.locator("#fit h2").bounding_box()["height"]
    frame.get_by_label("The fit: fill the screen").click()
    expect(frame.locator("#surface")).to_be_hidden()
    (panel,) = boxes(drawn(frame.page), ".panel")
    assert panel["width"] > 990
    assert frame.locator("#fit h2").bounding_box()["height"] > 1.4 * usual
    frame.page.keyboard.press("Escape")
    expect(frame.locator("#surface")).to_be_visible()
    frame.wait_for_function("!document.fullscreenElement")


def test_panels_are_chosen_by_link_and_by_menu(tab):
    frame = tab("line", panels="graph,curves,nonsense")
    assert frame.locator(".panel:visible").evaluate_all("all => all.map(each => each.id)") == [
        "curves",
        "graph",
    ]
    assert not frame.is_visible("#findings")
    frame.click("#choose summary")
    frame.locator("#panel-list").get_by_label("The fit").check()
    frame.page.wait_for_url("**panels=fit%2Ccurves%2Cgraph*")
    frame.page.keyboard.press("Escape")
    assert drawn(frame.page).is_visible("#fit")


def test_the_first_drawing_does_not_wait_for_plotly(page, board, runs):
    held = []
    page.route("**/plotly.min.js", lambda route: held.append(route))
    page.goto(board.link([runs["line"]], step=3), wait_until="commit")
    early = page.frame_locator("iframe[src*=linreg]")
    expect(early.locator(".sketch")).to_have_count(3, timeout=60_000)
    expect(early.locator("#diagram svg")).to_be_visible()
    sketched = early.locator("#surface .sketch path").last.bounding_box()
    held[0].continue_()
    final = drawn(page).locator("#surface [data-role=model] path").bounding_box()
    assert drawn(page).inner_text("#step-text") == "3 of 60"
    assert sketched == pytest.approx(final, abs=1)


def test_a_graph_alone(tab):
    frame = tab("graph")
    assert frame.is_visible("#diagram svg")
    assert not frame.is_visible("#step")


def test_dark_mode_follows_tensorboard(tab):
    frame = tab("line")
    for dark, paper in [(True, "#303030"), (False, "#fff")]:
        frame.page.evaluate("dark => document.body.classList.toggle('dark-mode', dark)", dark)
        assert drawn(frame.page).evaluate("document.querySelector('.plot').layout.paper_bgcolor") == paper


def test_findings_lead_to_their_lines_and_leave_the_charts_their_size(page, runs):
    lines = [f"x{i} = '<b>{i}</b></script>'" for i in range(1, 201)]
    findings = [
        Finding("rate-too-high", "fault", "The <i>rate</i> is too high", "lr = 0.01", line=150),
        *(Finding("long", "remark", "Long. " * 60, line=line) for line in (3, 4)),
    ]
    stored = runs["line"].snapshot
    summary = replace(
        stored.summary, diagnosis=[each.to_dict() for each in findings], notes=["Not followed."]
    )
    page.set_viewport_size(SMALL_PROJECTOR)
    page.set_content(
        report_html(replace(stored, summary=summary, source={"name": "a.py", "text": "\r\n".join(lines)}))
    )
    plots = boxes(drawn(page), ".plot")
    assert page.locator(".listing > div").all_inner_texts() == lines
    assert "script's source" in page.inner_text("footer")
    assert page.inner_text("#findings .fault") == f"Line 150 {findings[0].text}"
    assert page.inner_text("#findings b") == "lr = 0.01"
    assert page.inner_text(".listing [data-level=fault]") == lines[149]

    page.click("#more")
    expect(page.locator("#findings .note")).to_be_in_viewport(ratio=1)
    assert boxes(drawn(page), ".plot") == plots
    page.get_by_role("button", name="Line 4").click()
    expect(page.locator(".listing .chosen")).to_have_text(lines[3])
    expect(page.locator(".listing .chosen")).to_be_in_viewport()

    page.evaluate("""document.querySelector("#graph").dispatchEvent(
        new CustomEvent("point", { bubbles: true, detail: { lines: [90, 92] } }))""")
    expect(page.locator(".listing .pointed")).to_have_text([lines[89], lines[91]])
    expect(page.locator(".listing .pointed").first).to_be_in_viewport()
