"""Made-up data whose true parameters are known. Each set is the same every time."""

from collections.abc import Callable

import numpy as np

from linreg_tb.core.dataset import Array, Dataset, Encoding, Feature


def line() -> Dataset:
    x = np.arange(-1.0, 5.0)
    return _dataset("line", {"x": x}, 2 * x - 1, truth=(2, -1))


def plane() -> Dataset:
    x1, x2 = np.random.default_rng(22).uniform(0, 10, (2, 150))
    return _dataset("plane", {"x1": x1, "x2": x2}, 1.5 + 2 * x1 + 5 * x2, truth=(2, 5, 1.5))


def noisy_line() -> Dataset:
    random = np.random.default_rng(0)
    x = random.uniform(0, 1, 1000)
    return _dataset("noisy-line", {"x": x}, 1.3 * x - 0.7 + random.normal(0, 0.1, 1000), truth=(1.3, -0.7))


def curve() -> Dataset:
    """One wave of a sine: no line fits it, and with few rows a high power overfits it."""
    random = np.random.default_rng(3)
    x = np.sort(random.uniform(-1, 1, 40))
    return _dataset("curve", {"x": x}, np.sin(np.pi * x) + random.normal(0, 0.15, 40), truth=None)


def wave() -> Dataset:
    """Two waves of a sine, with rows enough for a small network."""
    random = np.random.default_rng(4)
    x = np.sort(random.uniform(-1, 1, 200))
    return _dataset("wave", {"x": x}, np.sin(2 * np.pi * x) + random.normal(0, 0.1, 200), truth=None)


def outliers() -> Dataset:
    """A noisy line, of whose 60 rows five at the right lie far too low."""
    random = np.random.default_rng(5)
    x = np.sort(random.uniform(0, 10, 60))
    y = 2 * x + 1 + random.normal(0, 1, 60)
    y[[43, 48, 52, 55, 58]] -= random.uniform(18, 28, 5)
    return _dataset("outliers", {"x": x}, y, truth=(2, 1))


def sparse() -> Dataset:
    """Twelve features, of which only x3, x7 and x11 matter."""
    random = np.random.default_rng(6)
    X, w = random.normal(size=(60, 12)), np.zeros(12)
    w[[2, 6, 10]] = 1.5, -2, 3
    columns = {f"x{number}": column for number, column in enumerate(X.T, 1)}
    return _dataset("sparse", columns, X @ w + 1 + random.normal(size=60), truth=(*w.tolist(), 1))


def exam() -> Dataset:
    """The more hours of study, the likelier a pass: the log-odds are 0.9·hours − 4.5."""
    random = np.random.default_rng(7)
    hours = random.uniform(0, 10, 120).round(1)
    passed = 0.9 * hours - 4.5 > random.logistic(size=120)
    encoding = Encoding((Feature("hours"),), Feature("result"), classes=("fail", "pass"))
    return Dataset("exam", hours[:, None], passed.astype(float), encoding, truth=(0.9, -4.5))


def circle() -> Dataset:
    """One class surrounds the other, with a blurred edge, so no straight boundary parts them."""
    random = np.random.default_rng(8)
    X = random.uniform(-1, 1, (300, 2))
    outside = np.hypot(*X.T) + random.normal(0, 0.04, 300) > 0.75
    encoding = Encoding((Feature("x1"), Feature("x2")), Feature("place"), classes=("inside", "outside"))
    return Dataset("circle", X, outside.astype(float), encoding)


def xor() -> Dataset:
    """Four clusters, of which those on a diagonal share a class."""
    random = np.random.default_rng(9)
    corners = random.choice([-1.0, 1.0], (200, 2))
    X, same = corners + random.normal(0, 0.4, (200, 2)), corners[:, 0] == corners[:, 1]
    encoding = Encoding((Feature("x1"), Feature("x2")), Feature("signs"), classes=("differ", "same"))
    return Dataset("xor", X, same.astype(float), encoding)


def _dataset(name: str, columns: dict[str, Array], y: Array, truth: tuple[float, ...] | None) -> Dataset:
    encoding = Encoding(tuple(map(Feature, columns)), Feature("y"))
    return Dataset(name, np.column_stack(list(columns.values())), y, encoding, truth=truth)


SETS: dict[str, Callable[[], Dataset]] = {
    "line": line,
    "plane": plane,
    "noisy-line": noisy_line,
    "curve": curve,
    "wave": wave,
    "outliers": outliers,
    "sparse": sparse,
    "exam": exam,
    "circle": circle,
    "xor": xor,
}
