"""The boxes after the forward pass: the gradients and the update."""

from collections import Counter

from linreg_tb.graphs.diagram import Box
from linreg_tb.graphs.formulas.names import Names
from linreg_tb.graphs.formulas.reading import Reading
from linreg_tb.graphs.formulas.terms import Term, below
from linreg_tb.graphs.formulas.updates import Update
from linreg_tb.graphs.ops import Op, Tensor
from linreg_tb.graphs.stages import Stages

_MOST_LINES = 8


def name_gradients(stages: Stages, reading: Reading, names: Names) -> str:
    """Each is ∂L/∂w if that is known, and otherwise just g₁. Gives the label of their box."""
    losses: dict[str, None] = {}
    for descent in stages.descents:
        loss = names[reading.natural(descent.loss)]
        losses[loss] = None
        for variable, gradient in descent.gradients.items():
            names.setdefault(reading.loose(gradient), f"∂{loss}/∂{names[reading.loose(Tensor(variable))]}")
    for term in (each for each in map(reading.loose, stages.gradients) if each not in names):
        names.give(term, "g")
    return ", ".join(f"∇{loss}" for loss in losses) or "backward pass"


def name_changed(steps: list[Term], reading: Reading, names: Names) -> dict[Term, Op]:
    """A step that reads w after it has changed reads w′. Gives the op that changed each."""
    changed = {each: each.op for each in below(steps) if each.kind == "written"}
    for term, write in changed.items():
        before = names.get(reading.loose(write.inputs[0]), "s")
        names.give(term, f"{before}′", f"{before}″", "s")
    return changed


def update_box(updates: list[Update], gradient: str) -> Box:
    if not updates:
        return Box("update", "update")
    rule, count = Counter(each.general for each in updates).most_common(1)[0]
    usual = next(each for each in updates if each.general == rule)
    others = [each.symbol for each in updates if each.general != rule]
    listed = ", ".join(each.symbol for each in updates) if len(updates) <= 2 else "θ"
    lines = list(dict.fromkeys(line for each in updates for line in each.lines))
    name = usual.name if all(each.name == usual.name for each in updates) else ""
    most_listed = 2 if usual.rate or len(rule) == 1 else 1  # a short rule is spelled out for both w and b
    if not others and count > most_listed:
        lines = list(rule)
    elif len(lines) > _MOST_LINES and len(others) <= 2 < count:
        lines, name = [*rule, f"(with another rule for {' and '.join(others)})"], usual.name
    notes = (*lines[: _MOST_LINES - 1], "…") if len(lines) > _MOST_LINES else tuple(lines)
    if not others and usual.rate and rule[-1] == f"θ ← θ − lr·∂{gradient[1:]}/∂θ":
        return Box(f"{listed} ← {listed} − lr·{gradient}", "update", notes=notes)
    return Box(f"update {listed}" + (f" by {name}" if name else ""), "update", notes=notes)
