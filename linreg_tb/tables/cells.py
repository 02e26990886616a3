"""What one cell of text means: a number as people write it, a missing value, or a date."""

import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

# In lower case. "None" or "-" can be a level of a category, but not a number.
NO_LEVEL = frozenset(
    {"", "?", "na", "n/a", "n.a.", "<na>", "nan", "nat", "null", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#num!", "#name?", "#null!", "#spill!", "#calc!"}
)
NO_NUMBER = (
    NO_LEVEL | {"none", "-", "--", "–", "—", ".", "..", "...", "…"} | {"*" * stars for stars in range(1, 9)}
)
TRUTH_VALUES = {"true": "1", "false": "0"}
TOTAL = re.compile(
    r"\b(?:(?P<sum>(?:sub)?tota(?:ls?|le|al)|sum|summe|suma|somme|gesamt\w*|итого|合计|合計|총계)"
    r"|mean|average|avg|median)\b",
    re.IGNORECASE,
)

_CURRENCY = r"(?:[A-Z]{0,2}\$|[¢-¥₠-₿฿]|(?:USD|EUR|GBP|CHF|JPY|INR|Rs\.?)(?![A-Za-z]))"
_WRITTEN = re.compile(
    rf"""(?P<before>[-+(]?\ ?(?P<currency>{_CURRENCY})?\ ?[-+(]?)
    (?P<digits>[.,]?[0-9](?:[0-9.,'’]|\ (?=[0-9]))*)(?P<exponent>[eE][-+]?[0-9]+)?
    \ ?(?:(?P<currency_after>{_CURRENCY})
        |(?P<unit>%|(?!(?:st|nd|rd|th)$)(?:°|[^\W\d_]){{1,12}}(?:/[^\W\d_]{{1,6}})?(?:(?<=m)[23])?))?
    (?P<after>[-)]?)""",
    re.VERBOSE,
)
_PLAIN = re.compile(r"-?[0-9]+(\.[0-9]+)?")  # most cells, told ten times faster
_SIGNS = {"": "", "+": "", "-": "-", "()": "-"}
# For each decimal mark, digits that are bare or grouped in threes (or in twos before that, as in India).
_DIGITS = {
    ".": re.compile(r"(\d*|[1-9]\d{0,2}(?:(?:[, '’]\d{3})+|(?:,\d\d)+,\d{3}))(?:\.(\d*))?"),
    ",": re.compile(r"(\d*|[1-9]\d{0,2}(?:[. '’]\d{3})+)(?:,(\d*))?"),
}
_NOT_DIGIT = re.compile("[^0-9]")
_MONTH = "(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*"
_DAY = r"\d\d?(?:st|nd|rd|th|\.)?"
_DATE = re.compile(
    rf"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?(\d{{1,4}}([-/.]) ?\d\d?\2 ?\d{{2,4}}|\d{{4}}[-/]\d\d?\b"
    rf"|\d\d?(:\d\d|/\d{{4}}$)|{_DAY}[- /]?{_MONTH}[- /,.]*\d"
    rf"|{_MONTH}([- .]+{_DAY},? \d|[- ]\d{{4}}|-\d\d$))",
    re.IGNORECASE,
)


class Number(NamedTuple):
    """`1,234` is 1234 where the decimal mark is a point, and 1.234 where it is a comma."""

    with_point: float | None
    with_comma: float | None
    currency: str = ""
    unit: str = ""

    @property
    def proven_mark(self) -> str:
        """The decimal mark, if this number makes sense with only one."""
        if self.with_comma is None or self.currency == "$":
            return "." if self.with_point is not None else ","
        return "," if self.with_point is None else ""


def parse_number(cell: str) -> Number | None:
    """Read `-1.5e3`, `$1,200`, `1.234,5 €`, `(12)`, `12-`, `45%` or `3 kg`. Anything else is None."""
    cell = cell.strip()
    if not cell.isascii():  # full-width digits, no-break spaces, typographic minus signs
        if re.search(r"\d[⁰¹²³⁴-⁹¼-¾⅐-⅞]", cell):  # 10² is not 102
            return None
        cell = unicodedata.normalize("NFKC", cell).replace("−", "-").replace("–", "-")
    if not (written := _WRITTEN.fullmatch(cell)):
        infinite = re.fullmatch("[-+]?inf(inity)?", cell, re.IGNORECASE | re.ASCII)
        return Number(float(cell), float(cell)) if infinite else None
    before, currency, digits, exponent, currency_after, unit, after = written.groups("")
    sign = _SIGNS.get(before.replace(currency, "").replace(" ", "") + after)
    if sign is None:
        return None

    def value(mark: str) -> float | None:
        if not (parts := _DIGITS[mark].fullmatch(digits)):
            return None
        return float(f"{sign}{_NOT_DIGIT.sub('', parts[1])}.{parts[2] or ''}{exponent}")

    number = Number(value("."), value(","), currency or currency_after, unit)
    return None if number.with_point is None and number.with_comma is None else number


def is_number(cell: str) -> bool:
    return _PLAIN.fullmatch(cell) is not None or parse_number(cell) is not None


def is_word(cell: str) -> bool:
    return cell.strip().lower() not in NO_NUMBER and not is_number(cell)


def is_date(cell: str) -> bool:
    return _DATE.match(cell.strip()) is not None


def proven_mark(numbers: Iterable[Number]) -> str:
    """The decimal mark that most of the numbers need, or "" if none needs one."""
    votes = Counter(number.proven_mark for number in numbers)
    return max(".,", key=votes.__getitem__) if votes["."] or votes[","] else ""


def decimal_marks(cells: Iterable[str], separator: str = "") -> str:
    """The decimal marks that a table with these cells could be using."""
    numbers = {cell: number for cell in cells if (number := parse_number(cell))}
    if mark := proven_mark(numbers.values()):
        return mark
    # Semicolons are how spreadsheets save where the comma is the decimal mark.
    in_doubt = separator == ";" or (separator != "," and any("," in cell for cell in numbers))
    return ".," if in_doubt else "."
