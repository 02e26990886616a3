"""Run the command line: in this process for speed, or as a process of its own."""

import json
import subprocess
import sys
import time
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.request import ProxyHandler, build_opener

COMMAND = [sys.executable, "-m", "linreg_tb"]


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def objects(self):
        return [json.loads(line, parse_constant=lambda name: 1 / 0) for line in self.out.splitlines()]


def whole(*arguments, command=COMMAND, **more):
    done = subprocess.run(
        [*command, *map(str, arguments)], capture_output=True, encoding="utf-8", timeout=200, **more
    )
    return Outcome(done.returncode, done.stdout, done.stderr)


@contextmanager
def start(*arguments, command=COMMAND, **more):
    """In a process group of its own, as a terminal would start it."""
    with subprocess.Popen(
        [*command, *map(str, arguments)],
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        encoding="utf-8",
        start_new_session=True,
        **more,
    ) as process:
        try:
            yield process
        except BaseException:
            process.kill()  # or a test that fails would wait for ever
            raise


def until(probe):
    deadline = time.monotonic() + 120
    while not (found := probe()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def get(url):
    with build_opener(ProxyHandler({})).open(url) as response:
        return response.read()
