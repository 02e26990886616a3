"""Read the update as lines such as `w ← w − lr·∂L/∂w`, which are carried out one after another."""

import re
from collections.abc import Container, Mapping
from dataclasses import dataclass

from linreg_tb.graphs.formulas import optimisers
from linreg_tb.graphs.formulas.names import Names, is_short
from linreg_tb.graphs.formulas.notation import formula, mention, width
from linreg_tb.graphs.formulas.optimisers import Assignment
from linreg_tb.graphs.formulas.reading import Reading
from linreg_tb.graphs.formulas.steps import cut
from linreg_tb.graphs.formulas.terms import Term, above, apply, below, number
from linreg_tb.graphs.ops import Op, Tensor
from linreg_tb.graphs.stages import Stages
from linreg_tb.graphs.text import constant_text

_MEMORIES = {"m": ("m", "velocity"), "v": ("v", "squares"), "s": ("s", "squares"), "t": ("t", "count")}
_KNOWN_STATE = {"learning_rate": "lr", "beta1_power": "β₁ᵗ", "beta2_power": "β₂ᵗ"}


@dataclass(frozen=True)
class Update:
    variable: Op
    symbol: str
    lines: tuple[str, ...]
    general: tuple[str, ...]  # the same lines, with θ for the variable
    state: dict[str, Op]  # what the other symbols in them stand for, such as the rate
    name: str  # such as "Adam", if it is one that a course names
    rate: Tensor | None  # only of plain descent along the variable's own gradient


class Updates:
    def __init__(self, reading: Reading, stages: Stages, model: Container[Term]) -> None:
        self._reading, self._stages = reading, stages
        self._latest: dict[Term, Term] = {}  # each variable, after the lines so far
        self._lines = [line for op in stages.writes for line in self._assignments(op)]
        self._parameters = {reading.loose(Tensor(op)): op for op in stages.parameters}
        terms = below((line.value for line in self._lines), model)
        data = [
            each
            for each in terms
            if each not in self._parameters and each.kind not in ("number", "text")
            if each in model or (each.is_input and each.size != 1 and not stages.gradients)
        ]
        memory = {line.variable for line in self._lines} - self._parameters.keys()
        own = above((e for e in terms if e in memory or e.kind in ("gradient", "written")), terms)
        self._from_data = above(data, terms) - own

    def by_hand(self) -> list[Term]:
        """What the update works out from the data with no backward pass: steps like any other."""
        found = []
        for line in self._lines:
            waiting = [line.value]
            while waiting:
                term = waiting.pop()
                rest = [each for each in term.args if each in self._from_data]
                only_scales = term.kind == "·" and len(rest) == 1 and term in line.value.args
                moves_variable = term is line.value and line.variable in term.args
                if term not in self._from_data or only_scales or moves_variable:
                    waiting += [e for e in term.args if not self._from_data.isdisjoint(below([e]))]
                elif not term.tensor or term.tensor.is_float:  # and not the places of looked-up rows
                    found.append(term)
        return found

    @property
    def terms(self) -> list[Term]:
        return [each for line in self._lines for each in (line.variable, line.value)]

    def read(self, names: Names) -> list[Update]:
        return [self._update(term, op, names) for term, op in self._parameters.items()]

    def _assignments(self, op: Op) -> list[Assignment]:
        reading = self._reading
        variable, written = reading.loose(op.inputs[0]), reading.loose(Tensor(op))
        terms = [self._latest.get(variable, variable), *map(reading.natural, op.inputs[1:])]
        self._latest[variable] = written
        match op.type.removesuffix("VariableOp"):
            case "Assign":
                value = terms[1]
            case "AssignAdd":
                value = _as_average(variable, terms[1]) or apply("+", *terms)
            case "AssignSub":
                value = apply("−", *terms)
            case _ if lines := optimisers.fused(op, terms):
                return [*lines[:-1], Assignment(variable, lines[-1].value, written)]
            case _:
                value = Term("op", tuple(terms), variable.shape, (op.type.removeprefix("Resource"), (), ""))
        return [Assignment(variable, value, written)]

    def _update(self, parameter: Term, op: Op, shared: Names) -> Update:
        lines = self._lines_for(parameter, shared)
        own = [each.gradients[op] for each in self._stages.descents if op in each.gradients]
        gradient = self._reading.loose(own[0]) if len(own) == 1 else None
        names = Names(shared.taken)
        names.update(shared)
        if gradient and (of := re.match(r"∂\w+/∂", names[gradient])):  # two variables may share one gradient
            names[gradient] = of[0] + names[parameter]
        rate = _plain_rate(lines, gradient) if gradient and names[gradient].startswith("∂") else None
        if rate and rate not in names:
            names.give(rate, "lr", "rate", "η")
        kinds = {
            line.variable: optimisers.memory_kind(line, gradient, lines)
            for line in lines
            if line.variable not in shared
        }
        for term in below(each for line in lines for each in (line.variable, line.value)):
            if term.kind == "leaf" and term not in names:
                names.give(term, *_MEMORIES.get(kinds.get(term, ""), ()), *_state_names(term.op))

        name = optimisers.rule_name(parameter, gradient, lines, kinds) if gradient else ""
        texts = _written_out(_counted_first(lines, kinds, names), names)
        if rate and rate.number:
            texts = (f"{names[rate]} = {constant_text(rate.number)}", *texts)
        state = {names[each]: each.op for each in names if each.kind == "leaf" and each not in shared}
        symbol = re.compile(rf"(?<![\w′]){re.escape(names[parameter])}(?!\w)")
        general = tuple(symbol.sub("θ", each) for each in texts)
        return Update(op, names[parameter], texts, general, state, name, rate.tensor if rate else None)

    def _lines_for(self, parameter: Term, shared: Names) -> list[Assignment]:
        """Those that change the parameter, and those that change any state that they read."""
        wanted = {parameter}
        while True:
            lines = [each for each in self._lines if each.variable in wanted or each.written in wanted]
            read = {each for each in below((line.value for line in lines), shared) if each not in shared}
            if read <= wanted:
                return lines
            wanted |= read


def _counted_first(lines: list[Assignment], kinds: dict[Term, str], names: Names) -> list[Assignment]:
    """Keras uses t + 1 throughout and counts last, where a course counts first and uses t."""
    count, *others = sorted(lines, key=lambda line: kinds.get(line.variable) != "t")
    uses = [e for e in below((line.value for line in others), names) if count.variable in e.args]
    if not uses or not all(each.kind == "+" and each.args[1].number == 1 for each in uses):
        return lines
    if kinds.get(count.variable) != "t" or count is not lines[-1]:
        return lines
    names.update(dict.fromkeys(uses, names[count.variable]))
    return [count, *others]


def _long_rates(value: Term, names: Mapping[Term, str], moving: set[Term]) -> list[Term]:
    """Factors that are the same for every parameter, such as Adam's correction, get a line of their own."""
    terms = below([value], names)
    own = above((each for each in terms if each in moving or each.kind == "gradient"), terms)
    factors = (
        arg for each in terms if each in own and each not in names for arg in each.args if arg not in own
    )
    return [each for each in factors if each not in names and each.size == 1 and width(each, names) > 15]


def _written_out(lines: list[Assignment], names: Names) -> tuple[str, ...]:
    texts, changed = [], dict[Term, str]()
    for line in lines:
        names[line.written] = names[line.variable]
    moving = optimisers.moving(lines)
    for line in lines:
        now = names | changed
        for part in cut([*_long_rates(line.value, now, moving), line.value], now, {}, any_term=True):
            if part is line.value:
                continue
            text = formula(part, now)
            letter = "α" if part.size == 1 else "u"
            now[part] = names.give(part, letter, letter)
            texts.append(f"{now[part]} = {text}")
        texts.append(f"{names[line.variable]} ← {mention(line.value, now)}")
        for earlier in (e for e in lines[: lines.index(line)] if e.variable is line.variable):
            changed[earlier.written] = f"earlier({names[line.variable]})"
        changed[line.variable] = f"old({names[line.variable]})"
    return tuple(texts)


def _plain_rate(lines: list[Assignment], gradient: Term) -> Term | None:
    """The rate, if all that happens is variable ← variable − rate·gradient."""
    (variable, value, _), *more = lines
    if more or value.kind != "−" or value.args[0] is not variable or value.args[1].kind != "·":
        return None
    factors = [each for each in value.args[1].args if each is not gradient]
    if len(factors) != 1:
        return None
    (rate,) = factors
    is_rate = rate.kind == "leaf" or (rate.number or 0) > 0
    return rate if is_rate and rate.tensor and rate.size in (1, None) else None


def _as_average(old: Term, change: Term) -> Term | None:
    """Keras writes m + 0.1·(g − m) where a course writes 0.9·m + 0.1·g."""
    if change.kind == "·" and change.args[0].number and change.args[1].kind == "−":
        share, (new, subtracted) = change.args[0].number, change.args[1].args
        if subtracted is old:
            return optimisers.averaged(old, number(1 - float(f"{share:.7g}")), new)
    return None


def _state_names(op: Op) -> tuple[str, ...]:
    name = op.title.rpartition("/")[2]
    name = _KNOWN_STATE.get(name) or (
        name if is_short(name) else re.sub(r"_\d+$", "", name).rpartition("_")[2]
    )
    fallback = "s" if op.type == "Variable" else "c"
    return (name, fallback) if name.isidentifier() or name in _KNOWN_STATE.values() else (fallback,)
