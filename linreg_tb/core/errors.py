"""The one error that is the user's to mend."""

import difflib
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input or usage. The message names the cause, and the command line prints it without a traceback."""


def unknown(kind: str, name: str, known: Iterable[str]) -> InputError:
    """The error for a mistyped name, with the nearest known one."""
    names = list(known)
    by_folded = {each.casefold(): each for each in names}
    if near := difflib.get_close_matches(name.casefold(), by_folded, n=1):
        return InputError(f"There is no {kind} {name!r}. Did you mean {by_folded[near[0]]!r}?")
    listed = ", ".join(map(repr, names[:12])) + (", …" if len(names) > 12 else "")
    return InputError(f"There is no {kind} {name!r}." + (f" Choose from {listed}." if names else ""))
