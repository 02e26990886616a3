"""Read the update: each parameter's gradient, its rule, and whether that is plain gradient descent."""

import re
from dataclasses import dataclass

from linreg_tb.graphs import formulas
from linreg_tb.graphs.formulas import PRODUCT, Term
from linreg_tb.graphs.ops import Flow, Op, Tensor
from linreg_tb.graphs.stages import Stages
from linreg_tb.graphs.steps import Steps

_LONGEST_RULE = 44


@dataclass(frozen=True)
class Update:
    write: Op
    variable: Op
    rule: str
    gradient: Tensor | None  # the graph's own ∂L/∂variable
    rate: Tensor | None  # only of plain descent, variable ← variable − rate·gradient


def state_name(op: Op) -> str:
    """A short name for what only the optimiser uses: "adam/dense_kernel_velocity" is "velocity"."""
    name = op.title.rpartition("/")[2]
    if name == "learning_rate":
        return "lr"
    return (name if len(name) <= 12 else re.sub(r"_\d+$", "", name).rpartition("_")[2]) or "state"


def read_updates(flow: Flow, stages: Stages, steps: Steps) -> list[Update]:
    terms: dict[Op, Term] = {}
    gradients: dict[Op, list[Tensor]] = {}  # those that flow into each op; two are as good as many

    def term(tensor: Tensor) -> Term:
        return terms.get(tensor.op) or steps.term(tensor)

    for op in (op for op in flow.ops if op in stages.update):
        reaching = [
            [each] if each.op in stages.gradient else gradients.get(each.op, []) for each in op.inputs
        ]
        gradients[op] = list(dict.fromkeys(each for some in reaching for each in some))[:2]
        if op.is_leaf:
            terms[op] = formulas.symbol(state_name(op))
        elif op.written:
            terms[op] = term(op.inputs[0])
        else:
            terms[op] = formulas.write(op, [term(each) for each in op.inputs])

    updates = []
    for write in stages.writes:
        variable, found = write.inputs[0], gradients.get(write, [])
        gradient = found[0] if len(found) == 1 else None
        rate = gradient and _rate(write, gradient)
        if rate and (rate.op in stages.gradient or gradients.get(rate.op)):
            rate = None
        name = term(variable).text
        value = f"{name} − lr·∇L" if rate else _new_value(write, [term(each) for each in write.inputs])
        if gradient:
            value = value.replace("∇L/", "(∇L)/").replace("∇L", f"∂L/∂{name}")
        updates.append(Update(write, variable.op, f"{name} ← {value}", gradient, rate))
    return updates


def _rate(write: Op, gradient: Tensor) -> Tensor | None:
    factors: list[Tensor] = []
    if write.type.endswith("ApplyGradientDescent"):
        factors = write.inputs[1:]
    elif write.type.startswith("AssignSub") and (product := write.inputs[1].origin.op).type == "Mul":
        factors = product.inputs
    others = [each for each in factors if each.origin != gradient.origin]
    return others[0] if len(others) == 1 and others[0].shape == () else None


def _new_value(write: Op, terms: list[Term]) -> str:
    old, operand = terms[0].text, terms[-1]
    if len(operand.text) > _LONGEST_RULE:
        operand = formulas.summary("f", operand)
    if write.type.endswith("ApplyGradientDescent"):
        return f"{old} − {terms[1].within(PRODUCT)}·{operand.within(PRODUCT)}"
    if not write.type.startswith("Assign"):
        return f"{write.type.removeprefix('Resource')}({old}, …)"
    if write.type.startswith("AssignSub"):
        return f"{old} − {operand.within(PRODUCT)}"
    return f"{old} + {operand.text}" if write.type.startswith("AssignAdd") else operand.text
