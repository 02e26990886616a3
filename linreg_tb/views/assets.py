"""The page's files, and the JSON that it reads."""

import base64
import json
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np

from linreg_tb.runs.summary import finite

STATIC = Path(__file__).parent / "static"


def plotly_js() -> Path:
    """Found without importing plotly, whose Python side is slow to load and of no use here."""
    spec = find_spec("plotly")
    assert spec and spec.origin
    return Path(spec.origin).parent / "package_data" / "plotly.min.js"


def styles() -> str:
    """Every style sheet, with the frame's first, so that a panel's own rules win."""
    sheets = sorted(STATIC.glob("*.css"), key=lambda path: (path.name != "style.css", path.name))
    return "\n".join(path.read_text("utf-8") for path in sheets)


def pack(value: Any) -> str:
    """JSON for `unpack` in static/unpack.js. Arrays go as bytes: exact, quick, and with NaN intact."""

    def as_bytes(array: Any) -> dict[str, Any]:
        width = 4 if array.dtype == np.float32 else 8
        data = base64.b64encode(np.asarray(array, f"<f{width}").tobytes()).decode()
        return {"floats": data, "width": width, "shape": array.shape}

    return json.dumps(finite(value), default=as_bytes)
