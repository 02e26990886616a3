"""What is on disk, read back through TensorBoard."""

import html
import json
import re
import shutil
import sys
from pathlib import Path

import numpy as np
import pytest
from commands import get, start, until
from oracles import events_of, path_of, series, table
from tensorboard import plugin_util
from tensorboard.plugins.custom_scalar import layout_pb2
from tensorboard.plugins.hparams import metadata as hparams

import linreg_tb
from linreg_tb.core.backend import tf


def test_scalars_and_histograms_are_those_of_the_rows(logs):
    X, y = table(rows=200, features=2)
    run = linreg_tb.fit(X, y, lr=0.01, epochs=80, scale="none", logdir=logs)
    events, path, design = events_of(run.path), path_of(run), np.column_stack([X, np.ones(200)])
    residuals = path @ design.T - y
    optimum = np.linalg.lstsq(design, y)[0]
    expected = {
        "loss": np.mean(residuals**2, axis=1),
        "w/x2": path[:, 1],
        "b": path[:, 2],
        "gradient_norm": np.linalg.norm(2 * residuals @ design / 200, axis=1),
        "distance_to_optimum": np.linalg.norm(path - optimum, axis=1),
    }
    for tag, values in expected.items():
        assert series(events, tag) == pytest.approx(dict(enumerate(values)), rel=1e-6)
    assert series(events, "optimum/b") == pytest.approx(dict.fromkeys(range(0, 81, 5), optimum[2]))

    histograms = {tag: series(events, tag) for tag in ("residuals", "gradients", "weights")}
    assert [len(each) for each in histograms.values()] == [50] * 3
    for step in (0, 80):
        samples = [residuals[step], 2 * residuals[step, :, None] * design, path[step]]
        for each, sample in zip(histograms.values(), samples, strict=True):
            assert each[step][:, 2].sum() == sample.size
            if np.ptp(sample):
                counts, edges = np.histogram(sample, 30)
                np.testing.assert_allclose(each[step], np.column_stack([edges[:-1], edges[1:], counts]))


def test_a_long_run_keeps_its_first_and_last_steps(logs):
    run = linreg_tb.fit("plane", lr=1e-5, epochs=300_000, test_fraction=0.2, logdir=logs)
    events = events_of(run.path)
    steps = [event.step for event in events.Tensors("loss")]
    assert steps == sorted(set(steps)) == list(series(events, "loss_test"))
    assert (steps[:300], steps[-1], len(steps) <= 1000) == (list(range(300)), 300_000, True)


def test_the_last_summary_is_served_even_if_a_live_one_had_the_same_step(logs, monkeypatch):
    monkeypatch.setattr("linreg_tb.runs.recorder.LIVE_SECONDS", 0)
    run = linreg_tb.fit("line", epochs=5, logdir=logs)
    blobs = events_of(run.path).Tensors("linreg/summary")
    assert [json.loads(blob.tensor_proto.string_val[0])["steps"] for blob in blobs] == [0, 5, 5]
    assert blobs[0].step < blobs[1].step < blobs[2].step


def row_of(run):
    content = events_of(run.path).PluginTagToContent("hparams")["_hparams_/session_start_info"]
    row = hparams.parse_session_start_info_plugin_data(content).hparams
    return {name: value.string_value or value.number_value for name, value in row.items()}


@pytest.mark.parametrize("lr", [0.2, 1000, 1e30])
def test_a_diverged_run_leaves_upwards_and_has_no_stale_result(lr, logs):
    run = linreg_tb.fit("line", lr=lr, scale="none", logdir=logs)
    events = events_of(run.path)
    *true, top, _ = series(events, "loss").values()
    assert true == pytest.approx(run.history["loss"][: len(true)], rel=1e-6)
    assert max(true) < top == pytest.approx(10 * true[0])
    for tag in ("loss", "w/x", "b", "gradient_norm", "distance_to_optimum"):
        assert np.isnan([*series(events, tag).values()][-1])
    # HParams opens with the first five columns, by name.
    assert sorted(row_of(run).items())[:2] == [("Final loss", run.loss), ("Verdict", "diverged")]


def test_hparams_has_no_setting_that_nobody_gave(logs):
    with linreg_tb.record([1, 2, 3], [2, 4, 7], start=(0, 0), logdir=logs) as loop:
        for step in range(1, 20):
            loop.step(2 - 2 / step, np.sin(step) / step)
    assert set(row_of(loop.result)) == {"Final loss", "Verdict", "data", "loss", "steps", "variant"}


def test_custom_scalars_can_draw_a_name_with_brackets(logs):
    run = linreg_tb.fit("gapminder", log="gdpPercap", lr=1e-3, epochs=100, scale="none", logdir=logs / "été")
    events = events_of(run.path)
    (layout,) = series(events, "custom_scalars__config__").values()
    patterns = layout_pb2.Layout.FromString(layout.item()).category[0].chart[0].multiline.tag
    learned, optimum = (tag for each in patterns for tag in events.Tags()["tensors"] if re.match(each, tag))
    assert "(" not in learned + optimum
    assert series(events, learned) == series(events, "w/log(gdpPercap)")
    # The axis leaves out a twentieth of the points at each end.
    assert [*series(events, optimum).values()] == pytest.approx([run.exact["w"]["log(gdpPercap)"]] * 21)


def test_on_windows_tensorflow_is_given_only_ascii_paths(logs, monkeypatch):
    create, given = tf.summary.create_file_writer, []
    monkeypatch.setattr(
        tf.summary, "create_file_writer", lambda path, **more: given.append(path) or create(path, **more)
    )
    monkeypatch.setattr("linreg_tb.runs.writer.NEEDS_ASCII", True)
    monkeypatch.setattr("linreg_tb.runs.recorder.LIVE_SECONDS", 0)
    run = linreg_tb.fit("line", name="häuser", epochs=20, logdir=logs)
    assert [(path.isascii(), Path(path).exists()) for path in given] == [(True, False)]
    assert [*series(events_of(run.path), "loss").values()] == pytest.approx(run.history["loss"], rel=1e-6)


def test_hparams_and_text(logs):
    name = "a*b*c | <b>x</b> [d](e) `f`"
    run = linreg_tb.fit({name: [1, 2, 4], "y": [1, 3, 4]}, lr=0.1, logdir=logs)
    events = events_of(run.path)
    content = events.PluginTagToContent("hparams")["_hparams_/session_start_info"]
    row = hparams.parse_session_start_info_plugin_data(content)
    assert (row.group_name, row.hparams["lr"].number_value) == (run.name, 0.1)

    page = plugin_util.markdown_to_safe_html(series(events, "diagnosis")[run.steps].item())
    assert f"<td>{name}</td>" in html.unescape(page)
    assert not any(tag in page for tag in ("<em>", "<b>", "<a ", "<code>"))


def test_a_second_run_leaves_the_first_alone_and_no_name_returns(logs):
    first = linreg_tb.fit("line", logdir=logs)
    before = {file: file.read_bytes() for file in first.path.iterdir()}
    second = linreg_tb.fit("line", logdir=logs)
    assert {file: file.read_bytes() for file in first.path.iterdir()} == before
    assert len(before) == 2
    shutil.rmtree(logs)
    assert linreg_tb.fit("line", logdir=logs).name not in (first.name, second.name)


def test_write_graph_makes_a_run_and_changes_nothing(logs):
    w = tf.Variable([1.0, 2.0], name="w")

    def step(X):
        return w.assign_add(tf.reduce_mean(X * w, axis=0))

    with tf.summary.record_if(False):
        run = linreg_tb.write_graph(step, tf.ones((3, 2)), logdir=logs)
    events = events_of(run.path)
    assert w.numpy().tolist() == [1, 2]
    assert any(node.name.startswith("w/") for node in events.Graph().node)
    assert "raw" in events.PluginTagToContent("graph_run_metadata_graph")
    assert "image/svg+xml" in linreg_tb.load("step", logdir=logs)._repr_html_()
    with pytest.raises(linreg_tb.InputError, match="only a graph"):
        run.predict(1)


@pytest.mark.parametrize("loader", ["auto", "false"])
def test_plain_tensorboard_shows_it_all(loader, logs):
    run = linreg_tb.run("module", epochs=300, logdir=logs)
    command = [sys.executable, "-m", "tensorboard.main"]
    with start(
        f"--logdir={logs}", "--port=0", "--host=127.0.0.1", f"--load_fast={loader}", command=command
    ) as server:
        try:
            data = next(line for line in server.stderr if " at http://" in line).split()[3] + "data/"

            def ask(route):
                return json.loads(get(f"{data}plugin/{route}"))

            until(lambda: [each for each in ask("linreg/runs") if each["verdict"] == run.verdict])
            loss = ask(f"scalars/scalars?run={run.name}&tag=loss")
            assert [point[1] for point in loss] == run.history["step"].tolist()
            assert [point[2] for point in loss] == pytest.approx(run.history["loss"], rel=1e-6)
            assert len(ask(f"histograms/histograms?run={run.name}&tag=residuals")) == 50
            graphs = ask("graphs/info")[run.name]
            assert (graphs["run_graph"], graphs["tags"]["raw"]["op_graph"]) == (True, True)
            assert b"ReadVariableOp" in get(f"{data}plugin/graphs/graph?run={run.name}&tag=raw")
            assert len(ask("custom_scalars/layout")["category"][0]["chart"]) == 3
            assert run.headline in ask(f"text/text?run={run.name}&tag=diagnosis")[0]["text"]
            assert "lr" in [each["name"] for each in ask("hparams/experiment?request={}")["hparamInfos"]]
        finally:
            server.kill()  # TensorBoard now and then swallows a SIGTERM, and serves on


STORED = Path(__file__).parent / "stored"


def test_a_run_of_format_1_opens_whole(tmp_path):
    """The runs under tests/stored are never written again: every release must read them."""
    run = linreg_tb.load("format-1", logdir=STORED)
    assert (run.verdict, run.rows, run.test_rows, run.steps) == ("stopped_early", 6, 2, 12)
    assert run.predict({"size": 2, "kind": "b"}) == pytest.approx(
        np.log(2) * run.w["log(size)"] + run.w["kind=b"] + run.b
    )
    assert path_of(run)[-1] == pytest.approx([*run.w.values(), run.b])
    assert run.history["loss_test"][-1] == pytest.approx(run.test["mse"])
    assert run.snapshot.bowl.loss(run.snapshot.trace.parameters) == pytest.approx(run.history["loss"])
    run.save_graph(tmp_path / "graph.svg", step=3)
    run.save_graph(tmp_path / "raw.dot", raw=True)
    run.export(tmp_path / "report.html")
    assert "kind=b" in (tmp_path / "report.html").read_text("utf-8")


def test_runs_of_format_2_open_whole(tmp_path):
    watched, network = (linreg_tb.load(f"format-2-{kind}", logdir=STORED) for kind in ("watched", "network"))
    x, y = np.arange(4), np.array([1, 3, 5, 20])
    misses = np.abs(np.outer(watched.history["slope"], x) - y)
    assert watched.history["loss"] == pytest.approx(misses.mean(axis=1))
    assert (watched.loss_name, watched.parameters) == ("MAE", {"slope": watched.history["slope"][-1]})
    assert np.mean((network.predict(x) - y) ** 2) == pytest.approx(network.mse)
    for run, words in ((watched, "tf.abs(slope"), (network, "tanh")):
        run.save_graph(tmp_path / "graph.svg", step=3)
        run.export(tmp_path / "report.html")
        assert words in (tmp_path / "report.html").read_text("utf-8")
