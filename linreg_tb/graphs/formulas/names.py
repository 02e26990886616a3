"""Give each leaf and each step a symbol: the user's own name if it is short, and otherwise a letter."""

import itertools
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping

from linreg_tb.graphs.formulas.terms import Term
from linreg_tb.graphs.ops import Op
from linreg_tb.graphs.text import subscript

_LONGEST = 12
_BY_PART = {
    "bias": "b",
    "gamma": "γ",
    "beta": "β",
    "moving_mean": "μ",
    "moving_variance": "v",
    "embeddings": "E",
}
_TENSORFLOWS_OWN = re.compile(r"(Placeholder|Variable|Const|args_\d+)(_\d+)?")


class Names(dict[Term, str]):
    """No two terms have the same symbol."""

    def __init__(self, reserved: Iterable[str] = ()) -> None:
        super().__init__()
        self.taken = set(reserved)
        self._counters: dict[str, Iterator[int]] = {}

    def give(self, term: Term, *wishes: str) -> str:
        """The first of these that is free, or else the last with a number."""
        numbered = (
            wishes[-1] + subscript(number)
            for number in self._counters.setdefault(wishes[-1], itertools.count(1))
        )
        self[term] = next(each for each in itertools.chain(wishes[:-1], numbered) if each not in self.taken)
        self.taken.add(self[term])
        return self[term]

    def give_letters(self, letters: Mapping[Term, str]) -> None:
        """A letter that several want is numbered. So is θ, which alone means all the parameters."""
        wanted = Counter(letters.values())
        for term, letter in letters.items():
            if wanted[letter] == 1 and letter != "θ":
                self.give(term, letter, letter)
            else:
                self.give(term, letter)

    def keep_own(self, leaves: Iterable[Term]) -> None:
        titles = {each: each.op.title or _capital(each.op) for each in leaves}
        repeats = Counter(titles.values())
        for term, title in titles.items():
            if is_short(title) and repeats[title] == 1 and title not in self.taken:
                self.give(term, title, title)


def leaf_letter(leaf: Term) -> str:
    title, is_matrix = leaf.op.title, len(leaf.shape or ()) > 1
    if leaf.is_input:
        return "x"
    if not leaf.is_variable:
        return "C" if is_matrix else "c"
    plain = "b" if "bias" in title.lower() else "θ"
    return _BY_PART.get(title.rpartition("/")[2], "W" if is_matrix else plain)


def is_short(name: str) -> bool:
    """Whether a name can stand in a formula as it is."""
    return name.isidentifier() and len(name) <= _LONGEST and not _TENSORFLOWS_OWN.fullmatch(name)


def full_name(op: Op) -> str:
    """The layer and its part, as in "dense/kernel"."""
    return "" if _TENSORFLOWS_OWN.fullmatch(op.title) else "/".join(op.title.split("/")[-2:])


def _capital(op: Op) -> str:
    """A constant that was given a name. TensorFlow's own names for operands are a, b, x and y."""
    name = op.name.rpartition("/")[2]
    return name if op.type == "Const" and len(name) == 1 and name.isupper() else ""
