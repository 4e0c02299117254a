"""tinygp's exact GP, and a deep GP in plain JAX, with no framework around it. XLA compiles each step whole."""

from typing import Any, TypeAlias

import jax
import jax.numpy as jnp
import models
import numpy as np
import tinygp
from models import BETA_2, Array, Deep, Loss
from workloads import INDUCING, INPUTS, LENGTHSCALE, NOISE, SCORED_DRAWS, Workload

Layer: TypeAlias = dict[str, jax.Array]
Parameters: TypeAlias = tuple[list[Layer], jax.Array]


def exact(x: jax.Array, y: jax.Array) -> Loss:
    @jax.jit
    @jax.value_and_grad
    def compiled(logs: jax.Array, x: jax.Array, y: jax.Array) -> jax.Array:
        values = jnp.exp(logs)
        kernel = values[-2] * tinygp.kernels.ExpSquared()
        return -tinygp.GaussianProcess(kernel, x / values[:INPUTS], diag=values[-1]).log_probability(y)

    def loss(logs: Array) -> tuple[float, Array]:
        value, gradient = compiled(logs, x, y)
        return float(value), np.asarray(gradient)

    return loss


def start_layer(inducing: Array, hidden: bool, whole_fit: bool) -> Layer:
    """In a whole fit a hidden layer learns its skip, and has a mean field."""
    width, variance, root = (INPUTS, models.HIDDEN_VARIANCE, models.HIDDEN_ROOT) if hidden else (1, 1.0, 1.0)
    layer = {
        "inducing": inducing,
        "log_scale": np.full(INPUTS, np.log(LENGTHSCALE)),
        "log_variance": np.log(variance),
        "mean": np.zeros((INDUCING, width)),
        "root": np.tile(root * np.eye(INDUCING), (width, 1, 1)),
    }
    if hidden and whole_fit:
        layer["skip"] = np.eye(INPUTS)
        layer["root"] = np.full((width, INDUCING), root)
    return {name: jnp.asarray(value, inducing.dtype) for name, value in layer.items()}


def rbf(layer: Layer, a: jax.Array, b: jax.Array) -> jax.Array:
    a, b = a / jnp.exp(layer["log_scale"]), b / jnp.exp(layer["log_scale"])
    return jnp.exp(layer["log_variance"] + a @ b.T - 0.5 * ((a * a).sum(1)[:, None] + (b * b).sum(1)))


def marginals(layer: Layer, x: jax.Array) -> tuple[jax.Array, jax.Array]:
    z, root, prior = layer["inducing"], layer["root"], jnp.exp(layer["log_variance"])
    jitter = 1e-6 if x.dtype == jnp.float64 else 1e-4
    factor = jnp.linalg.cholesky(rbf(layer, z, z) + jitter * prior * jnp.eye(INDUCING))
    # A product with the inverse is faster than a solve for every row.
    a = jax.scipy.linalg.solve_triangular(factor, jnp.eye(INDUCING), lower=True) @ rbf(layer, z, x)
    if root.ndim == 2:
        spread = root**2 @ a**2
    else:
        spread = ((jnp.triu(root).reshape(-1, INDUCING) @ a) ** 2).reshape(len(root), INDUCING, -1).sum(1)
    return a.T @ layer["mean"], (prior - (a * a).sum(0) + spread).T


def divergence(layer: Layer) -> jax.Array:
    root = diagonal = layer["root"]
    if root.ndim == 3:
        root, diagonal = jnp.triu(root), jnp.diagonal(root, axis1=1, axis2=2)
    return 0.5 * ((layer["mean"] ** 2).sum() + (root**2).sum() - jnp.log(diagonal**2).sum())


def one_path(layers: list[Layer], x: jax.Array, key: jax.Array) -> tuple[jax.Array, jax.Array]:
    """The mean and the variance of f, given one draw of the hidden layers."""
    for layer, subkey in zip(layers[:-1], jax.random.split(key, len(layers) - 1), strict=True):
        mean, variance = marginals(layer, x)
        skip = x @ layer["skip"] if "skip" in layer else x
        x = skip + mean + jnp.sqrt(variance) * jax.random.normal(subkey, mean.shape)
    mean, variance = marginals(layers[-1], x)
    return mean[:, 0], variance[:, 0]


def deep(workload: Workload, x: Array) -> Deep:
    def loss(parameters: Parameters, inputs: jax.Array, targets: jax.Array, key: jax.Array) -> jax.Array:
        layers, log_noise = parameters
        mean, variance = one_path(layers, inputs, key)
        misfit = 0.5 * (((targets - mean) ** 2 + variance) / jnp.exp(log_noise) + log_noise).mean()
        return misfit + sum(map(divergence, layers)) / len(x)

    def adam(state: Any, inputs: jax.Array, targets: jax.Array, rate: float) -> Any:
        parameters, first, second, count = state
        gradient = jax.grad(loss)(parameters, inputs, targets, jax.random.key(count))
        count += 1
        first = jax.tree.map(lambda m, g: 0.9 * m + 0.1 * g, first, gradient)
        second = jax.tree.map(lambda v, g: BETA_2 * v + (1 - BETA_2) * g * g, second, gradient)
        size = rate * jnp.sqrt(1 - BETA_2**count) / (1 - 0.9**count)
        parameters = jax.tree.map(lambda p, m, v: p - size * m / (jnp.sqrt(v) + 1e-8), parameters, first, second)
        return parameters, first, second, count

    inducing = models.inducing_points(x)
    layers = [start_layer(inducing, i + 1 < workload.depth, workload.is_whole_fit) for i in range(workload.depth)]
    start = (layers, jnp.asarray(np.log(NOISE), x.dtype))
    state = (start, jax.tree.map(jnp.zeros_like, start), jax.tree.map(jnp.zeros_like, start), jnp.zeros((), int))
    compiled = jax.jit(adam, donate_argnums=0)
    paths = jax.jit(jax.vmap(one_path, (None, None, 0)))

    def step(inputs: Array, targets: Array, rate: float) -> None:
        nonlocal state
        state = jax.block_until_ready(compiled(state, inputs, targets, rate))

    def predict(inputs: Array) -> tuple[Array, Array]:
        fitted, log_noise = state[0]
        mean, variance = paths(fitted, inputs, jax.random.split(jax.random.key(0), SCORED_DRAWS))
        return np.asarray(mean), np.asarray(variance + jnp.exp(log_noise))

    return Deep(step, predict, batch=256, rate=0.05)


def build(workload: Workload, x: Array, y: Array) -> Loss | Deep:
    jax.config.update("jax_enable_x64", workload.precision == "float64")
    jax.config.update("jax_cpu_enable_async_dispatch", False)
    return deep(workload, x) if workload.depth else exact(jnp.asarray(x), jnp.asarray(y))
