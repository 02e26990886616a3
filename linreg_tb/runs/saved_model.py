"""A SavedModel that predicts from a table's own columns, with the run's encoding inside it."""

import re
from collections.abc import Mapping
from pathlib import Path

from linreg_tb.core.backend import ACTIVATIONS, tf
from linreg_tb.core.dataset import Encoding, Feature
from linreg_tb.core.files import ascii_scratch
from linreg_tb.core.model import Model
from linreg_tb.runs import exports


def write_saved_model(encoding: Encoding, trained: Model, path: Path, force: bool) -> None:
    """Only the model's own files are replaced: anything else in its directory stays."""
    holds_other_things = path.is_dir() and any(path.iterdir()) and not (path / "saved_model.pb").exists()
    if not force and (path.is_file() or holds_other_things):
        raise exports.refusal(f"{path} holds something other than a SavedModel")
    with ascii_scratch() as scratch:
        _save(encoding, trained, scratch)
        files = {
            path / file.relative_to(scratch): file for file in Path(scratch).rglob("*") if file.is_file()
        }
        if not force:  # all of them, before any is replaced
            for place, file in files.items():
                exports.refuse_to_lose(place, file)
        if path.is_file():
            path.unlink()
        for place, file in files.items():
            exports.write_file(place, file.read_bytes(), force=True)


def _save(encoding: Encoding, trained: Model, path: str) -> None:
    model = tf.Module()
    for name, values in trained.parameters.items():
        setattr(model, name, tf.Variable(values, dtype=tf.float64, name=name))

    def predict(X: tf.Tensor | Mapping[str, tf.Tensor]) -> tf.Tensor:
        if not isinstance(X, Mapping):
            X = dict(zip(encoding.columns, tf.unstack(tf.cast(X, tf.float64), axis=1), strict=True))
        for column, levels in encoding.levels.items():
            known = tf.reduce_any(X[column][:, None] == tf.constant(levels), axis=1)
            tf.debugging.Assert(tf.reduce_all(known), [f"Unseen level of {column}:", X[column][~known]])
        features = tf.stack([_encoded(feature, X[feature.column]) for feature in encoding.features], axis=1)
        for layer in range(1, trained.depth + 1):
            sums = features @ getattr(model, f"W{layer}") + getattr(model, f"b{layer}")
            features = ACTIVATIONS[trained.activation](sums)
        score = tf.linalg.matvec(features, model.w) + model.b
        if trained.logistic:
            return tf.sigmoid(score)
        return tf.exp(score) if encoding.target.log else score

    # A signature's inputs need plain names; the model itself is called with the columns' own.
    plain = [re.sub(r"\W", "_", column, flags=re.ASCII) for column in encoding.columns]
    if len(set(plain)) < len(plain) or not all(name[:1].isalpha() for name in plain):
        plain = [f"col{number}" for number in range(1, len(plain) + 1)]
    columns = {
        column: tf.TensorSpec((None,), tf.string if column in encoding.levels else tf.float64, name)
        for column, name in zip(encoding.columns, plain, strict=True)
    }
    model.__call__ = tf.function(predict, autograph=False)
    signature = model.__call__.get_concrete_function(columns)
    if not encoding.levels:
        for dtype in (tf.float32, tf.float64):
            signature = model.__call__.get_concrete_function(tf.TensorSpec((None, len(columns)), dtype, "X"))
    try:
        tf.saved_model.save(model, path, signatures=signature)
    except tf.errors.OpError as error:
        raise OSError(f"Cannot write to {path}: {error.message}") from error


def _encoded(feature: Feature, values: tf.Tensor) -> tf.Tensor:
    if feature.level is not None:
        return tf.cast(values == feature.level, tf.float64)
    return (tf.math.log(values) if feature.log else values) ** feature.power
