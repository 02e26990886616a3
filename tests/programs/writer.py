"""Write a plan out as a script. It leaves `error`, its own measure: 1 − R², or for classes the like."""

from itertools import pairwise

MARK = "  # here"
INPUTS = {"line": 1, "plane": 3, "logistic": 2, "softmax": 2, "wave": 1, "rings": 2, "quadrants": 2}
OUTPUTS = {"softmax": 3, "quadrants": 4}
SIGNALS = {
    "line": "2.5 * X - 3",
    "plane": "X @ [[1.5], [-2.0], [0.5]] + 3",
    "wave": "1.5 * np.sin(2.5 * X) - 0.5",
    "logistic": "3 * X[:, :1] - 2 * X[:, 1:] - 2.5",
    "rings": "3 * (np.sum(X**2, axis=1, keepdims=True) - 1.7)",
    "softmax": "X @ [[3, -3, 0], [0, 0, 3]] + [-2.5, -2.5, 0]",
    "quadrants": "3 * np.hstack([X[:, :1] * X[:, 1:], -X[:, :1] * X[:, 1:], X**2 - 1.6])",
}


def written(plan):
    """The script, and the line of its mistake, or None where that leaves no trace of its line."""
    lines = [*_data(plan), *(_keras(plan) if plan.keras else _plain(plan)), *_score(plan)]
    marked = next((number for number, line in enumerate(lines, 1) if line.endswith(MARK)), None)
    return "\n".join(line.removesuffix(MARK) for line in lines) + "\n", marked


def _mark(plan, *twists):
    return MARK if plan.twist in twists else ""


def _data(plan):
    twist, amount = plan.twist, plan.amount
    yield from ["import keras", "import numpy as np", "import tensorflow as tf"]
    yield f"keras.utils.set_random_seed({plan.seed})"
    yield f"random = np.random.default_rng({plan.seed})"
    yield f"X = random.uniform(-1.7, 1.7, ({plan.rows}, {INPUTS[plan.task]}))"
    signal = SIGNALS[plan.task].rpartition(" ")[0] + " 0" if twist == "through-zero" else SIGNALS[plan.task]
    yield f"signal = {signal}" + (" - 3" if twist == "rare-class" else "")
    yield f"signal = signal + {plan.noise} * random.normal(size=signal.shape)"
    if plan.amounts:
        yield "y = signal"
    elif plan.binary:
        yield "y = 1.0 * (signal > 0)"
    else:
        yield f"y = np.eye({OUTPUTS[plan.task]})[signal.argmax(axis=1)]"
    before_scoring = {
        "no-signal": "y = random.permutation(y)",
        "uncentred": "X = X + 2",
        "unit-targets": "y = 0.1 + 0.8 * (y - y.min()) / np.ptp(y)",
        "unscaled-features": f"X = {amount} * (1 + X / 4)",
        "unscaled-target": f"y = {amount} * (y + 10)",
    }
    yield before_scoring.get(twist, "")
    yield "truth, X, y = y.copy(), X.astype('float32'), y.astype('float32')"
    in_training_only = {
        "outliers": "y[::12] += 40",
        "hinge": "y = 2 * y - 1",
        "wrong-labels": "y = y + 1" if amount else "y = 2 * y - 1",
        "bad-data": "X[7, 0] = np.nan" if amount else "y[11] = np.nan",
        "broadcast": "y = y[:, 0]",
    }
    yield in_training_only.get(twist, "")
    if plan.loss == "sparse":
        yield "y = y.argmax(axis=1)"
    yield f"epochs = {-(-plan.steps // -(-plan.rows // plan.batch))}"
    if plan.feeding == "dataset":
        yield f"batches = tf.data.Dataset.from_tensor_slices((X, y)).shuffle(500).batch({plan.batch})"
    else:
        yield (
            f"batches = [(X[i : i + {plan.batch}], y[i : i + {plan.batch}]) for i in range(0, len(X), "
            f"{plan.batch})]"
        )


def _last_activation(plan):
    squash = "sigmoid" if plan.binary else "softmax"
    twisted = {
        "bounded-output": ["sigmoid", "tanh", "relu"][int(plan.amount) % 3],
        "unit-targets": "sigmoid",
        "constant-output": "softmax",
        "logits-mismatch twice": squash,
        "logits-mismatch never": None,
    }
    return twisted.get(plan.twist, squash if plan.loss == "probabilities" else None)


_AT_THE_OUTPUT = ("bounded-output", "constant-output", "logits-mismatch twice", "logits-mismatch never")
_OF_THE_RATE = ("rate-too-high", "rate-too-low")


def _hidden_activation(plan):
    return {"no-nonlinearity": None, "vanishing-gradient": "sigmoid"}.get(plan.twist, plan.activation)


def _keras_optimizer(plan):
    rate = f"{plan.rate:.2e}"
    if plan.twist == "decaying-rate":
        rate = f"keras.optimizers.schedules.ExponentialDecay({rate}, 50, 0.7)"
    name = {"adam": "Adam", "rmsprop": "RMSprop"}.get(plan.optimizer, "SGD")
    more = (", momentum=0.9" if plan.optimizer == "momentum" else "") + (
        ", clipnorm=1.0" if plan.twist == "clipped" else ""
    )
    return f"optimizer = keras.optimizers.{name}({rate}{more})" + _mark(plan, *_OF_THE_RATE)


def _keras(plan):
    twist, amount = plan.twist, plan.amount
    penalty = f", kernel_regularizer=keras.regularizers.L2({amount})" if "penalty" in twist else ""
    start = (
        f", kernel_initializer=keras.initializers.Constant({amount})" if twist == "symmetric-start" else ""
    )
    yield f"model = keras.Sequential([keras.Input(({INPUTS[plan.task]},))])"
    for units in plan.hidden:
        more = {"dead-units": ", bias_initializer=keras.initializers.Constant(-4)"}.get(twist, "")
        more += (
            ", trainable=False, bias_initializer=keras.initializers.RandomNormal(0, 0.4)"
            if twist == "frozen-layer"
            else ""
        )
        layer = f"keras.layers.Dense({units}, {_hidden_activation(plan)!r}{more}{penalty}{start})"
        yield f"model.add({layer})" + _mark(plan, "no-nonlinearity", "dead-units")
        if "dropout" in twist:
            yield f"model.add(keras.layers.Dropout({amount}))" + _mark(plan, "strong-dropout")
        if twist == "batch-norm":
            yield "model.add(keras.layers.BatchNormalization(momentum=0.8))"
    bias = ", use_bias=False" if twist in ("no-intercept", "through-zero") else ""
    layer = (
        f"keras.layers.Dense({OUTPUTS.get(plan.task, 1)}, {_last_activation(plan)!r}{bias}{penalty}{start})"
    )
    yield f"model.add({layer})" + _mark(plan, "no-intercept", *_AT_THE_OUTPUT)
    names = {"mse": "MeanSquaredError", "huber": "Huber", "mae": "MeanAbsoluteError"}
    entropy = "Binary" if plan.binary else "SparseCategorical" if plan.loss == "sparse" else "Categorical"
    loss = (
        f"{names[plan.loss]}()" if plan.amounts else f"{entropy}Crossentropy({plan.loss != 'probabilities'})"
    )
    yield f"criterion = keras.losses.{loss}"
    yield ""
    yield _keras_optimizer(plan)
    yield ""
    if plan.style == "keras_tape":
        yield "learned = model.trainable_variables" + ("[:1]" if twist == "not-updated" else "")
        yield "@tf.function"
        yield "def step(x, t):"
        yield "    with tf.GradientTape() as tape:"
        yield "        loss = criterion(t, model(x, training=True))"
        yield "    optimizer.apply_gradients(zip(tape.gradient(loss, learned), learned))"
        yield from _loop("step(x, t)")
    elif plan.style == "train_on_batch":
        yield "model.compile(optimizer, criterion)"
        yield from _loop("model.train_on_batch(x, t)")
    else:
        yield "model.compile(optimizer, criterion)"
        rows = "batches, shuffle=False" if plan.feeding == "dataset" else f"X, y, batch_size={plan.batch}"
        yield f"model.fit({rows}, epochs=epochs, verbose=0)"
    yield "output = model(X).numpy()"


def _loop(call):
    yield from ["for epoch in range(epochs):", "    for x, t in batches:", f"        {call}"]


def _plain_model(plan):
    twist, sizes = plan.twist, [INPUTS[plan.task], *plan.hidden, OUTPUTS.get(plan.task, 1)]
    for k, shape in enumerate(pairwise(sizes)):
        start = f"random.normal(0, {shape[0] ** -0.5:.2f}, {shape})" if plan.hidden else f"np.zeros({shape})"
        start = f"np.full({shape}, {plan.amount})" if twist == "symmetric-start" else start
        bias = f"np.zeros({shape[1]})"
        if k < len(plan.hidden) and twist in ("dead-units", "frozen-layer"):
            bias += " - 6" if twist == "dead-units" else " + random.normal(0, 1, 60)"
        yield f"W{k} = tf.Variable({start}, dtype=tf.float32)"
        yield f"b{k} = tf.Variable({bias}, dtype=tf.float32)"
    last, no_bias = len(plan.hidden), twist in ("no-intercept", "through-zero", "not-updated")
    first = 1 if twist == "frozen-layer" else 0
    yield f"learned = [{', '.join(f'W{k}' if no_bias else f'W{k}, b{k}' for k in range(first, last + 1))}]"
    yield "def model(x):"
    for k in range(last):
        bend = _hidden_activation(plan)
        yield f"    x = {f'tf.nn.{bend}' if bend else ''}(tf.matmul(x, W{k}) + b{k})" + _mark(
            plan, "no-nonlinearity"
        )
    score = f"tf.matmul(x, W{last})" + ("" if no_bias and twist != "not-updated" else f" + b{last}")
    squash = "round" if twist == "not-updated rounded" else _last_activation(plan)
    score = f"tf.{'' if squash == 'round' else 'nn.'}{squash}({score})" if squash else score
    yield f"    return {score}" + _mark(plan, "no-intercept", "not-updated rounded", *_AT_THE_OUTPUT)


def _plain_loss(plan):
    twist, squash = plan.twist, "sigmoid" if plan.binary else "softmax"
    each = {
        "mse": "tf.square(p - t)",
        "mae": "tf.abs(t - p)",
        "huber": "tf.sqrt(1 + (p - t) ** 2) - 1",
        "sparse": "tf.nn.sparse_softmax_cross_entropy_with_logits(labels=t, logits=p)",
        "logits": f"tf.nn.{squash}_cross_entropy_with_logits(labels=t, logits=p)",
        "probabilities": "-t * tf.math.log(p + 1e-6) - (1 - t) * tf.math.log(1 - p + 1e-6)"
        if plan.binary
        else "-tf.reduce_sum(t * tf.math.log(tf.clip_by_value(p, 1e-7, 1)), axis=1)",
    }[plan.loss]
    each = "tf.maximum(0.0, 1 - t * p)" if twist == "hinge" else each
    total = "tf.reduce_sum" if "summed" in twist else "tf.reduce_mean"
    yield "def loss_of(p, t):"
    mark = _mark(plan, "broadcast", "rate-too-high summed", "wrong-sign loss")
    yield f"    loss = {'-' if twist == 'wrong-sign loss' else ''}{total}({each}){mark}"
    if "penalty" in twist:
        yield f"    loss += {plan.amount} * tf.reduce_sum(W0**2)" + _mark(plan, "strong-penalty")
    if twist == "bad-operation":
        size = "tf.norm(W0)" if plan.amount else "tf.reduce_sum(tf.math.log(W0 * W0))"
        yield f"    loss += 0.001 * {size}{MARK}"
    yield "    return loss"


def _plain(plan):
    twist, session = plan.twist, plan.style == "session"
    yield from _plain_model(plan)
    yield from _plain_loss(plan)
    yield ""
    if plan.optimizer == "written":
        yield f"rate = {plan.rate:.2e}" + _mark(plan, *_OF_THE_RATE)
    elif session:
        names = {"sgd": "GradientDescent", "momentum": "Momentum", "adam": "Adam", "rmsprop": "RMSProp"}
        more = ", 0.9" if plan.optimizer == "momentum" else ""
        made = f"tf.compat.v1.train.{names[plan.optimizer]}Optimizer({plan.rate:.2e}{more})"
        yield f"optimizer = {made}" + _mark(plan, *_OF_THE_RATE)
    else:
        yield _keras_optimizer(plan)
    yield ""
    update = (
        f"[v.assign_{'add' if twist == 'wrong-sign' else 'sub'}(rate * g) for g, v in zip(slopes, learned)]"
    )
    update = update + _mark(plan, "wrong-sign") if plan.optimizer == "written" else None
    if session:
        yield "x_in = tf.compat.v1.placeholder(tf.float32, (None, X.shape[1]))"
        yield "t_in = tf.compat.v1.placeholder(y.dtype, (None, *y.shape[1:]))"
        yield "prediction = model(x_in)"
        yield "loss = loss_of(prediction, t_in)"
        yield "slopes = tf.gradients(loss, learned)" if update else ""
        yield f"train = {update or 'optimizer.minimize(loss, var_list=learned)'}"
        yield "session = tf.compat.v1.Session()"
        yield "session.run(tf.compat.v1.global_variables_initializer())"
        yield from _loop("session.run(train, {x_in: x, t_in: t})")
        yield "output = session.run(prediction, {x_in: X})"
        return
    yield "@tf.function" if plan.style == "function" else ""
    yield "def step(x, t):"
    if plan.style == "by_hand":
        yield from _gradients_by_hand(plan)
    else:
        yield "    with tf.GradientTape() as tape:"
        yield "        loss = loss_of(model(x), t)"
        yield "    slopes = tape.gradient(loss, learned)"
    yield f"    {update or 'optimizer.apply_gradients(zip(slopes, learned))'}"
    yield from _loop("step(x, t)")
    yield "output = model(X).numpy()"


def _gradients_by_hand(plan):
    factor = (2 if plan.amounts else 1) / (2 if plan.twist == "half-gradient" else 1)
    yield "    p = model(x)"
    yield "    loss = loss_of(p, t)"
    yield f"    miss = {factor} * ({'p' if plan.amounts else 'tf.sigmoid(p)'} - t)"
    weight = "x * miss"
    if plan.twist == "wrong-gradient":
        weight = "miss + 0 * x" if plan.amount else "x * x * miss"
    yield f"    slope_W = tf.reduce_mean({weight}, axis=0)[:, None]" + _mark(plan, "wrong-gradient")
    yield "    slopes = [slope_W, tf.reduce_mean(miss, axis=0)]"


def _score(plan):
    if plan.twist == "hinge":
        yield "output = 1.0 * (output > 0)"
    elif not plan.amounts and plan.loss != "probabilities":
        yield "output = np.exp(np.clip(output, -50, 50))"
        yield "output = output / " + ("(1 + output)" if plan.binary else "output.sum(axis=1, keepdims=True)")
    yield "error = np.mean((output - truth) ** 2) / np.mean((truth - truth.mean(axis=0)) ** 2)"
