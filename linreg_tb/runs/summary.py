"""What `run.json` holds: a run's settings, results and verdict."""

import json
import math
from dataclasses import dataclass, field, fields
from typing import Any, Self

import numpy as np

from linreg_tb.core.dataset import Encoding
from linreg_tb.core.errors import InputError
from linreg_tb.core.finding import Finding, Level
from linreg_tb.core.model import Model
from linreg_tb.core.settings import SQUARED, Settings
from linreg_tb.core.training import small_values
from linreg_tb.core.wording import counted, listed, number

FORMAT = 2
_NEW_IN_FORMAT_2 = (
    *("loss", "loss_name", "penalty", "parameters", "mae", "accuracy", "confusion"),
    *("stderr", "intervals", "best_step", "diagnosis", "sweep"),
)
KIT = "linreg_tb"
# Each score's label, and its digits.
_SCORES = {
    "loss": ("loss", 4),
    "mse": ("MSE", 4),
    "rmse": ("RMSE", 4),
    "mae": ("MAE", 4),
    "r2": ("R²", 6),
    "accuracy": ("accuracy", 3),
}
VERDICTS = {
    "converged": "Converged",
    "stopped_early": "Stopped short",
    "settled": "Settled",
    "noise_floor": "At the noise floor",
    "no_optimum": "Stopped, with no optimum to reach,",
    "erratic": "Erratic",
    "diverged": "Diverged",
    "ended": "Ended",  # a watched training that could not be judged
    "interrupted": "Interrupted",
    "running": "Still running",
}


@dataclass(frozen=True, kw_only=True)
class Summary:
    """Parameters are in the data's own units. A run that holds only a graph keeps the defaults."""

    run: str
    created: float  # seconds since 1970
    variant: str
    verdict: str | None = None
    data: str = ""
    target: str = ""
    rows: int = 0  # that it trained on
    test_rows: int = 0
    dropped_rows: int = 0
    loss: float = math.nan  # the one that was descended, over the training rows
    loss_name: str = ""  # empty if it has none that the kit knows
    penalty: float = 0.0  # the part of the loss that the test loss lacks
    parameters: dict[str, Any] = field(default_factory=dict)  # by name; None for the values of a large one
    w: dict[str, float] = field(default_factory=dict)
    b: float = math.nan
    mse: float = math.nan
    rmse: float = math.nan
    mae: float = math.nan
    r2: float = math.nan
    accuracy: float = math.nan  # for classes
    confusion: list[list[int]] = field(default_factory=list)  # rows by true class, then by predicted class
    test: dict[str, Any] = field(default_factory=dict)  # the same scores on the test rows
    stderr: dict[str, Any] = field(default_factory=dict)  # of w and b
    intervals: dict[str, Any] = field(default_factory=dict)  # 95%, about the exact w and b
    steps: int = 0
    best_step: int | None = None  # with early stopping, the one that all the results are of
    lr: float = math.nan
    lr_limit: float = math.nan
    condition_number: float = math.nan
    gap: float = math.nan
    steps_left: int | None = None
    exact: dict[str, Any] = field(default_factory=dict)  # w, b and mse
    truth: dict[str, Any] = field(default_factory=dict)  # w and b
    diagnosis: list[dict[str, Any]] = field(default_factory=list)  # each a `Finding`, the root cause first
    findings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    sweep: dict[str, Any] = field(default_factory=dict)  # its `id`, and this run's `values` of what varies
    fingerprint: str = ""  # equal for runs that trained on the same rows
    encoding: dict[str, Any] = field(default_factory=dict)
    model_summary: str = ""

    @property
    def headline(self) -> str:
        if self.verdict is None:
            return "A graph, with no training"
        ended = f"{VERDICTS[self.verdict]} after {counted(self.steps, 'step')}"
        if self.best_step in (None, self.steps):
            return ended
        return f"{ended}, keeping step {self.best_step:,} for its test loss"

    @property
    def line_model(self) -> Model | None:
        """Where the model is linear in its features."""
        line = {"w": np.array([*self.w.values()]), "b": np.array(self.b)}
        return Model(line, logistic=self.gives_log_odds) if self.w else None

    @property
    def gives_log_odds(self) -> bool:
        """Whether Xw + b does. A watched classifier may have any loss."""
        return self.settings.get("loss") == "logistic" or math.isfinite(self.accuracy)

    @property
    def facts(self) -> list[str]:
        """The scores and the settings, in a few sentences."""
        if not self.settings:
            return []
        scores = {name: getattr(self, name) for name in _SCORES}
        test_name = self.loss_name if self.variant == "watched" else self.loss_name.removesuffix(" + penalty")
        parts = [
            ("Train", self.rows, self._said(scores, self.loss_name)),
            ("Test", self.test_rows, self._said(self.test, test_name)),
        ]
        facts = [f"{part}, {rows:,} rows: {said}." for part, rows, said in parts if rows and said]
        return facts + [f"{each[0].upper()}{each[1:]}." for each in (self._model(), self._method()) if each]

    def _said(self, scores: dict[str, Any], loss_name: str) -> str:
        known = {name: _float(scores.get(name)) for name in _SCORES}
        if not math.isnan(known.get(loss_name.lower(), math.nan)):  # it is among the scores
            del known["loss"]
        if self.settings["loss"] in SQUARED:
            del known["mae"]
        labels = {"loss": f"loss ({loss_name})" if loss_name else "loss"}
        return ", ".join(
            f"{labels.get(name, _SCORES[name][0])} {number(value, _SCORES[name][1])}"
            for name, value in known.items()
            if not math.isnan(value)
        )

    def _model(self) -> str:
        settings, parts = Settings(**self.settings), []
        if settings.own_loop:
            return ""
        if settings.hidden:
            layers = "hidden layers" if len(settings.hidden) > 1 else "a hidden layer"
            units = listed([str(units) for units in settings.hidden], most=8)
            parts.append(f"{layers} of {units} {settings.activation} unit{'' if units == '1' else 's'}")
        if settings.delta:
            parts.append(f"Huber's δ {settings.delta:g}")
        if settings.l1:
            zeros = sum(weight == 0 for weight in self.w.values())
            parts.append(f"L1 penalty {settings.l1:g} ({zeros} of {len(self.w)} weights exactly 0)")
        if settings.l2:
            parts.append(f"L2 penalty {settings.l2:g}")
        return ", ".join(parts)

    def _method(self) -> str:
        """Only what is known: of somebody's own loop, that may be little."""
        settings, parts = self.settings, []
        if math.isfinite(self.lr):
            limit = f" (stable below {number(self.lr_limit)})" if math.isfinite(self.lr_limit) else ""
            parts.append(f"rate {number(self.lr)}{limit}")
            if settings.get("decay", 1) != 1:
                parts.append(f"{settings['schedule']} decay to {number(self.lr * settings['decay'])}")
        if (optimizer := settings["optimizer"]) != "unknown":
            with_beta = optimizer in ("momentum", "nesterov")
            parts.append(f"{optimizer} {settings['momentum']:.12g}" if with_beta else optimizer)
            if settings["batch_size"]:
                parts.append(f"batches of {settings['batch_size']:,}")
            elif self.variant != "own-loop" or math.isfinite(self.lr_limit):  # whose path has shown it
                parts.append("full batch")
        if self.variant not in ("watched", "own-loop"):
            parts.append(f"scale {settings['scale']}")
        if math.isfinite(self.condition_number):
            parts.append(f"condition number {number(self.condition_number)}")
        return ", ".join(parts)

    def to_dict(self) -> dict[str, Any]:
        """Fit for JSON: a number that is not finite is None."""
        return {each.name: finite(getattr(self, each.name)) for each in fields(Summary)}

    def to_json(self) -> str:
        return json.dumps({"kit": KIT, "format": FORMAT, **self.to_dict()}, indent=1)

    @classmethod
    def from_json(cls, text: str | bytes) -> Self:
        """Raises InputError for a newer format, and another ValueError for anything that is not a run."""
        try:
            stored = json.loads(text)
            if stored.pop("kit") != KIT:
                raise ValueError("another program wrote it")
            if (version := stored.pop("format")) > FORMAT:
                raise InputError(
                    f"Run {stored.get('run')!r} has format version {version}, and this release reads "
                    f"up to {FORMAT}. Upgrade linreg_tb."
                )
            if version == 1:
                stored = _from_format_1(stored)
            for each in fields(Summary):
                if version == 1 and each.name not in stored and each.name in _NEW_IN_FORMAT_2:
                    continue
                if each.type is float:
                    stored[each.name] = _float(stored[each.name])
                elif isinstance(each.type, type) and not isinstance(stored[each.name], each.type):
                    raise TypeError(each.name)
            stored["w"] = {name: _float(value) for name, value in stored["w"].items()}
            if stored["w"] and Encoding.from_json(stored["encoding"]).names != list(stored["w"]):
                raise ValueError("its weights do not match its features")
            summary = cls(**stored)
            _ = summary.headline, summary.facts, Settings(**summary.settings)  # these read the nested parts
            return summary
        except (AttributeError, KeyError, TypeError) as error:
            raise ValueError(f"a field is missing or wrong ({error})") from error


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Format 1 knew only squared error, and kept each finding as one sentence."""
    if not stored["w"]:
        return stored
    settings, w = stored["settings"], [_float(each) for each in stored["w"].values()]
    error = _float(stored["mse"]) * (stored["rows"] if settings["loss"] == "sse" else 1)
    level: Level = "fault" if stored["verdict"] == "diverged" else "remark"
    penalty = settings["l2"] * sum(each * each for each in w) if settings["l2"] else 0.0
    return stored | {
        "loss": error + penalty,
        "penalty": penalty,
        "loss_name": settings["loss"].upper() + (" + penalty" if settings["l2"] else ""),
        "parameters": small_values({"w": np.array(w), "b": np.array(_float(stored["b"]))}),
        "diagnosis": [Finding("other", level, sentence).to_dict() for sentence in stored["findings"]],
    }


def finite(value: Any) -> Any:
    """The same nested value, with None for each number that JSON cannot hold."""
    if isinstance(value, dict):
        return {key: finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _float(value: Any) -> float:
    return math.nan if value is None else float(value)
