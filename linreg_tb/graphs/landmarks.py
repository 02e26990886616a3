"""The terms that have a letter of their own on a blackboard. Where that is in doubt, there is none."""

from dataclasses import dataclass, field

from linreg_tb.graphs.terms import COMPARISONS, Term, above, below

_EVEN = {"abs", "huber", "square"}  # a difference that goes into one of these is a miss, whatever its sign


@dataclass(frozen=True)
class Landmarks:
    letters: dict[Term, str] = field(default_factory=dict)  # ŷ, z, r and P, and y for a target with no name
    model: set[Term] = field(default_factory=set)  # the prediction and all that it is made of, if known
    residual_sign: int = 0


def of_loss(loss: Term) -> Landmarks:
    terms = below([loss])
    leaves = [each for each in terms if each.kind == "leaf" and each.tensor]
    variables = {each for each in leaves if each.tensor and each.tensor.op.type == "Variable"}
    trained = above((each for each in variables if each.tensor and each.tensor.op.trainable), terms)
    from_data = above((each for each in leaves if each not in variables), terms)
    addends = _addends(loss)
    from_inputs = (
        above((e for e in leaves if e.tensor and e.tensor.op.type == "Placeholder"), terms) or from_data
    )
    penalties = [each for each in addends if each in trained and each not in from_inputs and each.args]
    if len(penalties) == len(addends):
        penalties = []
    letters = dict.fromkeys(penalties, "P")

    for term in reversed(terms):
        for ours, theirs in _compared(term, terms):
            others = set(below([loss], {ours, *penalties})) - {ours, *penalties}
            # All that is trained must reach the loss through the prediction.
            if (
                ours in trained
                and ours.args
                and theirs in from_data - trained
                and not others & trained & variables
            ):
                while ours.kind in ("clip", "reshape", "transpose"):
                    ours = ours.args[0]
                is_logit = term.kind == "cross-entropy" and ours.tensor is None
                ours = ours.args[0] if is_logit else ours
                letters |= {ours: "z" if is_logit else "ŷ"} if ours.args and ours.tensor else {}
                letters |= {theirs: "y"} if theirs.kind == "leaf" and theirs not in below([ours]) else {}
                if term.kind != "−":
                    return Landmarks(letters, set(below([ours])))
                letters |= {term: "r"} if term.tensor else {}  # one op may both subtract and square
                return Landmarks(letters, set(below([ours])), -1 if term.args[0] is theirs else 1)
    return Landmarks(letters)


def of_result(result: Term) -> Landmarks:
    """With no loss, ŷ is what a model makes of its one input: a result for each row, and no comparison."""
    terms = below([result])
    leaves = {each: each.tensor.op for each in terms if each.kind == "leaf" and each.tensor}
    inputs = [each for each, op in leaves.items() if op.type == "Placeholder"]
    trained = above((each for each, op in leaves.items() if op.trainable), terms)
    data = above((each for each, op in leaves.items() if op.type != "Variable"), terms)
    compares = any(
        each.kind in ("−", "cross-entropy", *COMPARISONS)
        and any(arg in data and arg not in trained for arg in each.args)
        and any(arg in data and arg in trained for arg in each.args)
        for each in terms
    )
    by_row = len(inputs) == 1 and (result.shape or ())[:1] == (inputs[0].shape or ())[:1]
    is_model = by_row and result in trained and result.args and not compares
    return Landmarks({result: "ŷ"}, set(terms)) if is_model else Landmarks()


def _addends(term: Term) -> list[Term]:
    found, waiting = [], [term]
    while waiting:
        if (term := waiting.pop()).kind == "+":
            waiting += term.args
        else:
            found.append(term)
    return found[::-1]


def _compared(term: Term, terms: list[Term]) -> list[tuple[Term, ...]]:
    """The pairs (prediction, target) that this term may be comparing."""
    if term.kind == "cross-entropy":
        return [term.args]
    if term.kind == "·":  # y·log(ŷ)
        return [(log.args[0], other) for log, other in (term.args, term.args[::-1]) if log.kind == "log"]
    if term.kind == "−" and all(each.kind in _EVEN for each in terms if term in each.args):
        return [term.args, term.args[::-1]]
    return []
