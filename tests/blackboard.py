"""Work out a label as a reader would, by the rules of docs/graphs.md, with none of the kit's code."""

import ast
import math
import re

import numpy as np

from linreg_tb.core.backend import tf

SIGNS = {"+": np.add, "−": np.subtract, "·": np.multiply, "/": np.divide, "^": np.power}
COMPARISONS = {">": np.greater, "≥": np.greater_equal, "<": np.less, "≤": np.less_equal}
COMPARISONS |= {"=": np.equal, "≠": np.not_equal}
erfc = np.vectorize(math.erfc)


def paired(function, *operands):
    """One number is just a number, and a vector is as good as a column. All else is as in numpy."""
    operands = [np.asarray(each, float) for each in operands]
    many = [each for each in operands if each.size != 1]
    if many:
        operands = [each if each.size != 1 else each.reshape(()) for each in operands]
    if many and all(each.shape[1:] in ((), (1,)) for each in many) and any(each.ndim == 2 for each in many):
        operands = [each.reshape(-1, 1) if each.ndim else each for each in operands]
    return np.asarray(function(*operands), float)


def softmax(x):
    return np.exp(x) / np.exp(x).sum(-1, keepdims=True)


def windows(x, note):
    height, width, stride = map(int, re.match(r"(\d+)×(\d+), stride (\d+)", note).groups())
    if "same padding" in note:
        spare = [
            max((-(-n // stride) - 1) * stride + k - n, 0)
            for n, k in zip(x.shape[1:3], (height, width), strict=True)
        ]
        x = np.pad(
            x, [(0, 0), *((each // 2, each - each // 2) for each in spare), (0, 0)], constant_values=np.nan
        )
    return np.lib.stride_tricks.sliding_window_view(x, (height, width), (1, 2))[:, ::stride, ::stride]


def transposed_convolution(x, kernel, note):
    """Each number of x adds a copy of the kernel to the result."""
    size, stride = map(int, re.match(r"(\d+)×\d+, stride (\d+)", note).groups())
    n, height, width, _ = x.shape
    result = np.zeros((n, (height - 1) * stride + size, (width - 1) * stride + size, kernel.shape[2]))
    for i, j in np.ndindex(height, width):
        patch = np.einsum("nd,ijcd->nijc", x[:, i, j], kernel)
        result[:, i * stride : i * stride + size, j * stride : j * stride + size] += patch
    cut = (size - stride) // 2
    return result[:, cut : cut + height * stride, cut : cut + width * stride] if "same" in note else result


def sliding(function, note):
    """A sequence is an image that is one row high."""
    if not note.startswith("width"):
        return lambda x, *kernel: function(windows(x, note), *kernel)
    of_images = sliding(function, note.replace("width ", "1×"))
    return lambda x, *kernel: of_images(x[:, None], *(each[None] for each in kernel))[:, 0]


def functions(note, dropped):
    """`note` is the small print in the box. `dropped` says where a dropout gave 0."""

    def standard(x, mean, variance):
        return (x - mean) / np.sqrt(variance + float(re.search(r"ε = (\S+)", note)[1].replace("−", "-")))

    def batchnorm(x, *moments):
        axes = tuple(range(x.ndim - 1))
        return standard(x, *(moments or (x.mean(axes), x.var(axes))))

    def cross_entropy(p, y):
        if "at class y" in note:
            return -np.log(p[np.arange(len(p)), y.astype(int).ravel()])
        return work_out(re.search(r"cross-entropy\(p, y\) = (.*)", note)[1], {"p": p, "y": y})

    def attention(q, k, v):
        q, k, v = (each.swapaxes(1, 2) for each in (q, k, v))
        return (softmax(q @ k.swapaxes(2, 3) / math.sqrt(int(re.search(r"√(\d+)", note)[1]))) @ v).swapaxes(
            1, 2
        )

    def depthwise(x, kernel):
        return np.einsum("nhwcij,ijcd->nhwcd", np.nan_to_num(x), kernel).reshape(*x.shape[:3], -1)

    def gelu(x):
        return np.asarray(tf.nn.gelu(x, approximate="tanh" in note))

    same = ["abs", "ceil", "cos", "exp", "floor", "log", "sign", "sin", "tan", "tanh", "trunc"]
    return {
        **{name: getattr(np, name) for name in [*same, "mean", "sum"]},
        **{name: lambda x, axis, name=name: getattr(np, name)(x, axis) for name in ("argmax", "argmin")},
        "product": np.prod,
        "max": lambda *x, axis=None: paired(np.maximum, *x) if len(x) == 2 else np.max(*x, axis),
        "min": lambda *x, axis=None: paired(np.minimum, *x) if len(x) == 2 else np.min(*x, axis),
        "where": lambda *x: paired(np.where, *x),
        "clip": lambda *x: paired(lambda x, low, high: np.maximum(np.minimum(x, high), low), *x),
        "concat": lambda *x, axis: np.concatenate(x, axis),
        "stack": lambda *x, axis=None: np.stack(x, axis) if axis is not None else np.concatenate(x, None),
        "reshape": np.reshape,
        "broadcast": np.broadcast_to,
        "flatten": lambda x: x.reshape(len(x), -1),
        "onehot": lambda y, count: np.eye(int(count))[y.astype(int)],
        "einsum": np.einsum,
        "stop_gradient": lambda x: x,
        "σ": lambda x: 1 / (1 + np.exp(-x)),
        "relu": lambda x: np.maximum(x, 0),
        "relu6": lambda x: np.clip(x, 0, 6),
        "leaky_relu": lambda x, slope: np.where(x > 0, x, slope * x),
        "elu": lambda x: np.where(x > 0, x, np.expm1(x)),
        "swish": lambda x: x / (1 + np.exp(-x)),
        "softplus": lambda x: np.log1p(np.exp(x)),
        "erf": lambda x: 1 - erfc(x),
        "erfc": erfc,
        "softmax": softmax,
        "gelu": gelu,
        "huber": lambda r, delta: np.where(abs(r) <= delta, r**2 / 2, delta * (abs(r) - delta / 2)),
        "cross-entropy": cross_entropy,
        "dropout": lambda x, rate: np.where(dropped, 0, x / (1 - rate)),
        "layernorm": lambda x: standard(x, x.mean(-1, keepdims=True), x.var(-1, keepdims=True)),
        "batchnorm": batchnorm,
        "attention": attention,
        "pad": lambda x: np.pad(x, [(0, 0), *[(int(note.split()[0]),) * 2] * 2, (0, 0)]),
        "conv": sliding(lambda x, kernel: np.einsum("nhwcij,ijcd->nhwd", np.nan_to_num(x), kernel), note),
        "depthwise": sliding(depthwise, note),
        "upconv": lambda x, kernel: transposed_convolution(x, kernel, note),
        "maxpool": sliding(lambda x: np.nanmax(x, (-2, -1)), note),
        "avgpool": sliding(lambda x: np.nanmean(x, (-2, -1)), note),
    }


def as_traced(name, arguments, options):
    """A capital letter means TensorFlow's op of that name."""
    inputs = [each.name for each in tf.Graph().op_def_for_type(name).input_arg]
    inputs = ["axis" if each == "reduction_indices" else each for each in inputs]
    if name in ("All", "LogicalOr"):
        arguments = [
            np.asarray(each, bool) if key != "axis" else each
            for key, each in zip(inputs, arguments, strict=True)
        ]
    given = {key: np.asarray(each) for key, each in zip(inputs, arguments, strict=True)}
    settings = {"axis", "split_dim", "perm", "multiples", "begin", "size", "indices", "depth", "paddings"}
    found = getattr(tf.raw_ops, name)(
        **{k: e.astype("int32") if k in settings else e for k, e in given.items()}, **options
    )
    return [each.numpy() for each in found] if isinstance(found, list | tuple) else found.numpy()


class Reader:
    def __init__(self, text, symbols, known):
        self.text, self.symbols, self.known = text, symbols, known

    def take(self, pattern):
        if found := re.match(pattern, self.text):
            self.text = self.text[found.end() :]
        return found and found[0]

    def sum(self):
        value = -self.product() if self.take("−") else self.product()
        while sign := self.take(" [+−] "):
            value = paired(SIGNS[sign.strip()], value, self.product())
        return value

    def product(self):
        value = self.side_by_side()
        while sign := self.take("[·/]| @ "):
            other = self.side_by_side()
            value = value @ other if "@" in sign else paired(SIGNS[sign], value, other)
        return value

    def side_by_side(self):
        value = self.power()
        return value @ self.power() if re.match(r"[^\W\d]", self.text) else value

    def power(self):
        if self.take("√"):
            return np.sqrt(self.atom())
        value = self.atom()
        return (
            value**2
            if self.take("²")
            else paired(np.power, value, self.atom())
            if self.take(r"\^")
            else value
        )

    def atom(self):
        value = self.bare()
        while mark := self.take(r"ᵀ|\["):
            if mark == "ᵀ":
                value = value.reshape(1, -1) if value.ndim < 2 else value.swapaxes(-1, -2)
            elif index := self.take(r"([\d:,… −]|None)+\]"):
                value = eval(f"value[{index.replace('−', '-').replace('…', '...')}")
            else:
                value = value[self.closed(r"\]").astype(int)]
        return value

    def closed(self, bracket):
        value = self.sum()
        assert self.take(bracket), self.text
        return value

    def bare(self):
        if number := self.take(r"\d+(\.\d+)?(e−?\d+)?"):
            return np.array(float(number.replace("−", "-")))
        if bracket := self.take(r"[(|]"):
            return self.closed(r"\)") if bracket == "(" else abs(self.closed(r"\|"))
        if self.take(r"\["):
            left, sign = self.sum(), self.take(" [>≥<≤=≠] ")
            return paired(COMPARISONS[sign.strip()], left, self.closed(r"\]"))
        if name := self.take(r"[\w-]+\("):
            return self.call(name[:-1])
        symbol = max((each for each in self.symbols if self.text.startswith(each)), key=len, default="")
        assert symbol, f"no symbol at {self.text}"
        self.text = self.text[len(symbol) :]
        return np.asarray(self.symbols[symbol], float)

    def call(self, name):
        arguments, options = [], {}
        while not self.take(r"\)"):
            if key := self.take(r"\w+="):
                options[key[:-1]] = self.literal(r"\([^)]*\)|[^,)]+")
            elif name in ("reshape", "broadcast") and arguments:
                sizes = self.take(r"[^)]+").split("×")
                arguments.append(
                    [] if sizes == ["scalar"] else [int(work_out(e, self.symbols)) for e in sizes]
                )
            elif re.match(r'"|\[[\d−, \[\]]+\][,)]', self.text):
                arguments.append(self.literal(r'"[^"]*"|\[[\d−, \[\]]+?\](?=\)|, [^\d−\[])'))
            else:
                arguments.append(self.sum())
            self.take(", ")
        if name[0].isupper():
            return as_traced(name, arguments, options)
        return np.asarray(self.known[name](*arguments, **options), float)

    def literal(self, pattern):
        return ast.literal_eval(self.take(pattern).replace("−", "-"))


def work_out(text, symbols, note="", dropped=None):
    reader = Reader(text, symbols, functions(note, dropped))
    with np.errstate(all="ignore"):
        value = reader.sum()
    assert not reader.text, f"{text}: cannot read {reader.text}"
    return value


def carry_out(lines, symbols):
    """The lines of an update, one after another. Gives what each symbol then stands for."""
    now = symbols | {f"old_{name}": value for name, value in symbols.items()}
    for line in lines:
        symbol, text = re.split(" [=←] ", line, maxsplit=1)
        now[symbol] = work_out(re.sub(r"old\((\w+)\)", r"old_\1", text), now)
    return now
