"""One run as one HTML file, which needs neither Python nor a network."""

import base64
import html
import json

from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.views.assets import STATIC, pack, plotly_js, styles
from linreg_tb.views.scene import scene


def report_html(snapshot: Snapshot) -> str:
    # The tab's own modules, unchanged but for how they find each other.
    modules = {path.name: _module(path.read_text("utf-8")) for path in sorted(STATIC.glob("*.js"))}
    data = pack(scene(snapshot)).replace("<", "\\u003c")  # a column may be named </script>
    return f"""<!DOCTYPE html>
<html lang="en">
<meta charset="utf-8">
<meta name="viewport" content="width=device-width">
<title>{html.escape(snapshot.summary.run)}</title>
<style>{styles()}</style>
<body class="report">
{(STATIC / "page.html").read_text("utf-8")}
<footer>This file holds a sample of the data's rows.</footer>
<script type="application/json" id="scene">{data}</script>
<script>{plotly_js().read_text("utf-8")}</script>
<script type="importmap">{json.dumps({"imports": modules})}</script>
<script type="module">import "report.js";</script>
</body>
</html>
"""


def _module(source: str) -> str:
    return (
        "data:text/javascript;base64,"
        + base64.b64encode(source.replace('from "./', 'from "').encode()).decode()
    )
