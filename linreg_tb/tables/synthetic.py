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


def _dataset(name: str, columns: dict[str, Array], y: Array, truth: tuple[float, ...] | None) -> Dataset:
    encoding = Encoding(tuple(map(Feature, columns)), Feature("y"))
    return Dataset(name, np.column_stack(list(columns.values())), y, encoding, truth=truth)


SETS: dict[str, Callable[[], Dataset]] = {
    "line": line,
    "plane": plane,
    "noisy-line": noisy_line,
    "curve": curve,
}
