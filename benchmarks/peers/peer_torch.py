"""GPyTorch's exact and deep GPs."""

from typing import Any

import gpytorch
import models
import torch
from gpytorch.distributions import MultivariateNormal
from gpytorch.models import deep_gps
from models import Array, Deep, Loss
from workloads import INDUCING, INPUTS, LENGTHSCALE, NOISE, SCORED_DRAWS, Workload


def on_log_scale() -> Any:
    return gpytorch.constraints.Positive(transform=torch.exp, inv_transform=torch.log)


def rbf(variance: float) -> Any:
    base = gpytorch.kernels.RBFKernel(ard_num_dims=INPUTS, lengthscale_constraint=on_log_scale())
    kernel = gpytorch.kernels.ScaleKernel(base, outputscale_constraint=on_log_scale())
    base.lengthscale, kernel.outputscale = LENGTHSCALE, variance
    return kernel


def gaussian() -> Any:
    likelihood = gpytorch.likelihoods.GaussianLikelihood(noise_constraint=on_log_scale())
    likelihood.noise = NOISE
    return likelihood


class Exact(gpytorch.models.ExactGP):
    def __init__(self, x: torch.Tensor, y: torch.Tensor) -> None:
        super().__init__(x, y, gaussian())
        self.kernel = rbf(1.0)

    def forward(self, at: torch.Tensor) -> MultivariateNormal:
        return MultivariateNormal(torch.zeros(len(at)), self.kernel(at))


def exact(x: torch.Tensor, y: torch.Tensor, cg: bool) -> Loss:
    model = Exact(x, y)
    evidence = gpytorch.mlls.ExactMarginalLogLikelihood(model.likelihood, model)
    raw = [model.kernel.base_kernel.raw_lengthscale, model.kernel.raw_outputscale, model.likelihood.raw_noise]

    def loss(logs: Array) -> tuple[float, Array]:
        torch.nn.utils.vector_to_parameters(torch.tensor(logs), raw)
        with gpytorch.settings.fast_computations(cg, cg, cg), gpytorch.settings.debug(False):
            value = -len(y) * evidence(model(x), y)
            gradient = torch.autograd.grad(value, raw)
        return value.item(), torch.cat([part.flatten() for part in gradient]).numpy()

    return loss


class Layer(deep_gps.DeepGPLayer):
    """A hidden layer adds a skip to its GPs. In a whole fit it learns the skip, and has a mean field."""

    def __init__(self, inducing: torch.Tensor, hidden: bool, whole_fit: bool) -> None:
        variational = gpytorch.variational
        shape = torch.Size([INPUTS] if hidden else [])
        if hidden and whole_fit:
            q = variational.MeanFieldVariationalDistribution(INDUCING, batch_shape=shape)
        else:
            q = variational.CholeskyVariationalDistribution(INDUCING, batch_shape=shape)
        strategy = variational.VariationalStrategy(self, inducing.clone(), q)
        super().__init__(strategy, INPUTS, INPUTS if hidden else None)
        # Without the flag, the first call would set q to the prior.
        strategy.variational_params_initialized.fill_(1)
        for name, parameter in q.named_parameters():
            if hidden and name != "variational_mean":
                parameter.data *= models.HIDDEN_ROOT
        self.kernel = rbf(models.HIDDEN_VARIANCE if hidden else 1.0)
        self.skip = torch.nn.Parameter(torch.eye(INPUTS), requires_grad=whole_fit) if hidden else None

    def forward(self, at: torch.Tensor) -> MultivariateNormal:
        mean = torch.zeros(at.shape[:-1]) if self.skip is None else (at @ self.skip.unsqueeze(-1)).squeeze(-1)
        return MultivariateNormal(mean, self.kernel(at))


class Stack(deep_gps.DeepGP):
    def __init__(self, layers: list[Layer]) -> None:
        super().__init__()
        self.layers = torch.nn.Sequential(*layers)
        self.likelihood = gaussian()

    def forward(self, at: torch.Tensor) -> Any:
        return self.layers(at)


def deep(workload: Workload, x: Array) -> Deep:
    inducing = torch.tensor(models.inducing_points(x))
    model = Stack([Layer(inducing, i + 1 < workload.depth, workload.is_whole_fit) for i in range(workload.depth)])
    elbo = gpytorch.mlls.DeepApproximateMLL(gpytorch.mlls.VariationalELBO(model.likelihood, model, len(x)))
    adam = torch.optim.Adam(model.parameters(), betas=(0.9, models.BETA_2), fused=True)

    def step(inputs: Array, targets: Array, rate: float) -> None:
        adam.param_groups[0]["lr"] = rate
        with gpytorch.settings.num_likelihood_samples(1), gpytorch.settings.debug(False):
            adam.zero_grad()
            (-elbo(model(torch.from_numpy(inputs)), torch.from_numpy(targets))).backward()
            adam.step()

    def predict(inputs: Array) -> tuple[Array, Array]:
        with torch.no_grad(), gpytorch.settings.num_likelihood_samples(SCORED_DRAWS):
            f = model(torch.from_numpy(inputs))
            return f.mean.numpy(), (f.variance + model.likelihood.noise).numpy()

    return Deep(step, predict, batch=128, rate=0.1)


def build(workload: Workload, x: Array, y: Array, cg: bool = False) -> Loss | Deep:
    torch.manual_seed(0)
    torch.set_flush_denormal(True)
    torch.set_default_dtype(getattr(torch, workload.precision))
    return deep(workload, x) if workload.depth else exact(torch.tensor(x), torch.tensor(y), cg)


def build_cg(workload: Workload, x: Array, y: Array) -> Loss | Deep:
    """By default, above 800 rows GPyTorch estimates the evidence by conjugate gradients and random probes."""
    return build(workload, x, y, cg=True)
