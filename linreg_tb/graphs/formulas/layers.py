"""Terms for the ops that have settings: slices, convolutions, pooling, and all that have no sign."""

from typing import TYPE_CHECKING, Any

from linreg_tb.graphs.formulas import idioms
from linreg_tb.graphs.formulas.terms import Term, apply, is_list, long_axes, number, transposed
from linreg_tb.graphs.ops import Op, Tensor, definition_of
from linreg_tb.graphs.sizes import Sizes
from linreg_tb.graphs.text import constant_text

if TYPE_CHECKING:
    from linreg_tb.graphs.formulas.reading import Reading

_WINDOWED = {
    "AvgPool": "avgpool",
    "MaxPool": "maxpool",
    "Conv2D": "conv",
    "Conv2DBackpropInput": "upconv",
    "DepthwiseConv2dNative": "depthwise",
}
_FLOW = {"While": "while", "StatelessWhile": "while", "If": "if", "StatelessIf": "if"}


def option(op: Op, name: str) -> Any:
    """The value of an attribute, which a GraphDef may leave out if it is the default."""
    if name in op.attrs:
        value = op.attrs[name]
    else:
        value = next(each.default_value for each in definition_of(op.type).attr if each.name == name)
    return list(value.list.i) if value.HasField("list") else getattr(value, value.WhichOneof("value"))


def read(reader: "Reading", tensor: Tensor) -> Term | None:
    op, shape = tensor.op, reader.sizes.shape(tensor)
    if tensor.port and op.type not in ("Split", "Unpack"):
        return None

    def operands(count: int | None = None) -> tuple[Term, ...]:
        return tuple(map(reader.exact, op.inputs[:count]))

    def setting(place: int) -> Any:
        value = reader.sizes.value(op.inputs[place])
        return None if value is None else value.tolist()

    match op.type:
        case "Softmax":
            return Term("softmax", operands(), shape)
        case "LogSoftmax":
            return apply("log", Term("softmax", operands(), shape))
        case "SoftmaxCrossEntropyWithLogits":
            logits, target = operands()
            return idioms.cross_entropy(Term("softmax", (logits,), logits.shape), target, idioms.ONE_HOT)
        case "SparseSoftmaxCrossEntropyWithLogits":
            logits, target = reader.exact(op.inputs[0]), _class_numbers(reader.loose(op.inputs[1]))
            return idioms.cross_entropy(Term("softmax", (logits,), logits.shape), target, idioms.SPARSE)
        case "Transpose" if (order := setting(1)) is not None:
            if order == sorted(order):
                return reader.loose(op.inputs[0])
            last = len(order) - 1
            return transposed(*operands(1)) if order == [*range(last - 1), last, last - 1] else None
        case "ConcatV2" if (axis := setting(-1)) is not None:
            return Term("concat", operands(-1), shape, (axis,))
        case "Pack" if shape is not None and len(op.inputs) == 1:
            return reader.loose(op.inputs[0])
        case "OneHot" if (setting(2), setting(3), option(op, "axis")) == (1, 0, -1) and setting(1):
            return Term("onehot", (*operands(1), number(setting(1))), shape)
        case "Pack" if shape is not None:
            parts = tuple(map(reader.loose, op.inputs)) if len(long_axes(shape[1:])) == 0 else ()
            if parts and len(shape) == 1:
                return Term("stack", parts, shape)
            return Term("stack", operands(), shape, (option(op, "axis"),))
        case "Unpack" if option(op, "axis") >= 0:
            return Term("index", operands(), shape, _along(option(op, "axis"), str(tensor.port)))
        case "Split" if shape and setting(0) is not None and reader.sizes.is_fixed(shape[setting(0)]):
            axis, size = setting(0) % len(shape), shape[setting(0)]
            span = f"{tensor.port * size}:{(tensor.port + 1) * size}"
            return Term("index", (reader.exact(op.inputs[1]),), shape, _along(axis, span))
        case "StridedSlice" if text := _slice_text(op, reader.sizes):
            return Term("index", operands(1), shape, text)
        case "ArgMax" | "ArgMin" if (axis := setting(1)) is not None:
            return Term(op.type.lower(), operands(1), shape, (axis,))
        case "GatherV2" | "ResourceGather" if not option(op, "batch_dims"):
            table, rows = operands(2)
            is_by_row = op.type == "ResourceGather" or setting(2) == 0
            return Term("lookup", (table, _class_numbers(rows, table)), shape) if is_by_row else None
        case "Einsum":
            equation = Term("text", setting=f'"{option(op, "equation").decode()}"')
            return Term("einsum", (equation, *operands()), shape)
        case "Pad" if (sides := setting(1)) and len(sides) == 4 and sides[0] == sides[3] == [0, 0]:
            widths = {*sides[1], *sides[2]}
            note = f"{min(widths)} zeros on each side" if min(widths) > 1 else "1 zero on each side"
            return Term("pad", operands(1), shape, note=note) if len(widths) == 1 and min(widths) else None
        case _ if op.type in _WINDOWED:
            return _windowed(reader, op)
        case "FusedBatchNormV3" if option(op, "data_format") == b"NHWC":
            x, scale, shift = operands(3)
            moments = () if option(op, "is_training") else operands()[3:]
            core = idioms.normalised("batchnorm", x, option(op, "epsilon"), *moments)
            return apply("+", apply("·", scale, core), shift)
    return None


def as_traced(reader: "Reading", tensor: Tensor) -> Term:
    """The op under TensorFlow's own name, with each setting that is not the default."""
    op, shape = tensor.op, reader.sizes.shape(tensor)
    port = f"[{tensor.port}]" if len(op.dtypes) > 1 else ""
    if op.type in _FLOW:  # what it does is inside it, so its counters and limits would say nothing
        used = dict.fromkeys(reader.loose(each) for each in op.inputs if each.op in reader.sizes.live)
        return Term("op", tuple(used), shape, (_FLOW[op.type], (), port if op in reader.in_parts else ""))
    options = []
    for attr in definition_of(op.type).attr:
        is_plain = attr.type in ("bool", "float", "int", "string", "list(int)") and attr.name != "N"
        if is_plain and attr.name in op.attrs and op.attrs[attr.name] != attr.default_value:
            options.append(f"{attr.name}={_literal(option(op, attr.name))}")
    if op.type == "Cast":
        options.append(f'DstT="{op.dtypes[0].name}"')
    return Term("op", tuple(_argument(reader, each) for each in op.inputs), shape, (op.type, options, port))


def _argument(reader: "Reading", tensor: Tensor) -> Term:
    """A short list of whole numbers is a setting, such as a shape, and is written out."""
    value = None if tensor.is_float else reader.sizes.value(tensor)
    if value is None or value.dtype.kind != "i" or not value.ndim or value.size > 8:
        return reader.exact(tensor)
    return Term("text", setting=_list_text(value.tolist(), reader.sizes, tensor.op in reader.sizes.measured))


def _list_text(values: Any, sizes: Sizes, measured: bool) -> str:
    if isinstance(values, list):
        return f"[{', '.join(_list_text(each, sizes, measured) for each in values)}]"
    if measured and sizes.is_unexplained(values):
        return "?"  # perhaps n − 1
    return (sizes.size_text(values) if measured else str(values)).replace("-", "−")


def _literal(value: Any) -> str:
    if isinstance(value, bytes):
        return f'"{value.decode(errors="replace")}"'
    return constant_text(value) if isinstance(value, float) else str(value).replace("-", "−")


def _class_numbers(term: Term, table: Term | None = None) -> Term:
    """An index is a whole number, and counts from the end if it is negative: neither needs saying."""
    if term.kind == "where" and table and table.shape:
        negative, wrapped, index = term.args
        is_test = negative.kind == "<" and negative.args[0] is index and negative.args[1].number == 0
        adds_rows = wrapped.kind == "+" and wrapped.args[1].number == table.shape[0]
        if is_test and adds_rows and wrapped.args[0] is index:
            term = index
    if term.kind == "reshape" and not table and is_list(term.args[0].shape):
        term = term.args[0]
    return term.args[0] if term.kind == "trunc" else term


def _along(axis: int, index: str) -> str:
    return ":, " * axis + index


def _slice_text(op: Op, sizes: Sizes) -> str:
    bounds = [None if each.op in sizes.measured else sizes.value(each) for each in op.inputs[1:]]
    if any(each is None for each in bounds):
        return ""
    parts = []
    for place, (start, stop, step) in enumerate(zip(*bounds, strict=True)):
        masks = ("ellipsis", "new_axis", "shrink_axis", "begin", "end")
        dots, new, single, from_start, to_end = (option(op, f"{each}_mask") >> place & 1 for each in masks)
        span = f"{'' if from_start else start}:{'' if to_end else stop}{'' if step == 1 else f':{step}'}"
        if dots or new:
            parts.append("…" if dots else "None")
        else:
            parts.append(str(start) if single else span)
    return ", ".join(parts).replace("-", "−")


def _windowed(reader: "Reading", op: Op) -> Term | None:
    """Nothing unless the window is the usual one: even steps over the two middle axes, with no gaps."""
    kind, shape = _WINDOWED[op.type], reader.sizes.shape(Tensor(op))
    inputs = [op.inputs[2], op.inputs[1]] if kind == "upconv" else op.inputs
    args = tuple(map(reader.exact, inputs))
    strides, padding = option(op, "strides"), option(op, "padding").decode()
    if option(op, "data_format") != b"NHWC" or padding == "EXPLICIT" or not all(each.shape for each in args):
        return None
    if kind.endswith("pool"):
        batch, *window, channels = option(op, "ksize")
        is_plain = batch == channels == 1
    else:
        window, is_plain = list((args[1].shape or ())[:2]), set(option(op, "dilations")) == {1}
    # TensorFlow takes a sequence as an image that is one row high.
    flat = tuple(map(reader.loose, inputs))
    if shape and window[0] == shape[1] == 1 and _are_sequences(flat, args):
        args, shape, window = flat, (shape[0], *shape[2:]), window[1:]
    elif strides[1] != strides[2]:
        return None
    sides = "same padding" if padding == "SAME" else "no padding"
    size = "×".join(map(str, window)) if len(window) == 2 else f"width {window[0]}"
    return Term(kind, args, shape, note=f"{size}, stride {strides[2]}, {sides}") if is_plain else None


def _are_sequences(flat: tuple[Term, ...], images: tuple[Term, ...]) -> bool:
    """Whether the input, and the kernel if there is one, were only given an axis of height 1."""
    x, kernel = images[0].shape or (), images[-1].shape or ()
    return x[1] == 1 and [each.shape for each in flat] == [(x[0], *x[2:]), kernel[1:]][: len(flat)]
