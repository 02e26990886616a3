"""Follow steps that Python drives: gradient tapes, `tf.function`s, Keras, and updates written by hand.

A step begins where a tape opens, or where a function that trains is called, and lasts until the next one
begins. Only the steps that a run wants are recorded op by op.
"""

import sys
from collections import Counter
from contextlib import ExitStack
from dataclasses import dataclass, field
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from linreg_tb.core.backend import tf
from linreg_tb.core.patching import wrapped
from linreg_tb.graphs.differentiation import handle_of
from linreg_tb.watching.followed import Followed
from linreg_tb.watching.functions import Function
from linreg_tb.watching.rebuilding import EagerStep
from linreg_tb.watching.script import stack
from linreg_tb.watching.window import Call, Window

# isort: split
from tensorflow.python import pywrap_tfe  # after the quiet import above
from tensorflow.python.eager.polymorphic_function.atomic_function import AtomicFunction
from tensorflow.python.framework import op_callbacks
from tensorflow.python.ops.resource_variable_ops import BaseResourceVariable

if TYPE_CHECKING:
    from linreg_tb.watching.watcher import Watcher

SMALL_STATE = 8  # numbers: a larger variable of the optimiser is read only at the first step


@dataclass(eq=False)
class _Model:
    """A followed model, with what only eager steps need."""

    followed: Followed
    handles: dict[int, Any]  # of the variables that its steps read, by their ids
    by_hand: bool  # nothing is differentiated
    shapes: Any = None  # the forward and whole signatures of the step whose graph is shown
    usual_assigns: Counter[int] | None = None
    assigns: Counter[int] = field(default_factory=Counter)


@dataclass
class _Underway:
    """A step that has begun."""

    number: int
    losses: list[Any] = field(default_factory=list)
    gradients: dict[int, Any] = field(default_factory=dict)
    inside: list[Any] = field(default_factory=list)  # what a function that differentiates gave back


class EagerHooks:
    def __init__(self, watcher: "Watcher") -> None:
        self._watcher, self._models = watcher, dict[int, _Model]()
        self._functions: dict[bytes, Function] = {}
        self._window: Window | None = None
        self._underway: dict[_Model, _Underway] = {}
        self._listening: ExitStack | None = None
        self._tapes, self._scope = 0, ""
        self._round: dict[int, tuple[Any, Any]] = {}  # of writes by hand: each variable, and its value before
        self.validation: list[list[Any]] | None = None  # the inputs of each call, while Keras validates

    def hook(self, hooks: ExitStack) -> None:
        hooks.callback(self._listen, False)
        hooks.enter_context(wrapped(tf.GradientTape, "__enter__", self._tape_opens))
        hooks.enter_context(wrapped(tf.GradientTape, "__exit__", self._tape_closes))
        hooks.enter_context(wrapped(tf.GradientTape, "gradient", self._gradient))
        hooks.enter_context(wrapped(AtomicFunction, "call_flat", self._function_call))
        for name in ("assign", "assign_add", "assign_sub"):
            hooks.enter_context(wrapped(BaseResourceVariable, name, partial(self._write, name == "assign")))

    def model_of(self, variables: Any) -> Followed | None:
        found = self._known(id(handle_of(each)) for each in variables)
        return found.followed if found else None

    def end_step(self) -> None:
        window, underway, self._window, self._underway = self._window, self._underway, None, {}
        self._listen(False)
        for model, step in underway.items():
            model.usual_assigns, model.assigns = (
                model.usual_assigns or model.assigns + Counter([0]),
                Counter(),
            )
            if window:
                with self._watcher.own_work(model.followed):
                    self._hand_over(model, step, window)

    def _begin_step(self) -> None:
        active = list(self._underway)
        self.end_step()
        if not active or any(model.followed.wants_next for model in active):
            self._window = Window(
                detailed=not active or any(not model.followed.has_graph for model in active)
            )
            self._listen(True)

    def _count(self, model: _Model, values: dict[int, Any] | None = None) -> _Underway:
        """The parameters are still as the step found them."""
        if model not in self._underway:
            self._underway[model] = _Underway(model.followed.count)
            model.followed.begin_step(values)
        return self._underway[model]

    # Tapes

    def _tape_opens(self, original: Any, tape: Any) -> Any:
        if self._watching:
            if not self._tapes:
                self._begin_step()
            self._tapes += 1
        return original(tape)

    def _tape_closes(self, original: Any, tape: Any, *how: Any) -> Any:
        if self._watching:
            self._tapes = max(0, self._tapes - 1)
        return original(tape, *how)

    def _gradient(self, original: Any, tape: Any, target: Any, sources: Any, *more: Any, **named: Any) -> Any:
        if not self._watching:
            return original(tape, target, sources, *more, **named)
        scope, self._scope = self._scope, "gradient_tape/"
        try:
            gradients = original(tape, target, sources, *more, **named)
        finally:
            self._scope = scope
        with self._watcher.own_work():
            pairs = zip(tf.nest.flatten(sources), tf.nest.flatten(gradients), strict=False)
            found = {id(handle_of(each)): (each, slope) for each, slope in pairs if hasattr(each, "assign")}
            if found and (model := self._known(found) or self._from_tape(tape, found)):
                step = self._count(model)
                step.losses = step.losses or tf.nest.flatten(target)
                step.gradients |= {key: getattr(slope, "values", slope) for key, (_, slope) in found.items()}
        return gradients

    def _from_tape(self, tape: Any, sources: dict[int, tuple[Any, Any]]) -> _Model | None:
        frozen = self._watcher.owners.frozen()
        read = {id(each.handle): each for each in tape.watched_variables() if id(each.handle) not in frozen}
        used = {
            key: each
            for key, (each, slope) in sources.items()
            if slope is not None or key in read or not read
        }
        unused = [each for key, (each, _) in sources.items() if key not in used]
        return self._follow([*(used | read).values()], sources, unused=unused)

    # Functions

    def _function_call(self, original: Any, atomic: Any, *inputs: Any) -> Any:
        if not self._watching:
            return original(atomic, *inputs)
        if self.validation is not None:
            self.validation.append([each for each in inputs if each.dtype is not tf.resource])
            return original(atomic, *inputs)
        function = step = None
        with self._watcher.own_work():
            function, step = self._before_call(atomic, inputs)
        try:
            outputs = original(atomic, *inputs)
        except BaseException:
            for model in [model for model, each in self._underway.items() if each is step]:
                model.followed.count = self._underway.pop(model).number  # that step was never made
            raise
        if function and self._window:
            scope, lines = self._whereabouts()
            self._window.add(Call("", inputs, tuple(outputs or ()), (), scope, lines, function))
            if step:
                step.inside = list(outputs or ())
        return outputs

    def _before_call(self, atomic: Any, inputs: tuple[Any, ...]) -> tuple[Function, _Underway | None]:
        if atomic.name not in self._functions:
            self._functions[atomic.name] = Function.of(atomic, inputs)
        function, step = self._functions[atomic.name], None
        trained = [id(inputs[place]) for place in function.differentiated or function.descended]
        model = self._known(trained)
        applies_gradients = not function.differentiated and model and not model.by_hand
        if trained and not applies_gradients and not self._tapes:
            if not self._underway or not model or model in self._underway or function.written:
                self._begin_step()
            if model := model or self._from_function(function, inputs, trained):
                step = self._count(model)
        if self._window and (step or self._underway):
            for variable in function.graph.variables if self._window.detailed else ():
                self._window.variables[id(variable.handle)] = variable
            for handle in (each for each in inputs if each.dtype is tf.resource and _is_variable(each)):
                wanted = self._window.detailed or (id(handle) not in self._models and _is_small(handle))
                if wanted and id(handle) not in self._window.before:
                    self._window.before[id(handle)] = _read(handle)
        return function, step

    def _from_function(
        self, function: Function, inputs: tuple[Any, ...], trained: list[int]
    ) -> _Model | None:
        read = {id(inputs[place]) for place in function.trainable} - self._watcher.owners.frozen()
        variables = {id(each.handle): each for each in function.graph.variables}
        chosen = [
            variables[key] for key in dict.fromkeys([*variables, *trained]) if key in read or key in trained
        ]
        model = self._follow(chosen, trained, by_hand=not function.differentiated)
        if model and function.loops:
            model.followed.missing(
                "The loop runs inside one tf.function, where its steps cannot be seen, "
                "so each call counts as one. "
                "Put only the step in the function, and the loop around it in Python."
            )
        return model

    # Writes

    def _write(self, overwrites: bool, original: Any, variable: Any, *more: Any, **named: Any) -> Any:
        if not (self._watching and variable.trainable):
            return original(variable, *more, **named)
        key = id(variable.handle)
        model = self._known([key])
        if model and overwrites:
            model.assigns[key] += 1
            if (
                model.usual_assigns and model.assigns[key] > model.usual_assigns[key]
            ):  # started again, or restored
                self.end_step()
                model.followed.close()
                model = None
        elif not model and self._watcher.script.line(sys._getframe(2).f_code.co_filename, 1):
            with self._watcher.own_work():
                model = self._by_hand(variable)
        ends_round = model and model.by_hand and key == model.followed.parameters[-1]
        if model and model.by_hand and model not in self._underway:
            with self._watcher.own_work(model.followed):
                self._count(model)
        result = original(variable, *more, **named)
        if ends_round:
            self._begin_step()
        return result

    def _by_hand(self, variable: Any) -> _Model | None:
        """With no tape, a loop shows itself when it comes round to the same variable again."""
        if id(variable.handle) not in self._round:
            self._round[id(variable.handle)] = variable, _read(variable.handle)
            return None
        keys, written, self._round = list(self._round), self._round, {}
        keys = keys[keys.index(id(variable.handle)) :]
        self.end_step()
        if model := self._follow([written[key][0] for key in keys], keys, by_hand=True):
            model.followed.begin_step({key: written[key][1].numpy() for key in keys})
            model.followed.needs_proof = True
        return model

    # Recording

    @property
    def _watching(self) -> bool:
        return self._watcher.listening and bool(tf.executing_eagerly())

    def _listen(self, wanted: bool) -> None:
        if wanted and not self._listening:
            self._listening = ExitStack()
            op_callbacks.add_op_callback(self._op)
            self._listening.callback(op_callbacks.remove_op_callback, self._op)
            self._listening.enter_context(
                wrapped(pywrap_tfe, "TFE_Py_FastPathExecute", _reading_variables_first)
            )
        elif self._listening and not wanted:
            self._listening.close()
            self._listening = None

    def _op(
        self, kind: Any, inputs: Any, attrs: Any, outputs: Any, op_name: Any = None, graph: Any = None
    ) -> None:
        kind, window = kind.decode() if isinstance(kind, bytes) else kind, self._window
        if window and graph is None and kind[:2] != "__" and self._watcher.listening:
            window.add(Call(kind, tuple(inputs), tuple(outputs or ()), attrs or (), *self._whereabouts()))
            if window.detailed and "Variable" in kind:
                near = (frame.f_locals.get("self") for frame, _ in zip(stack(), range(10), strict=False))
                if (
                    variable := next((each for each in near if isinstance(each, tf.Variable)), None)
                ) is not None:
                    window.variables.setdefault(id(getattr(variable, "_handle", None)), variable)

    def _whereabouts(self) -> tuple[str, tuple[int, ...]]:
        owners = self._watcher.owners
        detailed = self._window and self._window.detailed
        return (self._scope + owners.scope_now, owners.lines_now()) if detailed else ("", ())

    def _hand_over(self, model: _Model, step: _Underway, window: Window) -> None:
        followed = model.followed
        parameters = set(followed.parameters)
        searching = model.by_hand and window.detailed and not step.inside
        scores = window.scores(parameters) if searching else []
        ops = window.slice(step.losses or step.inside, parameters, [*step.gradients.values(), *scores])
        model.handles |= {id(each): each for each in ops.handles if _is_variable(each)}
        if ops.calls and window.detailed and not followed.has_graph:
            model.shapes = ops.forward, ops.whole
            loss = step.losses[0] if len(step.losses) == 1 else None
            eager = EagerStep(ops, loss, step.gradients, scores, self._watcher.owners)
            names = dict(
                zip(window.variables, self._watcher.names_of(list(window.variables.values())), strict=True)
            )
            # The first steps of a loop by hand may not work out a loss, which it does not need.
            followed.take_graph(eager, list(model.handles), names, for_now=searching and step.number < 20)
        if model.shapes and ops.forward == model.shapes[0]:
            known = (
                len(ops.leaves)
                if window.detailed
                else ops.whole[1]
                if ops.whole == model.shapes[1]
                else ops.forward[1]
            )
            batch = {
                place: leaf._numpy()
                for place, leaf in enumerate(ops.leaves[:known])
                if leaf.dtype.is_numpy_compatible
            }
            state = {
                key: window.before[key].numpy()
                for key in model.handles.keys() - parameters
                if key in window.before and (window.detailed or _is_small(model.handles[key]))
            }
            loss = float(np.sum(step.losses[0])) if step.losses else np.nan
            followed.take_batch(step.number, batch, state, loss)
        elif model.shapes:
            followed.step_differs(step.number)
        if followed.seeks_test_rows:
            for score in window.scores(parameters, apart_from=ops)[:3]:
                followed.take_score(float(score), [each.numpy() for each in window.arrays_behind(score)])

    def _known(self, keys: Any) -> _Model | None:
        found = (self._models.get(key) for key in keys)
        return next((model for model in found if model and not model.followed.closed), None)

    def _follow(
        self, variables: list[Any], trained: Any, by_hand: bool = False, unused: Any = ()
    ) -> _Model | None:
        handles = {id(handle_of(each)): handle_of(each) for each in variables}
        keyed = dict(zip(handles, variables, strict=True))
        followed = self._watcher.follow(
            keyed, lambda keys: {key: _read(handles[key]).numpy() for key in keys}, unused
        )
        if not followed:
            return None
        model = _Model(followed, handles, by_hand)
        self._models |= dict.fromkeys(trained, model)
        return model


def _reading_variables_first(original: Any, *arguments: Any) -> Any:
    """TensorFlow's quick way to run an op reads a variable that it is given, and tells no callback of it."""

    def value(argument: Any) -> Any:
        if isinstance(argument, BaseResourceVariable):
            return argument.value()
        if type(argument) in (list, tuple) and any(
            isinstance(each, BaseResourceVariable) for each in argument[:99]
        ):
            return [value(each) for each in argument]
        return argument

    return original(*map(value, arguments))


def _is_variable(handle: Any) -> bool:
    return bool(handle._handle_data and handle._handle_data.shape_and_type)


def _is_small(handle: Any) -> bool:
    return bool(
        np.prod([each.size for each in handle._handle_data.shape_and_type[0].shape.dim]) <= SMALL_STATE
    )


def _read(handle: Any) -> Any:
    return tf.raw_ops.ReadVariableOp(resource=handle, dtype=handle._handle_data.shape_and_type[0].dtype)
