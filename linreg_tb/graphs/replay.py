"""Run a step's ops again, apart from the program that they came from.

Every variable becomes an input and every write a result, so a replay changes nothing, and can be asked
for any tensor at any parameters.
"""

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np
from numpy.typing import NDArray

from linreg_tb.core.backend import tf
from linreg_tb.graphs.ops import Flow, Op, Tensor

# isort: split
from tensorflow.core.protobuf.config_pb2 import CallableOptions  # after the quiet import above

Feeds = Mapping[Op, Any]  # the value of a leaf, or one in place of any other op's first result
Edit = Callable[["Replay"], Any]  # makes what stands in a tensor's place, from `copy` and `unedited`

_FROM_A_SEED = {
    "RandomUniform": "StatelessRandomUniform",
    "RandomStandardNormal": "StatelessRandomNormal",
    "TruncatedNormal": "StatelessTruncatedNormal",
}
_CHECKS = ("CheckNumerics", "EnsureShape")
_OF_THE_SCRIPT = re.compile(r"PyFunc|Iterator|Queue|Lookup|Table|Summary|Print|Enter")
_ASSIGNMENTS = {"Assign": lambda old, new: new, "AssignAdd": tf.add, "AssignSub": tf.subtract}


class ReplayError(Exception):
    """The graph cannot be run apart from its program, or not on these values."""


class Replay:
    def __init__(
        self, flow: Flow, library: Any, precise: bool = False, edits: Mapping[Tensor, Edit] | None = None
    ) -> None:
        """`library` is the GraphDef's. With `precise`, float32 ops work in float64."""
        self.flow, self._precise, self._edits = flow, precise, dict(edits or {})
        self.graph = tf.Graph()
        self._copies: dict[Op, list[Any]] = {}
        self._edited: dict[Tensor, Any] = {}
        self._left: dict[tuple[Op, Op], Any] = {}  # what an op leaves in a variable
        self._calls: dict[tuple[Any, ...], Any] = {}
        self._branches: dict[Tensor, tuple[tuple[Tensor, bool], ...]] = {}
        self._last_writer: dict[Op, Op] = {}
        self._writer_before: dict[tuple[Op, Op], Op | None] = {}
        for op in flow.ops:
            for variable in self._held_by(op).values():
                self._writer_before[op, variable] = self._last_writer.get(variable)
                if op.written or op.inside:
                    self._last_writer[variable] = op
        with self.building():
            if any(value.HasField("func") for op in flow.ops for value in op.attrs.values()):
                functions = tf.compat.v1.GraphDef(library=library, versions=self.graph.graph_def_versions)
                tf.graph_util.import_graph_def(functions, name="")
            self._seed = tf.compat.v1.placeholder(tf.int64, ())
        # Handing such small ops to other threads, or optimising them, would cost more than it saves.
        config = tf.compat.v1.ConfigProto(device_count={"GPU": 0}, inter_op_parallelism_threads=-1)
        config.graph_options.rewrite_options.disable_meta_optimizer = True
        config.graph_options.optimizer_options.opt_level = tf.compat.v1.OptimizerOptions.L0
        self._session = tf.compat.v1.Session(graph=self.graph, config=config)

    def __call__(self, fetches: Sequence[Any], feeds: Feeds, seed: int = 0) -> list[NDArray[Any]]:
        """`fetches` are tensors of the flow, or of `graph`. Random ops draw from `seed`."""
        key = (tuple(each if isinstance(each, Tensor) else id(each) for each in fetches), tuple(feeds))
        if key not in self._calls:
            self._calls[key] = self._prepare(fetches, list(feeds))
        call, dtypes = self._calls[key]
        try:
            values = (np.asarray(value, dtype) for value, dtype in zip(feeds.values(), dtypes, strict=True))
            return [np.asarray(each) for each in call(np.asarray(seed, np.int64), *values)]
        except tf.errors.OpError as error:
            raise ReplayError(error.message.split("\n")[0]) from error

    @contextmanager
    def building(self) -> Iterator[None]:
        """Inside, TensorFlow's functions add ops to `graph`."""
        try:
            with self.graph.as_default():
                yield
        except (ValueError, TypeError, LookupError, StopIteration, tf.errors.OpError) as error:
            raise ReplayError(str(error).split("\n")[0]) from error

    def copy(self, tensor: Tensor) -> Any:
        """What stands for a tensor of the flow in `graph`."""
        if tensor not in self._edits:
            return self.unedited(tensor)
        if tensor not in self._edited:
            with self.building():
                self._edited[tensor] = self._edits[tensor](self)
        return self._edited[tensor]

    def unedited(self, tensor: Tensor) -> Any:
        waiting = [] if tensor.op in self._copies else [tensor.op]
        while waiting:  # with no recursion: a chain may be 100,000 ops long
            op = waiting[-1]
            needed = [each.op for each in op.inputs if each not in self._edits]
            needed += filter(None, (self._writer_before.get((op, source)) for source in op.sources))
            if missing := [each for each in needed if each not in self._copies]:
                waiting += missing
            elif waiting.pop() not in self._copies:
                with self.building():
                    self._copies[op] = self._made(op)
        return self._copies[tensor.op][tensor.port]

    def gradients(self, of: Tensor, by: Sequence[Tensor]) -> list[Any]:
        """Differentiated anew, whatever the program did. Zero where there is no dependence."""
        result, causes = self.copy(of), [self.copy(each) for each in by]
        with self.building():
            found = tf.gradients(result, causes, unconnected_gradients="zero")
            return [tf.convert_to_tensor(each) for each in found]

    def after_step(self) -> dict[Op, Any]:
        """What each variable that the step writes holds afterwards."""
        for writer in self._last_writer.values():
            self.unedited(Tensor(writer))
        return {variable: self._left[writer, variable] for variable, writer in self._last_writer.items()}

    def _prepare(self, fetches: Sequence[Any], fed: list[Op]) -> tuple[Any, list[Any]]:
        feeds = [self.unedited(Tensor(op)) for op in fed]
        wanted = [self.copy(each) if isinstance(each, Tensor) else each for each in fetches]
        with self.building():
            ends = [tf.identity(each) for each in wanted]  # what is fed cannot be fetched as well
            options = CallableOptions(
                feed=[each.name for each in (self._seed, *feeds)], fetch=[each.name for each in ends]
            )
            call = self._session._make_callable_from_options(options)
        call.kept = wanted  # so that no other tensor takes an id that is in the key
        return call, [each.dtype.as_numpy_dtype for each in feeds]

    def _made(self, op: Op) -> list[Any]:
        if op.is_leaf:  # an input's shape is left open, so that any number of rows may be tried
            shape = Tensor(op).shape if op.type == "Variable" else None
            return [tf.compat.v1.placeholder(self._widened(op.dtypes[0]), shape)]
        if op.type == "Const":
            constant = self._op("Const", [], op.public_attrs)[0]
            return [tf.cast(constant, self._widened(constant.dtype))]
        if _OF_THE_SCRIPT.search(op.type):
            raise ReplayError(f"its {op.type} op cannot run apart from the script")
        inputs, attrs = [self.copy(each) for each in op.inputs], op.public_attrs
        if op.type in _CHECKS:
            return inputs
        if op.type.endswith("Switch"):  # TensorFlow 1's condition: both branches run, and one is chosen
            return [inputs[0], inputs[0]]
        if op.type.endswith("Merge"):
            place, (test, taken) = next(
                (at, self._branch(each)[-1]) for at, each in enumerate(op.inputs) if self._branch(each)
            )
            return [
                tf.where(tf.equal(self.copy(test), taken), inputs[place], inputs[1 - place]),
                tf.constant(0),
            ]
        if op.type in _FROM_A_SEED:
            seed = tf.stack([self._seed, self.flow.ops.index(op)])
            make = getattr(tf.raw_ops, _FROM_A_SEED[op.type])
            return [make(shape=inputs[0], seed=seed, dtype=self._widened(op.dtypes[0]))]
        for key, value in attrs.items():
            if self._precise and value.type == tf.float32.as_datatype_enum:
                attrs[key] = tf.compat.v1.AttrValue(type=tf.float64.as_datatype_enum)
        held = self._held_by(op)
        return self._with_variables(op, inputs, attrs, held) if held else self._op(op.type, inputs, attrs)

    def _with_variables(self, op: Op, inputs: list[Any], attrs: Any, held: dict[int, Op]) -> list[Any]:
        for place, variable in held.items():
            if writer := self._writer_before.get((op, variable)):
                inputs[place] = self._left[writer, variable]
        if assign := _ASSIGNMENTS.get(op.type.removesuffix("VariableOp")):
            self._left[op, held[0]] = tf.identity(assign(*inputs))
            return [self._left[op, held[0]]]
        if op.type == "ResourceGather":  # unlike the op on a variable, this can be differentiated here
            return [tf.gather(*inputs, batch_dims=attrs["batch_dims"].i)]
        # Any other op works on scratch variables, which are filled before it and read after it.
        values, filled = dict(enumerate(inputs)), []
        for place in held:
            name = self.graph.unique_name("scratch")
            inputs[place] = tf.raw_ops.VarHandleOp(dtype=values[place].dtype, shape=None, shared_name=name)
            filled.append(tf.raw_ops.AssignVariableOp(resource=inputs[place], value=values[place]))
        kind = op.type if op.inside or op.type.startswith(("Resource", "Variable")) else f"Resource{op.type}"
        if kind != op.type and "Scatter" in kind:  # TensorFlow 1's own variables have ops of their own
            attrs = {"dtype": attrs["T"], "Tindices": attrs["Tindices"]}
        with tf.control_dependencies(filled):
            made = self.graph.create_op(kind, inputs, attrs=attrs)
        with tf.control_dependencies([made]):
            for place, variable in held.items():
                dtype = values[place].dtype
                self._left[op, variable] = tf.raw_ops.ReadVariableOp(resource=inputs[place], dtype=dtype)
        return [self._left[op, held[0]]] if op.written else list(made.outputs)

    def _branch(self, tensor: Tensor) -> tuple[tuple[Tensor, bool], ...]:
        """The tests of the conditions that it lies in, each with the outcome that leads to it."""
        if not self._branches:
            for op in self.flow.ops:
                within = max((self._branches.get(each, ()) for each in op.inputs), key=len, default=())
                for port in range(len(op.dtypes)):
                    own = ((op.inputs[1], bool(port)),) if op.type.endswith("Switch") else ()
                    self._branches[Tensor(op, port)] = (
                        within[:-1] if op.type.endswith("Merge") else within + own
                    )
        return self._branches[tensor]

    def _held_by(self, op: Op) -> dict[int, Op]:
        """By their places among its inputs, the variables that an op takes as such, and not as values."""
        variables = {place: each for place, each in enumerate(op.sources) if each.type == "Variable"}
        if op.type.endswith("Switch"):
            return {}
        if op.inside or not variables:
            return variables
        arguments = self.graph.op_def_for_type(op.type).input_arg
        taken = [each.is_ref or each.type == tf.resource.as_datatype_enum for each in arguments]
        return {place: each for place, each in variables.items() if place < len(taken) and taken[place]}

    def _op(self, kind: str, inputs: list[Any], attrs: Any) -> list[Any]:
        return list(self.graph.create_op(kind, inputs, attrs=attrs).outputs) or [tf.constant(0)]

    def _widened(self, dtype: Any) -> Any:
        return tf.float64 if self._precise and dtype.base_dtype == tf.float32 else dtype.base_dtype
