import pytest
from oracles import path_of

import linreg_tb
from linreg_tb.train import xla_loop
from linreg_tb.views.ranking import ranked


def test_each_run_equals_the_same_run_made_alone(logs):
    fixed = {"epochs": 20, "momentum": 0.5, "test_fraction": 0.2, "logdir": logs}
    runs = linreg_tb.sweep("plane", lr=[0.05, 9.0, 0.1], batch_size=[16, 50], seed=[1, 2], **fixed)
    assert len(runs) == 12
    for run in runs:
        own = {option: run.settings[option] for option in ("lr", "batch_size", "seed")}
        assert run.name.startswith("plane-lr={lr}-batch={batch_size}-seed={seed}-".format(**own))
        assert path_of(run).tolist() == path_of(linreg_tb.fit("plane", **own, **fixed)).tolist()
        assert (run.verdict == "diverged") == (run.lr == 9)


def test_runs_that_differ_in_numbers_share_one_compiled_program(logs, monkeypatch):
    programs, original = [], xla_loop.Program
    monkeypatch.setattr(
        xla_loop, "Program", lambda *design: programs.append(original(*design)) or programs[-1]
    )
    xla_loop._program.cache_clear()
    linreg_tb.sweep("plane", lr=[0.01, 0.1, 0.2], momentum=[0.3, 0.6], seed=[1, 2], logdir=logs)
    assert [program.on_all_rows.experimental_get_tracing_count() for program in programs] == [1]


@pytest.mark.parametrize("source", [{"X": "plane"}, {"variant": "v1-batch"}], ids=str)
def test_with_no_lists_the_rates_lie_on_both_sides_of_the_limit(source, logs):
    runs = linreg_tb.sweep(**source, logdir=logs)
    assert {run.verdict == "diverged" for run in runs} == {True, False}
    assert all((run.verdict == "diverged") == (run.lr > run.lr_limit) for run in runs)
    best, *_, worst = ranked(runs)
    assert (best.verdict, worst.verdict) == ("converged", "diverged")
    assert best.steps == min(run.steps for run in runs if run.verdict == "converged")


def test_momentum_multiplies_only_the_optimisers_that_have_it(logs):
    runs = linreg_tb.sweep("line", optimizer=["sgd", "momentum"], momentum=[0.5, 0.9], epochs=5, logdir=logs)
    assert [run.name.rpartition("-")[0] for run in runs] == [
        *("line-sgd", "line-momentum-momentum=0.5", "line-momentum-momentum=0.9")
    ]


@pytest.mark.parametrize(
    ("lists", "words"),
    [
        ({"lr": [0.1] * 30, "seed": range(40)}, "1,200 runs"),
        ({"seed": range(10**12)}, "runs"),
        ({"lr": [0.1, -1]}, "--lr must be"),
        ({"lr": []}, "empty"),
        ({"epochs": [1, 10**9], "batch_size": 1}, "steps"),
    ],
)
def test_a_bad_grid_is_refused_before_any_run(lists, words, logs):
    with pytest.raises(linreg_tb.InputError, match=words):
        linreg_tb.sweep("line", logdir=logs, **lists)
    assert not logs.exists()


def test_models_are_ranked_by_their_test_error_on_the_same_rows(logs):
    runs = linreg_tb.sweep("curve", poly=[1, 3, 15], l2=[0, 1e-9], test_fraction=0.3, logdir=logs)
    assert [(len(run.w), run.sweep["values"]) for run in runs[::2]] == [
        (poly, {"poly": poly, "l2": 0}) for poly in (1, 3, 15)
    ]
    assert len({(run.fingerprint, run.sweep["id"]) for run in runs}) == 1
    assert runs[0].fingerprint != linreg_tb.fit("curve", test_fraction=0.3, seed=1, logdir=logs).fingerprint
    assert [run.test["mse"] for run in ranked(runs)] == sorted(run.test["mse"] for run in runs)


def test_an_option_multiplies_only_the_runs_that_use_it(cli):
    lists = "--hidden 0,2x3 --activation relu --loss mse,huber --delta 2 --epochs 2"
    runs = [run["settings"] for run in cli("sweep", "line", *lists.split(), "--json").objects]
    assert {(tuple(run["hidden"]), run["activation"], run["delta"]) for run in runs} == {
        (*model, delta) for model in [((), "linear"), ((2, 3), "relu")] for delta in (None, 2)
    }


def test_the_least_loss_is_told_only_where_the_runs_share_it(cli):
    assert "The least" not in cli("sweep", "noisy-line", "--l2", "0,1").out
    least = linreg_tb.fit("noisy-line", l2=1).exact["loss"]
    assert (
        f"The least MSE + penalty is {least:.5g}"
        in cli("sweep", "noisy-line", "--l2", 1, "--lr", "0.01,0.02").out
    )
