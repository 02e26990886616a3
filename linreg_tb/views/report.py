"""Runs as one HTML file, which needs neither Python nor a network."""

import html
import json
from collections.abc import Mapping, Sequence
from typing import Any
from urllib.parse import quote

from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.views.assets import STATIC, pack, plotly_js, styles
from linreg_tb.views.scene import scene


def report_html(*snapshots: Snapshot, view: Mapping[str, str] | None = None, plotly: bool = True) -> str:
    """It opens on the first run, with the others laid over it, and with the link keys of `view`.

    Without `plotly`, the page's window must have it already.
    """
    runs = [shelved(snapshot) for snapshot in snapshots]
    names = [each["run"] for each in runs]
    body = f"{page_markup()}<footer>This file holds {private_contents(snapshots)}.</footer>"
    data = {"runs": runs, "view": {**overlaid(names), **(view or {})}}
    return standalone(", ".join(names), body, "report.js", data, plotly)


def private_contents(snapshots: Sequence[Snapshot]) -> str:
    """What one should know before passing a report on."""
    scripted = any(snapshot.source for snapshot in snapshots)
    return "a sample of the data's rows" + (", and the script's source" if scripted else "")


def overlaid(names: Sequence[str]) -> dict[str, str]:
    """The link keys that put the first run in front of the others."""
    return {"run": names[0], "compare": ",".join(names[1:])} if names[1:] else {"run": names[0]}


def shelved(snapshot: Snapshot) -> dict[str, Any]:
    """A run as static/shelf.js takes it."""
    entry = {key: getattr(snapshot.summary, key) for key in ("run", "verdict", "created", "fingerprint")}
    return {**entry, "version": 0, "scene": scene(snapshot)}


def page_markup() -> str:
    return (STATIC / "page.html").read_text("utf-8")


def standalone(title: str, body: str, start: str, data: Any, plotly: bool = True) -> str:
    """A page that runs the module `start`, which finds `data` in the element #data."""
    # The tab's own modules, unchanged but for how they find each other.
    modules = {path.name: _module(path.read_text("utf-8")) for path in sorted(STATIC.glob("*.js"))}
    packed = pack(data).replace("<", "\\u003c")  # a column may be named </script>
    return f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<link rel="icon" href="data:,">
<title>{html.escape(title)}</title>
<style>{styles()}</style>
<body>
{body}
<script type="application/json" id="data">{packed}</script>
<script>{plotly_js().read_text("utf-8") if plotly else ""}</script>
<script type="importmap">{json.dumps({"imports": modules})}</script>
<script type="module">import "{start}";</script>
</body>
</html>
"""


def _module(source: str) -> str:
    """Not in base64, which a notebook could compress less well."""
    return "data:text/javascript," + quote(source.replace('from "./', 'from "'), safe=" ()[]{}.,;:=+*/|&!'`$")
