"""The legible graph is the traced one: no op and no dependency is lost or invented.

The oracle reads the stored GraphDefs, and shares no code with the simplifier.
"""

import graphlib

from hypothesis import given, settings
from hypothesis import strategies as st

from linreg_tb.core.backend import tf
from linreg_tb.graphs.boxes.display import STAND_IN
from linreg_tb.graphs.capture import capture
from linreg_tb.graphs.simplify import simplify

# isort: split
from tensorflow.python.framework.function_def_to_graph import function_def_to_graph_def

GraphDef = tf.compat.v1.GraphDef


def raw_dependencies(raw):
    """Each computing op's name, with those of the computing ops that it reads, in order."""
    functions = {each.signature.name: each for each in raw.library.function}
    nodes, forwards = {}, {}

    def tensor(prefix, name):
        node, _, port = name.partition(":")
        return prefix + node, int(port or 0)

    def add(graph_def, prefix, skipped=()):
        for node in (each for each in graph_def.node if each.name not in skipped):
            name = prefix + node.name
            inputs = [tensor(prefix, each) for each in node.input if not each.startswith("^")]
            if node.op.endswith("PartitionedCall"):
                function = functions[node.attr["f"].func.name]
                body, flat = function_def_to_graph_def(function)
                arguments = [each.name for each in function.signature.input_arg]
                forwards.update(zip([(f"{name}/{each}", 0) for each in arguments], inputs, strict=True))
                for port, result in enumerate(function.signature.output_arg):
                    forwards[name, port] = tensor(f"{name}/", flat[function.ret[result.name]])
                add(body, f"{name}/", arguments)
            elif node.op in ("Identity", "IdentityN", "ReadVariableOp", "NoOp"):
                forwards.update({(name, port): each for port, each in enumerate(inputs)})
            else:
                nodes[name] = inputs

    def source(each):
        while each in forwards:
            each = forwards[each]
        return each

    add(raw, "")
    return {name: [source(each) for each in inputs] for name, inputs in nodes.items()}


def check(legible, *, whole=True):
    expected = raw_dependencies(GraphDef.FromString(legible.raw))
    nodes = {node.name: node for node in GraphDef.FromString(legible.display).node}
    traced_as = {name: node.attr["traced_as"].s.decode() for name, node in nodes.items()}
    shown = {name: node for name, node in nodes.items() if node.op != STAND_IN}
    by_traced_name = {traced_as[name]: node for name, node in shown.items()}
    assert len(by_traced_name) == len(shown), "an op is shown twice"
    if whole:  # only an input or a variable that nothing reads may be left out
        types = {node.name: node.op for node in GraphDef.FromString(legible.raw).node}
        assert all(types.get(name) == "Placeholder" for name in expected.keys() - by_traced_name.keys())

    for name, node in shown.items():
        found = []
        for each in node.input:
            source, _, port = each.partition(":")
            real = by_traced_name[traced_as[source]]
            # A read after a write is shown as reading the write.
            found.append(
                (traced_as[real.input[0] if real.op.startswith("Assign") else source], int(port or 0))
            )
        assert found == expected[traced_as[name]]

    sorter = graphlib.TopologicalSorter()
    for name, node in nodes.items():
        box = name.partition("/")[0]
        sorter.add(box, *({each.partition("/")[0] for each in node.input} - {box}))
    sorter.prepare()  # raises on a cycle


def test_regression_keeps_every_op_and_dependency(regression):
    for legible in (regression(), regression(reduce=tf.reduce_sum, l2=0.001, stateful=True)):
        has_set_up = b"SaveV2" in legible.raw
        check(legible, whole=not has_set_up)
        assert b"SaveV2" not in legible.display
        assert b"Initializer" not in legible.display


OPERATIONS = [
    tf.add,
    tf.subtract,
    tf.multiply,
    tf.matmul,
    lambda a, b: tf.tanh(a),
    lambda a, b: tf.identity(a),
    lambda a, b: tf.reshape(a, tf.shape(b)),
    lambda a, b: tf.cast(tf.cast(a, tf.float64), tf.float32),
    lambda a, b: a * tf.reduce_mean(b),
    lambda a, b: tf.stack(tf.unstack(a, 2)[::-1]),
    lambda a, b: tf.function(lambda a, b: a * b + 1, autograph=False)(a, b),
]
PROGRAMS = st.lists(
    st.tuples(st.sampled_from(OPERATIONS), st.integers(0, 5), st.integers(0, 40)), min_size=1, max_size=25
)


@settings(max_examples=25, derandomize=True, deadline=None, database=None)
@given(PROGRAMS, st.booleans(), st.sampled_from([2, None]))
def test_random_graphs_keep_every_op_and_dependency(program, trains, rows):
    variables = [tf.Variable(tf.eye(2)), tf.Variable(tf.eye(2))]

    def step(x, y):
        with tf.GradientTape() as tape:
            values = [x, y, *(each.read_value() for each in variables), tf.eye(2)]
            for operation, back, other in program:
                values.append(operation(values[-1 - back % len(values)], values[other % len(values)]))
            loss = tf.reduce_sum(values[-1])
        for variable, gradient in zip(variables, tape.gradient(loss, variables), strict=True):
            if trains and gradient is not None:
                variable.assign_sub(0.1 * gradient)
        return loss, values[len(values) // 2]

    check(simplify(capture(tf.function(step, autograph=False), *[tf.TensorSpec((rows, 2))] * 2)))


def test_a_long_chain_is_folded_and_needs_no_recursion():
    def chain(x):
        for _ in range(600):
            x = tf.tanh(x * 1.5)
        return x

    legible = simplify(capture(tf.function(chain, autograph=False), tf.TensorSpec((3,))))
    check(legible)
    assert len(legible.diagram.children(None)) <= 13


def test_many_variables_are_folded_with_their_steps():
    scales = [tf.Variable(1.0) for _ in range(60)]

    def chain(x):
        for scale in scales:
            x = x * scale + x
        return x

    legible = simplify(capture(tf.function(chain, autograph=False), tf.TensorSpec((3,))))
    check(legible)
    assert len(legible.diagram.children(None)) <= 13


def test_loops_and_conditions_open_to_their_ops():
    def wander(x):
        for _ in tf.range(5):
            x = tf.tanh(x)
        if tf.reduce_sum(x) > 0:
            x = tf.exp(x)
        return x

    legible = simplify(capture(wander, [1.0, 2.0]))
    names = [node.name for node in GraphDef.FromString(legible.display).node]
    assert "h₁ = while(x)/body/Tanh" in names
    assert any(name.endswith("/then_branch/Exp") for name in names)
