"""GPyTorch's ExactGP, and its ApproximateGP with a whitened VariationalStrategy, for one output."""

import copy
import warnings
from typing import Any

import gpytorch
import numpy as np
import torch
from gpytorch import kernels, likelihoods, settings

from .inputs import Array, Scaling, linearised, points_around, scaling_of, spread_of
from .kernels import MATERN, Term, kernel_arrays, periodic, polynomial, product, stationary
from .translation import Translation, header


def _array(tensor: Any) -> Array:
    return np.asarray(tensor.detach().numpy(), dtype=np.float64)


def _called(kernel: Any, scaling: Scaling) -> list[Term]:
    """A kernel picks its active dimensions when it is called, and not when its `forward` is."""
    return _terms(kernel, scaling if kernel.active_dims is None else scaling.of(kernel.active_dims.numpy()))


def _terms(kernel: Any, scaling: Scaling) -> list[Term]:
    if isinstance(kernel, kernels.AdditiveKernel):
        return [term for part in kernel.kernels for term in _called(part, scaling)]
    if isinstance(kernel, kernels.ProductKernel):
        return product(*(_called(part, scaling) for part in kernel.kernels))
    if isinstance(kernel, kernels.ScaleKernel):
        return product([Term(kernel.outputscale.item())], _terms(kernel.base_kernel, scaling))
    if isinstance(kernel, kernels.RBFKernel | kernels.MaternKernel):
        return stationary(MATERN[getattr(kernel, "nu", np.inf)], scaling, _array(kernel.lengthscale))
    if isinstance(kernel, kernels.RQKernel):
        return stationary("rational_quadratic", scaling, _array(kernel.lengthscale), alpha=kernel.alpha.item())
    if isinstance(kernel, kernels.PeriodicKernel):
        # GPyTorch divides by its lengthscale, and not by the square.
        return periodic(scaling, _array(kernel.period_length), np.sqrt(_array(kernel.lengthscale)))
    if isinstance(kernel, kernels.LinearKernel):
        return polynomial(scaling, 1, 0, 1 / np.sqrt(_array(kernel.variance)))
    if isinstance(kernel, kernels.PolynomialKernel):
        return polynomial(scaling, int(kernel.power), kernel.offset.item())
    if type(kernel).__name__ == "ConstantKernel":
        return [Term(kernel.constant.item())]
    raise ValueError(f"cannot import a {type(kernel).__name__}, which has no counterpart in gpstack")


def _summands(covariance: Any) -> list[Any]:
    """A covariance that is not yet evaluated still holds its kernel, and the x that `forward` gave to that."""
    if type(covariance).__name__ == "SumLinearOperator":
        return [part for operator in covariance.linear_ops for part in _summands(operator)]
    if not isinstance(covariance, gpytorch.lazy.LazyEvaluatedKernelTensor):
        raise ValueError("cannot import the model: its forward must return kernels as they are, or a sum of them")
    return [covariance]


def _kernel(model: Any, x: Array) -> list[Term]:
    def summands(points: Array) -> list[Any]:
        return _summands(model.forward(torch.tensor(points)).lazy_covariance_matrix)

    def terms(n: int, kernel: Any) -> list[Term]:
        return _terms(kernel, scaling_of(lambda points: _array(summands(points)[n].x1), x, "its forward"))

    return [term for n, summand in enumerate(summands(x[:2])) for term in terms(n, summand.kernel)]


def _mean(model: Any, x: Array) -> dict[str, Any]:
    def mean(points: Array) -> Array:
        return _array(model.forward(torch.tensor(points)).mean)[:, None]

    centre, value, slope = linearised(mean, x)
    points = points_around(x)
    line = value + (points - centre) @ slope
    if not np.allclose(mean(points), line, rtol=0, atol=1e-6 * spread_of(line)[0]):
        raise ValueError("cannot import the model: the mean that its forward returns is neither constant nor linear")
    if not slope.any():
        return {"mean.value": value}
    return {"mean": "linear", "mean.intercept": value, "mean.slope": slope, "mean.origin": centre}


def _noise(likelihood: Any) -> tuple[float, Array | None]:
    """Returns the noise of a new observation, and the known noise of the training rows."""
    if isinstance(likelihood, likelihoods.FixedNoiseGaussianLikelihood):
        return float(likelihood.second_noise), _array(likelihood.noise_covar.noise)
    return likelihood.noise.item(), None


def _layer(model: Any, inducing: Array, terms: list[Term], jitter: float) -> dict[str, Any]:
    """Both libraries whiten q by the Cholesky factor of k(Z). GPyTorch's jitter is absolute, and ours a share."""
    q = model.variational_strategy.variational_distribution
    if not isinstance(q, gpytorch.distributions.MultivariateNormal) or q.batch_shape:
        raise ValueError("cannot import the model: its variational distribution must be one Gaussian")
    return kernel_arrays(terms, "layers.0.kernel", inducing.shape[1]) | {
        "layers.0.inducing": inducing,
        "layers.0.q_mean": _array(q.mean),
        "layers.0.q_root": np.tril(_array(q.lazy_covariance_matrix.cholesky().to_dense())),
        "layers.0.jitter": jitter / model.forward(torch.tensor(inducing)).variance.mean().item(),
    }


def _in_double(model: Any, likelihood: Any) -> tuple[Any, Any]:
    """Returns copies, so that the user's model keeps its type, its device and its mode. Caches cannot be copied."""
    caches: dict[int, Any] = {
        id(part._memoize_cache): {} for part in model.modules() if hasattr(part, "_memoize_cache")
    }
    # Nor can a tensor that has a history. One that is a plain attribute would also stay in float.
    tensors = [value for part in model.modules() for value in vars(part).values() if torch.is_tensor(value)]
    caches |= {id(tensor): tensor.detach().cpu().double() for tensor in tensors if tensor.is_floating_point()}
    model, likelihood = copy.deepcopy((model, likelihood), caches)
    return model.cpu().double().eval(), likelihood.cpu().double().eval()


def _translate(source: Any, likelihood: Any) -> Translation:
    strategy = getattr(source, "variational_strategy", None)
    exact = isinstance(source, gpytorch.models.ExactGP) and source.train_inputs is not None
    if not exact and not isinstance(strategy, gpytorch.variational.VariationalStrategy):
        raise ValueError(
            f"cannot import a {type(strategy or source).__name__}; give an ExactGP with its training data, or an "
            "ApproximateGP with a VariationalStrategy"
        )
    likelihood = getattr(source, "likelihood", None) if likelihood is None else likelihood
    if likelihood is None:
        raise ValueError("an ApproximateGP does not hold its likelihood; give that as the second argument")
    if not isinstance(likelihood, likelihoods.GaussianLikelihood | likelihoods.FixedNoiseGaussianLikelihood):
        raise ValueError(f"cannot import a {type(likelihood).__name__}; give the model's GaussianLikelihood")
    model, likelihood = _in_double(source, likelihood)
    noise, known_noise = _noise(likelihood)
    x = _array(model.train_inputs[0] if exact else model.variational_strategy.inducing_points)
    if x.ndim != 2 or exact and len(model.train_inputs) > 1 or model.forward(torch.tensor(x[:2])).mean.ndim != 1:
        raise ValueError("cannot import a model with batches, several tasks or several tensors of inputs")
    terms, points = _kernel(model, x), points_around(x)

    if strategy is None:
        arrays = header("exact") | kernel_arrays(terms, "kernel", x.shape[1])
        arrays |= {"data.x": x, "data.y": _array(model.train_targets), "likelihood.variance": noise}
        if known_noise is not None:
            arrays["data.known_noise"] = known_noise
        f = model(torch.tensor(points))
    else:
        # The jitter depends on the type that the model was trained in, and GPyTorch adds it to every variance too.
        jitter = model.variational_strategy.jitter_val = strategy.jitter_val
        f = model(torch.tensor(points))
        arrays = header("deep") | _layer(model, x, terms, jitter) | {"likelihood.variance": noise + jitter}
    return Translation(arrays | _mean(model, x), points, _array(f.mean)[:, None], _array(f.variance)[:, None] + noise)


def translate(model: Any, likelihood: Any = None) -> Translation:
    """The model is asked in double and by Cholesky, since GPyTorch's usual solves are only estimates."""
    with (
        torch.no_grad(),
        settings.fast_computations(False, False, False),
        settings.fast_pred_var(False),
        settings.lazily_evaluate_kernels(True),
        warnings.catch_warnings(),
    ):
        warnings.simplefilter("ignore", gpytorch.utils.warnings.GPInputWarning)
        try:
            return _translate(model, likelihood)
        except RuntimeError as error:
            raise ValueError(f"cannot import the model, since a copy of it does not run in double: {error}") from error
