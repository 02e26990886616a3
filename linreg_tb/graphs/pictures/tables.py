"""What is written in a box, as one of Graphviz's HTML tables."""

import html
import re
from collections.abc import Sequence

from linreg_tb.core.wording import counted
from linreg_tb.graphs.diagram import Box
from linreg_tb.graphs.pictures.lines import Line
from linreg_tb.graphs.text import ems

# In the page, each is the default of the CSS variable `--graph-NAME`. Hue is never the only sign.
COLOURS = {
    "ink": "#1b1f24",
    "muted": "#5b6570",
    "wire": "#77818c",
    "value": "#005a9e",
    "gradient": "#a84300",
    "input-fill": "#eceff2",
    "variable-fill": "#d9f0e6",
    "forward-fill": "#e3f0fb",
    "block-fill": "#cfe3f7",
    "loss-fill": "#fdf3c9",
    "gradient-fill": "#fde8d7",
    "update-fill": "#ebe4f5",
    "op-fill": "#fafafa",
}
SMALL, TYPE, TITLE = 12, 14, 16  # in points, which are pixels in the page
MARK = "\ue000"  # starts the name of a slot for changing text. `escaped` takes it out of all other text.
_GAP = '<td width="7"></td>'
Cell = tuple[str, float]  # markup, and the room to keep for it in ems


def escaped(text: str) -> str:
    """Text that stays text in a Graphviz HTML label, where a backslash would start an escape."""
    printable = "".join(each if each.isprintable() else " " for each in text)
    return html.escape(printable).replace("\\", "\\\\")


def cell(text: str) -> Cell:
    return escaped(text), ems(text)


def styled(markup: str, colour: str, size: int = TYPE) -> str:
    return f'<font point-size="{size}" color="{COLOURS[colour]}">{markup}</font>' if markup else ""


def box_table(box: Box, shape: Cell, numbers: Sequence[tuple[Line, Cell]]) -> str:
    spare = "&#160;" * (len(re.findall("[₀-₉]", box.label)) // 4)  # a browser may find wider subscripts
    title = styled(f"<b>{escaped(box.label)}{spare}</b>", "ink", TITLE)
    is_layer = box.kind == "block" or (box.kind == "forward" and bool(box.name or box.parameters))
    rows = [styled(escaped(box.name), "muted", SMALL), title if is_layer else _beside(title, shape, "")]
    if box.outline:
        rows.append(_outline(box))
    if box.kind != "update":
        rows += [styled(escaped(note), "muted", SMALL) for note in box.notes]
    elif box.notes and not any("←" in line.lead for line, _ in numbers):  # those numbers spell the rule out
        rows.append(_table(_left_aligned(box.notes)))
    if is_layer:
        count = counted(box.parameters, "parameter") if box.parameters else ""
        symbol = styled(f"<b>{escaped(box.symbol)}</b>", "ink") if box.kind == "block" else ""
        rows.append(_beside(symbol, shape, styled(count, "muted", SMALL)))
    if numbers:
        rows.append(_table([_number_row(line, text) for line, text in numbers]))
    return _table([f"<td>{row}</td>" for row in rows if row])


def _beside(before: str, shape: Cell, after: str) -> str:
    align = "right" if after else "center"
    cells = [
        before and f'<td align="{"right" if shape[0] else "center"}">{before}</td>',
        shape[0] and _roomy(shape, "muted", "left" if before else align),
        after and f'<td align="left">{after}</td>',
    ]
    return _table([_GAP.join(filter(None, cells))]) if any(cells) else ""


def _number_row(line: Line, text: Cell) -> str:
    colour = "ink" if line.role == "update" else line.role
    lead, markup = escaped(line.lead), text[0]
    if line.role == "gradient":
        lead, markup = lead and f"<i>{lead}</i>", f"<i>{markup}</i>"
    return f'<td align="left">{styled(lead, colour)}</td>{_GAP}{_roomy((markup, text[1]), colour)}'


def _roomy(text: Cell, colour: str, align: str = "left") -> str:
    if not text[0].removeprefix("<i>").startswith(MARK):
        return f'<td align="{align}">{styled(text[0], colour)}</td>'
    return f'<td align="left" width="{round((text[1] + 0.3) * TYPE)}">{styled(text[0], colour)}</td>'


def _outline(box: Box) -> str:
    """The layers from top to bottom. A skip is a bracket from above the first that it passes, to its ⊕."""
    if not box.skips:
        return _table(_left_aligned(box.outline))
    parts, done = [], 0
    for start, end, label in box.skips:
        parts += [
            _passed(box.outline[done:start], ""),
            _passed(box.outline[start : end + 1], label, skip=True),
        ]
        done = end + 1
    parts.append(_passed(box.outline[done:], ""))
    return _table([row for part in parts for row in part])


def _passed(texts: Sequence[str], label: str, *, skip: bool = False) -> list[str]:
    rows = _left_aligned(texts)
    if not skip:
        return [f'<td colspan="4"></td>{row}' for row in rows]
    words = escaped(label or "skip").replace(" · ", "<br/>").replace(", stride", ",<br/>stride")
    size = f'width="14" height="{16 * len(rows) + 2}"'
    bracket = f'<td border="2" sides="TLB" color="{COLOURS["value"]}" {size}></td>'
    cells = [styled(words, "value", SMALL), "", _table([bracket, '<td height="5"></td>']), ""]
    beside = "".join(f'<td rowspan="{len(rows) + 1}" width="3" align="right">{each}</td>' for each in cells)
    return ['<td colspan="5" height="3"></td>', f'{beside}<td height="6"></td>', *rows]


def _left_aligned(texts: Sequence[str]) -> list[str]:
    return [f'<td align="left">{styled(escaped(text), "ink")}</td>' for text in texts]


def _table(rows: list[str]) -> str:
    body = "".join(f"<tr>{row}</tr>" for row in rows)
    return f'<table border="0" cellspacing="0" cellpadding="0">{body}</table>'
