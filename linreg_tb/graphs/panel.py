"""What the page's graph panel draws. Imports no TensorFlow."""

from collections.abc import Sequence
from typing import Any

from linreg_tb.graphs.diagram import Diagram, Numbers
from linreg_tb.graphs.draw import template


def panel(diagram: Diagram, frames: Sequence[Numbers], note: str = "") -> dict[str, Any]:
    """`frames` holds the numbers at each stop of the slider, and `note` says which rows they are for."""
    svg, texts = template(diagram, frames)
    return {"svg": svg, "texts": texts, "note": note}
