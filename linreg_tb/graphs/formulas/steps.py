"""Cut the forward pass into steps that each fit on a line, and find the layer that each belongs to."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from linreg_tb.graphs.formulas.notation import width
from linreg_tb.graphs.formulas.terms import CONVOLUTIONS, NORMS, VIEWS, Term, below, inside
from linreg_tb.graphs.ops import Op

LINE = 44  # characters on the right of the equals sign
WEIGHTED = {"@", "einsum", "lookup", *CONVOLUTIONS}
_LAYERS = {"attention", "avgpool", "dropout", "maxpool", *WEIGHTED, *NORMS}  # each starts a new step
_GIVEN = {"gradient", "leaf", "written"}


def cut(
    ends: Iterable[Term], named: Mapping[Term, str], layers: Mapping[Term, str], *, any_term: bool = False
) -> list[Term]:
    """The terms that get a line of their own, in order. They include `ends`, but none that is `named`.

    Unless `any_term`, a line ends only with what an op computes, so that it has numbers to show.
    """
    ends = {each for each in ends if each not in named and each.kind not in _GIVEN}
    terms = below(ends, named)
    names = dict(named) | {each: "W₁" for each in terms if each.kind in _GIVEN and each not in named}
    uses = Counter(arg for each in terms if each not in named for arg in set(each.args))
    steps: set[Term] = set()

    def end(term: Term) -> None:
        steps.add(term)
        names[term] = "h₁"

    def parts(term: Term) -> Iterator[Term]:
        """The outermost terms in it that could be given a line."""
        for arg in (each for each in term.args if each not in names and each.args):
            yield from [arg] if any_term or arg.tensor else parts(arg)

    def is_brief(term: Term) -> bool:
        """So short that it is better repeated than named."""
        if term in names or not term.args:
            return True
        is_plain = term.kind in VIEWS or all(each.kind in ("number", "text") for each in term.args)
        return is_plain and term.kind != "op" and all(map(is_brief, term.args)) and width(term, names) < 24

    for term in (each for each in terms if each not in names):
        for part in parts(term):
            if layers.get(part, "") != layers.get(term, "") and (layers.get(part) or not is_brief(part)):
                end(part)
            elif _starts_a_step(term) and not is_brief(part):
                end(_under_views(part, names))
        for part in parts(term):  # a box has room for the settings of one function
            if len(_notes(term, names)) > 1 and _notes(part, names):
                end(part)
        while width(term, names) > LINE and any(parts(term)):
            end(max(parts(term), key=lambda each: width(each, names)))
        is_draw = term.kind == "op" and re.search("Random|TruncatedNormal|^while$|^if$", term.setting[0])
        is_shared = uses[term] > 1 and (any_term or term.tensor) and not is_brief(term)
        if term in ends or is_draw or is_shared or _attends(term):
            end(term)
    return [each for each in terms if each in steps]


def _attends(term: Term) -> bool:
    return term.kind == "@" and term.args[0].kind in ("dropout", "softmax") and term.args[1].kind == "@"


def _notes(term: Term, names: Mapping[Term, str]) -> list[Term]:
    return [each for each in inside(term, names) if each.note and each not in names]


def _starts_a_step(term: Term) -> bool:
    return term.kind in _LAYERS or (term.kind == "op" and bool(re.search("Conv|Pool", term.setting[0])))


def _under_views(term: Term, names: Mapping[Term, str]) -> Term:
    while term.kind in VIEWS and term.args[0] not in names and term.args[0].args and term.args[0].tensor:
        term = term.args[0]
    return term


def find_layers(terms: list[Term]) -> dict[Term, str]:
    """The name scope of the layer that made each term, where there is one.

    A scope that a variable is named after is a layer. So are the scopes beside it, which have no variables.
    """
    scopes = {each: _scope(each.tensor.op) for each in terms if each.tensor and each.args}
    known: set[tuple[str, ...]] = set()
    for term, scope in scopes.items():
        for op in (arg.op for arg in term.args if arg.is_variable):
            # Inside a function, a variable's op is named after its first reader, which says nothing.
            path = op.name if "shared_name" in op.attrs and "/" not in op.title else op.title
            owners = path.split("/")[:-1]
            depths = [depth for depth, part in enumerate(scope, 1) if part in owners]
            if depths:
                known.add(scope[: depths[-1]])
    around = {layer[:depth] for layer in known for depth in range(len(layer))}
    shallowest = min(map(len, known), default=0)  # a scope beside the whole model is none of its layers
    layers = {}
    for term, scope in scopes.items():
        depth = len(list(itertools.takewhile(around.__contains__, _prefixes(scope))))
        is_layer = known and depth >= shallowest and (depth <= len(scope) or scope in known)
        layers[term] = "/".join(scope[:depth]) if is_layer else ""
    for term in reversed(terms):  # a term that only a formula has, and no op, is where its reader is
        for arg in (each for each in term.args if each.args and not each.tensor):
            layers[arg] = layers.get(term, "")
    return layers


def _prefixes(scope: tuple[str, ...]) -> Iterable[tuple[str, ...]]:
    return (scope[:depth] for depth in range(len(scope) + 1))


def _scope(op: Op) -> tuple[str, ...]:
    return tuple(part for part in op.name.split("/")[:-1] if "PartitionedCall" not in part)
