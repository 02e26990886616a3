"""Numbers and shapes as text, and how much room text takes."""

import math

from linreg_tb.core import wording

_NOT_FINITE = {"nan": "NaN", "inf": "∞", "-inf": "-∞"}
_EMS = dict.fromkeys(" .,:[]()|/·fijlrt꞉∕²ᵀ₀₁₂₃₄₅₆₇₈₉", 0.3) | dict.fromkeys("mwMW←→…", 0.85)


def shape_text(shape: tuple[int | None, ...] | None) -> str:
    if shape is None:
        return ""
    return "×".join("n" if size is None else str(size) for size in shape) or "scalar"


def number_text(stored: float | str, digits: int) -> str:
    """With a true minus sign, and no commas, which part the numbers of a list."""
    value = float(stored)
    text = wording.number(value, digits) if math.isfinite(value) else _NOT_FINITE[str(value)]
    return text.replace(",", "").replace("-", "−")


def constant_text(number: float) -> str:
    """A number in a formula: as it was typed, if that took up to six digits, and else rounded."""
    for digits in range(1, 7):
        if math.isclose(float(f"{number:.{digits}g}"), number, rel_tol=6e-8):  # float32's rounding
            return number_text(number, digits)
    return number_text(number, 4 if 1e-3 < abs(number) % 1 < 0.999 and abs(number) < 10 else 7)


def subscript(number: int) -> str:
    return str(number).translate(str.maketrans("0123456789", "₀₁₂₃₄₅₆₇₈₉"))


def ems(text: str) -> float:
    """The width in units of the type size, near enough for Helvetica and for TensorBoard's Roboto."""
    return sum(_EMS.get(each, 0.56) for each in text)
