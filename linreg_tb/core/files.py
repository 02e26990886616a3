"""Paths as users give them, and files that a reader, or a crash, never meets half-written."""

import os
import re
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory, gettempdir
from typing import TypeVar

from linreg_tb.core.errors import InputError

DRAFT_PREFIX = ".linreg-draft-"
Result = TypeVar("Result")


def log_directory(logdir: str | Path) -> Path:
    """With `~` read as TensorBoard reads it."""
    if re.match(r"[A-Za-z][\w+.-]+:[/\\]", str(logdir)):  # Path has made one slash of two; C: is no scheme
        raise InputError(
            f"The log directory must be a folder on this computer, and {str(logdir)!r} is a URL."
        )
    return Path(os.path.expanduser(logdir))  # noqa: PTH111 (Path's own raises for an unknown ~name)


def check_name(name: str | None) -> None:
    if name is not None and not re.fullmatch(r"\w[\w.=+ -]{0,99}", name):
        raise InputError(
            f"The name {name!r} cannot name a folder. Start with a letter or a digit, "
            "and go on with those, spaces and . = + - _ (100 at the most)."
        )


def slug(text: str) -> str:
    return re.sub(r"\W+", "-", text)[:24].strip("-") or "run"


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


def ascii_scratch() -> TemporaryDirectory[str]:
    """For TensorFlow, which on Windows cannot write to a folder with a letter such as ä in its full path."""
    usual = gettempdir()  # on Windows, that is under the user's name
    return TemporaryDirectory(
        dir=usual if usual.isascii() else os.environ.get("PUBLIC"), ignore_cleanup_errors=True
    )


def patiently(action: Callable[[], Result]) -> Result:
    """Windows refuses to replace a file in the moment that someone reads it, and the other way round."""
    for _ in range(50):
        with suppress(PermissionError):
            return action()
        time.sleep(0.02)
    return action()
