"""Fold a large model as its paper would: layers into blocks, and equal blocks into one, from their wiring."""

import itertools
import math
import re
from dataclasses import replace

from linreg_tb.graphs.boxes.groups import Group
from linreg_tb.graphs.boxes.outlines import (
    MOST_BOXES,
    MOST_OPEN,
    at_most_a_page,
    outline_rows,
    outlined,
    paged,
    span,
    titled,
)
from linreg_tb.graphs.diagram import Skip
from linreg_tb.graphs.formulas.terms import ACTIVATIONS

_LONGEST_PERIOD = 12
_FAR = 40  # a wire past more steps than this, as from an encoder to a decoder, does not join them in a block
_ADD = "⊕ add"


def folded(steps: list[Group]) -> list[Group]:
    """The boxes to show first. The others are inside them."""
    units = _units(_by_scope(steps), merge=True)
    shown = _opened(units, ("branches", "residual block"))
    if len(shown) > MOST_OPEN:
        shown = _repeats(units)
        branching = _opened(shown, ("branches",))
        if len(branching) <= MOST_BOXES:  # as a U-Net, which is all skips
            shown = branching
    shown = at_most_a_page(shown)
    for each in shown:
        each.parent = None
    return shown


def _opened(units: list[Group], labels: tuple[str, ...]) -> list[Group]:
    return [each for unit in units for each in (unit.children if unit.box.label in labels else [unit])]


def _by_scope(steps: list[Group]) -> list[Group]:
    """A layer that takes several lines to write, such as an LSTM, is still one box."""
    layers = []
    for scope, run in itertools.groupby(steps, key=lambda each: each.layer):
        members = list(run)
        weighted = sum(map(_has_a_matrix, members))
        if scope and len(members) > 1 and weighted < 2:
            name = scope.rpartition("/")[2]
            kind = re.sub(r"_\d+$", "", name)
            layers.append(titled(kind, paged(members), "" if name == kind else name))
        else:
            layers += members
    return layers


def _has_a_matrix(step: Group) -> bool:
    return any(each.term and len(each.term.shape or ()) > 1 for each in step.children)


def _reads(members: list[Group]) -> list[set[int]]:
    """For each member, the earlier ones that it reads. −1 is any step before them all."""
    place = {each: index for index, member in enumerate(members) for each in member.family()}
    return [
        {
            place.get(source, -1)
            for each in member.family()
            for source in each.sources
            if _carries_numbers(source)
        }
        - {index}
        for index, member in enumerate(members)
    ]


def _carries_numbers(source: Group) -> bool:
    """A step, or an input that is more than labels."""
    if source.box.kind == "input" and source.tensor:
        return source.tensor.is_float
    return source.box.kind == "forward"


def _segments(members: list[Group]) -> list[list[Group]]:
    """Cut wherever all that goes on is the result of the latest member."""
    reads = _reads(members)
    learnt: set[int] = set()
    for index, member in enumerate(members):
        if reads[index] & learnt or any(each.box.kind == "variable" for each in member.family()):
            learnt.add(index)
    passed: set[int] = set()
    for index, sources in enumerate(reads):
        for source in sources:
            # A mask, or an input, may go to every block.
            is_aside = learnt and source not in learnt and sum(source in each for each in reads) > 4
            if index - source <= _FAR and not is_aside:
                passed.update(range(source + 1, index))
    ends = [index + 1 for index in range(len(members)) if index not in passed]
    return [members[start:end] for start, end in itertools.pairwise([0, *ends])]


def _units(members: list[Group], *, merge: bool) -> list[Group]:
    units: list[Group] = []
    segments = _segments(members)[::-1]
    while segments:
        segment, following = segments.pop(), segments[-1] if segments else []
        after = following if len(following) == 1 else []
        residual = merge and _residual(segment, [each for each in after if _is_activation(each)])
        if residual:
            units.append(residual)
            if residual.children[-1] in after:
                segments.pop()
        elif len(segment) > 1 and _is_attention(segment):
            is_projected = after and after[0].parts[0].startswith("dense")
            units.append(_attention(segment + segments.pop() if is_projected else segment))
        elif len(segment) > 3 and len(segment) < len(members):
            units.append(outlined("branches", at_most_a_page(segment)))
        else:
            units += segment
    return units


def _is_activation(layer: Group) -> bool:
    return bool(layer.term and layer.term.kind in ACTIVATIONS and not layer.children)


def _residual(segment: list[Group], after: list[Group]) -> Group | None:
    """A block that ends by adding its input, or a few layers on its input, to what its main branch made."""
    *body, last = segment
    reads = _reads(segment)
    if not body or "add" not in last.parts or len(reads[-1]) != 2:
        return None
    branches = []
    for end in reads[-1]:
        branch = {end} - {-1}
        for index in reversed(range(len(body))):
            branch |= reads[index] - {-1} if index in branch else set()
        branches.append(branch)
    side, main = sorted(branches, key=len)
    from_input = all(-1 in reads[min(each)] for each in branches if each)
    if side & main or len(side | main) < len(body) or not from_input:
        return None
    layers = _units([body[index] for index in sorted(main)], merge=False)
    aside = [body[index] for index in sorted(side)]
    place = last.parts.index("add")
    rows = outline_rows([each.parts for each in layers] + [last.parts[:place]])
    adding = " · ".join([_ADD, *last.parts[place + 1 :], *(part for each in after for part in each.parts)])
    skip = Skip(0, len(rows), " · ".join(outline_rows([each.parts for each in aside])))
    block = outlined("residual block", [*layers, *aside, last, *after])
    name = block.box.name if last.layer else ""
    block.box = replace(block.box, name=name, outline=(*rows, adding), skips=(skip,))
    return block


def _is_attention(segment: list[Group]) -> bool:
    parts = [part for each in segment for part in each.parts]
    is_recognised = any(part.startswith("attention") for part in parts)
    return is_recognised or ("softmax" in parts and parts.count("product") == 2)


def _attention(members: list[Group]) -> Group:
    block = titled("attention", members)
    core = next((each for each in members if each.term and each.term.kind == "attention"), None)
    block.parts = core.parts if core else ("attention",)
    block.box = replace(block.box, notes=core.box.notes if core else ())
    return block


def _repeats(units: list[Group]) -> list[Group]:
    forms, reads = [_form(unit) for unit in units], _reads(units)
    shown, start = [], 0
    while start < len(units):
        period, count = _longest_run(forms, reads, start)
        later = (_longest_run(forms, reads, start + skip) for skip in range(1, period * count))
        if period > 1 and any(math.prod(each) > period * count for each in later):  # it starts out of step
            period = count = 1
        copies = [
            _joined(units[start + each * period : start + (each + 1) * period]) for each in range(count)
        ]
        shown.append(copies[0] if count == 1 else _stack(copies))
        start += period * count
    return shown


def _longest_run(forms: list[int], reads: list[set[int]], start: int) -> tuple[int, int]:
    """The length of what is repeated from here, and how many times."""

    def repeats(at: int, period: int) -> bool:
        """Copies that stand side by side, and do not feed each other, are no stack."""
        is_alike = forms[at : at + period] == forms[at - period : at]
        return is_alike and any(at - period <= e < at for each in reads[at : at + period] for e in each)

    best = 1, 1
    for period in range(1, _LONGEST_PERIOD + 1):
        count = 1
        while start + count * period < len(forms) and repeats(start + count * period, period):
            count += 1
        if count > 1 and period * count > best[0] * best[1]:
            best = period, count
    return best


def _form(unit: Group) -> int:
    members = list(unit.family())
    place = {each: index for index, each in enumerate(members)}
    return hash(tuple((e.form, e.parts, tuple(place.get(source) for source in e.sources)) for e in members))


def _joined(units: list[Group]) -> Group:
    """One repeat. It opens to layers and not to smaller blocks, so that its skips are seen as wires."""
    if len(units) == 1:
        return units[0]
    rows: list[str] = []
    skips = []
    plain: list[tuple[str, ...]] = []
    for unit in units:
        if unit.box.skips:
            rows += outline_rows(plain)
            skips += [Skip(e.start + len(rows), e.end + len(rows), e.label) for e in unit.box.skips]
            rows, plain = [*rows, *unit.box.outline], []
        else:
            plain.append(unit.parts)
    rows += outline_rows(plain)
    attends = skips and any(row.startswith("attention") for row in rows)
    block = outlined("transformer block" if attends else "block", _opened(units, ("residual block",)))
    block.box = replace(block.box, outline=tuple(rows), skips=tuple(skips))
    return block


def _stack(copies: list[Group]) -> Group:
    first = copies[0]
    title = first.box.label if first.box.kind == "block" else " · ".join(first.parts)
    title = f"({title})" if " · " in title else title
    stack = outlined(f"{title} × {len(copies)}", paged(copies), span(first.box.name, copies[-1].box.name))
    stack.box = replace(stack.box, outline=first.box.outline, skips=first.box.skips)
    return stack
