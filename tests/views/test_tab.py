"""The page's frame: its layout, keys and head."""

import pytest
from browser import drawn
from playwright.sync_api import expect


def test_keys_and_play_move_the_step_and_the_link_follows(tab):
    frame = tab("line", step=3)
    frame.click("#graph h2")
    for key, step in [("ArrowRight", 4), ("End", 60), ("ArrowLeft", 59), ("Home", 0)]:
        frame.page.keyboard.press(key)
        expect(frame.locator("#step-text")).to_have_text(f"{step} of 60")
    frame.get_by_role("slider", name="Step").fill("58")
    frame.click("#play")
    expect(frame.locator("#step-text")).to_have_text("60 of 60")
    expect(frame.locator("#play")).to_have_text("Play")
    frame.page.wait_for_url("**step=60*")
    frame.page.reload()
    assert drawn(frame.page).inner_text("#step-text") == "60 of 60"


def test_a_graph_alone(tab):
    frame = tab("graph")
    assert frame.is_visible("#diagram svg")
    assert not frame.is_visible("#step")


@pytest.mark.parametrize("name", ["line", "plane", "wide", "diverged"])
def test_everything_fits_a_projector(tab, name):
    frame = tab(name, whatif=1)
    spill = "[document.body.scrollWidth - innerWidth, document.body.scrollHeight - innerHeight]"
    assert frame.evaluate(spill) == [0, 0]
    assert frame.locator("#surface .plot").bounding_box()["height"] > 200


def test_dark_mode_follows_tensorboard(tab):
    frame = tab("line")
    for dark, paper in [(True, "#303030"), (False, "#fff")]:
        frame.page.evaluate("dark => document.body.classList.toggle('dark-mode', dark)", dark)
        assert drawn(frame.page).evaluate("document.querySelector('.plot').layout.paper_bgcolor") == paper
