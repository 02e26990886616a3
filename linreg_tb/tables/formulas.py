"""Keep text from a user's table from running as a formula when a spreadsheet opens our CSV."""

import re

FORMULA = r"^(\s*[-+=@]|[\t\r])"
SIGNED_NUMBER = r"^\s*[-+][0-9.,]*([eE][-+]?[0-9]+)?%?\s*$"


def defuse(text: str) -> str:
    """A leading apostrophe makes a spreadsheet show the cell as text. Numbers stay numbers."""
    return f"'{text}" if re.search(FORMULA, text) and not re.search(SIGNED_NUMBER, text) else text
