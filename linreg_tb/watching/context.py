"""What all the parts of one watch share: the script, the place for its runs, and a guard round their work."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, ClassVar, Self

from linreg_tb.core.files import check_name, log_directory, slug
from linreg_tb.watching.script import Script


@dataclass(eq=False)
class Context:
    script: Script
    logdir: Path
    stem: str  # of each run's name
    variant: str = "watched"
    features: list[str] = field(default_factory=list)  # a caller's own names for the columns of X
    only: Any = None  # a Keras model: no other is followed
    notes: list[str] = field(default_factory=list, init=False)  # for every run
    troubles: list[Exception] = field(default_factory=list, init=False)  # the kit's own, kept from the script
    thread: int = field(default_factory=threading.get_ident, init=False)
    _at_own_work: ClassVar[bool] = False  # shared, so that one watch does not follow another's replays

    @classmethod
    def of(cls, script: Script, logdir: str | Path, name: str | None) -> Self:
        check_name(name)
        return cls(script, log_directory(logdir).absolute(), name or slug(Path(script.source["name"]).stem))

    @property
    def listening(self) -> bool:
        return not Context._at_own_work and threading.get_ident() == self.thread

    @contextmanager
    def own_work(self, notes: list[str] | None = None) -> Iterator[None]:
        """Inside, the hooks see nothing, and no error reaches the script. `notes` are one model's."""
        before, Context._at_own_work = Context._at_own_work, True
        try:
            with self.trying("Some of it could not be followed", self.notes if notes is None else notes):
                yield
        finally:
            Context._at_own_work = before

    @contextmanager
    def trying(self, what_is_missing: str, notes: list[str]) -> Iterator[None]:
        """An error inside becomes a note."""
        try:
            yield
        except Exception as error:
            self.troubles = [*self.troubles[:9], error]
            cause = str(error).strip().partition("\n")[0].rstrip(".")[:200] or type(error).__name__
            add_once(notes, f"{what_is_missing}: {cause}.")


def add_once(notes: list[str], sentence: str) -> None:
    if sentence not in notes:
        notes.append(sentence)
