"""A quadratic loss as the page needs it, to draw exact contours and to work out What if by itself.

Along the Hessian's eigenvectors, at offsets u from the optimum, the loss is least + Σ curvature·u² / 2. An
axis `reads` its value from u, and going one along it `moves` u. Its `column` gives the loss on the way:
δ away from the optimum, that is ‖column·δ‖² above the least.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from linreg_tb.core.dataset import Array
from linreg_tb.core.wording import percent
from linreg_tb.quadratic.bowl import Bowl
from linreg_tb.quadratic.moments import Moments
from linreg_tb.quadratic.outlook import CONVERGED, coefficients
from linreg_tb.quadratic.table_bowl import TableBowl
from linreg_tb.quadratic.tuning import batch_share
from linreg_tb.runs.drawings.plane import in_sight, main_plane
from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.views.scene.fit import line_of
from linreg_tb.views.scene.track import all_tags, trained

SENT_WEIGHTS = 24  # whose paths go with the scene; the tab asks for any other when it is picked
EXACT_PATHS = 10  # any more are sent with half the digits, which is still far finer than a pixel
DRAGGED_ROWS = 100
_NAMES = {"adam": "Adam", "adagrad": "Adagrad", "rmsprop": "RMSProp", "nesterov": "Nesterov's momentum"}


def bowl_surface(snapshot: Snapshot, bowl: Bowl, frames: Any, wanted: Sequence[str]) -> dict[str, Any]:
    path, size, tags = snapshot.trace.parameters, bowl.layout.size, all_tags(snapshot)
    table = bowl if isinstance(bowl, TableBowl) else None
    # A point is what a user knows: a table's coefficients in its own units, or a script's parameters.
    to_point = to_theta = np.eye(size)
    if table:
        to_point, to_theta = table.scaling.to_units(to_point), table.scaling.to_scaled(to_theta)
    exact = line_of(snapshot.summary.exact) if table else None
    optimum = bowl.nearest(path[0]) if exact is None else exact @ to_theta
    curvatures, eigenvectors = bowl.spectrum
    downhill, shown = -bowl.gradient(path[frames]), trained(snapshot, tags)
    sent, pair = _leading(
        np.abs(path[0] - optimum) * np.linalg.norm(bowl.design, axis=0), tags, shown, wanted
    )

    def space(named: dict[str, str], reads: Array, moves: Array, design: Array) -> dict[str, dict[str, Any]]:
        columns = np.linalg.qr(design).R.T  # which have the same lengths and angles, in fewer numbers
        return {
            tag: dict(
                label=label,
                column=column,
                optimum=float(optimum @ read),
                path=(path @ read).astype(np.float32 if len(named) > EXACT_PATHS else float),
                downhill=downhill @ read,
                reads=eigenvectors @ read,
                moves=eigenvectors @ move,
                fromPoint=to_theta @ read,
                shift=0.0,
            )
            for (tag, label), read, move, column in zip(named.items(), reads, moves, columns, strict=True)
        }

    names = {tags[i]: tag_label(snapshot, tags[i]) for i in sent}
    design = _unscaled_design(snapshot, table, sent) if table else bowl.design[:, sent]
    spaces = {"data": space(names, to_point.T[sent], to_theta[sent], design)}
    for index, axis in zip(sent, spaces["data"].values(), strict=True):
        axis["fromPoint"] = np.eye(1, size, index)[0]
        axis["optimum"] = axis["optimum"] if exact is None else float(exact[index])
    scale = snapshot.settings.scale if table else "none"
    if scale != "none":
        scaled = {tag: f"{name}, scaled" for tag, name in names.items()}
        if scale == "whiten":
            scaled |= {tags[i]: f"w for whitened direction {i + 1}" for i in sent if i < size - 1}
        spaces["scaled"] = space(scaled, np.eye(size)[sent], np.eye(size)[sent], bowl.design[:, sent])
    near = in_sight(snapshot.trace)
    if len(shown) > 2 and len(near):
        directions, _, shares = main_plane(snapshot.trace, near, optimum)
        labels = {f"direction-{i + 1}": direction_label(i, share) for i, share in enumerate(shares)}
        spaces["path"] = space(labels, directions, directions, bowl.design @ directions.T)
    unscaled = "path" if "path" in spaces and snapshot.line is None else "data"
    return {
        "tags": shown,
        "pair": pair,
        "spaces": spaces,
        "units": "scaled" if scale == "standard" else unscaled,
        "whitened": scale == "whiten",
        "size": len(shown),
        "bowl": {
            "curvatures": curvatures / bowl.gain,
            "start": bowl.offset(path[0]),
            "goals": _goals(bowl, optimum, path[0], to_point, to_theta),
            "own": _own_descent(snapshot, bowl),
            "table": _small_table(snapshot, bowl, to_point),
        },
    }


def tag_label(snapshot: Snapshot, tag: str) -> str:
    feature = tag.removeprefix("w/")
    return f"w for {feature}" if tag != feature and feature in snapshot.summary.w else tag


def direction_label(index: int, share: float) -> str:
    return f"direction {index + 1}" + (f" ({percent(share)})" if share >= 1e-4 else "")


def _leading(
    to_learn: Array, tags: list[str], shown: list[str], wanted: Sequence[str]
) -> tuple[list[int], list[str]]:
    """The parameters to send, and the first axes: the two weights with the most to learn, or w and b."""
    by_need = [i for i in np.argsort(-to_learn, kind="stable").tolist() if tags[i] != "b"][:SENT_WEIGHTS]
    asked = [index for index, tag in enumerate(shown) if tag in ("b", *wanted)]
    first = list(dict.fromkeys([*by_need, *asked]))
    return sorted(first), [tags[index] for index in sorted(first[:2])]


def _goals(bowl: Bowl, optimum: Array, start: Array, to_point: Array, to_theta: Array) -> Array:
    """Descent has converged once |goal·u| ≤ 1 for each row. These are the parameters with furthest to go."""
    steps = np.abs(optimum @ to_point) + np.abs(start @ to_point)
    steps[steps == 0] = 1
    errors = coefficients(bowl, optimum + steps[:, None] * to_theta)[2].diagonal()
    goals = (bowl.spectrum[1] @ to_point * errors / steps / CONVERGED).T
    return np.asarray(goals[np.argsort(-np.abs(goals) @ np.abs(bowl.offset(start)))[:SENT_WEIGHTS]])


def _unscaled_design(snapshot: Snapshot, bowl: TableBowl, parameters: list[int]) -> Array:
    """Its columns for these parameters. A bowl of their features alone has them, at far less cost."""
    whole, last = bowl.moments, bowl.layout.size - 1
    kept = sorted({*parameters, last})  # the last place is b's among parameters, and y's among columns
    part = Moments(whole.rows, whole.mean[kept], whole.factor[:, kept])
    design: Array = TableBowl(part, replace(snapshot.settings, scale="none")).design
    return design[:, : len(parameters)]


def _own_descent(snapshot: Snapshot, bowl: Bowl) -> dict[str, Any]:
    """What if starts from the run's settings. `unlike` is how the run differs from full-batch descent."""
    settings, summary, trace = snapshot.settings, snapshot.summary, snapshot.trace
    share, momentum = batch_share(settings, summary.rows), 0.0 if settings.adaptive else settings.momentum
    lr = summary.lr if summary.lr > 0 and settings.optimizer not in _NAMES else 0.3 * bowl.lr_limit() / share
    early = trace[:30]
    expected = bowl.forecast(early.parameters[0], lr * share, momentum, early.steps - early.steps[0])
    miss, moved = (np.abs(each - early.parameters).max(axis=1) for each in (expected, early.parameters[0]))
    rates = snapshot.arrays.get("lr", np.zeros(0))
    if settings.optimizer in _NAMES:
        unlike = _NAMES[settings.optimizer]
    elif settings.batch_size and settings.batch_size < summary.rows:
        unlike = f"batches of {settings.batch_size:,}"
    elif len(np.unique(rates[np.isfinite(rates)])) > 1:
        unlike = "a changing rate"
    else:
        unlike = "another kind of step" if (miss > 0.02 * moved + 1e-12).any() else ""
    return {
        "lr": lr,
        "momentum": momentum,
        "gain": share * bowl.gain,
        "limit": summary.lr_limit,
        "unlike": unlike,
    }


def _small_table(snapshot: Snapshot, bowl: Bowl, to_point: Array) -> dict[str, Any] | None:
    """For dragging its points: the loss is weight·MSE + ridge·w², and `reads` gives (w, b) from u."""
    rows, line, path = snapshot.arrays.get("sample"), snapshot.line, snapshot.trace.parameters
    if rows is None or line is None or not bowl.rank == bowl.layout.size == rows.shape[1] == 2:
        return None
    if not len(rows) == snapshot.summary.rows <= DRAGGED_ROWS:
        return None
    weight, ridge = 1.0, snapshot.settings.l2
    if isinstance(bowl, TableBowl):
        weight = bowl.weight
    else:  # a script's parameters may come in either order, and its loss may be any multiple of the MSE
        near = in_sight(snapshot.trace)
        to_point, ridge = to_point if np.allclose(line[near], path[near]) else to_point[::-1], 0.0
        tried = bowl.optimum + np.array([[1, 0], [0, 1], [1, 1], [0, -1], [-1, 0], [2, 1]])
        ratios = bowl.loss(tried) / Moments.of(rows[:, :1], rows[:, 1]).mse(tried @ to_point)
        weight = float(ratios[0])
        if not (np.allclose(line[near], path[near] @ to_point) and np.allclose(ratios, weight, rtol=1e-4)):
            return None
    return {
        "weight": weight,
        "ridge": ridge,
        "reads": (bowl.spectrum[1] @ to_point).T,
        "line": bowl.optimum @ to_point,
    }
