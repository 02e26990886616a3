"""Runs, sweeps, TensorBoard and a lecture in a notebook that is really executed."""

import base64
import re
from dataclasses import replace
from xml.etree import ElementTree

import nbformat
import numpy as np
import pytest
from browser import drawn
from commands import get
from nbclient import NotebookClient
from numpy.testing import assert_allclose
from playwright.sync_api import expect
from toys import toys

import linreg_tb
from linreg_tb.core.wording import equation
from linreg_tb.lectures import ipynb, parsing
from linreg_tb.views.notebook import runs_html
from linreg_tb.views.still import HEIGHT, WIDTH, still_html

LECTURE = """\
# Week 1

## A line

```python panels=fit step=2
first = fit("line", epochs=30, lr=0.05, scale="none")
```

> **Predict:** What is the slope?

Nearly two.<!-- = first.w["x"] -->

## Others

```python
runs = sweep("gapminder", lr=[0.1, 0.3, 5], epochs=200, scale="standard", name="rates")
show(runs[0])
```
"""
MORE_CELLS = [
    "network = fit('circle', hidden=16, epochs=300)\nnetwork",
    "runs[2]",
    "runs",
    "board = linreg_tb.board(runs=[first])",
    "assert linreg_tb.board(browser=False) is board",
]


@pytest.fixture(scope="module")
def executed(tmp_path_factory):
    """Its kernel lives on, and so does its TensorBoard."""
    folder = tmp_path_factory.mktemp("notebook")
    (folder / "week1.md").write_text(LECTURE, encoding="utf-8")
    notebook = nbformat.reads(ipynb.notebook_json(parsing.read(folder / "week1.md")), 4)
    nbformat.validate(notebook)
    notebook.cells += map(nbformat.v4.new_code_cell, MORE_CELLS)
    client = NotebookClient(notebook, resources={"metadata": {"path": folder}})
    client.execute(cleanup_kc=False)
    yield notebook
    client._cleanup_kernel()


def outputs(notebook):
    shown = (output for cell in notebook.cells for output in cell.get("outputs", ()) if "data" in output)
    return [output.data.get("text/html", "") for output in shown]


def html_of(notebook, source):
    cell = next(cell for cell in notebook.cells if cell.source == source or f"\n{source}" in cell.source)
    return "".join(output.data.get("text/html", "") for output in cell.outputs if "data" in output)


def test_four_runs_make_a_small_notebook_even_if_all_are_networks(executed):
    sizes = [len(each) for each in outputs(executed) if "The run at its last step" in each]
    assert len(sizes) == 4 and max(sizes) == len(html_of(executed, "network"))
    assert len(nbformat.writes(executed).encode()) - sum(sizes) + 4 * max(sizes) < 7_000_000


def test_a_wide_table_shows_fewer_rows_to_keep_to_its_room(logs):
    X = np.random.default_rng(0).normal(size=(1_500, 60))
    snapshot = linreg_tb.fit(X, X.sum(axis=1), epochs=5, logdir=logs).snapshot
    assert snapshot.sample.nbytes > 700_000 > len(runs_html([snapshot], plotly=False))


def test_a_run_borrows_plotly_from_a_cell_that_loads_later(page, executed):
    _, latest = (each for each in outputs(executed) if "lend(&quot;" in each)
    page.set_content(html_of(executed, "network"))
    page.evaluate("cell => document.body.insertAdjacentHTML('beforeend', cell)", latest)
    frame = drawn(page)
    assert (frame.inner_text("#step-text"), frame.text_content("#fit .xtitle")) == ("300 of 300", "x1")
    assert frame.locator("#fit .main-svg").first.evaluate("it => getComputedStyle(it).position") == "absolute"


def test_a_lecture_asks_before_its_code_and_folds_the_answer(executed):
    question, code, answer = (cell.source for cell in executed.cells[2:5])
    assert question.endswith("What is the slope?")
    assert code.startswith("first = fit(")
    assert answer == "<details><summary>Answer</summary>\n\nNearly two.\n\n</details>"


def test_a_displayed_run_is_the_page_itself(page, executed):
    page.set_content(html_of(executed, "link(*new_runs()"))
    frame = drawn(page)
    assert frame.inner_text("#step-text") == "2 of 30"
    assert frame.locator(".panel:visible").count() == 1
    frame.get_by_role("slider", name="Step").fill("7")
    expect(frame.locator("#step-text")).to_have_text("7 of 30")


@pytest.mark.parametrize(
    ("cell", "scripts", "said"), [("runs[2]", False, "Diverged"), ("network", True, "300")]
)
def test_with_no_scripts_or_no_plotly_there_is_a_still(window, executed, cell, scripts, said):
    with window.browser.new_context(java_script_enabled=scripts) as context:
        page = context.new_page()
        page.set_content(html_of(executed, cell))
        assert said in page.inner_text("body")
        still = page.get_by_alt_text("The run at its last step")
        assert still.bounding_box()["width"] > WIDTH
        covered = still.screenshot()
        page.set_content(re.sub(r"(?s)<iframe.*?</iframe>", "", html_of(executed, cell)))
        assert still.screenshot() == covered


def test_a_sweep_is_a_table(page, executed):
    page.set_content(html_of(executed, "runs"))
    rows = [row.split("\t") for row in page.locator("tr").all_inner_texts()]
    assert rows[0] == ["run", "verdict", "steps", "w", "b", "MSE"]
    assert [row[1] for row in rows[1:]] == ["converged", "converged", "diverged"]
    assert rows[1][-1] == "78.07"


def test_the_board_shows_inline_on_the_run(page, executed):
    inline = html_of(executed, MORE_CELLS[3])
    address = re.search(r"TensorBoard is at (\S+)", nbformat.writes(executed).replace("\\n", " "))[1]
    assert b"line-" in get(f"{address}data/plugin/linreg/runs")
    page.goto(address + "data/logdir")  # the frame takes its host from the notebook's own address
    page.set_content(inline)
    tab = page.frame_locator("iframe").frame_locator("iframe[src*=linreg]")
    expect(tab.locator("#step-text")).to_have_text("30 of 30", timeout=60_000)


def picture(still):
    return ElementTree.fromstring(base64.b64decode(re.search(r'base64,([^"]+)', still)[1]))


def dots(path):
    return np.array(re.findall(r"M(\d+),(\d+)", path.get("d")), float)


def test_the_still_of_two_classes_shades_where_each_is_predicted():
    fit = picture(still_html(toys()["xor"].snapshot(), findings=True)).find("{*}g")
    shaded_no, shaded_yes, no, yes = (
        dots(path) - [WIDTH / 2, HEIGHT / 2] for path in fit.findall("{*}path")[1:]
    )
    # The toy's "yes" is where x1·x2 > 0, and a picture's y runs downwards.
    assert np.mean(shaded_yes.prod(axis=1) < 0) > 0.9 and np.mean(yes.prod(axis=1) < 0) > 0.9
    assert np.mean(shaded_no.prod(axis=1) > 0) > 0.9 and np.mean(no.prod(axis=1) > 0) > 0.9


def test_the_still_draws_the_rows_and_the_line(runs):
    run = runs["line"]
    still = still_html(run.snapshot, findings=True)
    assert equation("y", run.w, run.b) in still
    fit = picture(still).find("{*}g")
    x, y = run.snapshot.sample.T
    across, up = dots(fit.findall("{*}path")[1]).T
    corners = np.array([end.split(",") for end in fit.find("{*}polyline").get("points").split()], float)
    along = np.polyval(np.polyfit(across, x, 1), corners[:, 0])
    assert np.ptp(along) > 6.9
    assert_allclose(np.polyval(np.polyfit(up, y, 1), corners[:, 1]), run.predict(along), atol=0.15)


def test_every_kind_of_run_has_a_still_whose_names_stay_text(runs):
    for run in runs.values():
        still = still_html(run.snapshot, findings=True)
        assert picture(still).tag.endswith("svg")
        assert "</script>" not in still
    priced = replace(runs["line"].snapshot.summary, target="$ or $")
    assert "$ or $" not in still_html(replace(runs["line"].snapshot, summary=priced), findings=True)
