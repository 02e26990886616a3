import csv
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import whole

import linreg_tb
from linreg_tb.cli import cli as group

SHOP = "size,kind,price\n1,a,3\n2,a,5\n3,a,7\n1,b,13\n2,b,15\n4,b,19\n5,b,\n"


@pytest.fixture
def shop(cli):
    Path("shop.csv").write_text(SHOP)
    return cli("fit", "shop.csv", "--json").objects[0]


def test_run_prints_only_json_and_no_noise(tmp_path):
    done = whole("run", "--json", "--epochs", 3, cwd=tmp_path)
    assert (done.status, done.err) == (0, "")
    assert [run["variant"] for run in done.objects] == ["keras", "module", "v1-batch", "v1-online"]
    assert whole("runs", "--json", cwd=tmp_path).objects == done.objects


def test_the_json_of_a_fit(shop):
    assert shop["w"] == pytest.approx({"size": 2, "kind=b": 10}) == shop["exact"]["w"]
    assert (shop["b"], shop["r2"]) == pytest.approx((1, 1))
    assert (shop["rows"], shop["dropped_rows"], shop["variant"], shop["verdict"]) == (
        6,
        1,
        "xla",
        "converged",
    )
    assert shop["lr"] < shop["lr_limit"]
    assert Path(shop["path"]) == Path("logs", shop["run"])


def test_the_terminal_shows_learned_exact_and_true(cli):
    out = cli("run", "keras").out
    (row,) = [line.split() for line in out.splitlines() if "w[x]" in line]
    assert [float(cell) for cell in row[1:]] == pytest.approx([1.9976, 2, 2], abs=1e-4)
    assert all(
        words in out for words in ("Stopped short", "Total params: 2", "x = 10: 18.98", "try --epochs")
    )


def test_exit_status_3_only_if_every_run_diverged(cli):
    lost = cli("run", "keras", "--lr", "1e300", "--json")
    assert (lost.status, lost.objects[0]["mse"]) == (3, None)
    assert "diverged" in cli("runs").out
    assert "diverged" in cli("predict", "latest", 1).err
    ranking = cli("sweep", "line", "--lr", "5,0.01,0.2")
    assert ranking.status == 0
    assert [line.split()[1].split("-")[1] for line in ranking.out.splitlines() if "line-lr" in line] == [
        *("lr=0.2", "lr=0.01", "lr=5.0")
    ]


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ("run karas", "keras"),
        ("run --lr 0", "--lr must be"),
        ("run --lr nan", "--lr must be"),
        ("run --lr fast", "--lr"),
        ("run --epochs 0", "--epochs must be"),
        ("run --epochs 99999999999", "--epochs must be"),
        ("run --batch-size -1", "--batch-size must be"),
        ("run --momentum 1", "--momentum must be"),
        ("run --momentum 0.5 --optimizer sgd", "goes with"),
        ("run --seed -1", "--seed must be"),
        ("run --name ../x", "cannot name a folder"),
        ("run --nmae x", "--name"),
        ("fit line --test-fraction 0.9", "leaves 5 to test and 1 to train"),
        ("fit line --batch-size 1 --epochs 900000000", "5,400,000,000 steps"),
        ("fit missing.csv", "missing.csv"),
        ("fit gapminder --target lifeexpp", "lifeExp"),
        ("fit gapminder --drop gdp", "gdp"),
        ("sweep --lr 0.1,x", "'x'"),
        ("predict latest 1", "no runs"),
        ("runs --remove", "Name the runs"),
        ("board --port 70000", "--port"),
        ("fly", "fly"),
    ],
)
def test_bad_usage_gets_one_line(arguments, words, cli):
    done = cli(*arguments.split())
    assert (done.status, done.out, done.err.count("\n")) == (2, "", 1)
    assert words in done.err
    assert not Path("logs").exists()


@pytest.mark.parametrize("name", group.commands)
def test_help_has_examples(name, cli):
    assert f"Examples:\n    linreg-tb {name}" in cli(name, "--help").out


def test_version(cli):
    assert linreg_tb.__version__ in cli("--version").out


def test_light_commands_import_no_tensorflow(shop):
    script = """
import sys, os
before = dict(os.environ)
import linreg_tb
assert "numpy" not in sys.modules and dict(os.environ) == before
from linreg_tb.cli import exit_status
for line in ("--help", "runs", "predict latest 1 a"):
    assert exit_status(line.split()) == 0
assert not {"polars", "tensorboard"} & sys.modules.keys()
for line in ("graph latest -o g.svg", "export latest -o r.html", "export latest -o t.csv", "lecture"):
    assert exit_status(line.split()) == 0
assert "tensorflow" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)


def test_standard_input_and_a_legacy_console(tmp_path, monkeypatch):
    monkeypatch.setenv("PYTHONIOENCODING", "ascii")
    done = whole("fit", "-", input="größe,y\n1,3\n2,5\n4,9\n", cwd=tmp_path)
    assert (done.status, done.err) == (0, "")
    assert "w[größe]" in done.out


def test_predict(cli, shop):
    assert float(cli("predict", "shop", "size=-3", "kind=b").out) == pytest.approx(5)
    assert cli("predict", "latest", "-1", "a", "--json").objects[0]["predictions"] == pytest.approx([-1])
    assert "'c'" in cli("predict", "latest", "1", "c").err
    assert "kind" in cli("predict", "latest", "size=1").err
    assert "--inptu" in cli("predict", "latest", "--inptu", "shop.csv").err

    for _ in range(2):  # an earlier export may be replaced
        assert cli("predict", "latest", "--input", "shop.csv", "-o", "out.csv").status == 0
    rows = list(csv.DictReader(Path("out.csv").read_text("utf-8-sig").splitlines()))
    assert [float(row["predicted_price"]) for row in rows] == pytest.approx([3, 5, 7, 13, 15, 19, 21])


def test_a_logged_target_is_predicted_in_its_own_units(cli):
    Path("growth.csv").write_text("t,n\n0,3\n1,6\n2,12\n3,24\n")
    cli("fit", "growth.csv", "--log", "n")
    assert float(cli("predict", "latest", 5).out) == pytest.approx(96)


@pytest.mark.parametrize(
    "arguments",
    [
        "predict latest --input shop.csv -o shop.csv",
        "predict latest 1 a -o shop.csv",
        "export latest -o shop.csv",
        "export latest --saved-model -o shop.csv",
        "export latest --saved-model -o logs",
        "graph latest -o shop.csv",
    ],
)
def test_no_export_overwrites_the_data(arguments, cli, shop):
    assert cli(*arguments.split()).status == 2
    assert Path("shop.csv").read_text() == SHOP


def test_export_the_descent(cli, shop):
    cli("export", "latest", "-o", "new folder/descent.csv")
    table = np.genfromtxt("new folder/descent.csv", delimiter=",", skip_header=1)
    assert Path("new folder/descent.csv").read_text().startswith("step,loss,w/size,w/kind=b,b\n0,")
    assert table[:, 0].tolist() == list(range(shop["steps"] + 1))
    assert table[-1, 2:].tolist() == pytest.approx([*shop["w"].values(), shop["b"]], rel=1e-14)


def test_plain_tensorflow_predicts_the_same_from_a_saved_model(cli, shop):
    cli("export", "shop", "--saved-model", "-o", "shop model")
    cli("fit", "gapminder", "--log", "gdpPercap", "--log", "lifeExp", "--poly", 2)
    cli("export", "gapminder", "--saved-model", "-o", "gdp")
    script = """
import sys, tensorflow as tf
shop, gdp = tf.saved_model.load("shop model"), tf.saved_model.load("gdp")
size = tf.constant([4.0], tf.float64)
print(shop({"size": size, "kind": tf.constant(["b"])}).numpy()[0])
print(shop.signatures["serving_default"](size=size, kind=tf.constant(["a"]))["output_0"].numpy()[0])
print(gdp(tf.constant([[5000.0]])).numpy()[0])
try:
    shop({"size": size, "kind": tf.constant(["c"])})
except tf.errors.InvalidArgumentError as error:
    print(int("Unseen level of kind" in error.message and "linreg_tb" not in sys.modules))
"""
    printed = whole("-c", script, command=[sys.executable]).out.split()
    assert list(map(float, printed)) == pytest.approx(
        [19, 9, float(cli("predict", "gapminder", 5000).out), 1]
    )


def test_graph_files(cli):
    cli("run", "keras", "--epochs", 400)
    for arguments, words in [
        ("-o g.svg", "mean(r²)"),
        ("-o g.png", "PNG"),
        ("-o g.dot --step 0", "Step 0, on all 6 rows"),
        ("-o g.pbtxt", "ŷ = Xw + b"),
        ("-o g.pbtxt --raw", "ReadVariableOp"),
    ]:
        assert cli("graph", "keras", *arguments.split()).status == 0
        assert words.encode() in Path(arguments.split()[1]).read_bytes()
    assert "nearest steps" in cli("graph", "keras", "-o", "g.svg", "--step", 999).err


def test_names_stay_text_in_the_terminal(cli):
    linreg_tb.fit({"[red]a[/red] :smile:": [1, 2, 3, 5], "b\x1b[2J": [0, 1, 0, 2], "y": [3, 5, 8, 9]})
    out = cli("runs", "latest").out
    assert "w[[red]a[/red] :smile:]" in out
    assert "\x1b" not in out


def test_runs_are_found_by_prefix_and_removed_by_name(cli):
    names = [cli("fit", "line", "--name", name, "--json").objects[0]["run"] for name in ("a", "a", "b")]
    assert "2 runs" in cli("runs", "a").err
    assert cli("runs", "latest", "--json").objects[0]["run"] == names[2]

    Path("logs", names[0], "notes.txt").write_text("mine")
    Path("logs/foreign").mkdir()
    Path("logs/foreign/run.json").write_text("{}")
    assert (
        cli("runs", "--remove", "b", "foreign").status == cli("runs", "--remove", "logs/foreign").status == 2
    )
    assert cli("runs", "--remove", names[0], "b").status == 0
    assert [run["run"] for run in cli("runs", "--json").objects] == [names[1]]
    assert sorted(path.name for path in Path("logs").glob("*/*") if names[1] not in str(path)) == [
        "notes.txt",
        "run.json",
    ]


def test_shell_completion(monkeypatch):
    monkeypatch.setenv("_LINREG_TB_COMPLETE", "bash_complete")
    monkeypatch.setenv("COMP_WORDS", "linreg-tb run v1")
    monkeypatch.setenv("COMP_CWORD", "2")
    assert whole().out.split() == ["plain,v1-batch", "plain,v1-online"]


@pytest.mark.parametrize(
    "header", ["id,predicted_risk,notes", "global_step,loss,accuracy", "step,loss,accuracy"]
)
def test_a_file_that_only_resembles_an_export_is_kept(header, cli, shop):
    Path("mine.csv").write_text(header + "\n1,2,3\n")
    assert cli("export", "latest", "-o", "mine.csv").status == 2
    assert cli("predict", "latest", "--input", "shop.csv", "-o", "mine.csv").status == 2
    assert Path("mine.csv").read_text().startswith(header)


def test_predict_loses_no_row_in_silence_and_no_column(cli, shop):
    Path("new.csv").write_text("name,size,kind\nA,1,a\nB,-1,b\nC,2,a\nSource: our own\n")
    done = cli("predict", "latest", "--input", "new.csv", "--na", "-1", "-o", "deep/out.csv")
    assert (done.status, "line 5" in done.err, "1 of 3 rows" in done.err) == (0, True, True)
    with pytest.raises(linreg_tb.InputError, match="needs 2 columns"):
        linreg_tb.fit([[1, 0], [2, 1], [3, 0], [5, 2]], [3, 8, 7, 17]).predict(np.ones((2, 3)))


def test_a_name_is_not_ambiguous_for_being_the_start_of_another(cli, shop):
    cli("fit", "line", "--name", "sh")
    assert float(cli("predict", "sh", 10).out) == pytest.approx(19)


def test_north_america_is_not_missing(cli):
    Path("regions.csv").write_text("region,y\nEU,1\nEU,1\nNA,5\nNA,5\nAS,3\nAS,3\n")
    assert cli("fit", "regions.csv", "--json").objects[0]["rows"] == 6
    assert float(cli("predict", "latest", "NA").out) == pytest.approx(5)
