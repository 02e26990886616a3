"""Let scripts that were written for TensorFlow 1 or Keras 2 run. Only what would crash is changed."""

import ast
import re
from collections.abc import Iterator
from contextlib import ExitStack
from numbers import Real
from types import ModuleType
from typing import Any

from linreg_tb.core.patching import wrapped

_OF_SESSIONS = {"Session", "InteractiveSession", "placeholder", "global_variables_initializer"}
# Keras 2 had modules such as keras.layers.core and keras.utils.np_utils, whose names now stand one level up.
_OLD_MODULE = re.compile(r"((?:tensorflow\.)?keras\.(?:layers|utils))\.(?!experimental|legacy|bounding)\w+")


class Adapter:
    def __init__(self, tree: ast.AST) -> None:
        self._used = set(_tensorflow_names(tree))
        self._wants_np_utils = any(
            isinstance(node, ast.alias) and node.name == "np_utils" for node in ast.walk(tree)
        )
        self.made: dict[str, None] = {}  # what was adapted, in words, in order
        self.tensorflow: ModuleType | None = None  # what the script gets for `import tensorflow`, if not that

    def hook(self, hooks: ExitStack) -> None:
        import keras
        import tensorflow as tf

        old = {
            path[: _known(tf, path) + 1]
            for path in self._used
            if _known(tf, path) < _known(tf.compat.v1, path)
        }
        if any(path[0] in _OF_SESSIONS for path in old):
            tf.compat.v1.disable_v2_behavior()
            self.tensorflow = tf.compat.v1
            self.made["tensorflow stands for tf.compat.v1, with TensorFlow 2's behaviour off"] = None
        else:
            for *parents, name in sorted(old):
                setattr(_at(tf, parents), name, _at(tf.compat.v1, [*parents, name]))
                self.made[f"tf.{'.'.join([*parents, name])} is taken from tf.compat.v1"] = None
        if self._wants_np_utils:
            keras.utils.np_utils = keras.utils
            self.made["keras.utils.np_utils stands for keras.utils"] = None
        hooks.enter_context(wrapped(keras.optimizers.Optimizer, "__init__", self._with_old_rate))
        for method in ("fit", "predict", "evaluate", "train_on_batch", "predict_on_batch"):
            hooks.enter_context(wrapped(keras.Model, method, self._with_lists))

    def module_for(self, name: str) -> str:
        """What the script imports from, where it says `from name import …`."""
        if old := _OLD_MODULE.fullmatch(name):
            self.made[f"{name} stands for {old[1]}"] = None
        return old[1] if old else name

    def _with_old_rate(self, original: Any, *arguments: Any, **named: Any) -> Any:
        if "lr" in named:
            named["learning_rate"] = named.pop("lr")
            self.made["lr= stands for learning_rate="] = None
        return original(*arguments, **named)

    def _with_lists(self, original: Any, model: Any, *arguments: Any, **named: Any) -> Any:
        named |= {key: self._as_array(named[key]) for key in ("x", "y") if key in named}
        if isinstance(named.get("validation_data"), tuple | list):
            named["validation_data"] = tuple(map(self._as_array, named["validation_data"]))
        return original(model, *map(self._as_array, arguments[:2]), *arguments[2:], **named)

    def _as_array(self, data: Any) -> Any:
        import numpy as np

        first = data
        while isinstance(first, list | tuple) and first:
            first = first[0]
        if first is data or not isinstance(first, Real):
            return data
        self.made["lists of numbers are given to Keras as arrays"] = None
        return np.array(data)


def _tensorflow_names(tree: ast.AST) -> Iterator[tuple[str, ...]]:
    """Each `tf.a.b` in the script, as ("a", "b")."""
    aliases = {
        alias.asname or "tensorflow"
        for node in ast.walk(tree)
        if isinstance(node, ast.Import)
        for alias in node.names
        if alias.name == "tensorflow"
    }
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module == "tensorflow":
            yield from ((alias.name,) for alias in node.names)
        path: list[str] = []
        while isinstance(node, ast.Attribute):
            path, node = [node.attr, *path], node.value
        if path and isinstance(node, ast.Name) and node.id in aliases:
            yield tuple(path)


def _known(module: Any, path: tuple[str, ...]) -> int:
    """How many parts of the path exist."""
    for count, name in enumerate(path):
        try:
            module = getattr(module, name)
        except (AttributeError, ImportError):
            return count
    return len(path)


def _at(module: Any, path: list[str]) -> Any:
    return _at(getattr(module, path[0]), path[1:]) if path else module
