"""Stand between a library's function and its callers, for a while."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any


@contextmanager
def wrapped(owner: Any, name: str, wrapper: Callable[..., Any]) -> Iterator[None]:
    """Inside, `owner.name(…)` calls `wrapper(original, …)`."""
    original, inherited, active = getattr(owner, name), name not in vars(owner), True

    @wraps(original)
    def replacement(*arguments: Any, **named: Any) -> Any:
        return wrapper(original, *arguments, **named) if active else original(*arguments, **named)

    replacement.autograph_info__ = None  # type: ignore[attr-defined]  # AutoGraph must not rewrite it
    setattr(owner, name, replacement)
    try:
        yield
    finally:
        active = False  # for whoever has wrapped it since, or kept a reference
        if vars(owner).get(name) is replacement:
            delattr(owner, name) if inherited else setattr(owner, name, original)
