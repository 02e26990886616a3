"""Start and stop TensorBoard. It runs as a child process, which is the only kind that can be stopped."""

import http.client
import json
import os
import re
import subprocess
import sys
import tempfile
import threading
import time
import webbrowser
from collections.abc import Iterable
from pathlib import Path
from typing import Any, Self
from urllib.parse import quote, urlencode, urlsplit

from linreg_tb.core.errors import InputError
from linreg_tb.core.files import log_directory

PATIENCE_SECONDS = 60
_PINNED = json.dumps([{"plugin": "scalars", "tag": "loss"}], separators=(",", ":"))


class Board:
    """A TensorBoard for this computer alone. It ends with `stop`, its `with` block, or this process."""

    def __init__(self, logdir: str | Path = "logs", port: int | None = None) -> None:
        """Returns at once, so that other work can go on while TensorBoard starts."""
        self._url = ""
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115 (closed by `stop`)
        self._logdir = log_directory(logdir).absolute()
        # Without -P, a student's own random.py in the current directory would be imported.
        command = [sys.executable, "-P", "-m", "linreg_tb.views.server", f"--logdir={self._logdir}"]
        self._process = subprocess.Popen(
            command if port is None else [*command, f"--port={port}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )

    @property
    def url(self) -> str:
        """Waits until TensorBoard listens."""
        if not self._url:
            assert self._process.stdout
            self._url = self._process.stdout.readline().decode().strip()
        if not self._url:
            self._process.wait()
            self._errors.seek(0)
            said = self._errors.read().decode(errors="replace").strip().rpartition("\n")[2]
            self.stop()
            raise InputError(f"TensorBoard did not start. {said}")
        return self._url

    def serves(self, logdir: str | Path, port: int | None) -> bool:
        alive = self._process.poll() is None and self._logdir == log_directory(logdir).absolute()
        return alive and port in (None, 0, urlsplit(self.url).port)

    def link(self, runs: Iterable[Any] = (), tab: str = "linreg", **view: object) -> str:
        """The address of a tab, on these runs, with smoothing off and the loss first."""
        names = [getattr(run, "name", run) for run in runs]
        query = {"smoothing": "0", "pinnedCards": _PINNED}
        if names:
            query["runFilter"] = "|".join(map(re.escape, names)).replace("\\-", "-")
        if names and tab == "linreg":
            view = {"run": names[0], **view}
        place = f"{tab}&{urlencode(view, quote_via=quote, safe=',')}".rstrip("&")
        return f"{self.url}?{urlencode(query, quote_via=quote)}#{place}"

    def wait_for(self, runs: Iterable[Any]) -> None:
        """Until TensorBoard has read these runs to their ends."""
        wanted = {getattr(run, "name", run) for run in runs}
        address, deadline = urlsplit(self.url).netloc, time.monotonic() + PATIENCE_SECONDS
        while time.monotonic() < deadline:
            connection = http.client.HTTPConnection(address, timeout=PATIENCE_SECONDS)  # no proxy in between
            connection.request("GET", "/data/plugin/linreg/runs")
            served = json.load(connection.getresponse())
            connection.close()
            if wanted <= {each["run"] for each in served if each["verdict"] != "running"}:
                return
            time.sleep(0.05)

    def wait(self) -> None:
        """Serve until Ctrl-C."""
        with self:
            while self._process.poll() is None:
                time.sleep(0.2)  # on Windows, Ctrl-C cannot break into `Popen.wait`

    def stop(self) -> None:
        if not self._errors.closed:
            self._errors.close()
            # Any input ends the child. Its output closes once the data server has ended too.
            self._process.communicate(b"q")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()


def open_in_browser(link: str) -> None:
    # With no screen, Python would start a text browser, which takes over the terminal.
    if sys.platform != "linux" or os.environ.keys() & {"BROWSER", "DISPLAY", "WAYLAND_DISPLAY"}:
        # Python waits for a browser that $BROWSER names until it is closed.
        opening = threading.Thread(target=webbrowser.open, args=[link], daemon=True)
        opening.start()
        opening.join(1)


def ipython_shell() -> Any:
    """None under plain Python, for which IPython is not imported."""
    return sys.modules["IPython"].get_ipython() if "IPython" in sys.modules else None


def _in_notebook() -> bool:
    return hasattr(ipython_shell(), "kernel")


def _show_inline(link: str) -> None:
    """TensorBoard's own frame, which finds its way through Colab and proxies, but takes no link."""
    from IPython.display import publish_display_data
    from IPython.utils.capture import capture_output
    from tensorboard import notebook

    address = urlsplit(link)
    with capture_output() as captured:
        notebook.display(address.port, height=820)
    linked = f".src = Object.assign(url, {{hash: {json.dumps(address.fragment)}}});"
    for output in captured.outputs:
        publish_display_data(
            {kind: text.replace(".src = url;", linked) for kind, text in output.data.items()}
        )


_serving: list[Board] = []  # a board whose result nobody keeps must not be collected


def board(
    logdir: str | Path = "logs", *, runs: Iterable[Any] = (), port: int | None = None, browser: bool = True
) -> Board:
    """Start TensorBoard, print its address, and open it on `runs`: in a notebook, below the cell.

    Call `.wait()` to keep a script alive.
    """
    from linreg_tb.runs import store  # only now: the command starts TensorBoard before it loads numpy

    runs = [store.name_in(logdir, store.find(logdir, run)) if isinstance(run, str) else run for run in runs]
    # A cell is run again and again, and each time must not leave another TensorBoard behind.
    same = [each for each in _serving if _in_notebook() and each.serves(logdir, port)]
    started = same[0] if same else Board(logdir, port)
    _serving.append(started)
    started.wait_for(runs)
    print(f"TensorBoard is at {started.url}", flush=True)
    if browser:
        (_show_inline if _in_notebook() else open_in_browser)(started.link(runs))
    return started
