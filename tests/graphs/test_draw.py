import itertools
import json
import re
import subprocess
import sys
from dataclasses import asdict
from xml.etree import ElementTree

import numpy as np
import pytest

from linreg_tb.core.backend import tf
from linreg_tb.core.errors import InputError
from linreg_tb.graphs import draw
from linreg_tb.graphs.diagram import Box, Diagram, Node, Skip, Wire
from linreg_tb.graphs.evaluate import Evaluator
from linreg_tb.graphs.panel import panel
from linreg_tb.graphs.text import ems, number_text


def elements(svg, tag):
    return list(ElementTree.fromstring(svg).iter(f"{{http://www.w3.org/2000/svg}}{tag}"))


def texts(svg):
    return [each.text for each in elements(svg, "text")]


def test_a_diagram_survives_json(plain):
    assert Diagram.from_json(json.loads(json.dumps(asdict(plain.diagram)))) == plain.diagram


def test_every_format(plain, feeds):
    numbers = Evaluator(plain)(feeds)
    shown = texts(draw.render(plain.diagram, "svg", numbers, "step 1"))
    assert {"ŷ = Xw + b", "step 1", "0.125 − 0.01·(−0.4583) = 0.1296"} <= set(shown)
    assert draw.render(plain.diagram, "png", numbers).startswith(b"\x89PNG")
    assert draw.render(plain.diagram, "dot").startswith(b"digraph")
    assert "w ← w − lr·∂L/∂w" in texts(draw.render(plain.diagram, "svg"))
    assert "StatefulPartitionedCall" in texts(draw.render_raw(plain.raw, "svg"))
    assert "ŷ = Xw + b" in draw.pbtxt(plain.display)


def test_the_panel_has_a_slot_and_room_for_every_step(regression, feeds):
    legible = regression(reduce=tf.reduce_sum, l2=0.001, stateful=True)
    evaluate = Evaluator(legible)
    short_batch = feeds | {"X": feeds["X"][:1], "y": feeds["y"][:1], "w": [float("nan"), -1.234e-30]}
    shown = panel(legible.diagram, [evaluate(feeds, feeds), evaluate(short_batch, None), {}])
    svg = shown["levels"][""][0]
    slots = [
        (each, shown["slots"][int(each.get("data-slot"))])
        for each in elements(svg, "text")
        if each.get("data-slot")
    ]
    assert {"[NaN, −1.23e−30]", "[1×2]"} <= {column[1] for _, column in slots}
    width = float(ElementTree.fromstring(svg).get("width"))
    assert all(
        float(each.get("x")) + 14 * ems(text) < width + 20 for each, column in slots for text in column
    )
    assert "var(--graph-gradient," in svg


def test_a_panel_without_numbers(plain):
    assert "w ← w − lr·∂L/∂w" in texts(panel(plain.diagram, [])["levels"][""][0])


def test_a_diagram_of_format_1_still_draws():
    kinds = {"w": "variable", "L = w²": "loss", "∇L": "gradient", "w ← w − lr·∇L": "update"}
    stored = {
        "boxes": [dict(label=label, kind=kind, symbol=label[0], shape="") for label, kind in kinds.items()],
        "wires": [
            dict(source=s, target=t, shape="", faint=False) for s, t in [(0, 1), (0, 2), (2, 3), (0, 3)]
        ],
        "rules": [["w", "w ← w − lr·∂L/∂w"]],
    }
    diagram = Diagram.from_json(stored)
    assert {(wire.source, wire.target) for wire in diagram.wires} == {(0, 1), (1, 2), (2, 3)}
    assert {*kinds, "w ← w − lr·∂L/∂w"} <= set(texts(draw.render(diagram, "svg")))


MARKUP = ["<script>go()</script>", '"><a onclick="go()">', "a&amp;b", r"a\N\n", "]; 0 -> 0 [", "#005a9e"]


@pytest.mark.parametrize("name", MARKUP)
def test_names_stay_text_wherever_they_stand(name):
    op = Node(name, name, (), (0,))
    boxes = (
        Box(name, "input", name),
        Box(name, "forward", name, name=name, notes=(name,), parent=2, nodes=(op,)),
        Box(name, "block", name, outline=(name, "add"), skips=(Skip(0, 1, name),)),
    )
    diagram = Diagram(boxes, (Wire(0, 1),))
    levels = {opened: svgs[0] for opened, svgs in panel(diagram, [])["levels"].items()}
    pictures = levels | {"export": draw.render(diagram, "svg", caption=name)}
    counts = {which: texts(svg).count(name) for which, svg in pictures.items()}
    assert counts == {"": 5, "2": 4, "1": 3, "export": 6}
    for part in (each for svg in pictures.values() for each in ElementTree.fromstring(svg).iter()):
        assert part.tag.partition("}")[2] in {"svg", "g", "title", "path", "polygon", "polyline", "text"}
        assert not [key for key in part.attrib if key.startswith("on")]


def test_a_skip_between_rows_goes_from_box_to_box_and_through_none():
    boxes = tuple(Box(f"h{place} = {'wide ' * 8}", "forward", f"h{place}") for place in range(14))
    wires = (*(Wire(place, place + 1) for place in range(13)), Wire(1, 12))
    groups = elements(draw.render(Diagram(boxes, wires), "svg"), "g")

    def corners(title):
        (path,) = (each[1] for each in groups if each[0].text == title)
        return np.array(re.findall(r"(-?[\d.]+),(-?[\d.]+)", path.get("d")), float)

    skip, outlines = corners("box1->box12"), [corners(f"box{place}") for place in range(14)]
    assert skip[0] == pytest.approx([outlines[1][:, 0].mean(), outlines[1][:, 1].max()], abs=25)
    assert skip[-1] == pytest.approx([outlines[12][:, 0].mean(), outlines[12][:, 1].min()], abs=25)
    along = np.concatenate([np.linspace(start, end, 50) for start, end in itertools.pairwise(skip)])
    for outline in outlines:
        assert not ((along > outline.min(0) + 1) & (along < outline.max(0) - 1)).all(1).any()


def test_refusals(plain, monkeypatch):
    with pytest.raises(InputError, match="picture format"):
        draw.render(plain.diagram, "bmp")
    with pytest.raises(InputError, match="damaged"):
        draw.pbtxt(plain.raw[:-3])
    monkeypatch.setattr(draw, "MOST_RAW_NODES", 5)
    with pytest.raises(InputError, match="pbtxt"):
        draw.render_raw(plain.raw, "svg")
    assert draw.render_raw(plain.raw, "dot")


@pytest.mark.parametrize(
    ("number", "text"),
    [(-0.0, "0"), (1234.5678, "1235"), (-1e-7, "−1e−7"), (2.5e20, "2.5e20"), ("-inf", "−∞")],
)
def test_number_text(number, text):
    assert number_text(number, 3) == text


def test_drawing_imports_no_tensorflow():
    code = "import sys, linreg_tb.graphs.panel; sys.exit('tensorflow' in sys.modules)"
    subprocess.run([sys.executable, "-c", code], check=True)
