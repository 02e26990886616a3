"""The process in which `linreg-tb watch` runs a script, as nearly as can be as `python script.py` would.

The watching begins only once the script has imported TensorFlow, so whatever it sets up before that holds.
"""

import ast
import builtins
import gc
import json
import linecache
import signal
import sys
import tokenize
import traceback
from contextlib import ExitStack
from dataclasses import asdict, dataclass, field
from functools import partial
from pathlib import Path
from types import ModuleType, SimpleNamespace, TracebackType
from typing import TYPE_CHECKING, Any

import linreg_tb
from linreg_tb.core.collector import without_collecting
from linreg_tb.core.files import replacing
from linreg_tb.core.patching import wrapped
from linreg_tb.watching.api import new_watcher
from linreg_tb.watching.command.adapting import Adapter
from linreg_tb.watching.command.notebooks import notebook_code
from linreg_tb.watching.context import Context
from linreg_tb.watching.script import Script

if TYPE_CHECKING:
    from linreg_tb.watching.watcher import Watcher

_KIT = str(Path(linreg_tb.__file__).parent)


@dataclass
class Report:
    """What the runner leaves for the command."""

    status: int = 0
    runs: list[str] = field(default_factory=list)  # their paths
    adapted: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)


class Runner:
    def __init__(self, path: Path, logdir: str, name: str | None) -> None:
        self._path, self._logdir, self._name = path, logdir, name
        self._is_notebook = path.suffix.lower() == ".ipynb"
        self._hooks, self._report = ExitStack(), Report()
        self._watchers: list[Watcher] = []
        self._main, self._adapter = ModuleType("__main__"), Adapter(ast.Module([], []))
        self._loading = self._begun = False

    def run(self, arguments: list[str]) -> Report:
        error: BaseException | None = None
        try:
            code = self._compiled()
            sys.argv, sys.modules["__main__"] = [str(self._path), *arguments], self._main
            sys.path.insert(0, str(self._path.resolve().parent))
            with self._hooks:
                self._hooks.enter_context(wrapped(builtins, "__import__", self._import))
                exec(code, vars(self._main))
        except SystemExit as leaving:
            if isinstance(leaving.code, int | None):
                self._report.status = leaving.code or 0
            else:
                print(leaving.code, file=sys.stderr)
                self._report.status = 1
        except BaseException as raised:
            signal.signal(signal.SIGINT, signal.SIG_IGN)  # until the steps so far are stored
            error = _without_the_kit(raised)
            # Python's own hook would look for a notebook's lines in a file.
            show = traceback.print_exception if self._is_notebook else sys.excepthook
            show(type(error), error, error.__traceback__)
            self._report.status = 130 if isinstance(error, KeyboardInterrupt) else 1
        for watcher in self._watchers:
            watcher.stop(error)
            self._report.runs += [str(run.path) for run in watcher.runs]
            self._report.notes += watcher.context.notes
        self._report.adapted += self._adapter.made
        return self._report

    def _compiled(self) -> Any:
        filename = str(self._path.absolute())
        if self._is_notebook:
            filename = f"<{self._path.name}>"
            text, left_out = notebook_code(self._path)
            linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
            if left_out:
                self._report.adapted.append(f"{left_out} of the notebook's % and ! commands left out")
            vars(self._main)["display"] = print
        else:
            with tokenize.open(filename) as file:
                text = file.read()
            self._main.__file__ = filename
        code = compile(text, filename, "exec", dont_inherit=True)
        tree = compile(text, filename, "exec", ast.PyCF_ONLY_AST)
        self._script, self._adapter = Script(filename, text, self._path.name), Adapter(tree)
        self._watches_itself = "linreg_tb" in text and any(
            isinstance(node, ast.Call) and ast.unparse(node.func) in ("linreg_tb.watch", "watch")
            for node in ast.walk(tree)
        )
        # The command shows the runs, so a script that would open TensorBoard itself goes straight on.
        board = SimpleNamespace(url="", wait=lambda: None, stop=lambda: None)
        vars(linreg_tb).update(watch=self._watch, board=lambda *_, **__: board)
        return code

    def _watch(self, *, logdir: object = None, name: str | None = None) -> "Watcher":
        self._watchers.append(new_watcher(Context.of(self._script, self._logdir, self._name or name)).start())
        return self._watchers[-1]

    def _import(
        self,
        original: Any,
        name: str,
        globals: Any = None,
        locals: Any = None,
        fromlist: Any = (),
        level: int = 0,
    ) -> Any:
        is_the_scripts = globals is vars(self._main)
        if is_the_scripts and fromlist:
            name = self._adapter.module_for(name)
        load = partial(original, name, globals, locals, fromlist, level)
        if self._begun or self._loading or name.partition(".")[0] not in ("tensorflow", "keras"):
            module = load()
        else:
            self._loading = True
            try:
                with without_collecting():
                    module = load()
                    if "tensorflow" in sys.modules:
                        self._begin()
            finally:
                self._loading = False
        if self._adapter.tensorflow and is_the_scripts and module is sys.modules["tensorflow"]:
            return self._adapter.tensorflow
        return module

    def _begin(self) -> None:
        self._begun = True
        folder = sys.path.pop(0)  # a file of the student's must not stand in for a library of the kit's
        try:
            if not self._watches_itself:
                self._watch()
            self._adapter.hook(self._hooks)
        finally:
            sys.path.insert(0, folder)
        gc.freeze()  # or each full search for garbage would go through all of TensorFlow


def _without_the_kit(error: BaseException) -> BaseException:
    """Its traceback, as it would be with no watcher."""
    entries, entry = [], error.__traceback__
    while entry:
        if not entry.tb_frame.f_code.co_filename.startswith(_KIT):
            entries.append(entry)
        entry = entry.tb_next
    for each in entries[::-1]:
        entry = TracebackType(entry, each.tb_frame, each.tb_lasti, each.tb_lineno)
    return error.with_traceback(entry)


def main() -> None:
    """Started by `Child`."""
    report_file, mode, logdir, name, script, *arguments = sys.argv[1:]
    if mode == "spare":
        with without_collecting():
            new_watcher(Context.of(Script(""), logdir, None))
        if not sys.stdin.readline():
            return
    report = Runner(Path(script), logdir, name or None).run(arguments)
    sys.stdout.flush()
    with replacing(Path(report_file)) as draft:
        draft.write_text(json.dumps(asdict(report)), encoding="utf-8")
    sys.exit(report.status)
