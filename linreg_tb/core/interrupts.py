"""Let Ctrl-C take effect where the logs can be left whole."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class _Note(threading.Event):
    def __init__(self, usual: Any) -> None:
        super().__init__()
        self._usual = usual

    def __call__(self, *_: object) -> None:
        self.set()
        signal.signal(signal.SIGINT, self._usual)


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Inside, Ctrl-C only sets the event, and is raised at the end. A second one is raised at once."""
    usual = signal.getsignal(signal.SIGINT)
    pressed = _Note(usual)
    if threading.current_thread() is not threading.main_thread() or not callable(usual):
        yield pressed  # no Ctrl-C arrives here
    elif isinstance(usual, _Note):
        yield usual  # the outermost block will raise it
    else:
        signal.signal(signal.SIGINT, pressed)
        try:
            yield pressed
        finally:
            signal.signal(signal.SIGINT, usual)
        if pressed.is_set():
            raise KeyboardInterrupt
