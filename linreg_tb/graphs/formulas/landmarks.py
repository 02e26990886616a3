"""The terms that have a letter of their own on a blackboard. Where that is in doubt, there is none."""

from dataclasses import dataclass, field

from linreg_tb.graphs.formulas.terms import COMPARISONS, Term, above, below

_SIGNS = {"+": (1, 1), "−": (1, -1), "negative": (-1,)}
_EVEN = {"abs", "huber", "square"}  # a difference that goes into one of these is a miss, whatever its sign


@dataclass(frozen=True)
class Landmarks:
    letters: dict[Term, str] = field(default_factory=dict)  # ŷ, z, r and P, and y for a target with no name
    model: set[Term] = field(default_factory=set)  # the prediction and all that it is made of, if known
    residual_sign: int = 0


def of_loss(loss: Term) -> Landmarks:
    terms = below([loss])
    parameters = {each for each in terms if each.is_trainable}
    trained, data = above(parameters, terms), _from_data(terms)
    from_inputs = above((each for each in terms if each.is_input), terms) or data
    added = [part for part, sign in _signed_parts(loss) if sign == 1]
    penalties = [each for each in added if each in trained and each not in from_inputs and each.args]
    letters = dict.fromkeys(penalties if loss in from_inputs else [], "P")

    targets = data - trained
    for term in reversed(terms):
        for ours, theirs in _compared(term, terms):
            # All that is trained must reach the loss through the prediction, or through a penalty.
            is_prediction = (
                ours in trained and ours.args and theirs in targets and not _is_a_miss(ours, targets)
            )
            if is_prediction and parameters.isdisjoint(below([loss], {ours, *letters})):
                return _around(term, ours, theirs, letters)
    misses = (each.args[0] for each in terms if each.kind in _EVEN and each in trained)
    signs = {-sign for miss in misses for part, sign in _signed_parts(miss) if part in targets}
    return Landmarks(letters, residual_sign=signs.pop() if len(signs) == 1 else 0)


def of_result(result: Term) -> Landmarks:
    """With no loss, ŷ is what a model makes of its one input: a result for each row, and no comparison."""
    terms = below([result])
    inputs = [each for each in terms if each.is_input]
    trained, data = above((each for each in terms if each.is_trainable), terms), _from_data(terms)
    predictions, targets = data & trained, data - trained
    compares = any(
        not predictions.isdisjoint(each.args) and not targets.isdisjoint(each.args)
        for each in terms
        if each.kind in ("−", "cross-entropy", *COMPARISONS)
    )
    by_row = len(inputs) == 1 and (result.shape or ())[:1] == (inputs[0].shape or ())[:1]
    is_model = by_row and result in trained and result.args and not compares
    return Landmarks({result: "ŷ"}, set(terms)) if is_model else Landmarks()


def _around(comparison: Term, prediction: Term, target: Term, letters: dict[Term, str]) -> Landmarks:
    while prediction.kind in ("clip", "reshape", "transpose"):
        prediction = prediction.args[0]
    letter = "ŷ"
    if comparison.kind == "cross-entropy" and not prediction.tensor:  # the loss squashes the logits itself
        prediction, letter = prediction.args[0], "z"
    model = set(below([prediction]))
    if prediction.args and prediction.tensor:
        letters[prediction] = letter
    if target.kind == "leaf" and target not in model:
        letters[target] = "y"
    if comparison.kind != "−":
        return Landmarks(letters, model)
    if comparison.tensor:  # one op may both subtract and square
        letters[comparison] = "r"
    return Landmarks(letters, model, -1 if comparison.args[0] is target else 1)


def _is_a_miss(term: Term, data: set[Term]) -> bool:
    """In (y − w·x) − offset, the bracket is no prediction, and the offset no target."""
    parts = _signed_parts(term)
    return any(part in data for part, _ in parts) and any(sign < 0 for _, sign in parts)


def _from_data(terms: list[Term]) -> set[Term]:
    return above((each for each in terms if each.kind == "leaf" and not each.is_variable), terms)


def _signed_parts(total: Term) -> list[tuple[Term, int]]:
    """Of y − Xw − b, those are y with 1, and Xw and b with −1."""
    found, waiting = [], [(total, 1)]
    while waiting:
        term, sign = waiting.pop()
        if term.kind in _SIGNS:
            waiting += [(arg, sign * own) for arg, own in zip(term.args, _SIGNS[term.kind], strict=True)]
        else:
            found.append((term, sign))
    return found


def _compared(term: Term, terms: list[Term]) -> list[tuple[Term, ...]]:
    """The pairs (prediction, target) that this term may be comparing."""
    if term.kind == "cross-entropy":
        return [term.args]
    if term.kind == "·":  # y·log(ŷ)
        return [(log.args[0], other) for log, other in (term.args, term.args[::-1]) if log.kind == "log"]
    if term.kind == "−" and all(each.kind in _EVEN for each in terms if term in each.args):
        return [term.args, term.args[::-1]]
    return []
