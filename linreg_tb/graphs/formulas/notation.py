"""Write a term the way a blackboard would. Whatever is written can be worked out as it stands."""

import re
from collections.abc import Mapping

from linreg_tb.graphs.formulas.terms import COMPARISONS, Term, inside
from linreg_tb.graphs.text import constant_text

# How tightly a text holds together. ∂L/∂w needs no brackets at the end of a product, and Xw none inside one.
SUM, MATRIX_PRODUCT, PRODUCT, DERIVATIVE, SIDE_BY_SIDE, POWER, ATOM = range(7)
_LONGEST = 80
_ONE_LETTER = re.compile(r"[^\W\d][₀-₉]*′?ᵀ?")
_SPELLED = {"greatest": "max", "least": "min"}
Names = Mapping[Term, str]


def formula(term: Term, names: Names) -> str:
    """What the term is made of, down to those that have names. A very long one is `f(what, it, uses)`."""
    text = _Writer(names).spelled_out(term)[0]
    if len(text) <= _LONGEST:
        return text
    used = [names[each] for each in inside(term, names)[:-1] if each in names]
    return f"f({', '.join([*used[:3], '…'] if len(used) > 4 else used)})"


def mention(term: Term, names: Names) -> str:
    return names.get(term) or formula(term, names)


def width(term: Term, names: Names) -> int:
    """In characters, but for the shapes of reshapes, which the eye skips."""
    return len(re.sub(r", [\w·?]+(×[\w·?]+)+\)", ")", _Writer(names).spelled_out(term)[0]))


class _Writer:
    def __init__(self, names: Names) -> None:
        self.names = names

    def within(self, term: Term, binding: int) -> str:
        if name := self.names.get(term):
            text, own = name, DERIVATIVE if name.startswith("∂") else ATOM
        else:
            text, own = self.spelled_out(term)
        return text if own >= binding else f"({text})"

    def listed(self, terms: tuple[Term, ...]) -> str:
        return ", ".join(self.within(each, SUM) for each in terms)

    def spelled_out(self, term: Term) -> tuple[str, int]:
        kind, args, setting = term.kind, term.args, term.setting
        match kind:
            case "number":
                return constant_text(setting), ATOM if setting >= 0 else SUM
            case "text":
                return setting, PRODUCT if "·" in setting else ATOM
            case "+":
                last = self.within(args[1], SUM)
                last = f"({last})" if last.startswith("−") else last
                return f"{self.within(args[0], SUM)} + {last}", SUM
            case "−":
                return f"{self.within(args[0], SUM)} − {self.within(args[1], MATRIX_PRODUCT)}", SUM
            case "negative":
                return f"−{self.within(args[0], MATRIX_PRODUCT)}", SUM
            case "·":
                is_quotient = args[0].kind == "/" and args[0] not in self.names
                first = self.within(args[0], POWER) if is_quotient else self._factor(args[0])
                return f"{first}·{self.within(args[1], PRODUCT)}", PRODUCT
            case "/":
                return f"{self._factor(args[0])}/{self.within(args[1], POWER)}", PRODUCT
            case "@":
                return self._matrix_product(*args)
            case "^":
                return f"{self.within(args[0], ATOM)}^{self.within(args[1], ATOM)}", POWER
            case "square":
                return f"{self.within(args[0], ATOM)}²", POWER
            case "sqrt":
                return f"√{self.within(args[0], ATOM)}", POWER
            case "abs":
                inner = self.listed(args)
                return f"abs({inner})" if "|" in inner else f"|{inner}|", ATOM
            case "transpose":
                return f"{self.within(args[0], ATOM)}ᵀ", ATOM
            case "index":
                return f"{self.within(args[0], ATOM)}[{setting}]", ATOM
            case "lookup":
                return f"{self.within(args[0], ATOM)}[{self.within(args[1], SUM)}]", ATOM
            case "reshape" | "broadcast":
                return self._reshaped(term), ATOM
            case "op":
                name, options, port = setting
                return f"{name}({', '.join(filter(None, [self.listed(args), *options]))}){port}", ATOM
        if kind in COMPARISONS:
            return f"[{self.within(args[0], SUM)} {kind} {self.within(args[1], SUM)}]", ATOM
        axes = f", axis={setting[0] if len(setting) == 1 else setting}" if isinstance(setting, tuple) else ""
        return f"{_SPELLED.get(kind, kind)}({self.listed(args)}{axes.replace('-', '−')})", ATOM

    def _factor(self, term: Term) -> str:
        """The left side of a product or a quotient."""
        text = self.within(term, PRODUCT)
        return f"({text})" if re.search(r"∂[^\s()·]*$", text) else text

    def _matrix_product(self, left: Term, right: Term) -> tuple[str, int]:
        first, last = self.within(left, SIDE_BY_SIDE), self.within(right, DERIVATIVE)
        are_letters = _ONE_LETTER.fullmatch(first) and _ONE_LETTER.fullmatch(last)
        if are_letters and (first + last).rstrip("ᵀ") not in self.names.values():
            return first + last, SIDE_BY_SIDE
        return f"{first} @ {last}", MATRIX_PRODUCT

    def _reshaped(self, term: Term) -> str:
        (arg,), old, new = term.args, term.args[0].shape or (), term.shape or ()
        if term.kind == "reshape" and len(old) == 1 and new == (*old, 1):
            return f"{self.within(arg, ATOM)}[:, None]"
        if term.kind == "reshape" and len(old) > len(new) == 2 and old[0] == new[0]:
            return f"flatten({self.within(arg, SUM)})"
        return f"{term.kind}({self.within(arg, SUM)}, {term.setting})"
