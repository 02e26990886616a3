"""The boxes of the forward pass: inputs, variables, and one for each step."""

import re
from collections import defaultdict
from collections.abc import Iterator

from linreg_tb.graphs.boxes import blocks
from linreg_tb.graphs.boxes.groups import Group
from linreg_tb.graphs.boxes.outlines import MOST_OPEN
from linreg_tb.graphs.diagram import Box, Kind
from linreg_tb.graphs.formulas.landmarks import Landmarks
from linreg_tb.graphs.formulas.names import Names, full_name, leaf_letter
from linreg_tb.graphs.formulas.notation import formula
from linreg_tb.graphs.formulas.steps import WEIGHTED, cut, find_layers
from linreg_tb.graphs.formulas.terms import ACTIVATIONS, CONVOLUTIONS, NORMS, Term, above, below, inside
from linreg_tb.graphs.sizes import Sizes
from linreg_tb.graphs.text import constant_text, subscript

_MOST_LOOSE_VARIABLES = 4
_NAMED = {*ACTIVATIONS, *NORMS, "concat", "cross-entropy", "dropout", "huber", "pad"}


class Forward:
    def __init__(
        self, ends: list[Term], letters: dict[Term, str], landmarks: Landmarks, names: Names, sizes: Sizes
    ) -> None:
        """`ends` must each have a box, and `letters` are the symbols that some terms should have."""
        self.names, self._sizes = names, sizes
        terms = below(ends)
        model = landmarks.model or set(terms)
        self._layers = find_layers([each for each in terms if each in model])
        self.leaves = [each for each in terms if each.kind == "leaf"]
        self.leaves.sort(key=lambda each: (not each.is_input, each not in model))
        names.keep_own(self.leaves)
        self.steps = cut([*ends, *letters], names, self._layers)
        marked = {*self.steps, *self.leaves}
        self._mentions = {step: list(dict.fromkeys(_mentioned(step, marked))) for step in self.steps}
        self._of_variables = set(terms) - above((e for e in self.leaves if not e.is_variable), terms)
        self._model = [
            each for each in self.steps if each in model and letters.get(each, "")[:1] not in ("L", "P")
        ]
        self._in_model = set(self._model)
        self._owners = self._find_owners()
        self._name(letters)

    def groups(self, losses: list[Term], others: dict[Term, Group]) -> dict[Term, Group]:
        """`others` has the box of each gradient, and of each variable once it is changed."""
        groups = {each: self._leaf_group(each) for each in self.leaves}
        for step in self.steps:
            groups[step] = self._step_group(step, "loss" if step in losses else "forward")
            sources = (groups.get(each) or others.get(each) for each in self._mentions[step])
            groups[step].sources = [each for each in dict.fromkeys(sources) if each]
            groups[step].adopt(
                [groups[each] for each in self._mentions[step] if self._owners.get(each) is step]
            )
        blocks.folded([groups[each] for each in self._model])
        return groups

    def _find_owners(self) -> dict[Term, Term]:
        """In a network, a variable that one layer uses is inside that layer's box."""
        users: dict[Term, list[Term]] = defaultdict(list)
        for step in self._model:
            for each in self._mentions[step]:
                if each.kind == "leaf" and not each.is_input:
                    users[each].append(step)
        owners = {leaf: steps[0] for leaf, steps in users.items() if len(steps) == 1}
        variables = [each for each in owners if each.is_variable]
        with_matrix = {owners[each] for each in variables if len(each.shape or ()) > 1}
        is_many = len(variables) > _MOST_LOOSE_VARIABLES and len({owners[each] for each in variables}) > 1
        is_network = len(with_matrix) > 1 or is_many or len(self._model) > MOST_OPEN
        return owners if is_network else {}

    def _name(self, letters: dict[Term, str]) -> None:
        names = self.names
        names.give_letters({each: letters[each] for each in self.steps if each in letters})
        for step in self.steps:
            if step.kind == "attention":
                for arg, letter in zip(step.args, "QKV", strict=True):
                    if arg in self._mentions and arg not in names:
                        names.give(arg, letter)
        loose = [each for each in self.leaves if each not in names and each not in self._owners]
        names.give_letters({each: letters.get(each) or leaf_letter(each) for each in loose})
        count, owners = 0, set(self._owners.values())
        for step in self.steps:
            if step not in names or step in owners:
                count += 1
            if step not in names:
                names.give(step, "h" + subscript(count), "h")
            for leaf in (each for each in self._mentions[step] if each.kind == "leaf" and each not in names):
                names.give(leaf, leaf_letter(leaf) + subscript(count), leaf_letter(leaf))  # h₂ = h₁W₂ + b₂

    def _leaf_group(self, leaf: Term) -> Group:
        symbol, op = self.names[leaf], leaf.op
        kind: Kind = "variable" if leaf.is_variable else "input"
        name = full_name(op) if op.is_leaf or op.title else "constant"
        box = Box(symbol, kind, symbol, self._sizes.text(leaf.shape), name="" if name == symbol else name)
        return Group(box, leaf, form=kind)

    def _step_group(self, step: Term, kind: Kind) -> Group:
        names = self.names
        layer = self._layers.get(step, "") if self._owners and step in self._in_model else ""
        own = [each for each in inside(step, names) if each is step or each not in names]
        box = Box(
            f"{names[step]} = {formula(step, names)}",
            kind,
            names[step],
            self._sizes.text(step.shape),
            name="" if step.kind == "attention" else layer.rpartition("/")[2],
            notes=tuple(dict.fromkeys(each.note for each in own if each.note)),
        )
        numbered = {each: f"x{subscript(place)}" for place, each in enumerate(self._mentions[step])}
        form = formula(step, numbered)
        parts = tuple(filter(None, map(self._part, own))) or (re.sub(r"x[₀-₉]+", "x", form),)
        return Group(box, step, layer=layer, parts=parts, form=f"{form} {box.notes}")

    def _part(self, term: Term) -> str:
        """What a paper's figure would call it."""
        kind, weights = term.kind, [each for each in term.args if each in self._of_variables and each.shape]
        if kind in CONVOLUTIONS and term.shape:
            window, stride, _ = term.note.split(", ")
            return f"{kind} {window}, {term.shape[-1]}, {stride}".removesuffix(", stride 1")
        if kind == "lookup":
            return "embedding" if weights else ""
        if kind in WEIGHTED:
            return f"dense {self._sizes.size_text(term.shape[-1])}" if weights and term.shape else "product"
        if kind in ("avgpool", "maxpool"):
            return f"{kind} {term.note.partition(',')[0]}"
        if kind == "dropout" and term.args[1].number:
            return f"dropout {constant_text(term.args[1].number)}"
        if kind == "attention" and term.shape:
            return f"attention, {term.shape[2]} heads" if term.shape[2] > 1 else "attention"
        if kind == "+" and all(e.size == term.size and e not in self._of_variables for e in term.args):
            return "add"
        if kind == "op":
            return str(term.setting[0])
        return kind if kind in _NAMED else ""


def _mentioned(term: Term, marked: set[Term]) -> Iterator[Term]:
    """The symbols of a formula, from left to right."""
    for arg in term.args:
        if arg in marked or arg.kind in ("gradient", "written"):
            yield arg
        else:
            yield from _mentioned(arg, marked)
