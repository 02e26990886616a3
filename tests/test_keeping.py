"""No command loses a file that somebody else wrote or changed, and runs are found wherever they lie."""

import shutil
import tempfile
from pathlib import Path

import pytest

import linreg_tb
from linreg_tb.core.backend import tf
from linreg_tb.runs import store

EXPORTS = [
    "export {} -o out.html",
    "export {} -o out.csv",
    "graph {} --step 0 -o out.svg",
    "predict {} 3 -o out.csv",
    "predict {} --input new.csv -o out.csv",
]


@pytest.fixture(scope="module")
def two_runs(tmp_path_factory):
    logs = tmp_path_factory.mktemp("logs")
    for name, y in [("first", [1, 3, 7]), ("second", [5, 4, 2])]:
        linreg_tb.fit([0, 1, 3], y, name=name, logdir=logs, epochs=5)
    return logs


@pytest.fixture
def cli(cli, two_runs):
    shutil.copytree(two_runs, "logs")
    Path("new.csv").write_text("x\n1\n2\n")
    return lambda line: cli(*line.split())


@pytest.mark.parametrize("command", EXPORTS)
def test_only_an_untouched_export_is_replaced(command, cli):
    output = Path(command.split()[-1])
    output.write_text("My essay")
    refused = cli(command.format("first"))
    assert (refused.status, "--force" in refused.err, output.read_text()) == (2, True, "My essay")

    assert cli(command.format("first") + " --force").status == 0
    first = output.read_bytes()
    assert cli(command.format("second")).status == 0
    assert first != output.read_bytes()

    output.write_bytes(edited := output.read_bytes() + b"1,2\n")
    assert (cli(command.format("second")).status, output.read_bytes()) == (2, edited)
    assert {path.name for path in Path().iterdir()} == {"logs", "new.csv", output.name}


def test_an_input_named_like_a_draft_stays(cli):
    Path("new.csv").rename("new.csv.part")
    assert cli("predict first --input new.csv.part -o new.csv").status == 0
    assert Path("new.csv.part").read_text() == "x\n1\n2\n"
    assert "is the input" in cli("predict first --input new.csv -o new.csv --force").err


def test_somebody_elses_saved_model_stays(cli, monkeypatch):
    def contents():
        return {file: file.read_bytes() for file in Path("modèle").rglob("*") if file.is_file()}

    theirs = tf.Module()
    theirs.v = tf.Variable(1.0)
    tf.saved_model.save(theirs, "theirs")
    Path("theirs").rename("modèle")
    Path("modèle/notes.txt").write_text("mine")
    before = contents()
    assert "--force" in cli("export first --saved-model -o modèle").err
    assert contents() == before

    # As on Windows, for a user whose name has an accent.
    Path("Zoë").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(Path("Zoë").absolute()))
    Path("Public").mkdir()
    monkeypatch.setenv("PUBLIC", str(Path("Public").absolute()))
    save, given = tf.saved_model.save, []
    monkeypatch.setattr(
        tf.saved_model, "save", lambda model, path, **more: given.append(path) or save(model, path, **more)
    )
    assert cli("export first --saved-model -o modèle --force").status == 0
    assert cli("export second --saved-model -o modèle").status == 0
    assert [Path(path).parent.name for path in given] == ["Public"] * 2
    predicted = tf.saved_model.load("modèle")(tf.constant([[2.0]])).numpy()
    assert predicted == pytest.approx(linreg_tb.load("second").predict(2))
    assert Path("modèle/notes.txt").read_text() == "mine"


@pytest.mark.parametrize("left", [["run.lock"], ["run.lock", "events.out.tfevents.1900000000.x.linreg"]])
def test_a_run_killed_before_its_first_write(left, cli):
    Path("logs/early-3kq0x1").mkdir()
    for name in left:
        Path("logs/early-3kq0x1", name).touch()
    assert cli("runs early --json").objects[0]["verdict"] == "interrupted"
    assert "early-3kq0x1" in cli("runs").out
    assert cli("runs early").status == 0
    assert "no model" in cli("predict early 1").err
    assert cli("export early -o out.html").status == 2
    assert cli("runs --remove early").status == 0
    assert not Path("logs/early-3kq0x1").exists()


def test_runs_in_subfolders_have_tensorboards_names(cli):
    first, second = store.run_paths("logs")
    Path("logs/week/1").mkdir(parents=True)
    first.rename(Path("logs/week/1", first.name))
    name = f"week/1/{first.name}"
    assert [run["run"] for run in cli("runs --json").objects] == [name, second.name]
    assert {linreg_tb.load(given).name for given in ("first", name, "week/1/fi", f"logs/{name}")} == {name}
    assert linreg_tb.load(logdir=second).path == second


def test_the_log_directory_may_start_at_home_but_is_no_url(cli, monkeypatch):
    for variable in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(variable, str(Path("home").absolute()))
    run = linreg_tb.fit("line", logdir="~/logs")
    assert run.path.parent == Path("home/logs").absolute()
    assert linreg_tb.load(logdir="~/logs").name == run.name
    assert cli("runs --logdir=~/logs --json").objects[0]["run"] == run.name
    assert "'gs://bucket/logs' is a URL" in cli("fit line --logdir gs://bucket/logs").err
    for start in (lambda **to: linreg_tb.fit("line", **to), linreg_tb.load):
        with pytest.raises(linreg_tb.InputError, match="is a URL"):
            start(logdir="s3://bucket/logs")
    assert {path.name for path in Path().iterdir()} == {"logs", "new.csv", "home"}
