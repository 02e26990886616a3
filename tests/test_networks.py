"""Hidden layers, early stopping, and using a run of each kind."""

import csv

import numpy as np
import pytest

import linreg_tb
from linreg_tb.core.backend import tf
from linreg_tb.models.problems import problem_of
from linreg_tb.tables.loading import load_dataset


@pytest.fixture(scope="module")
def home(tmp_path_factory):
    return tmp_path_factory.mktemp("networks")


@pytest.fixture(scope="module")
def circle(home):
    return linreg_tb.fit("circle", hidden=8, logdir=home)


def forward(parameters, X):
    hidden = np.tanh(X @ np.array(parameters["W1"]) + parameters["b1"])
    return hidden @ parameters["w"] + parameters["b"]


def test_a_wave_is_fitted_in_any_units(logs):
    wave = load_dataset("wave")
    years, fresh = 2000 + 10 * wave.X, np.linspace(-0.95, 0.95, 200)
    run = linreg_tb.fit(years, 1e6 * wave.y + 5e6, hidden=8, logdir=logs)
    predicted = run.predict(2000 + 10 * fresh)
    assert (run.verdict, run.findings, run.w, run.exact) == ("settled", [], {}, {})
    assert np.abs((predicted - 5e6) / 1e6 - np.sin(2 * np.pi * fresh)).mean() < 0.04
    assert predicted == pytest.approx(forward(run.parameters, 2000 + 10 * fresh[:, None]))
    assert run.loss == pytest.approx(np.mean((run.predict(years) - 1e6 * wave.y - 5e6) ** 2))


def test_a_circle_and_xor_are_told_apart(circle, logs):
    X = np.random.default_rng(1).uniform(-1, 1, (500, 2))
    assert np.mean(np.equal(circle.classify(X), np.where(np.hypot(*X.T) > 0.75, "outside", "inside"))) > 0.93
    corners = [[0, 0], [0, 1], [1, 0], [1, 1]]
    xor = linreg_tb.fit(corners, [0, 1, 1, 0], hidden=4, loss="logistic", logdir=logs)
    assert xor.predict(corners) == pytest.approx([0, 1, 1, 0], abs=0.05)


@pytest.mark.parametrize(
    ("variant", "activation", "loss"),
    [("keras", "relu", "mse"), ("module", "sigmoid", "huber"), ("v1-batch", "tanh", "mae")],
)
def test_tensorflows_steps_follow_the_hand_written_gradient(variant, activation, loss, logs):
    options = {"hidden": (3, 2), "activation": activation, "loss": loss, "l2": 0.01, "optimizer": "sgd"}
    options |= {"lr": 0.1, "epochs": 4}
    path = linreg_tb.fit("gapminder", variant=variant, logdir=logs, **options).snapshot.trace.parameters
    landscape = problem_of(load_dataset("gapminder"), options).landscape
    assert path[1:] == pytest.approx((path - 0.1 * landscape.gradient(path) / landscape.unit)[:-1], rel=1e-6)
    nudges = 1e-6 * np.eye(path.shape[1])
    slopes = (landscape.loss(path[-1] + nudges) - landscape.loss(path[-1] - nudges)) / 2e-6
    assert landscape.gradient(path[-1]) == pytest.approx(slopes, abs=1e-5)


@pytest.mark.parametrize(
    "options", [{"hidden": 8, "lr": 0.05}, {"poly": 15, "batch_size": 8, "lr": 0.02}], ids=str
)
def test_patience_keeps_the_epoch_with_the_least_test_loss(options, logs):
    options = {"test_fraction": 0.4, "logdir": logs, **options}
    run = linreg_tb.fit("curve", patience=20, epochs=300, **options)
    per_epoch = 3 if "batch_size" in options else 1
    whole = linreg_tb.fit("curve", epochs=300, **options).history
    test = whole["loss_test"][per_epoch::per_epoch]
    best = next(e for e in range(300) if test[e] == test[: e + 21].min())
    assert (run.verdict, run.best_step, run.steps) == (
        "settled",
        (best + 1) * per_epoch,
        (best + 21) * per_epoch,
    )
    assert run.test["mse"] == pytest.approx(test[best])
    data = load_dataset("curve")
    errors = np.sum((run.predict(data.X) - data.y) ** 2)
    assert errors == pytest.approx(24 * whole["loss"][run.best_step] + 16 * test[best])


@pytest.mark.parametrize(
    ("options", "kind"), [({"lr": 1e-6}, "rate-too-low"), ({"lr": 5.0}, "rate-too-high")], ids=str
)
def test_advice_for_a_network_lowers_its_loss(options, kind, logs):
    run = linreg_tb.fit("wave", hidden=8, epochs=500, logdir=logs, **options)
    (finding,) = run.diagnosis
    assert (finding["kind"], finding["level"]) == (kind, "fault")
    cured = linreg_tb.fit("wave", hidden=8, logdir=logs, **{"epochs": 500} | finding["options"])
    assert cured.mse < 0.06 < run.mse


def test_the_slider_shows_each_steps_own_predictions_and_units(logs):
    run = linreg_tb.fit("wave", hidden=4, epochs=150, logdir=logs)
    arrays, X = run.snapshot.arrays, run.snapshot.sample[:, :-1]
    losses = np.mean((arrays["predicted"] - run.snapshot.sample[:, -1]) ** 2, axis=1)
    assert losses == pytest.approx(run.history["loss"][arrays["frames"]], rel=1e-5)
    assert arrays["predicted"][-1] == pytest.approx(forward(run.parameters, X), abs=1e-6)
    along = np.linspace(*arrays["probe"][[0, -1]], 60)
    units = np.tanh(along @ run.parameters["W1"] + run.parameters["b1"]) * run.parameters["w"]
    assert arrays["unit_parts"][-1] == pytest.approx(units.T.ravel(), abs=1e-5)


def test_predictions_name_the_class_and_agree_with_the_saved_model(circle, home, cli, tmp_path):
    (tmp_path / "new.csv").write_text("x2,x1\n0,0.1\n0.9,0.8\n,1\n")
    cli("predict", circle.path, "--input", "new.csv", "-o", "out.csv")
    rows = list(csv.DictReader((tmp_path / "out.csv").read_text().splitlines()))
    X = np.array([[0.1, 0], [0.8, 0.9]])
    expected = 1 / (1 + np.exp(-forward(circle.parameters, X)))
    assert [row["predicted_place"] for row in rows] == ["inside", "outside", ""]
    assert [float(row["probability_outside"]) for row in rows[:2]] == pytest.approx(expected)
    assert cli("predict", circle.path, "0.1,0", "--json").objects[0]["classes"] == ["inside"]
    assert "has no intervals" in cli("predict", circle.path, "0.1,0", "--interval").err

    circle.export(tmp_path / "saved", saved_model=True)
    assert tf.saved_model.load(str(tmp_path / "saved"))(X).numpy() == pytest.approx(expected)
    circle.export(tmp_path / "descent.csv")
    *_, last = csv.DictReader((tmp_path / "descent.csv").read_text().splitlines())
    assert (float(last["loss"]), float(last["W1/1,7"])) == (circle.loss, circle.parameters["W1"][1][7])
