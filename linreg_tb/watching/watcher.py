"""Follow every model that is trained between `start` and `stop`, and change nothing in the training."""

import atexit
import re
import threading
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, Self

from linreg_tb.core.backend import tf
from linreg_tb.core.files import check_name, log_directory, slug
from linreg_tb.core.limits import MAX_WATCHED_MODELS
from linreg_tb.diagnosis.crashes import crash_findings
from linreg_tb.graphs.differentiation import handle_of, noting_derivatives
from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.runs.still import write_still_run
from linreg_tb.runs.summary import Summary
from linreg_tb.views.launcher import ipython_shell
from linreg_tb.views.results import Run
from linreg_tb.watching.eager import EagerHooks
from linreg_tb.watching.followed import Followed, Read
from linreg_tb.watching.keras_hooks import KerasHooks
from linreg_tb.watching.owners import Owners
from linreg_tb.watching.script import Script
from linreg_tb.watching.sessions import SessionHooks


class Watcher:
    variant = "watched"
    _at_own_work = False  # shared, so that one watcher does not follow another's replays

    def __init__(self, script: Script, logdir: str | Path, name: str | None) -> None:
        check_name(name)
        self.script, self.logdir = script, log_directory(logdir).absolute()
        self.stem = name or slug(Path(script.source["name"]).stem)
        self.owners = Owners(script)
        self.notes: list[str] = []  # for every run
        self.features: list[str] = []
        self.only: Any = None  # a Keras model: no other is followed
        self.unfinished = False  # the training is known not to have reached its end
        self.troubles: list[Exception] = []  # of the kit's own, which the script never hears of
        self._eager = EagerHooks(self)
        self.keras = KerasHooks(self, self._eager)
        self._models: list[Followed] = []
        self._paths: list[Path] = []
        self._hooks = ExitStack()
        self._thread = threading.get_ident()
        self._stopped = False

    def start(self) -> Self:
        self._hooks.enter_context(noting_derivatives())
        for part in (self.owners, self._eager, self.keras, SessionHooks(self)):
            part.hook(self._hooks)
        atexit.register(self.stop)
        self._hooks.callback(atexit.unregister, self.stop)
        if shell := ipython_shell():
            shell.events.register("post_run_cell", self._show_progress)
            self._hooks.callback(shell.events.unregister, "post_run_cell", self._show_progress)
        return self

    def stop(self, error: BaseException | None = None) -> None:
        """Take the hooks off, and finish each run. `error` is what ended the training, if anything."""
        if self._stopped:
            return
        if self.unfinished and not error:
            error = GeneratorExit()
        self._eager.end_step()
        self._stopped = True
        self._hooks.close()
        for model in self._models:
            was_training = model is self._models[-1] and not model.closed
            with self.own_work(model):
                model.finish(error if was_training else None)
        self._paths, self._models = self._run_paths(), []
        if error and not self._paths:
            with self.own_work():
                self._keep_crash(error)

    @property
    def runs(self) -> list[Run]:
        """One for each model that was trained. Before `stop`, they are still running."""
        self._show_progress()
        return [Run.at(path) for path in self._paths or self._run_paths()]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.stop(error)

    # For the hooks

    @property
    def listening(self) -> bool:
        return not Watcher._at_own_work and threading.get_ident() == self._thread

    @contextmanager
    def own_work(self, model: Followed | None = None) -> Iterator[None]:
        """Inside, the hooks see nothing, and no error reaches the script."""
        before, Watcher._at_own_work = Watcher._at_own_work, True
        try:
            yield
        except Exception as error:
            notes = model.seen.notes if model else self.notes
            _add_once(notes, self._noted(error, "Some of it could not be followed"))
        finally:
            Watcher._at_own_work = before

    @contextmanager
    def trying(self, what_is_missing: str, notes: list[str]) -> Iterator[None]:
        try:
            yield
        except Exception as error:
            notes.append(self._noted(error, what_is_missing))

    def _noted(self, error: Exception, what_is_missing: str) -> str:
        self.troubles = [*self.troubles[:9], error]
        cause = str(error).strip().partition("\n")[0].rstrip(".")[:200] or type(error).__name__
        return f"{what_is_missing}: {cause}."

    def follow(self, parameters: dict[Any, Any], read: Read, unused: dict[Any, Any]) -> Followed | None:
        """`parameters` are variables, by the keys that `read` takes."""
        if self.only and not parameters.keys() & {id(handle_of(each)) for each in self.only.weights}:
            return None
        if len(self._models) >= MAX_WATCHED_MODELS:
            _add_once(self.notes, f"Only the first {MAX_WATCHED_MODELS} models were followed.")
            return None
        names: dict[Any, str] = {}
        for key, name in self.names_of(parameters).items():
            choices = [name] if name else []
            choices += [f"{name or 'θ'}{number}" for number in range(1, len(parameters) + 1)]
            names[key] = next(each for each in choices if each not in names.values())
        self._models.append(Followed(self, names, read, list(self.names_of(unused).values())))
        return self._models[-1]

    def names_of(self, variables: dict[Any, Any]) -> dict[Any, str]:
        """The name that each was given; or else what the script's code calls it."""
        in_python = {key: name for key, (name, _) in self.variables_in_scope().items()} if variables else {}
        return {
            key: _own_name(each) or in_python.get(id(handle_of(each)), "") for key, each in variables.items()
        }

    def variables_in_scope(self) -> dict[int, tuple[str, Any]]:
        """With their plainest names, by the ids of their handles."""
        named = [(name, each) for name, each in self.script.scope() if _is_variable(each)]
        return {id(handle_of(each)): (name, each) for name, each in named[::-1]}

    def _run_paths(self) -> list[Path]:
        return [model.path for model in self._models if model.path]

    def _show_progress(self, *_: object) -> None:
        if not self._stopped:
            self._eager.end_step()
            for model in self._models:
                with self.own_work(model):
                    model.show_progress()

    def _keep_crash(self, error: BaseException) -> None:
        """A script that fails in its first step leaves a run only if there is something to say of it."""
        if findings := crash_findings(error, self.script.line):
            summary = Summary(
                run="",
                created=time.time(),
                variant=self.variant,
                verdict="interrupted",
                diagnosis=[each.to_dict() for each in findings],
                findings=[each.text for each in findings],
            )
            self._paths = [
                write_still_run(self.logdir, self.stem, Snapshot(summary, source=self.script.source))
            ]


def _add_once(notes: list[str], sentence: str) -> None:
    if sentence not in notes:
        notes.append(sentence)


def _is_variable(thing: Any) -> bool:
    """TensorFlow's, or Keras's."""
    return isinstance(thing, tf.Variable) or (type(thing).__name__ == "Variable" and hasattr(thing, "path"))


def _own_name(variable: Any) -> str:
    name: str = (variable.value if hasattr(variable, "path") else variable).name  # Keras wraps its own
    name = re.sub(r"^(sequential|functional)(_\d+)?/", "", name.removesuffix(":0"))
    return "" if re.fullmatch(r"(.*/)?[Vv]ariable(_\d+)?", name) else name
