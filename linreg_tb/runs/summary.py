"""What `run.json` holds: a run's settings, results and verdict."""

import hashlib
import json
import math
from dataclasses import asdict, dataclass, field, fields
from typing import Any, Self

import numpy as np

from linreg_tb.core.dataset import Array, Encoding
from linreg_tb.core.errors import InputError
from linreg_tb.core.settings import Settings
from linreg_tb.core.trace import Trace
from linreg_tb.core.wording import number
from linreg_tb.diagnosis.descent import Diagnosis
from linreg_tb.quadratic.moments import Moments
from linreg_tb.quadratic.problem import Problem

FORMAT = 1
KIT = "linreg_tb"
VERDICTS = {
    "converged": "Converged",
    "stopped_early": "Stopped early",
    "noise_floor": "At the noise floor",
    "diverged": "Diverged",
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
    w: dict[str, float] = field(default_factory=dict)
    b: float = math.nan
    mse: float = math.nan
    rmse: float = math.nan
    r2: float = math.nan
    test: dict[str, float] = field(default_factory=dict)  # mse, rmse and r2 on the test rows
    steps: int = 0
    lr: float = math.nan
    lr_limit: float = math.nan
    condition_number: float = math.nan
    gap: float = math.nan
    steps_left: int | None = None
    exact: dict[str, Any] = field(default_factory=dict)  # w, b and mse
    truth: dict[str, Any] = field(default_factory=dict)  # w and b
    findings: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    fingerprint: str = ""  # equal for runs that trained on the same rows
    encoding: dict[str, Any] = field(default_factory=dict)
    model_summary: str = ""

    @property
    def headline(self) -> str:
        if self.verdict is None:
            return "A graph, with no training"
        return f"{VERDICTS[self.verdict]} after {self.steps:,} step{'s' * (self.steps != 1)}"

    @property
    def facts(self) -> list[str]:
        """The scores and the settings, in a few sentences."""
        if not self.w:
            return []
        settings, scores = self.settings, {"mse": self.mse, "rmse": self.rmse, "r2": self.r2}
        parts = [("Train", self.rows, scores), ("Test", self.test_rows, self.test)]
        batch = f"batches of {settings['batch_size']:,}" if settings["batch_size"] else "full batch"
        momentum = f" {settings['momentum']:g}" * (settings["optimizer"] == "momentum")
        method = f"{settings['optimizer']}{momentum}, {batch}, " * (settings["optimizer"] != "unknown")
        limit = f" (stable below {number(self.lr_limit)})" * math.isfinite(self.lr_limit)
        return [
            *(
                f"{part}, {rows:,} rows: MSE {number(of['mse'], 4)}, "
                f"RMSE {number(of['rmse'], 4)}, R² {number(of['r2'], 6)}."
                for part, rows, of in parts
                if rows
            ),
            f"Rate {number(self.lr)}{limit}, {method}"
            f"scale {settings['scale']}, condition number {number(self.condition_number)}.",
        ]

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
            for each in fields(Summary):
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


@np.errstate(all="ignore")
def summarise(blank: Summary, problem: Problem, trace: Trace, diagnosis: Diagnosis) -> Summary:
    data, bowl, moments = problem.data, problem.bowl, problem.train.moments
    reached = bowl.scaling.to_units(trace.seen[-1])
    exact = bowl.exact.optimum if diagnosis.verdict == "diverged" else bowl.exact.nearest(reached)

    def named(parameters: Any) -> dict[str, Any]:
        *w, b = map(float, parameters)
        return {"w": dict(zip(data.encoding.names, w, strict=True)), "b": b}

    return Summary(
        run=blank.run,
        created=blank.created,
        variant=blank.variant,
        model_summary=blank.model_summary,
        verdict=diagnosis.verdict,
        data=data.name,
        target=data.encoding.target.name,
        rows=problem.rows,
        test_rows=len(data.y) - problem.rows,
        dropped_rows=data.dropped_rows,
        **named(reached),
        **_scores(moments, reached),
        test=_scores(problem.test.moments, reached) if problem.test else {},
        steps=int(trace.steps[-1]),
        lr=problem.settings.lr,
        lr_limit=diagnosis.lr_limit or math.nan,
        condition_number=bowl.condition_number,
        gap=diagnosis.gap,
        steps_left=diagnosis.steps_left,
        exact={**named(exact), "mse": float(moments.mse(exact))},
        truth=named(data.truth) if data.truth else {},
        findings=list(diagnosis.findings),
        notes=list(data.notes),
        settings=asdict(problem.settings),
        fingerprint=hashlib.sha256(np.append(moments.mean, moments.factor).tobytes()).hexdigest()[:16],
        encoding=asdict(data.encoding),
    )


def finite(value: Any) -> Any:
    """The same nested value, with None for each number that JSON cannot hold."""
    if isinstance(value, dict):
        return {key: finite(each) for key, each in value.items()}
    if isinstance(value, list | tuple):
        return [finite(each) for each in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _scores(moments: Moments, parameters: Array) -> dict[str, Any]:
    mse = float(moments.mse(parameters))
    return {"mse": mse, "rmse": math.sqrt(mse), "r2": moments.r2(parameters)}


def _float(value: Any) -> float:
    return math.nan if value is None else float(value)
