"""Explain the exception that ended a script, where it comes of shapes, labels or gradients."""

import dis
import re
import traceback
from collections.abc import Callable, Iterator
from types import FrameType
from typing import Any

from linreg_tb.core.finding import Finding

Shape = tuple[int | None, ...]
Named = tuple[str, Shape, int | None]  # an array's name, its shape, and the line that last set it
ScriptLine = Callable[[str, int], int | None]

_OF_SHAPES = re.compile(r"shape|dimension|size-incompatible|broadcast|same rank|cardinality", re.IGNORECASE)
_SIZE = r"(?:\d+|None|\?|-1)"
_SHAPE = re.compile(rf"(?<![\w\]])[(\[]({_SIZE}(?:, ?{_SIZE})*),?[)\]]")
_SIZES = re.compile(r"' sizes: (\d+)|axis -?\d+ of input shape to have value (\d+)")
_AXES = re.compile(r"expected (?:min_)?ndim=(\d+), found ndim")
_BAD_LABEL = re.compile(r"label value of (-?\d+) which is outside the valid range of \[0, (\d+)\)")
_NO_GRADIENT = re.compile(
    r"No gradients provided|unsupported operand type\(s\) for \*: .*NoneType|None values not"
)
_PRODUCT = re.compile(r"matmul|size-incompatible|not aligned", re.IGNORECASE)


def crash_findings(error: BaseException, script_line: ScriptLine) -> tuple[Finding, ...]:
    """`script_line` gives a file's line as one of the stored script, or None for any other file."""
    frames = [
        (frame, number)
        for frame, number in traceback.walk_tb(error.__traceback__)
        if script_line(frame.f_code.co_filename, number)
    ]
    if not frames:
        return ()
    (frame, number), message = frames[-1], str(error)
    # Of an error in a tf.function, the traceback has only the call. The message has the line.
    inner = [script_line(name, int(at)) for name, at in re.findall(r'File "(.+?)", line (\d+)', message)]
    line = [script_line(frame.f_code.co_filename, number), *filter(None, inner)][-1]
    message = re.sub(r'\n +File ".*\n(.*\n)?', "\n", message) if "in user code" in message else message

    if label := _BAD_LABEL.search(message):
        cause = (
            f"A label is {label[1]}, but {label[2]} outputs stand for the classes 0 to {int(label[2]) - 1}"
        )
        remedy = "numbering the classes from 0, with one output for each"
        return (Finding("wrong-labels", "fault", cause, remedy, line),)
    if _NO_GRADIENT.search(message) and ("gradients" in message or "gradient" in frame.f_code.co_names):
        cause = (
            "A gradient is None: no differentiable path leads from its variable to the loss. "
            "That happens when the loss is worked out outside the tape, with numpy, or after rounding or "
            "argmax, and when w = w - … has replaced a variable by a plain tensor"
        )
        remedy = "TensorFlow's own ops inside the tape, and w.assign_sub(…) for the update"
        return (Finding("not-updated", "fault", cause, remedy, line),)
    shapes = _shapes_in(message)
    axes = _AXES.search(message)
    if axes and len(shapes) == 1:
        cause = f"A layer needs an input with {axes[1]} axes, and gets a batch of shape {shapes[0]}"
        remedy = "x.reshape(-1, 1), which makes a column" if axes[1] == "2" else "reshaping the inputs"
        return (Finding("shape-mismatch", "fault", cause, remedy, line),)
    if _OF_SHAPES.search(message) and len(shapes) >= 2:
        return (_mismatch(shapes[:2], message, list(_arrays(frames, script_line)), line),)
    return ()


def _shapes_in(message: str) -> list[Shape]:
    told = message.partition("input shapes:")[2] or message
    sizes: list[Shape] = [(int(rows),) if rows else (None, int(last)) for rows, last in _SIZES.findall(told)]
    shapes = [
        tuple(int(size) if size.strip().isdigit() else None for size in each.split(","))
        for each in _SHAPE.findall(told)
    ]
    return sizes + shapes


def _mismatch(shapes: list[Shape], message: str, arrays: list[Named], line: int | None) -> Finding:
    said = []
    rows_only = "cardinality" in message
    for shape in shapes:
        fitting = [each for each in arrays if _fits(each[1][:1] if rows_only else each[1], shape, message)]
        text = f"{shape[0]} rows" if rows_only else str(shape).replace("None", "any")
        if fitting:
            name, _, made = fitting[0]
            arrays.remove(fitting[0])
            text += f", as {name} has" + (f" (line {made})" if made else "")
        said.append(text)
    cause = f"The script stopped on two shapes that do not fit. One is {said[0]}. The other is {said[1]}"
    if _PRODUCT.search(message):
        remedy = "as many rows in the second matrix as the first has columns: (rows, k) times (k, units)"
    elif "target" in message or "labels" in message:
        remedy = "one output for each number of a row's target; class numbers need the sparse cross-entropy"
    else:
        remedy = "making the two agree; a column is (n, 1), which x.reshape(-1, 1) makes of (n,)"
    return Finding("shape-mismatch", "fault", cause, remedy, line)


def _fits(own: Shape, shape: Shape, message: str) -> bool:
    """Keras cuts the rows into batches, so there the first size says nothing."""
    if len(own) != len(shape):
        return False
    first = 1 if re.search(r"[Ll]ayer|target\.shape", message) else 0
    return all(size is None or size == other for size, other in zip(shape[first:], own[first:], strict=True))


def _arrays(frames: list[tuple[FrameType, int]], script_line: ScriptLine) -> Iterator[Named]:
    """Those that the failing lines name."""
    for frame, number in reversed(frames):
        loaded = [name for at, name in _names(frame, "LOAD") if number <= at <= number + 2]
        for name in dict.fromkeys(loaded):
            shape: Any = getattr(frame.f_locals.get(name, frame.f_globals.get(name)), "shape", None)
            if not isinstance(shape, tuple) and getattr(shape, "rank", None) is None:
                continue
            made = None
            for scope, until in frames:
                earlier = [at for at, stored in _names(scope, "STORE") if stored == name and at < until]
                if earlier and (scope is frame or name not in frame.f_locals):
                    made = script_line(scope.f_code.co_filename, max(earlier))
            yield name, tuple(shape), made


def _names(frame: FrameType, action: str) -> Iterator[tuple[int, str]]:
    """Those that a frame's code loads or stores, each after its line."""
    for step in dis.get_instructions(frame.f_code):
        if step.positions and step.opname.startswith(action):
            names = step.argval if isinstance(step.argval, tuple) else [step.argval]
            yield from ((step.positions.lineno or 0, name) for name in names if isinstance(name, str))
