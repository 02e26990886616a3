"""Every verdict is held against a continuation of the run in plain numpy, and all advice is followed."""

import numpy as np
import pytest
from oracles import descend, learned

import linreg_tb
from linreg_tb.core.batches import Batches
from linreg_tb.core.settings import checked
from linreg_tb.core.trace import Trace, kept_steps
from linreg_tb.diagnosis.fits.by_formula import diagnose_by_formula
from linreg_tb.models.squared import SquaredProblem
from linreg_tb.tables.loading import load_dataset

LONGER = 8


def drawn(seed):
    """A table and options, as awkward as people's."""
    random = np.random.default_rng(seed)
    rows, features = int(random.integers(20, 90)), int(random.integers(1, 4))
    X = random.standard_t(random.choice([3, 30]), (rows, features))
    y = X @ random.normal(0, 3, features) + 5 + random.choice([0, 0.1, 2]) * random.normal(size=rows)
    X = X * random.choice([1, 1, 20], features) + random.choice([0, 0, 3, 1990], features)
    options = {
        "scale": str(random.choice(["none", "standard", "standard"])),
        "optimizer": str(random.choice(["sgd", "sgd", "sgd", "momentum", "adam", "rmsprop", "adagrad"])),
        "batch_size": int(random.choice([1, 4, 16, rows, rows])),
        "loss": str(random.choice(["mse", "mse", "sse"])),
    }
    data = load_dataset(X, y)
    usual = SquaredProblem.of(data, checked(options))
    options["lr"] = float(f"{usual.settings.lr * 10 ** random.uniform(-1.5, 2):.2g}")
    options["epochs"] = -(-int(random.choice([30, 150, 600])) // usual.batches_per_epoch)
    return data, options


@np.errstate(all="ignore")
def trained(data, options, times=1):
    """The problem, and every step of its descent."""
    problem = SquaredProblem.of(data, checked(options))
    settings = SquaredProblem.of(
        data, checked(options | {"epochs": problem.settings.epochs * times})
    ).settings
    Z = problem.bowl.scaling.apply(data.X)
    rule = (settings.lr, settings.optimizer, settings.momentum, settings.loss)
    path = descend(Z, data.y, problem.start, Batches(*Z.shape, settings), *rule)
    return problem, Trace(np.arange(len(path)), path, problem.bowl.loss(path))


@np.errstate(all="ignore")
def judged(problem, trace):
    blown = ~(trace.loss < 1e12 * trace.loss[0])
    if blown.any():
        return diagnose_by_formula(problem, trace[: blown.argmax() + 1], "diverged")
    return diagnose_by_formula(problem, trace[kept_steps(len(trace) - 1)])


@pytest.mark.parametrize("seed", range(30))
def test_the_verdict_holds_and_the_advice_works(seed):
    data, options = drawn(seed)
    problem, longer = trained(data, options, LONGER)
    steps = (len(longer) - 1) // LONGER
    said = judged(problem, longer[: steps + 1])
    design = np.column_stack([data.X, np.ones(len(data.y))])
    exact = np.linalg.lstsq(design, data.y)[0]
    with np.errstate(all="ignore"):
        lines = problem.line(longer.parameters)
        excess = np.mean(((lines - exact) @ design.T) ** 2, axis=1)
        now, later = excess[steps * 3 // 4 : steps + 1], excess[-2 * steps :]
        blows_up = not later.max() < 1e9 * excess[0]

    if said.lr_limit and options["lr"] < said.lr_limit:
        assert not blows_up
    if said.verdict == "diverged":
        assert not later.max() < 100 * now.min()
    elif said.verdict == "converged":
        np.testing.assert_allclose(lines[steps], exact, rtol=1.01e-4)
    elif said.verdict == "noise_floor":
        assert later.mean() > now.mean() / 5
    elif said.verdict == "erratic":
        assert excess[steps // 2 : steps + 1].max() > 2 * np.mean((design @ exact - data.y) ** 2)
    else:
        assert not blows_up

    for finding in said.findings:
        if "lr" in finding.options or "epochs" in finding.options:
            advised = options | finding.options
            problem = SquaredProblem.of(data, checked(advised))
            if problem.settings.epochs * problem.batches_per_epoch < 4_000:
                problem, mended = trained(data, advised)
                wanted = ["converged"] if "converges" in finding.proof else ["converged", "noise_floor"]
                assert judged(problem, mended).verdict in wanted


PULLS = {
    "huber": lambda score, y: np.clip(score - y, -1, 1),
    "logistic": lambda score, y: (1 + np.tanh(score / 2)) / 2 - y,
}


@pytest.mark.parametrize("seed", range(8))
def test_so_it_is_where_no_formula_can_tell(seed, logs):
    random, loss = np.random.default_rng(seed), [*PULLS][seed % 2]
    X = random.normal(size=(80, 2))
    y = X @ [1.5, -1] + 1 + random.logistic(size=80)
    y = 1.0 * (y > 0) if loss == "logistic" else y
    rate = float(f"{10 ** (seed // 2 * 1.3 - 2.5 + random.uniform(0, 0.4)):.2g}")
    options = {"loss": loss, "scale": "none", "lr": rate, "epochs": 200}
    options |= {"delta": 1} if loss == "huber" else {}
    run = linreg_tb.fit(X, y, logdir=logs, **options)

    def carried_on(rate):
        design, path = np.column_stack([X, np.ones(80)]), [learned(run)]
        for _ in range(200 * LONGER):
            path.append(path[-1] - rate * PULLS[loss](design @ path[-1], y) @ design / 80)
        return np.array(path)

    optimum = carried_on(1.0)[-1]
    errors = np.abs(carried_on(rate) / optimum - 1).max(axis=1)
    holds = {
        "converged": errors.max() <= 1e-4,
        "stopped_early": errors[0] > 1e-4 and errors[-1] < 0.9 * errors[0],
        "erratic": errors[-100:].max() > 0.1,
    }
    assert holds[run.verdict]
    assert (rate < run.lr_limit) == (run.verdict != "erratic")
    if run.verdict != "converged":
        mended = linreg_tb.fit(X, y, logdir=logs, **options | run.diagnosis[0]["options"])
        np.testing.assert_allclose(learned(mended), optimum, rtol=2e-4)
