"""GPflow's exact GP and GPflux's deep one, each inside `tf.function`. With `jit_compile`, all are slower."""

from typing import Any

import check_shapes
import gpflow
import gpflux
import models
import numpy as np
import tensorflow as tf
from gpflow.keras import tf_keras
from models import Array, Call, Deep, Loss
from workloads import INDUCING, INPUTS, LENGTHSCALE, NOISE, SCORED_DRAWS, Workload


def rbf(variance: float) -> Any:
    return gpflow.kernels.SquaredExponential(variance, np.full(INPUTS, LENGTHSCALE))


def exact(model: Any) -> Loss:
    raw = [
        p.unconstrained_variable for p in (model.kernel.lengthscales, model.kernel.variance, model.likelihood.variance)
    ]

    @tf.function
    def compiled(logs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        for variable, value in zip(raw, (logs[:INPUTS], logs[-2], logs[-1]), strict=True):
            variable.assign(value)
        with tf.GradientTape() as tape:
            value = model.training_loss()
        return value, tf.concat([tf.reshape(part, [-1]) for part in tape.gradient(value, raw)], 0)

    concrete = compiled.get_concrete_function(tf.constant(models.START))

    def loss(logs: Array) -> tuple[float, Array]:
        value, gradient = concrete(tf.constant(logs))
        return float(value), gradient.numpy()

    return loss


def prediction(model: Any, with_variance: bool) -> Call:
    """The posterior keeps its factor, and the graph drops the variance if it is not returned."""
    posterior = model.posterior()
    at = tf.constant(np.full((1, INPUTS), 0.1))

    @tf.function
    def compiled(x: tf.Tensor) -> Any:
        return posterior.predict_f(x)[: 2 if with_variance else 1]

    concrete = compiled.get_concrete_function(at)
    return lambda: [part.numpy() for part in concrete(at)]


def make_layer(inducing: Array, rows: int, hidden: bool, whole_fit: bool) -> Any:
    """A hidden layer adds a skip to its GPs. In a whole fit it learns the skip, and has a mean field."""
    width = INPUTS if hidden else 1
    mean = gpflow.mean_functions.Identity() if hidden else gpflow.mean_functions.Zero()
    if hidden and whole_fit:
        mean = gpflow.mean_functions.Linear(np.eye(INPUTS), np.zeros(INPUTS))
    layer = gpflux.layers.GPLayer(
        gpflow.kernels.SharedIndependent(rbf(models.HIDDEN_VARIANCE if hidden else 1.0), width),
        gpflow.inducing_variables.SharedIndependentInducingVariables(
            gpflow.inducing_variables.InducingPoints(inducing)
        ),
        rows,
        mean,
    )
    if hidden and whole_fit:
        # GPflow's conditional and KL divergence take a root of this shape as diagonal.
        del layer.q_sqrt
        layer.q_sqrt = gpflow.Parameter(np.full((INDUCING, width), models.HIDDEN_ROOT))
    elif hidden:
        layer.q_sqrt.assign(models.HIDDEN_ROOT * layer.q_sqrt)
    return layer


def deep(workload: Workload, x: Array) -> Deep:
    inducing = models.inducing_points(x)
    layers = [
        make_layer(inducing, len(x), i + 1 < workload.depth, workload.is_whole_fit) for i in range(workload.depth)
    ]
    likelihood = gpflow.likelihoods.Gaussian(NOISE)
    model = gpflux.models.DeepGP(layers, likelihood, input_dim=INPUTS, target_dim=1)
    trained = model.as_training_model()
    adam = tf_keras.optimizers.legacy.Adam(beta_2=models.BETA_2)

    @tf.function
    def compiled(inputs: tf.Tensor, targets: tf.Tensor, rate: tf.Tensor) -> tf.Tensor:
        adam.learning_rate.assign(rate)
        with tf.GradientTape() as tape:
            trained({"inputs": inputs, "targets": targets[:, None]}, training=True)
            value = tf.add_n(trained.losses)
        variables = trained.trainable_variables
        adam.apply_gradients(zip(tape.gradient(value, variables), variables, strict=True))
        return value

    @tf.function
    def paths(inputs: tf.Tensor) -> tuple[tf.Tensor, tf.Tensor]:
        # The first layer's marginals are the same on every path, so they are found once.
        mean, variance = (tf.tile(part, [SCORED_DRAWS, 1]) for part in layers[0].predict(inputs))
        for layer in layers[1:]:
            mean, variance = layer.predict(mean + tf.sqrt(variance) * tf.random.normal(mean.shape, dtype=mean.dtype))
        return tf.reshape(mean, [SCORED_DRAWS, -1]), tf.reshape(variance + likelihood.variance, [SCORED_DRAWS, -1])

    def step(inputs: Array, targets: Array, rate: float) -> None:
        compiled(inputs, targets, np.float32(rate)).numpy()

    def predict(inputs: Array) -> tuple[Array, Array]:
        mean, variance = paths(inputs)
        return mean.numpy(), variance.numpy()

    return Deep(step, predict, batch=512, rate=0.05)


def build(workload: Workload, x: Array, y: Array) -> Loss | Call | Deep:
    if not workload.depth:
        tf.config.threading.set_inter_op_parallelism_threads(1)
    check_shapes.set_enable_check_shapes(False)
    tf.random.set_seed(0)
    gpflow.config.set_default_float(getattr(np, workload.precision))
    gpflow.config.set_default_jitter(1e-6 if workload.precision == "float64" else 1e-4)
    gpflow.config.set_default_positive_bijector("exp")
    tf_keras.backend.set_floatx(workload.precision)
    if workload.depth:
        return deep(workload, x)
    likelihood = gpflow.likelihoods.Gaussian(NOISE, variance_lower_bound=0.0)
    model = gpflow.models.GPR((x, y[:, None]), rbf(1.0), likelihood=likelihood)
    return prediction(model, workload.kind == "predict") if workload.kind in ("predict", "mean") else exact(model)
