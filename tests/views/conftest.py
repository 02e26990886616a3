import numpy as np
import pytest
from browser import PROJECTOR, chromium, drawn

import linreg_tb
from linreg_tb.views.launcher import Board


@pytest.fixture(scope="session")
def logdir(tmp_path_factory):
    return tmp_path_factory.mktemp("views") / "logs"


@pytest.fixture(scope="session")
def runs(logdir):
    def fit(name, *data, **options):
        return linreg_tb.fit(*data, logdir=logdir, name=name, **options)

    random = np.random.default_rng(0)
    x = np.arange(1.0, 9.0)
    line = (x, 2 * x - 1 + random.normal(size=8))
    wide = random.normal(size=(200, 40)) + 3
    table = logdir.parent / "tags.csv"
    table.write_text("<b>x</b>,</script>&amp;\n" + "".join(f"{i},{i * i}\n" for i in range(9)))
    plain = dict(epochs=60, scale="none", optimizer="sgd")
    return {
        "graph": linreg_tb.write_graph(lambda x: x * x + 1, np.ones(3, "float32"), logdir=logdir),
        "plane": linreg_tb.run("module", logdir=logdir, epochs=5),
        "wide": fit("wide", wide, wide @ np.arange(40.0) + random.normal(size=200)),
        "tags": fit("tags", table, poly=2),
        "years": fit("years", x + 2000, line[1], lr=1e-7, **plain),
        "collinear": fit("collinear", np.column_stack([x, 2 * x]), line[1]),
        "origin": fit("origin", *line, lr=0.01, intercept=False, **plain),
        "diverged": fit("diverged", *line, lr=0.5, **plain),
        "momentum": fit("lr=0.02 momentum", *line, lr=0.02, momentum=0.8, epochs=60, scale="none"),
        "scaled": fit("scaled", *line, lr=0.1, epochs=60, scale="standard", loss="mse", optimizer="sgd"),
        "line": fit("line", *line, lr=0.03, **plain),
    }


@pytest.fixture(scope="session")
def board(logdir, runs):
    with Board(logdir) as started:
        started.wait_for(runs.values())
        yield started


@pytest.fixture(scope="module")  # no longer: other tests start Playwright too, and it does not nest
def window():
    with chromium() as browser:
        yield browser.new_context(viewport=PROJECTOR)


@pytest.fixture
def page(window):
    page, errors = window.new_page(), []
    page.on("pageerror", lambda error: errors.append(error))
    yield page
    page.close()
    assert not errors


@pytest.fixture(scope="module")
def open_board(window, board):
    """One TensorBoard page for many tests, as it is slow to load."""
    page = window.new_page()
    page.goto(board.link())
    drawn(page)
    return page


@pytest.fixture
def tab(open_board, board, runs):
    """`tab("line", step=3)` pastes a link into the open page, and gives the tab's frame once it is drawn."""

    def show(name, **view):
        frame = drawn(open_board)
        frame.evaluate("delete document.body.dataset.drawn")
        hash = board.link([runs[name]], **view).partition("#")[2]
        open_board.evaluate(
            "hash => { history.replaceState(history.state, '', '#linreg'); location.hash = hash }", hash
        )
        return drawn(open_board, runs[name].name)

    errors = []
    open_board.on("pageerror", note := lambda error: errors.append(error))
    yield show
    open_board.remove_listener("pageerror", note)
    assert not errors
