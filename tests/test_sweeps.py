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
