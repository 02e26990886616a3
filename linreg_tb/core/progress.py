"""Who hears how far training has come. The command line listens, to draw its progress bar."""

from collections.abc import Callable
from contextvars import ContextVar

# Called with a run's name, its steps so far, and its steps in all.
listener: ContextVar[Callable[[str, int, int], None]] = ContextVar("listener", default=lambda *_: None)
