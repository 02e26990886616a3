"""Hear of each op that runs eagerly, while a window is open."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cache
from itertools import islice
from typing import Any

from linreg_tb.core.backend import tf
from linreg_tb.core.patching import wrapped
from linreg_tb.watching.context import Context
from linreg_tb.watching.hooks.owners import Owners
from linreg_tb.watching.hooks.window import Call, Window
from linreg_tb.watching.script import stack

# isort: split
from tensorflow.python import pywrap_tfe  # after the quiet import above
from tensorflow.python.framework import op_callbacks
from tensorflow.python.ops.resource_variable_ops import BaseResourceVariable


class Listener:
    def __init__(self, context: Context, owners: Owners) -> None:
        self._context, self._owners, self._hooks = context, owners, ExitStack()
        self.window: Window | None = None
        self.scope = ""  # that of the backward pass, while a tape works out its gradients

    def open(self, detailed: bool) -> None:
        self.window = Window(detailed)
        self._listen()

    @contextmanager
    def deaf(self) -> Iterator[None]:
        self._hooks.close()
        try:
            yield
        finally:
            if self.window:
                self._listen()

    def _listen(self) -> None:
        op_callbacks.add_op_callback(self._op)
        self._hooks.callback(op_callbacks.remove_op_callback, self._op)
        self._hooks.enter_context(wrapped(pywrap_tfe, "TFE_Py_FastPathExecute", _reading_variables_first))

    def close(self) -> Window | None:
        window, self.window = self.window, None
        self._hooks.close()
        return window

    def add(self, kind: str, inputs: Any, outputs: Any, attrs: Any = (), function: Any = None) -> None:
        if window := self.window:
            scope = self.scope + self._owners.scope_now if window.detailed else ""
            lines = self._owners.lines_now() if window.detailed else ()
            window.add(Call(kind, tuple(inputs), tuple(outputs or ()), attrs or (), scope, lines, function))

    def _op(
        self, kind: Any, inputs: Any, attrs: Any, outputs: Any, op_name: Any = None, graph: Any = None
    ) -> None:
        kind = kind.decode() if isinstance(kind, bytes) else kind
        is_function = kind.startswith("__")  # those have a hook of their own
        if self.window and graph is None and not is_function and self._context.listening:
            self.add(kind, inputs, outputs, attrs)
            if self.window.detailed and "Variable" in kind:  # the op has only a handle, which has no name
                callers = (frame.f_locals.get("self") for frame in islice(stack(), 10))
                for variable in islice((each for each in callers if isinstance(each, tf.Variable)), 1):
                    self.window.variables.setdefault(id(getattr(variable, "_handle", None)), variable)


def _reading_variables_first(original: Any, *arguments: Any) -> Any:
    """TensorFlow's quick way to run an op reads a variable that it is given, and tells no callback of it."""
    return original(*map(_read_if_variable, arguments))


def _read_if_variable(argument: Any) -> Any:
    kind: type = type(argument)
    if _is_variable(kind):
        return argument.value()
    if kind in (list, tuple) and any(map(_is_variable, map(type, argument[:99]))):
        return [_read_if_variable(each) for each in argument]
    return argument


@cache  # `isinstance` is slow for an abstract class, and this is asked of every argument of every op
def _is_variable(kind: type) -> bool:
    return issubclass(kind, BaseResourceVariable)
