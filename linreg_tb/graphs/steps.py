"""Cut the forward pass into steps that each fit on a line, and give every step a letter."""

import itertools
from collections import Counter, defaultdict
from collections.abc import Iterator

from linreg_tb.graphs import formulas
from linreg_tb.graphs.formulas import Term
from linreg_tb.graphs.ops import RESHAPING, Flow, Op, Tensor, ancestors, descendants
from linreg_tb.graphs.stages import Stages, find_landmarks
from linreg_tb.graphs.text import subscript

_LINE = 26  # characters on the right of the equals sign
_LONGEST_SYMBOL = 10
_LAYERS = formulas.MATRIX_PRODUCTS | {"AvgPool", "Conv2D", "MaxPool"}


class Steps:
    """`symbols` names each leaf and each op that ends a step; `labels` holds what its box says."""

    def __init__(self, flow: Flow, stages: Stages) -> None:
        self.symbols: dict[Op, str] = {}
        self.labels: dict[Op, str] = {}
        self.briefs: dict[Op, str] = {}
        self._terms: dict[Op, Term] = {}
        self._stages = stages
        self._landmarks = find_landmarks(flow, stages)
        self._blocks: dict[Op, str] = {}
        read = {each for op in stages.forward for each in op.inputs}
        self._in_parts = {op for op, ports in Counter(each.op for each in read).items() if ports > 1}
        self._taken: set[str] = set()
        self._numbered: dict[str, Iterator[int]] = {}
        self._name_leaves([op for op in flow.ops if op in stages.leaves])
        self._cut(flow)

    def term(self, tensor: Tensor) -> Term:
        op = tensor.op
        if op in self.symbols:
            return formulas.symbol(self.symbols[op] + (f"[{tensor.port}]" if op in self._in_parts else ""))
        if op.written:
            return formulas.symbol(f"{self.symbols.get(op.written, 'v')}′")
        return self._terms.get(op) or formulas.symbol("∇L" if op in self._stages.gradient else "…")

    def _name_leaves(self, leaves: list[Op]) -> None:
        titles = {op: "/".join(op.title.split("/")[-2:]) for op in leaves}  # the layer, and its part
        repeats = Counter(titles.values())
        for op, title in titles.items():
            if 0 < len(title) <= _LONGEST_SYMBOL and "/" not in title and repeats[title] == 1:
                self.symbols[op] = self.labels[op] = title
                self._taken.add(title)
        for op, title in titles.items():
            if op not in self.symbols:
                letter = "W" if len(Tensor(op).shape or ()) > 1 else "b" if "bias" in title else "v"
                letter = "x" if op.type == "Placeholder" else letter
                self.symbols[op] = self._fresh(letter)
                self.labels[op] = f"{self.symbols[op]}: {title}" if title else self.symbols[op]

    def _cut(self, flow: Flow) -> None:
        ops = [op for op in flow.ops if op in self._stages.forward]
        live = descendants([*self._stages.leaves, *self._stages.gradient], flow.ops, values_only=True)
        blocks = self._blocks = _named_blocks(ops) | dict.fromkeys(self._loss_ops(), "loss")
        readers: dict[Op, list[Op]] = defaultdict(list)  # reading a reshaped tensor is reading its origin
        for op in (op for op in ops if op in live and op.type not in RESHAPING):
            for source in {each.origin.op for each in op.inputs}:
                readers[source].append(op)
        last = set(ops) - {source for op in ops for source in op.sources}
        ends = {*self._landmarks, *self._in_parts, *last, *(each.origin.op for each in flow.outputs)}

        for op in ops:
            block, term = blocks.get(op), self._write(op)
            operands = dict.fromkeys(each.origin.op for each in op.inputs)
            unnamed = [e for e in operands if e in live and e in self._terms and e not in self.symbols]
            unnamed = [e for e in unnamed if not block or blocks.get(e) != block]
            unnamed.sort(key=lambda each: len(self._terms[each].text))
            while unnamed and (op.type in _LAYERS or _is_long(term)):
                self._end(unnamed.pop())
                term = self._write(op)
            self._terms[op] = term
            leaves_block = any(not block or blocks.get(each) != block for each in readers[op])
            stands_alone = len(readers[op]) > 1 or op.inside or (block and _is_long(term))
            if op in ends or (op in live and leaves_block and stands_alone):
                self._end(op)

    def _write(self, op: Op) -> Term:
        # Look through reshapes, as their origin may have been given a letter since they were written.
        return formulas.write(op, [self.term(each.origin) for each in op.inputs])

    def _loss_ops(self) -> set[Op]:
        """From the prediction to the loss is one step, however long, and so is a penalty."""
        by_letter = {letter: op for op, letter in self._landmarks.items()}
        prediction = by_letter.get("ŷ") or by_letter.get("z")
        if not prediction or "L" not in by_letter:
            return set()
        return ancestors([by_letter["L"]]) - ancestors([prediction])

    def _end(self, op: Op) -> None:
        term, letter = self._terms[op], self._landmarks.get(op)
        name = self._blocks.get(op, "f" if letter else op.type).rpartition("/")[2]
        brief = formulas.summary("penalty" if letter == "P" else name, term)
        if term.kind == "summary" or len(term.text) > 1.5 * _LINE:
            term = brief
        self.symbols[op] = letter if letter and letter not in self._taken else self._fresh(letter or "h")
        self.labels[op] = f"{self.symbols[op]} = {term.text}"
        if op in self._blocks:
            self.briefs[op] = f"{self.symbols[op]} = {brief.text}"

    def _fresh(self, letter: str) -> str:
        numbers = self._numbered.setdefault(letter, itertools.count(1))
        return next(name for number in numbers if (name := letter + subscript(number)) not in self._taken)


def _is_long(term: Term) -> bool:
    return len(term.text) > _LINE or term.kind == "summary"


def _named_blocks(ops: list[Op]) -> dict[Op, str]:
    """Each op's widest name scope that holds no layer, such as a dropout: one step, however long."""
    scopes = {op: list(itertools.accumulate(op.name.split("/")[:-1], "{}/{}".format)) for op in ops}
    with_layers = {scope for op in ops if op.type in _LAYERS for scope in scopes[op]}
    return {
        op: scope
        for op in ops
        for scope in reversed(scopes[op])
        if scope not in with_layers and "PartitionedCall" not in scope.rpartition("/")[2]
    }
