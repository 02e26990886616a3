"""What a script is to do, drawn at random, and the changes that make it awkward or wrong."""

import random
from dataclasses import dataclass, replace

KERAS = ("fit", "train_on_batch", "keras_tape")
STYLES = (*KERAS, "tape", "function", "session", "by_hand")
NETWORKS = ("wave", "rings", "quadrants")
TASKS = ("line", "plane", "logistic", "softmax", *NETWORKS)


@dataclass(frozen=True)
class Plan:
    seed: int
    style: str
    task: str
    rows: int
    batch: int
    steps: int
    feeding: str  # slices or dataset
    optimizer: str
    rate: float
    hidden: tuple[int, ...]
    activation: str
    loss: str  # for amounts: mse, huber or mae. For classes: logits, probabilities or sparse
    noise: float = 0.1
    twist: str = ""  # a quirk or a mistake, which the writer knows by name
    amount: float = 0.0  # how strong the twist is

    @property
    def keras(self):
        return self.style in KERAS

    @property
    def amounts(self):
        return self.task in ("line", "plane", "wave")

    @property
    def binary(self):
        return self.task in ("logistic", "rings")

    @property
    def plain(self):
        return self.optimizer in ("sgd", "written")


def drawn(seed):
    pick = random.Random(seed).choice
    style = STYLES[seed % len(STYLES)]
    task = pick(TASKS[:3] if style == "by_hand" else TASKS)
    network = task in NETWORKS
    optimizer = pick(
        ["adam", "adam", "rmsprop", "momentum"] if network else ["sgd", "sgd", "adam", "momentum"]
    )
    if style == "by_hand" or (
        style in ("tape", "function", "session") and optimizer == "sgd" and pick([0, 1])
    ):
        optimizer = "written"
    rates = {
        "adam": [0.02, 0.04] if network else [0.05, 0.1],
        "rmsprop": [0.01, 0.02],
        "momentum": [0.03, 0.06],
    }
    rate = pick(rates.get(optimizer, [0.05, 0.1] if task in ("line", "plane") else [0.3, 0.6]))
    rows = pick([60, 128, 200, 500])
    losses = (
        ["mse", "mse", "huber", "mae"] if task in ("line", "plane", "wave") else ["logits", "probabilities"]
    )
    losses += ["sparse"] if task in ("softmax", "quadrants") else []
    return Plan(
        seed,
        style,
        task,
        rows,
        batch=pick([rows, 32, 32, 20]),
        steps=pick([200, 300] if network else [100, 160]),
        feeding=pick(["slices", "dataset"]) if style != "session" else "slices",
        optimizer=optimizer,
        rate=rate,
        hidden=pick([(16,), (24,), (12, 12)]) if network else (),
        activation=pick(["tanh", "relu"]),
        loss=losses[0] if style == "by_hand" else pick(losses),
    )


def quirks(plan):
    """Awkward programs that are correct all the same."""
    squared, linear, raw = plan.loss == "mse", not plan.hidden, not plan.keras and plan.style != "by_hand"
    possible = {
        "noisy": (True, dict(noise=2.0)),
        "short": (True, dict(steps=12)),
        "tiny": (linear, dict(rows=12, batch=12)),
        "single-rows": (linear and plan.plain, dict(batch=1, rate=plan.rate / 4, steps=300)),
        "no-signal": (True, {}),
        "uncentred": (linear and plan.amounts, dict(steps=300, rate=plan.rate / (4 if plan.plain else 1))),
        "outliers": (plan.loss in ("huber", "mae"), {}),
        "summed": (raw and squared and plan.plain, dict(rate=plan.rate / plan.batch)),
        "through-zero": (linear and plan.amounts, {}),
        "unit-targets": (plan.amounts and plan.style != "by_hand", {}),
        "small-penalty": (plan.style != "by_hand" and plan.style != "keras_tape", dict(amount=0.001)),
        "light-dropout": (plan.keras and not linear, dict(amount=0.15)),
        "batch-norm": (plan.keras and not linear, {}),
        "frozen-layer": (
            plan.task == "wave" and plan.style != "keras_tape",
            dict(hidden=(60,), rate=plan.rate / 4),
        ),
        "clipped": (plan.keras, {}),
        "decaying-rate": (plan.keras, {}),
        "rare-class": (plan.task == "logistic", {}),
        "hinge": (plan.binary and raw, dict(loss="logits")),
        "half-gradient": (plan.style == "by_hand", {}),
    }
    return _applied(plan, possible)


def mistakes(plan):
    """Each name starts with the kind of finding that it should draw."""
    pick = random.Random(plan.seed + 1).choice
    linear, by_hand = not plan.hidden, plan.style == "by_hand"
    raw, classes = not plan.keras and not by_hand, not plan.amounts
    too_high = pick([30, 100, 1000]) if plan.plain or plan.optimizer == "momentum" else pick([300, 3000])
    possible = {
        "rate-too-high": (True, dict(rate=plan.rate * too_high)),
        "rate-too-high summed": (raw and plan.plain and plan.loss == "mse", {}),
        "rate-too-low": (True, dict(rate=plan.rate / pick([300, 1e4, 1e6]))),
        "unscaled-features": (True, dict(amount=pick([100, 2000, 1e5]))),
        "unscaled-target": (plan.amounts and not (linear and plan.plain), dict(amount=pick([1e3, 1e5]))),
        "broadcast": (plan.amounts and raw, {}),
        "wrong-sign": (plan.optimizer == "written", {}),
        "wrong-sign loss": (raw, {}),
        "wrong-gradient": (by_hand, dict(amount=pick([0, 1]))),
        "not-updated": (linear and plan.style != "fit" and plan.style != "train_on_batch", {}),
        "not-updated rounded": (raw and plan.loss == "mse" and not linear, {}),
        "no-intercept": (linear, {}),
        "bounded-output": (plan.amounts and not by_hand, dict(amount=pick([0, 1, 2]))),
        "constant-output": (plan.binary and plan.loss == "probabilities", {}),
        "logits-mismatch twice": (classes and plan.loss != "probabilities" and raw, {}),
        "logits-mismatch never": (plan.loss == "probabilities", {}),
        "wrong-labels": (plan.binary and not by_hand, dict(amount=pick([0, 1]))),
        "no-nonlinearity": (not linear, {}),
        "dead-units": (not linear, dict(activation="relu")),
        "vanishing-gradient": (not linear, dict(hidden=(12,) * 8, optimizer="momentum", rate=0.01)),
        "symmetric-start": (not linear, dict(amount=pick([0, 0, 0.3]))),
        "bad-data": (plan.loss != "sparse", dict(amount=pick([0, 1]))),
        "bad-operation": (raw and linear, dict(amount=pick([0, 1]))),
        "strong-penalty": (
            not by_hand and plan.style != "keras_tape",
            dict(amount=pick([3, 10]), rate=min(plan.rate / 4, 0.04)),
        ),
        "strong-dropout": (plan.keras and not linear, dict(amount=0.95)),
    }
    return _applied(plan, possible)


def _applied(plan, possible):
    return {name: replace(plan, twist=name, **changes) for name, (fits, changes) in possible.items() if fits}
