"""Use an installed copy as a lecturer would: the demo, TensorBoard, a report and the lectures."""

import json
import signal
import subprocess
import sys
from pathlib import Path
from urllib.request import ProxyHandler, build_opener

command = str(Path(sys.executable).with_name("linreg-tb"))
with subprocess.Popen(
    [command, "demo", "--json", "--no-browser"],
    stdout=subprocess.PIPE,
    stderr=subprocess.PIPE,
    text=True,
    preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),  # a background job ignores it
) as demo:
    try:
        said = demo.stderr.readline()
        assert said.startswith("TensorBoard is at "), said
        plugins = json.load(build_opener(ProxyHandler({})).open(said.split()[3] + "data/plugins_listing"))
        assert all(plugins[name]["enabled"] for name in ("linreg", "graphs", "scalars", "histograms"))
    finally:
        demo.send_signal(signal.SIGINT)
    runs = [json.loads(line) for line in demo.stdout]
assert demo.returncode == 130
assert [run["variant"] for run in runs] == ["keras", "module", "v1-batch", "v1-online"]
assert round(runs[-1]["mse"], 2) == 78.07

subprocess.run([command, "export", "latest", "-o", "report.html"], check=True)
subprocess.run([command, "graph", "latest", "-o", "graph.png"], check=True)
lectures = list((Path(__file__).parents[1] / "linreg_tb" / "lectures").glob("*.md"))
assert len(subprocess.check_output([command, "lecture", "--json"]).splitlines()) == len(lectures)
subprocess.run([command, "lecture", "1", "-o", "slides.html"], check=True)
print("The installed wheel works.")
