"""Follow steps that Python drives: gradient tapes, `tf.function`s, Keras, and updates written by hand.

A step begins where a tape opens, or where a function that trains is called, and lasts until the next one
begins. Only the steps that a run wants are recorded op by op.
"""

import sys
from collections.abc import Callable, Iterable
from contextlib import ExitStack
from functools import partial
from typing import Any

from linreg_tb.core.backend import tf
from linreg_tb.core.patching import wrapped
from linreg_tb.graphs.differentiation import handle_of
from linreg_tb.watching.followed import FollowedModel
from linreg_tb.watching.hooks.eager_model import EagerModel, Underway, holds_a_variable, is_small, read
from linreg_tb.watching.hooks.functions import Function
from linreg_tb.watching.hooks.listening import Listener
from linreg_tb.watching.hooks.owners import Owners
from linreg_tb.watching.models import Models
from linreg_tb.watching.script import stack

# isort: split
from tensorflow.python.eager.polymorphic_function.atomic_function import AtomicFunction
from tensorflow.python.ops.resource_variable_ops import ResourceVariable

LOOP_INSIDE = (
    "The loop runs inside one tf.function, where its steps cannot be seen, so each call counts as one. "
    "Put only the step in the function, and the loop around it in Python."
)


class EagerHooks:
    def __init__(self, models: Models, owners: Owners) -> None:
        self._context, self._models, self._owners = models.context, models, owners
        self._listener = Listener(models.context, owners)
        self._by_handle: dict[int, EagerModel] = {}  # by the ids of the handles of what they train
        self._functions: dict[bytes, Function] = {}
        self._underway: dict[EagerModel, Underway] = {}
        self._last: list[EagerModel] = []  # that made the step before
        self._open_tapes = 0
        self._round: dict[int, tuple[Any, Any]] = {}  # of writes by hand: each variable, and its value before
        self.validating: Callable[[list[Any]], None] | None = None  # hears the inputs of Keras's test steps

    def hook(self, hooks: ExitStack) -> None:
        hooks.callback(self._listener.close)
        hooks.enter_context(wrapped(tf.GradientTape, "__enter__", self._tape_opens))
        hooks.enter_context(wrapped(tf.GradientTape, "__exit__", self._tape_closes))
        hooks.enter_context(wrapped(tf.GradientTape, "gradient", self._gradient))
        hooks.enter_context(wrapped(AtomicFunction, "call_flat", self._function_call))
        for name in ("assign", "assign_add", "assign_sub"):
            hooks.enter_context(wrapped(ResourceVariable, name, partial(self._write, name == "assign")))

    def model_of(self, variables: Iterable[Any]) -> FollowedModel | None:
        found = self._known(id(handle_of(each)) for each in variables)
        return found.followed if found else None

    def end_step(self) -> None:
        window = self._listener.close()
        underway, self._underway = self._underway, {}
        self._last = list(underway) or self._last
        for model, step in underway.items():
            with self._context.own_work(model.followed.notes):
                model.end_step(step, window)

    def optimizer_applies(self, original: Any, *arguments: Any, **named: Any) -> Any:
        """Most of a step's ops are the optimiser's. Once its graph is known, only its counters are needed."""
        window = self._listener.window
        if not (self._watching and window and not window.detailed):
            return original(*arguments, **named)
        with self._listener.deaf():
            with self._context.own_work():
                for model in self._underway:
                    model.read_small_state(window)
            return original(*arguments, **named)

    def _begin_step(self) -> None:
        """Whose step it is will show only later, so it is taken to be of the same models as the last."""
        self.end_step()
        last = [model for model in self._last if not model.followed.closed]
        self._last = []
        if not last or any(model.followed.wants_next for model in last):
            self._listener.open(detailed=not last or any(model.wants_detail for model in last))

    def _count(self, model: EagerModel) -> Underway:
        """The parameters are still as the step found them."""
        if model not in self._underway:
            self._underway[model] = Underway(model.followed.count)
            model.followed.begin_step()
        return self._underway[model]

    def _tape_opens(self, original: Any, tape: Any) -> Any:
        if self._watching:
            if not self._open_tapes:
                self._begin_step()
            self._open_tapes += 1
        return original(tape)

    def _tape_closes(self, original: Any, tape: Any, *how: Any) -> Any:
        if self._watching:
            self._open_tapes = max(0, self._open_tapes - 1)
        return original(tape, *how)

    def _gradient(self, original: Any, tape: Any, target: Any, sources: Any, *more: Any, **named: Any) -> Any:
        if not self._watching:
            return original(tape, target, sources, *more, **named)
        outer, self._listener.scope = self._listener.scope, "gradient_tape/"
        try:
            gradients = original(tape, target, sources, *more, **named)
        finally:
            self._listener.scope = outer
        with self._context.own_work():
            pairs = zip(tf.nest.flatten(sources), tf.nest.flatten(gradients), strict=False)
            found = {id(handle_of(each)): (each, slope) for each, slope in pairs if hasattr(each, "assign")}
            if found and (model := self._known(found) or self._from_tape(tape, target, found)):
                step = self._count(model)
                step.losses = step.losses or tf.nest.flatten(target)
                step.gradients |= {key: getattr(slope, "values", slope) for key, (_, slope) in found.items()}
        return gradients

    def _from_tape(self, tape: Any, target: Any, sources: dict[int, tuple[Any, Any]]) -> EagerModel | None:
        for model, step in self._underway.items():
            if step.losses and step.losses[0] is target:  # a tape that is asked for one variable at a time
                self._by_handle |= dict.fromkeys(sources, model)
                return model
        frozen = self._owners.frozen()
        watched = {
            id(each.handle): each for each in tape.watched_variables() if id(each.handle) not in frozen
        }
        unused = {
            key: each
            for key, (each, slope) in sources.items()
            if slope is None and watched and key not in watched
        }
        used = {key: each for key, (each, _) in sources.items() if key not in unused}
        return self._follow(used | watched, sources, unused=unused)

    def _function_call(self, original: Any, atomic: Any, *inputs: Any) -> Any:
        if not self._watching:
            return original(atomic, *inputs)
        if self.validating:
            self.validating([each for each in inputs if each.dtype is not tf.resource])
            return original(atomic, *inputs)
        if counted := self._only_to_count(atomic, inputs):
            outputs = original(atomic, *inputs)
            counted.count += 1
            return outputs
        function = model = None
        with self._context.own_work():
            if not (function := self._functions.get(atomic.name)):
                function = self._functions[atomic.name] = Function.of(
                    atomic, inputs, self._variables_of(atomic, inputs)
                )
            model = self._before_call(function, inputs)
        try:
            outputs = original(atomic, *inputs)
        except BaseException:
            if model:
                model.followed.count = self._underway.pop(model).number  # that step was never made
            raise
        if function:
            self._listener.add("", inputs, outputs, function=function)
        if model:
            self._underway[model].returned = list(outputs or ())
        return outputs

    def _only_to_count(self, atomic: Any, inputs: tuple[Any, ...]) -> FollowedModel | None:
        """Most calls are one more whole step of the model that made the last, and are not kept."""
        function = self._functions.get(atomic.name)
        if not (function and function.differentiated and function.written) or self._listener.window:
            return None
        model = self._by_handle.get(id(inputs[function.differentiated[0]]))
        if not model or list(self._underway) != [model] or self._open_tapes or model.assigns:
            return None
        return None if model.followed.closed or model.followed.wants_next else model.followed

    def _before_call(self, function: Function, inputs: tuple[Any, ...]) -> EagerModel | None:
        """Gives the model whose step this call begins, if any."""
        trained = [id(inputs[place]) for place in function.differentiated or function.descended]
        model = self._known(trained)
        applies_gradients = model and not model.by_hand and not function.differentiated
        if not trained or applies_gradients or self._open_tapes:
            model = None
        else:
            if not self._underway or not model or model in self._underway or function.written:
                self._begin_step()
            if not model and (model := self._from_function(function, inputs, trained)):
                self._listener.close()
                self._listener.open(detailed=True)
            if model:
                self._count(model)
        if (window := self._listener.window) and self._underway:
            if window.detailed:
                window.variables |= self._variables_of(function.atomic, inputs)
            for handle in inputs:
                unknown = id(handle) not in self._by_handle and not window.knows(handle)
                if unknown and holds_a_variable(handle) and (window.detailed or is_small(handle)):
                    window.before[id(handle)] = read(handle)
        return model

    def _from_function(
        self, function: Function, inputs: tuple[Any, ...], trained: list[int]
    ) -> EagerModel | None:
        trainable = {id(inputs[place]) for place in function.trainable} - self._owners.frozen()
        variables = self._variables_of(function.atomic, inputs)
        chosen = {
            key: variables[key]
            for key in map(id, inputs)
            if key in variables and (key in trainable or key in trained)
        }
        model = self._follow(chosen, trained, by_hand=not function.differentiated)
        if model and function.loops:
            model.followed.notes.append(LOOP_INSIDE)
        return model

    def _variables_of(self, atomic: Any, inputs: tuple[Any, ...]) -> dict[int, Any]:
        """A function knows the variables that it has captured, and not those that it is passed."""
        handles = {id(each) for each in inputs if holds_a_variable(each)}
        found = {id(each.handle): each for each in atomic.graph.variables if id(each.handle) in handles}
        named = self._models.variables_in_scope() if handles - found.keys() else {}
        return found | {key: named[key][1] for key in named.keys() & handles - found.keys()}

    def _write(self, overwrites: bool, original: Any, variable: Any, *more: Any, **named: Any) -> Any:
        if not (self._watching and variable.trainable):
            return original(variable, *more, **named)
        key = id(variable.handle)
        model = self._known([key])
        if model and overwrites and model.is_overwritten(key):
            self.end_step()
            model.followed.close()
            model = None
        elif not model and not self._open_tapes and self._is_called_by_the_script():
            with self._context.own_work():
                model = self._by_hand(variable)
        if not (model and model.by_hand):
            return original(variable, *more, **named)
        with self._context.own_work(model.followed.notes):
            self._count(model)
        result = original(variable, *more, **named)
        if key == model.followed.parameters[-1]:
            self._begin_step()
        return result

    def _is_called_by_the_script(self) -> bool:
        """At once, or through Keras's own kind of variable. Not by a layer or an optimiser."""
        caller = next(frame for frame in stack(sys._getframe(3)) if "assign" not in frame.f_code.co_name)
        return bool(self._context.script.line(caller.f_code.co_filename, 1))

    def _by_hand(self, variable: Any) -> EagerModel | None:
        """With no tape, a loop shows itself when it comes round to the same variable again."""
        key = id(variable.handle)
        if key not in self._round:
            self._round[key] = variable, read(variable.handle).numpy()
            return None
        written, self._round = self._round, {}
        keys = list(written)[list(written).index(key) :]
        self.end_step()
        if model := self._follow({key: written[key][0] for key in keys}, keys, by_hand=True):
            model.followed.begin_step({key: written[key][1] for key in keys})
        return model

    @property
    def _watching(self) -> bool:
        return self._context.listening and bool(tf.executing_eagerly())

    def _known(self, keys: Iterable[int]) -> EagerModel | None:
        found = (self._by_handle.get(key) for key in keys)
        return next((model for model in found if model and not model.followed.closed), None)

    def _follow(
        self, parameters: dict[int, Any], trained: Iterable[int], by_hand: bool = False, unused: Any = None
    ) -> EagerModel | None:
        handles = {key: handle_of(each) for key, each in parameters.items()}
        followed = self._models.follow(
            parameters, lambda keys: {key: read(handles[key]).numpy() for key in keys}, unused or {}
        )
        if not followed:
            return None
        self._round = {}
        model = EagerModel(self._models, self._owners, followed, handles, by_hand)
        self._by_handle |= dict.fromkeys(trained, model)
        return model
