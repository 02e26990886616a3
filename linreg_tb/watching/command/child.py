"""Start the runner's process, and hear how the script went."""

import json
import os
import signal
import subprocess
import sys
import tempfile
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Self

from linreg_tb.core.interrupts import deferred_interrupt
from linreg_tb.watching.command.runner import Report


class Child:
    def __init__(
        self,
        script: Path,
        arguments: Sequence[str],
        logdir: Path,
        name: str | None,
        quiet: bool,
        spare: bool = False,
    ) -> None:
        """With `quiet`, the script prints to standard error. A `spare` loads TensorFlow, and waits."""
        self._folder = tempfile.TemporaryDirectory()
        self._report = Path(self._folder.name, "report.json")
        start = [sys.executable, "-P", "-c", "from linreg_tb.watching.command.runner import main; main()"]
        order = [self._report, "spare" if spare else "now", logdir.absolute(), name or "", script, *arguments]
        self._process = subprocess.Popen(
            [*start, *map(str, order)], stdin=subprocess.PIPE if spare else None, stdout=2 if quiet else None
        )

    def run(self) -> Report:
        """A spare is not waited for once it has reported: Python takes most of a second to end."""
        if spare := self._process.stdin:
            with suppress(OSError):
                spare.write(b"go\n")
                spare.close()
        with suppress(KeyboardInterrupt), deferred_interrupt() as ctrl_c:
            while self._process.poll() is None and not (spare and self._report.exists()):
                time.sleep(0.01)
                if ctrl_c.is_set() and not _shares_our_ctrl_c():
                    time.sleep(0.3)  # by when, if it had the signal too, it ignores another
                    self._process.send_signal(signal.SIGINT)
                    self._process.wait()
        if self._report.exists():
            return Report(**json.loads(self._report.read_bytes()))
        status = self._process.wait()
        return Report(
            128 - status if status < 0 else status, notes=["It ended before its runs could be finished."]
        )

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        if self._process.stdin and not self._process.stdin.closed:
            self._process.kill()  # a spare that was never used
            self._process.stdin.close()
        elif not self._report.exists():
            self._process.terminate()
        self._process.wait()
        self._folder.cleanup()


def _shares_our_ctrl_c() -> bool:
    """A terminal sends it to every process of the command."""
    if sys.platform == "win32":
        return True
    with suppress(OSError), Path(os.ctermid()).open() as terminal:
        return os.tcgetpgrp(terminal.fileno()) == os.getpgrp()
    return False
