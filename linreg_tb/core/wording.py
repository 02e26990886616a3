"""Numbers, names and options as they stand in a sentence."""

import math
import re
from collections.abc import Sequence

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


def option(name: str, value: object) -> str:
    """As it would be typed. Double quotes serve in Windows's shells too."""
    text = f"{value:.12g}" if isinstance(value, float) else str(value)
    if not re.fullmatch(r"[\w.+-]+", text):
        text = '"' + re.sub(r'(["$`\\])', r"\\\1", text) + '"'
    return f"{flag(name)} {text}"


def equation(target: str, w: dict[str, float], b: float, most: int = 6) -> str:
    terms = [f"{number(value, 5)}·{name}" for name, value in list(w.items())[:most]]
    terms += ["…"] * (len(w) > most) + [number(b, 5)] * bool(b)
    signed = "".join(f" − {term[1:]}" if term[0] == "-" else f" + {term}" for term in terms)
    return f"{target} = " + signed.removeprefix(" + ").replace(" − ", "−", signed[1] == "−")
