"""Large models fold as their papers draw them. The models here are small ones of the same build."""

from functools import cache
from xml.etree import ElementTree

import pytest

from linreg_tb.core.backend import tf
from linreg_tb.graphs import draw
from linreg_tb.graphs.boxes.display import fitted
from linreg_tb.graphs.capture import capture
from linreg_tb.graphs.diagram import Skip
from linreg_tb.graphs.pictures.levels import level
from linreg_tb.graphs.simplify import simplify

keras, layers = tf.keras, tf.keras.layers


@cache
def resnet():
    start = keras.Input((8, 8, 1))
    h = layers.Conv2D(2, 3, padding="same")(start)
    for filters, count in [(4, 3), (6, 4)]:
        for block in range(count):
            stride = 1 if block else 2
            skip = h if block else layers.Conv2D(filters, 1, stride)(h)
            h = layers.ReLU()(layers.BatchNormalization()(layers.Conv2D(2, 1, stride)(h)))
            h = layers.ReLU()(layers.Add()([skip, layers.Conv2D(filters, 3, padding="same")(h)]))
    model = keras.Model(start, layers.Dense(3, "softmax")(layers.GlobalAveragePooling2D()(h)))
    return model, simplify(capture(model))


@cache
def transformer():
    start = keras.Input((5,), dtype="int32")
    h = layers.Embedding(20, 4)(start)
    for _ in range(3):
        h = layers.LayerNormalization()(h + layers.MultiHeadAttention(2, 2)(h, h, use_causal_mask=True))
        h = layers.LayerNormalization()(h + layers.Dense(4)(layers.Dense(8, "gelu")(h)))
    model = keras.Model(start, layers.Dense(2)(layers.GlobalAveragePooling1D()(h)))
    return model, simplify(capture(model))


def outermost(diagram):
    return [diagram.boxes[each] for each in diagram.children(None)]


def test_residual_blocks_fold_and_show_their_skips():
    diagram = resnet()[1].diagram
    blocks = [box for box in outermost(diagram) if box.kind == "block"]
    assert [box.label.removeprefix("residual block") for box in blocks] == ["", " × 2", "", " × 3"]
    assert blocks[1].outline == ("conv 1×1, 2 · batchnorm · relu", "conv 3×3, 4", "⊕ add · relu")
    assert [box.skips for box in blocks[:2]] == [(Skip(0, 2, "conv 1×1, 4, stride 2"),), (Skip(0, 2),)]

    inside = level(diagram, diagram.children(diagram.boxes.index(blocks[1]))[0])
    entering = [diagram.boxes[link.target.number].label for link in inside.links if link.source.kind == "tag"]
    assert ["conv(" in each for each in entering] == [True, False], "the input goes to a layer, and past it"


def test_resnet_50_is_its_stem_two_boxes_a_stage_and_its_head():
    model = keras.applications.ResNet50(weights=None)
    boxes = outermost(simplify(capture(model)).diagram)
    counts = [box.label.removeprefix("residual block") for box in boxes if box.kind == "block"]
    assert counts == ["", " × 2", "", " × 3", "", " × 5", "", " × 2"]
    assert (len(boxes), sum(box.parameters for box in boxes)) == (17, model.count_params())


def test_a_transformer_is_one_block_with_two_skips():
    (stack,) = (box for box in outermost(transformer()[1].diagram) if box.kind == "block")
    assert stack.label == "transformer block × 3"
    assert stack.outline == (
        "attention",
        "⊕ add",
        "layernorm",
        "dense 8 · gelu",
        "dense 4",
        "⊕ add",
        "layernorm",
    )
    assert stack.skips == (Skip(0, 1), Skip(3, 5))


def test_repeats_are_found_where_nothing_names_them():
    weights = [tf.Variable(tf.ones((3, 3))) for _ in range(24)]

    def deep(x):
        for first, second in zip(weights[::2], weights[1::2], strict=True):
            x = x + tf.tanh(x @ first) @ second
        return x

    diagram = simplify(capture(tf.function(deep, autograph=False), tf.TensorSpec((None, 3)))).diagram
    assert [(box.label, box.parameters) for box in outermost(diagram)] == [
        ("x", 0),
        ("residual block × 12", 216),
    ]


def test_layers_side_by_side_are_no_stack():
    start = keras.Input((3,))
    model = keras.Model(start, [layers.Dense(2, "relu")(start) for _ in range(12)])
    assert not [box.label for box in simplify(capture(model)).diagram.boxes if "×" in box.label]


def test_a_random_seed_is_no_parameter():
    model = keras.Sequential(
        [keras.Input((4, 2)), layers.Dense(3), layers.SpatialDropout1D(0.5), layers.Dense(1)]
    )
    diagram = simplify(capture(lambda X: model(X, training=True), tf.TensorSpec((None, 4, 2)))).diagram
    assert sum(box.parameters for box in outermost(diagram)) == model.count_params()


def test_blocks_that_grow_wider_are_still_repeats():
    start = h = keras.Input((3,))
    for _ in range(5):
        h = layers.Concatenate()([h, layers.Dense(2)(layers.Dense(4)(layers.LayerNormalization()(h)))])
    (_, stack) = outermost(simplify(capture(keras.Model(start, h))).diagram)
    assert (stack.label, stack.outline) == ("branches × 5", ("layernorm", "dense 4", "dense 2", "concat"))


@pytest.mark.parametrize("build", [resnet, transformer])
def test_every_view_has_the_same_few_boxes_and_every_parameter(build):
    model, legible = build()
    boxes = outermost(legible.diagram)
    assert sum(box.parameters for box in boxes) == model.count_params()

    names = [node.name.split("/") for node in tf.compat.v1.GraphDef.FromString(legible.display).node]
    assert len({name[0] for name in names}) == len(boxes) <= 10
    assert not {scope for name in names for scope in name[:-1] if fitted(scope) != scope}, "it would be cut"
    svg = ElementTree.fromstring(draw.render(legible.diagram, "svg"))
    assert {box.label for box in boxes} <= {(each.text or "").strip() for each in svg.iter()}
    assert float(svg.get("width").removesuffix("pt")) < 1_700, "it is broken into rows that fit a slide"
