"""Follow every model that is trained between `start` and `stop`, and change nothing in the training."""

import atexit
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Self

from linreg_tb.diagnosis.scripts.crashes import crash_findings
from linreg_tb.graphs.differentiation import noting_derivatives
from linreg_tb.runs.snapshot import Snapshot
from linreg_tb.runs.still import write_still_run
from linreg_tb.runs.summary import Summary
from linreg_tb.views.launcher import ipython_shell
from linreg_tb.views.results import Run
from linreg_tb.watching.context import Context
from linreg_tb.watching.hooks.eager import EagerHooks
from linreg_tb.watching.hooks.keras_hooks import KerasHooks
from linreg_tb.watching.hooks.owners import Owners
from linreg_tb.watching.hooks.sessions import SessionHooks
from linreg_tb.watching.models import Models


class Watcher:
    def __init__(self, context: Context) -> None:
        self.context, self._models, self._owners = context, Models(context), Owners(context.script)
        self._eager = EagerHooks(self._models, self._owners)
        self.keras = KerasHooks(self._models, self._eager)
        self.unfinished = False  # the training is known not to have reached its end
        self._hooks = ExitStack()
        self._paths: list[Path] | None = None  # of its runs, once it has stopped

    def start(self) -> Self:
        self._hooks.enter_context(noting_derivatives())
        for part in (self._owners, self._eager, self.keras, SessionHooks(self._models, self._owners)):
            part.hook(self._hooks)
        atexit.register(self.stop)
        self._hooks.callback(atexit.unregister, self.stop)
        if shell := ipython_shell():
            shell.events.register("post_run_cell", self._show_progress)
            self._hooks.callback(shell.events.unregister, "post_run_cell", self._show_progress)
        return self

    def stop(self, error: BaseException | None = None) -> None:
        """Take the hooks off, and finish each run. `error` is what ended the script, if anything."""
        if self._paths is not None:
            return
        self._eager.end_step()
        self._paths = []
        self._hooks.close()
        models = self._models.followed
        for model in models:
            with self.context.own_work(model.notes):
                if model is not models[-1] or model.closed:
                    model.finish(None, cut_short=False)
                else:
                    by_error = error is not None and self.context.script.may_have_cut_short(error)
                    model.finish(error, cut_short=self.unfinished or by_error)
        self._paths, self._models.followed = self._run_paths(), []
        if error and not self._paths:
            with self.context.own_work():
                self._paths = self._crash_report(error)

    @property
    def runs(self) -> list[Run]:
        """One for each model that was trained. Before `stop`, they are still running."""
        self._show_progress()
        return [Run.at(path) for path in self._paths or self._run_paths()]

    def __enter__(self) -> Self:
        return self

    def __exit__(self, kind: object, error: BaseException | None, traceback: object) -> None:
        self.stop(error)

    def _run_paths(self) -> list[Path]:
        return [model.path for model in self._models.followed if model.path]

    def _show_progress(self, *_: object) -> None:
        if self._paths is None:
            self._eager.end_step()
            for model in self._models.followed:
                with self.context.own_work(model.notes):
                    model.show_progress()

    def _crash_report(self, error: BaseException) -> list[Path]:
        """A script that fails in its first step leaves a run only if there is something to say of it."""
        context = self.context
        if not (findings := crash_findings(error, context.script.line)):
            return []
        summary = Summary(
            run="",
            created=time.time(),
            variant=context.variant,
            verdict="interrupted",
            diagnosis=[each.to_dict() for each in findings],
            findings=[each.text for each in findings],
        )
        return [
            write_still_run(context.logdir, context.stem, Snapshot(summary, source=context.script.source))
        ]
