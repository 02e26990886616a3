"""Numbers, names and options as they stand in a sentence."""

import math
import re
from collections.abc import Iterable, Sequence

from linreg_tb.core.settings import flag


def number(value: float | None, digits: int = 3) -> str:
    if value is None or not math.isfinite(value):
        return "–"
    if 10 ** (digits - 1) <= abs(value) < 1e7:
        return f"{value:,.0f}"
    return re.sub(r"e\+?(-?)0*", r"e\1", f"{value + 0.0:.{digits}g}")


def percent(share: float) -> str:
    return number(100 * share, 2) + "%"


def listed(names: Sequence[str], most: int = 4) -> str:
    shown = list(names) if len(names) <= most else [*names[: most - 1], f"{len(names) - most + 1} more"]
    return " and ".join(filter(None, [", ".join(shown[:-1]), shown[-1]]))


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def quote(text: str) -> str:
    """A user's text as a message shows it: short, on one line, with no control characters."""
    return repr(text if len(text) <= 60 else text[:59] + "…")


def quoted(items: Iterable[str], most: int = 8) -> str:
    each = list(map(quote, items))
    return ", ".join(each[:most]) + (f" and {len(each) - most:,} more" if len(each) > most else "")


def option(name: str, value: object) -> str:
    """As it would be typed. Double quotes serve in Windows's shells too."""
    text = f"{value:.12g}" if isinstance(value, float) else str(value)
    if not re.fullmatch(r"[\w.+-]+", text):
        text = '"' + re.sub(r'(["$`\\])', r"\\\1", text) + '"'
    return f"{flag(name)} {text}"


def equation(target: str, w: dict[str, float], b: float, most: int = 6) -> str:
    terms = [f"{number(value, 5)}·{name}" for name, value in list(w.items())[:most]]
    if len(w) > most:
        terms.append("…")
    if b:
        terms.append(number(b, 5))
    first, *others = terms
    rest = "".join(f" − {term[1:]}" if term.startswith("-") else f" + {term}" for term in others)
    return f"{target} = {re.sub('^-', '−', first)}{rest}"
