"""The values that follow `predict` on the command line."""

import re
from collections.abc import Sequence

import numpy as np

from linreg_tb.core.dataset import Array, Encoding
from linreg_tb.core.errors import InputError
from linreg_tb.core.wording import counted, quoted
from linreg_tb.tables.cells import parse_number
from linreg_tb.tables.predicting import encode_table
from linreg_tb.tables.table import find_column

_COMMA = re.compile(r",(?! (?:19|20)\d\d\b)")  # but not that of May 1, 2024


def encode_values(encoding: Encoding, values: Sequence[str], day_first: bool | None = None) -> Array:
    """X for typed values: `10 20`, `1,2 3,4` or `1 2` in the order of the columns, or `age=30 smoker=yes`."""
    levels = {level for each in encoding.levels.values() for level in each}
    groups = [[value] if value in levels else _COMMA.split(value.strip(",")) for value in values]
    if any("=" in cell and cell not in levels for group in groups for cell in group):
        typed = _by_name(encoding.columns, values)
    else:
        typed = _by_position(encoding.columns, groups)
    for name, cells in typed.items():
        for cell in cells if name not in encoding.levels else ():
            if (number := parse_number(cell)) and number.unit not in ("", "%"):  # 5k is not 5
                raise InputError(f"Give {name!r} as a plain number, not {cell!r}.")
    X = encode_table(encoding, typed, day_first=day_first)
    if (gaps := np.isnan(X).any(axis=0)).any():
        raise InputError(f"The value for {encoding.features[gaps.argmax()].column!r} is missing.")
    return X


def _by_name(needed: list[str], values: Sequence[str]) -> dict[str, list[str]]:
    typed: dict[str, list[str]] = {}
    for pair in (pair for value in values for pair in re.split(r",(?=[^\d,][^,]*=)", value)):
        name, equals, cell = pair.partition("=")
        if not equals:
            raise InputError(f"Write every value as COLUMN=VALUE, or none. {pair!r} has no column.")
        typed.setdefault(find_column(name, needed), []).append(cell)
    return typed


def _by_position(needed: list[str], groups: list[list[str]]) -> dict[str, list[str]]:
    if len(needed) == 1 and (joined := [",".join(group) for group in groups if len(group) > 1]):
        raise InputError(
            f"{joined[0]!r} could be one number or several, and the run needs one, {needed[0]!r}. "
            "Put spaces between values, and write decimals with a point."
        )
    cells = [cell for group in groups for cell in group]
    uneven = len(cells) > len(needed) and any(len(group) not in (1, len(needed)) for group in groups)
    if not cells or len(cells) % len(needed) or uneven:
        raise InputError(
            f"Give {counted(len(needed), 'value')} for each row, in the order {quoted(needed, 20)}, "
            "or COLUMN=VALUE pairs."
        )
    return {name: cells[position :: len(needed)] for position, name in enumerate(needed)}
