"""Replace a file so that a reader, or a crash, never meets half of it."""

import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import TypeVar

DRAFT_PREFIX = ".linreg-draft-"
Result = TypeVar("Result")


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """A new, empty file to write to, which takes the place of `path` only once it is whole."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f"{DRAFT_PREFIX}{secrets.token_hex(8)}{path.suffix}")
    draft.touch(exist_ok=False)
    try:
        yield draft
        patiently(lambda: draft.replace(path))
    finally:
        draft.unlink(missing_ok=True)


def patiently(action: Callable[[], Result]) -> Result:
    """Windows refuses to replace a file in the moment that someone reads it, and the other way round."""
    for _ in range(50):
        with suppress(PermissionError):
            return action()
        time.sleep(0.02)
    return action()
