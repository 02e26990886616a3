"""The command, and a lecturer's own file."""

import re
import signal
import socket
import sys
from pathlib import Path
from urllib.parse import urlsplit

import pytest
from commands import COMMAND, start, whole

from linreg_tb.lectures import catalogue, parsing
from linreg_tb.lectures.outputs import outputs

OWN = """\
# My lecture

Welcome.<!-- a note to myself --> ![a picture](some.png)

## Training

```python
mine = fit("line", name="mine")
print("trained", "once")
show(mine, step=3)
```

> **Predict:** What is the slope?

It is two.

## Afterwards

```python
# From some/file.py
never_run(
```

```python
@tf.function
def sign(x):
    if x > 0:
        return 1
    return -1

print("slope", round(mine.w["x"]) * int(sign(tf.constant(1))))
```
"""


def watched_block(keys="", rate=0.1, then="pass"):
    return f"""```python {keys}
w = tf.Variable(0.0)
with linreg_tb.watch():
    for _ in range(3):
        with tf.GradientTape() as tape:
            loss = tf.reduce_mean((w * tf.constant([1.0, 2.0]) - tf.constant([2.0, 4.0])) ** 2)
        w.assign_sub({rate} * tape.gradient(loss, w))
    {then}
```
"""


@pytest.fixture
def present(cli, tmp_path):
    def call(*arguments, text=OWN):
        (tmp_path / "own.md").write_text(text, encoding="utf-8")
        return cli("lecture", "own.md", *arguments)

    return call


def steps_shown(outcome):
    assert outcome.status == 0, outcome.err
    return [int(step) for step in re.findall(r"(\d)/2  ", outcome.out)]


def test_the_list_needs_no_tensorflow():
    listing = whole("lecture", "--json", command=[COMMAND[0], "-X", "importtime", *COMMAND[1:]])
    assert [each["name"] for each in listing.objects] == list(catalogue.bundled())
    assert listing.objects[0] == {"name": "one-neuron", "title": "A line with one neuron"}
    assert "tensorflow" not in listing.err


@pytest.mark.parametrize("wanted", ["real-data", "re", "4", "4-real-data"])
def test_a_lecture_is_found_by_name_prefix_or_number(wanted):
    assert catalogue.find(wanted).name == "4-real-data.md"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["sesions"], "Did you mean 'sessions'?"),
        (["o"], "could mean 'one-neuron' or 'optimisers'"),
        (["77"], "There is no lecture '77'"),
        (["missing.md"], "missing.md"),
        (["1", "--step", "99"], "There is no step 99"),
        (["1", "--json"], "takes no NAME"),
        (["1", "-o", "week1.pdf"], "must end in .html or .ipynb"),
        (["-o", "week1.html"], "Name the lecture"),
    ],
)
def test_bad_usage_is_one_line(cli, arguments, message):
    outcome = cli("lecture", *arguments)
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (2, "", 1)
    assert message in outcome.err


def test_straight_through_shows_everything_but_comments_and_pictures(present):
    outcome = present("--no-pause", "--no-board")
    assert steps_shown(outcome) == [1, 2]
    assert re.search(
        r"(?s)What is the slope.*trained once.*converged.*It is two.*never_run.*slope 2", outcome.out
    )
    assert not re.search("myself|picture|http|\x1b", outcome.out)


def test_a_later_step_has_the_results_of_the_earlier_ones(present):
    outcome = present("--no-pause", "--no-board", "--step", "2")
    assert steps_shown(outcome) == [2]
    assert "slope 2" in outcome.out
    assert "trained once" not in outcome.out


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "line 1: The file is empty"),
        ("\nNo title\n", "line 2: A lecture starts with one '# Title'"),
        ("# One\n\n# Two\n", "line 3: A lecture starts with one '# Title'"),
        ("# T\n```python\nx = 1\nx x\n```\n", "line 4: SyntaxError"),
        ("# T\n```python\ndef f():\n    1 / 0\nf()\n```\n", "line 4: ZeroDivisionError"),
        ("# T\n```python\n\nfit('line', lr=-1)\n```\n", "line 4: --lr must be"),
        ("# T\n" + watched_block(then="1 / 0"), "line 9: ZeroDivisionError"),
        ("# T\n```python panels=fit, curves\n```\n", "line 2: Write each key with no space"),
        ("# T\n```python\nlink(panels='curve')\n```\n", "line 3: There is no panel 'curve'"),
        ("# T\n```python\nshow([])\n```\n", "line 3: Pass each run by itself"),
    ],
)
def test_a_mistake_is_one_line_with_its_place(present, text, message):
    outcome = present("--no-pause", "--no-board", text=text)
    assert (outcome.status, outcome.err.count("\n")) == (2, 1)
    assert f"own.md, {message}" in outcome.err


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_file_saved_on_windows_reads_the_same(tmp_path, encoding):
    (tmp_path / "plain.md").write_text(OWN + "Café", encoding="utf-8")
    (tmp_path / "saved.md").write_text(OWN + "Café", encoding=encoding, newline="\r\n")
    assert parsing.read(tmp_path / "saved.md").pages == parsing.read(tmp_path / "plain.md").pages


def test_a_code_page_is_refused_and_not_garbled(cli, tmp_path):
    (tmp_path / "own.md").write_text("# T\n\nCafé au lait", encoding="cp1252")
    assert "line 3: A letter cannot be read. Save the file as UTF-8." in cli("lecture", "own.md").err


def test_slides_with_a_mistake_are_not_written(present, tmp_path):
    outcome = present("-o", "out.html", text="# T\n```python\n1 / 0\n```\n")
    assert (outcome.status, (tmp_path / "out.html").exists()) == (2, False)
    assert "own.md, line 3: ZeroDivisionError" in outcome.err


@pytest.mark.skipif(sys.platform == "win32", reason="needs signals")
def test_printed_links_are_whole_and_ctrl_c_ends_tensorboard(tmp_path):
    (tmp_path / "own.md").write_text("# T\n```python\nlink(step=3, residuals=True)\n```\n")
    with start("lecture", "own.md", "--no-pause", "--port", "0", cwd=tmp_path) as process:
        address = urlsplit(next(line for line in process.stdout if line.startswith("http")).strip())
        assert address.fragment == "linreg&step=3&residuals=1"
        process.send_signal(signal.SIGINT)
        assert process.wait(60) == 130
        assert process.stderr.read().strip() == "Interrupted."
    with pytest.raises(ConnectionRefusedError):
        socket.create_connection((address.hostname, address.port))


def test_the_manual_lists_every_lecture_and_its_example_runs(present, cli):
    manual = (Path(__file__).parents[2] / "docs" / "lectures.md").read_text(encoding="utf-8")
    assert all(path.name in manual for path in catalogue.bundled().values())
    example = re.search(r"(?s)````markdown\n(.*?)````", manual)[1]
    outcome = present("--no-pause", "--no-board", text=example)
    assert (outcome.status, "diverged" in outcome.out) == (0, True)


def test_a_block_does_not_show_a_run_that_another_process_made_meanwhile(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    code = 'import shutil\nmine = fit("line", name="mine")\nshutil.copytree(mine.path, "logs/theirs-1")'
    (tmp_path / "own.md").write_text(f"# T\n```python panels=fit\n{code}\n```\n", encoding="utf-8")
    (output,) = outputs(parsing.read(tmp_path / "own.md"), Path("logs"))
    assert [run["run"].partition("-")[0] for run in output["runs"]] == ["mine"]


def test_a_watched_block_shows_its_own_runs_and_keeps_them_in_the_logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = (
        "# Three rates\n"
        + watched_block("panels=none")
        + watched_block("", 0.2)
        + watched_block("panels=graph step=1", 0.3)
    )
    (path := tmp_path / "own.md").write_text(text + "```python unrun\n1 / 0\n```\n", encoding="utf-8")
    hidden, plain, named = outputs(parsing.read(path), tmp_path / "elsewhere")
    assert (hidden["views"], len(list((tmp_path / "elsewhere").iterdir()))) == ([], 3)
    for result, rate, keys in [
        (plain, 0.2, {"panels": "fit,surface,curves"}),
        (named, 0.3, {"panels": "graph", "step": "1"}),
    ]:
        (view,), (run,) = result["views"], result["runs"]
        assert view["keys"] == {"run": run["run"], **keys}
        assert run["run"].startswith("three-rates-")
        assert f"assign_sub({rate} " in run["scene"]["source"]["text"]
