"""The lines of text inside a box, for one step's numbers."""

from collections.abc import Iterator
from typing import Any, Literal, NamedTuple

from linreg_tb.graphs.diagram import Box, Diagram, Numbers
from linreg_tb.graphs.text import number_text, subscript

_MOST_VARIABLES = 6
_NUMBERS_A_LINE = 3


class Line(NamedTuple):
    slot: str  # the same line has the same slot at every step
    role: Literal["value", "gradient", "update", "rule"]
    lead: str  # what the numbers are, in a column of its own
    text: str


def box_lines(diagram: Diagram, box: Box, numbers: Numbers | None, *, tight: bool = False) -> list[Line]:
    """With `tight`, a variable's gradient is left to the box of gradients, which has it too."""
    rules = dict(diagram.rules[:_MOST_VARIABLES])
    values, gradients = (numbers["values"], numbers["gradients"]) if numbers else ({}, {})
    lines: list[Line] = []
    if box.kind == "update":
        for symbol, rule in rules.items():
            if not (numbers and symbol in numbers["rates"]):  # there the numbers spell out the rule
                lines.append(Line(f"rule {symbol}", "rule", "", rule))
            if numbers and symbol in values:
                lines += _update_lines(symbol, numbers)
    elif box.kind == "gradient":
        for symbol in rules or [each.symbol for each in diagram.boxes if each.kind == "variable"]:
            lines += _gradient_lines(symbol, gradients)
    else:
        for row, text in enumerate(_rows(values.get(box.symbol))):
            lines.append(Line(f"value {row}", "value", "" if row else f"▸ {box.symbol}", text))
        # Nobody moves the data, and ∂L/∂L is 1.
        if box.kind == "forward" or (box.kind == "variable" and not (tight and box.symbol in rules)):
            lines += _gradient_lines(box.symbol, gradients)
    return lines


def _gradient_lines(symbol: str, gradients: dict[str, Any]) -> Iterator[Line]:
    for row, text in enumerate(_rows(gradients.get(symbol))):
        yield Line(f"gradient {symbol} {row}", "gradient", "" if row else f"◂ ∂L/∂{symbol}", text)


def _rows(tensor: dict[str, Any] | None) -> list[str]:
    if tensor is None:
        return []
    if "values" not in tensor:
        low, high, mean = (number_text(tensor[key], 3) for key in ("min", "max", "mean"))
        if abs(float(tensor["mean"])) < 1e-13 * abs(float(tensor["max"])):  # all that rounding left of 0
            mean = "0"
        return [f"{low} … {high}", f"mean {mean}"]
    values, shape = tensor["values"], tensor["shape"]
    if len(values) == 1:
        return [number_text(values[0], 4)]
    width = shape[1] if len(shape) == 2 and 1 < shape[1] <= _NUMBERS_A_LINE else _NUMBERS_A_LINE
    texts = [number_text(each, 3) for each in values]
    rows = [", ".join(texts[start : start + width]) for start in range(0, len(texts), width)]
    return ("[" + ",\n".join(rows) + "]").split("\n")


def _update_lines(symbol: str, numbers: Numbers) -> Iterator[Line]:
    before, after, rate = (
        numbers["values"][symbol],
        numbers["after"].get(symbol),
        numbers["rates"].get(symbol),
    )
    gradient = numbers["gradients"].get(symbol)
    if "values" not in before:
        change = f" → {number_text(after['norm'], 4)}" if after else ""
        yield Line(f"update {symbol}", "update", f"‖{symbol}‖", number_text(before["norm"], 4) + change)
        return
    for index, old in enumerate(before["values"]):
        name = symbol + (subscript(index + 1) if len(before["values"]) > 1 else "")
        text, new = number_text(old, 4), after and number_text(after["values"][index], 4)
        if rate is not None and gradient:
            slope = number_text(gradient["values"][index], 4)
            slope = f"({slope})" if slope.startswith("−") else slope
            name, text = f"{name} ←", f"{text} − {number_text(rate, 3)}·{slope} = {new}"
        elif new:
            text = f"{text} → {new}"
        yield Line(f"update {symbol} {index}", "update", name, text)
