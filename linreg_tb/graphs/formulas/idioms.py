"""Find the functions that a course has names for, however they were written.

A term is given a name only if it computes that function: by its form, or on trial numbers.
"""

import itertools
import math
from collections.abc import Iterator
from typing import Any

import numpy as np

from linreg_tb.core.model import softmax
from linreg_tb.graphs.formulas.arithmetic import ELEMENTWISE, agree, shrunk, work_out
from linreg_tb.graphs.formulas.terms import Term, apply, below, number
from linreg_tb.graphs.text import constant_text

BINARY = "cross-entropy(p, y) = −y·log(p) − (1 − y)·log(1 − p)"
ONE_HOT = "cross-entropy(p, y) = −sum(y·log(p), axis=−1)"
SPARSE = "cross-entropy(p, y) = −log(p at class y)"
HUBER = "huber(r, δ) = r²/2 up to |r| = δ, then δ·(|r| − δ/2)"
_MOST_OPS = 32
_KINKS = {"abs", "max", "min", "relu", "where"}
_SEEN_THROUGH = {*ELEMENTWISE, "einsum", "mean", "reshape", "softmax", "transpose"}
_UNIFORM = {"RandomUniform", "StatelessRandomUniform", "StatelessRandomUniformV2"}


def recognised(term: Term) -> Term:
    """The term under its usual name, or else as it is."""
    if found := _dropout(term) or _swish(term) or _one_hot_cross_entropy(term):
        return found
    if term.kind not in ("+", "−", "·", "/", "where", "einsum"):
        return term
    for operands, region in _regions(term):
        kinds = {each.kind for each in region}
        if kinds <= ELEMENTWISE.keys() and len(operands) == 1 and kinds & {"erf", "erfc", "tanh", *_KINKS}:
            found = _curve(term, operands[0], region)
        elif kinds <= ELEMENTWISE.keys() and len(operands) == 2 and kinds & {"log", "softplus"}:
            found = _binary_cross_entropy(term, operands, region)
        elif "sqrt" in kinds:
            found = _normalisation(term, operands, region)
        elif "softmax" in kinds and term.kind == "einsum" and len(operands) == 3 and not kinds & _KINKS:
            found = _attention(term, operands)
        if found:
            return found
    return term


def cross_entropy(chances: Term, target: Term, definition: str) -> Term:
    shape = chances.shape if definition == BINARY else chances.shape and chances.shape[:-1]
    return Term("cross-entropy", (chances, target), shape, note=definition)


def normalised(kind: str, x: Term, epsilon: float, *moments: Term) -> Term:
    return Term(kind, (x, *moments), x.shape, note=f"ε = {constant_text(epsilon)}")


def _regions(root: Term) -> Iterator[tuple[list[Term], list[Term]]]:
    """Ever larger parts of the formula, from its end: what each is a function of, and the terms in it."""
    operands, region = {root}, list[Term]()
    while len(region) < _MOST_OPS and any(each.kind in _SEEN_THROUGH for each in operands):
        latest = max((each for each in operands if each.kind in _SEEN_THROUGH), key=lambda each: each.order)
        region.append(latest)
        operands = operands - {latest} | {each for each in latest.args if each.kind not in ("number", "text")}
        if len(region) > 2 and 0 < len(operands) <= 5:
            yield sorted(operands, key=lambda each: each.order), region


def _constants(region: list[Term]) -> list[float]:
    return sorted({abs(arg.setting) for each in region for arg in each.args if arg.number})


def _trial_points(region: list[Term]) -> Any:
    """Near and far, and on both sides of every constant, since that is where a function may bend."""
    sizes = np.outer([0.01, 0.1, 1, 7, 1e3, 1e6, *_constants(region)], [0.6, 1.3, 2.9]).ravel()
    return np.concatenate([sizes, -sizes])


def _curve(term: Term, operand: Term, region: list[Term]) -> Term | None:
    x = _trial_points(region)
    found = work_out(term, {operand: x})
    if agree(found, x / 2 * ELEMENTWISE["erfc"](-x / math.sqrt(2))):
        return apply("gelu", operand)
    if agree(found, x / 2 * (1 + np.tanh(math.sqrt(2 / math.pi) * (x + 0.044715 * x**3)))):
        return apply("gelu", operand, note="gelu by its tanh approximation")
    if any(each.kind == "log" for each in region):  # against labels that are all the same, as in a GAN
        for label in (0, 1):
            if agree(found, np.logaddexp(0, (1 - 2 * label) * x)):
                return cross_entropy(apply("σ", operand), number(label), BINARY)
    for delta in [1.0, *_constants(region)]:
        if agree(found, np.where(abs(x) <= delta, x**2 / 2, delta * (abs(x) - delta / 2))):
            return apply("huber", operand, delta, note=HUBER)
    return None


def _binary_cross_entropy(term: Term, operands: list[Term], region: list[Term]) -> Term | None:
    if any(each.size != term.size for each in operands):
        return None
    z = _trial_points(region)
    y = np.resize([0, 1, 0.3, 1, 0], len(z))
    p = np.resize([1e-12, 0.2, 0.5, 0.9, 1 - 1e-9, 0.01, 0.7], len(z))
    for model, target in itertools.permutations(operands):
        if agree(work_out(term, {model: z, target: y}), np.logaddexp(0, z) - y * z):
            return cross_entropy(apply("σ", model), target, BINARY)
        found, expected = work_out(term, {model: p, target: y}), -y * np.log(p) - (1 - y) * np.log(1 - p)
        if agree(found, expected):
            return cross_entropy(model, target, BINARY)
        if agree(found, -expected):
            return apply("negative", cross_entropy(model, target, BINARY))
    return None


def _one_hot_cross_entropy(term: Term) -> Term | None:
    if term.kind != "sum":
        return None
    (product,) = term.args
    if product.kind != "·" or not product.shape or term.setting != (len(product.shape) - 1,):
        return None
    for target, log in itertools.permutations(product.args):
        if log.kind == "log" and log.shape == target.shape and log.args[0].kind in ("softmax", "clip"):
            return apply("negative", cross_entropy(log.args[0], target, ONE_HOT))
    return None


def _trial_tensors(operands: list[Term]) -> dict[Term, Any]:
    random = np.random.default_rng(0)
    return {each: random.uniform(0.2, 2, shrunk(each.shape)) for each in operands}


def _normalisation(term: Term, operands: list[Term], region: list[Term]) -> Term | None:
    whole = [each for each in operands if each.shape == term.shape]
    others = [each for each in operands if each not in whole]
    roots = [each.args[0] for each in region if each.kind == "sqrt" and each.args[0].kind == "+"]
    epsilon = roots[0].args[1].number if roots else None
    if not epsilon or len(whole) != 1 or not term.shape or any(e.shape != term.shape[-1:] for e in others):
        return None
    # TensorFlow keeps a variance from falling below 0. Any other bend might lie beyond the trial numbers.
    bends = [each for each in region if each.kind in _KINKS]
    in_variance = below(roots, operands)
    if not all(each.kind == "max" and each in in_variance and each.args[1].number == 0 for each in bends):
        return None
    values = _trial_tensors(operands)
    found, x = work_out(term, values), values[whole[0]]
    ways: list[tuple[str, tuple[Term, ...], Any, Any]] = []
    if any(each.kind == "mean" for each in region):
        for kind, axes in (("layernorm", (x.ndim - 1,)), ("batchnorm", tuple(range(x.ndim - 1)))):
            ways.append((kind, (), x.mean(axes, keepdims=True), x.var(axes, keepdims=True)))
    else:
        stored = [each for each in others if each.kind == "leaf"]
        ways += [("batchnorm", (a, b), values[a], values[b]) for a, b in itertools.permutations(stored, 2)]
    for kind, moments, mean, variance in ways:
        standard = (x - mean) / np.sqrt(variance + epsilon)
        rest = [each for each in others if each not in moments]
        for scale, shift in itertools.permutations([*rest, None, None][: max(2, len(rest) + 1)], 2):
            uses_all = {scale, shift} >= set(rest)
            scaled = standard * values[scale] if scale else standard
            if uses_all and agree(found, scaled + values[shift] if shift else scaled):
                core = normalised(kind, whole[0], epsilon, *moments)
                return apply("+", apply("·", scale or 1, core), shift or 0)
    return None


def _attention(term: Term, operands: list[Term]) -> Term | None:
    if any(len(each.shape or ()) != 4 for each in operands):
        return None
    values = _trial_tensors(operands)
    found = work_out(term, values)
    for query, key, value in itertools.permutations(operands):
        heads, size = (query.shape or ())[2:]
        same_heads = values[query].shape[2:] == values[key].shape[2:]
        if same_heads and values[key].shape[:3] == values[value].shape[:3]:
            scores = np.einsum("bqhd,bkhd->bhqk", values[query], values[key]) / math.sqrt(size)
            if agree(found, np.einsum("bhqk,bkhd->bqhd", softmax(scores), values[value])):
                note = f"softmax(QKᵀ/√{size})V in " + (f"each of {heads} heads" if heads > 1 else "one head")
                return Term("attention", (query, key, value), term.shape, note=note)
    return None


def _swish(term: Term) -> Term | None:
    if term.kind == "·" and term.args[1].kind == "σ" and term.args[1].args[0] is term.args[0]:
        return apply("swish", term.args[0])
    return None


def _dropout(term: Term) -> Term | None:
    if term.kind == "where" and term.args[2].number == 0:
        kept, scaled = term.args[:2]
    elif term.kind == "·":
        scaled, kept = term.args
    else:
        return None
    if kept.kind != "≥" or scaled.kind not in ("·", "/"):
        return None
    (draw, rate), x = kept.args, scaled.args[1 if scaled.kind == "·" else 0]
    if draw.kind != "op" or draw.setting[0] not in _UNIFORM or draw.shape != x.shape:
        return None
    given = {each: np.array(0.3) for each in below([rate]) if each.kind == "leaf"}
    chance = work_out(rate, given)
    if not agree(work_out(scaled, given | {x: np.array(1.0)}) * (1 - chance), 1):
        return None
    return Term("dropout", (x, rate if given else number(chance.item())), x.shape)
