"""The models that a script trains, and what it calls their variables."""

import re
from typing import Any

from linreg_tb.core.backend import tf
from linreg_tb.core.limits import MAX_WATCHED_MODELS
from linreg_tb.graphs.capture import given_name
from linreg_tb.graphs.differentiation import handle_of
from linreg_tb.watching.context import Context, add_once
from linreg_tb.watching.followed import FollowedModel, Read
from linreg_tb.watching.replaying.sightings import Sightings


class Models:
    def __init__(self, context: Context) -> None:
        self.context = context
        self.followed: list[FollowedModel] = []
        self.keras_arrays: list[Any] = []  # that `fit` is training on just now

    def follow(self, parameters: dict[Any, Any], read: Read, unused: dict[Any, Any]) -> FollowedModel | None:
        """`parameters` are variables, by the keys that `read` takes."""
        context = self.context
        if context.only and not parameters.keys() & {id(handle_of(each)) for each in context.only.weights}:
            return None
        if len(self.followed) >= MAX_WATCHED_MODELS:
            add_once(context.notes, f"Only the first {MAX_WATCHED_MODELS} models were followed.")
            return None
        names: dict[Any, str] = {}
        for key, name in self.names_of(parameters).items():
            choices = [name] if name else []
            choices += [f"{name or 'θ'}{number}" for number in range(1, len(parameters) + 1)]
            names[key] = next(each for each in choices if each not in names.values())
        unused_names = list(self.names_of(unused).values())
        sightings = Sightings(names, list(names), context.script.scope(), unused_names, self.keras_arrays)
        self.followed.append(FollowedModel(context, sightings, read))
        return self.followed[-1]

    def names_of(self, variables: dict[Any, Any]) -> dict[Any, str]:
        """The name that each was given; or else what the script's code calls it."""
        in_python = {key: name for key, (name, _) in self.variables_in_scope().items()} if variables else {}
        return {
            key: _own_name(each) or in_python.get(id(handle_of(each)), "") for key, each in variables.items()
        }

    def variables_in_scope(self) -> dict[int, tuple[str, Any]]:
        """With their plainest names, by the ids of their handles."""
        named = [(name, each) for name, each in self.context.script.scope() if _is_variable(each)]
        return {id(handle_of(each)): (name, each) for name, each in named[::-1]}


def _is_variable(thing: Any) -> bool:
    """TensorFlow's, or Keras's."""
    return isinstance(thing, tf.Variable) or (type(thing).__name__ == "Variable" and hasattr(thing, "path"))


def _own_name(variable: Any) -> str:
    name = given_name(variable.value if hasattr(variable, "path") else variable)  # Keras wraps its own
    return re.sub(r"^(sequential|functional)(_\d+)?/", "", name)
