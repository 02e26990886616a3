"""Values in the forms that TensorBoard's own tabs read."""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
from tensorboard.compat.proto import summary_pb2, types_pb2
from tensorboard.plugins.custom_scalar import layout_pb2
from tensorboard.plugins.custom_scalar import metadata as layout_metadata
from tensorboard.plugins.hparams import summary_v2 as hparams

from linreg_tb.core.dataset import Array

BUCKETS = 30


def scalars(steps: Iterable[int], curves: Mapping[str, Any]) -> Iterator[tuple[int, Any]]:
    """One summary a step. It is the same object each time, refilled, which is far quicker.

    They are tensors, as `tf.summary.scalar` writes: the Python loader is slow to convert the older form.
    """
    summary = summary_pb2.Summary()
    scalar = {"dtype": types_pb2.DT_FLOAT, "tensor_shape": {}, "float_val": [0]}
    metadata = {"plugin_data": {"plugin_name": "scalars"}, "data_class": summary_pb2.DATA_CLASS_SCALAR}
    cells = [summary.value.add(tag=tag, tensor=scalar, metadata=metadata).tensor.float_val for tag in curves]
    for step, row in zip(steps, np.column_stack(list(curves.values())).tolist(), strict=True):
        for cell, number in zip(cells, row, strict=True):
            cell[0] = number
        yield step, summary


def histograms(samples: Mapping[str, Array]) -> Any:
    summary = summary_pb2.Summary()
    for tag, sample in samples.items():
        low, high = sample.min(), sample.max()
        if high - low <= 1e-9 * abs(high):
            margin = 0.01 * abs(high) or 0.01
            low, high = low - margin, high + margin
        counts = np.bincount(
            ((sample.ravel() - low) * (BUCKETS / (high - low))).astype(np.intp), minlength=BUCKETS + 1
        )
        counts[-2] += counts[-1]  # the largest value belongs to the last bucket
        edges = low + (high - low) / BUCKETS * np.arange(BUCKETS + 1)
        value = summary.value.add(tag=tag)
        value.metadata.plugin_data.plugin_name = "histograms"
        value.tensor.dtype = types_pb2.DT_DOUBLE
        value.tensor.tensor_shape.dim.add(size=BUCKETS)
        value.tensor.tensor_shape.dim.add(size=3)
        value.tensor.tensor_content = np.column_stack([edges[:-1], edges[1:], counts[:-1]]).tobytes()
    return summary


def strings(tag: str, plugin: str, blob: bytes, content: bytes = b"") -> Any:
    summary = summary_pb2.Summary()
    value = summary.value.add(tag=tag)
    value.metadata.plugin_data.plugin_name = plugin
    value.metadata.plugin_data.content = content
    value.tensor.dtype = types_pb2.DT_STRING
    value.tensor.string_val.append(blob)
    return summary


def settings_row(run: str, settings: Mapping[str, Any]) -> Any:
    return hparams.hparams_pb(settings, trial_id=run)  # without an id, equal settings merge into one row


def chart_layout(title: str, charts: Mapping[str, list[str]]) -> Any:
    """Custom scalars: each chart shows its tags together."""
    layout = layout_pb2.Layout()
    category = layout.category.add(title=title)
    for name, tags in charts.items():
        category.chart.add(title=name).multiline.tag.extend(f"^{re.escape(tag)}$" for tag in tags)
    return strings(
        layout_metadata.CONFIG_SUMMARY_TAG, layout_metadata.PLUGIN_NAME, layout.SerializeToString()
    )
