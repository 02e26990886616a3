"""A notebook's code cells, as one script."""

import json
import re
from pathlib import Path

from linreg_tb.core.errors import InputError

_COMMAND = re.compile(r"^([ \t]*)((?:%{1,2}|!)[A-Za-z].*)$", re.MULTILINE)
_NOT_PYTHON = re.compile(r"\s*%%(?!time\b|capture\b)")


def notebook_code(path: Path) -> tuple[str, int]:
    """Also gives the number of the notebook's own commands, such as `%pip` and `!ls`, which are left out."""
    try:
        cells = [
            "".join(cell["source"])
            for cell in json.loads(path.read_bytes())["cells"]
            if cell["cell_type"] == "code"
        ]
    except (ValueError, KeyError, TypeError) as error:
        raise InputError(f"{path} is not a Jupyter notebook of format 4.") from error
    parts, left_out = [], 0
    for cell in cells:
        if _NOT_PYTHON.match(cell):
            code, count = re.sub(r"(?m)^", "# ", cell), 1
        else:
            code, count = _COMMAND.subn(r"\1pass  # \2", re.sub(r"(?m)^([ \t]*)%time +", r"\1", cell))
        parts.append(f"# %%\n{code.rstrip()}\n")
        left_out += count
    return "\n".join(parts), left_out
