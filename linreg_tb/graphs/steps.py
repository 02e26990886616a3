"""Cut the forward pass into steps that each fit on a line, and give every step a letter."""

import itertools
import os
from collections import Counter
from collections.abc import Iterator

from linreg_tb.graphs import formulas
from linreg_tb.graphs.diagram import subscript
from linreg_tb.graphs.formulas import Term
from linreg_tb.graphs.ops import Flow, Op, Tensor, ancestors, consumers, descendants
from linreg_tb.graphs.stages import Stages, find_landmarks

_LINE = 26  # characters on the right of the equals sign
_LONGEST_SYMBOL = 10
_LAYERS = formulas.MATRIX_PRODUCTS | {"AvgPool", "Conv2D", "MaxPool"}


class Steps:
    """`symbols` names each leaf and each op that ends a step; `labels` holds what its box says."""

    def __init__(self, flow: Flow, stages: Stages) -> None:
        self.symbols: dict[Op, str] = {}
        self.labels: dict[Op, str] = {}
        self._terms: dict[Op, Term] = {}
        self._stages = stages
        self._landmarks = find_landmarks(flow, stages)
        self._taken: set[str] = set()
        self._numbered: dict[str, Iterator[int]] = {}
        self._name_leaves([op for op in flow.ops if op in stages.leaves])
        self._cut(flow)

    def term(self, tensor: Tensor) -> Term:
        op = tensor.op
        if op in self.symbols:
            return formulas.symbol(self.symbols[op])
        if op.written:
            return formulas.symbol(f"{self.symbols.get(op.written, 'v')}′")
        return self._terms.get(op) or formulas.symbol("∇L" if op in self._stages.gradient else "…")

    def _name_leaves(self, leaves: list[Op]) -> None:
        paths = [op.title for op in leaves if "/" in op.title]
        shared = os.path.commonprefix([path.rpartition("/")[0] for path in paths]).rpartition("/")[0]
        titles = {op: op.title.removeprefix(f"{shared}/") for op in leaves}
        repeats = Counter(titles.values())
        for op, title in titles.items():
            if 0 < len(title) <= _LONGEST_SYMBOL and "/" not in title and repeats[title] == 1:
                self.symbols[op] = self.labels[op] = title
                self._taken.add(title)
        for op, title in titles.items():
            if op not in self.symbols:
                letter = "x" if op.type == "Placeholder" else "W" if len(Tensor(op).shape or ()) > 1 else "b"
                self.symbols[op] = self._fresh(letter)
                self.labels[op] = f"{self.symbols[op]}: {title}" if title else self.symbols[op]

    def _cut(self, flow: Flow) -> None:
        ops = [op for op in flow.ops if op in self._stages.forward]
        readers = consumers(flow.ops)
        whole = self._loss_ops(flow)
        live = descendants([*self._stages.leaves, *self._stages.gradient], flow.ops, values_only=True)
        # Ends are counted at their origin: reading a reshaped tensor is reading the tensor.
        reads = Counter(
            source
            for op in ops
            if not formulas.changes_nothing(op) and op in live
            for source in {each.origin.op for each in op.inputs}
        )
        results = {each.origin.op for each in flow.outputs}
        results |= {op for op in ops if not any(each in self._stages.forward for each in readers[op])}

        for op in ops:
            operands = [each for tensor in op.inputs if (each := tensor.origin.op) in live]
            open_operands = [e for e in dict.fromkeys(operands) if e in self._terms and e not in self.symbols]
            open_operands.sort(key=lambda each: len(self._terms[each].text))
            term = self._write(op)
            while open_operands and op not in whole and (op.type in _LAYERS or len(term.text) > _LINE):
                self._end(open_operands.pop())
                term = self._write(op)
            self._terms[op] = term
            shared = op in live and op not in whole and (reads[op] > 1 or op.inside)
            if op in self._landmarks or op in results or shared:
                self._end(op)

    def _write(self, op: Op) -> Term:
        # Look through reshapes, as their origin may have been given a letter since they were written.
        return formulas.write(op, [self.term(each.origin) for each in op.inputs])

    def _loss_ops(self, flow: Flow) -> set[Op]:
        """From the prediction to the loss is one step, however long, and so is a penalty."""
        by_letter = {letter: op for op, letter in self._landmarks.items()}
        prediction = by_letter.get("ŷ") or by_letter.get("z")
        if not prediction or "L" not in by_letter:
            return set()
        return ancestors([by_letter["L"]]) - ancestors([prediction])

    def _end(self, op: Op) -> None:
        term, letter = self._terms[op], self._landmarks.get(op)
        if term.kind == "summary" or len(term.text) > 1.5 * _LINE:
            term = formulas.summary("loss" if letter == "L" else "f" if letter else op.type, term)
        self.symbols[op] = letter if letter and letter not in self._taken else self._fresh(letter or "h")
        self.labels[op] = f"{self.symbols[op]} = {term.text}"

    def _fresh(self, letter: str) -> str:
        numbers = self._numbered.setdefault(letter, itertools.count(1))
        return next(name for number in numbers if (name := letter + subscript(number)) not in self._taken)
