"""Importing GPyTorch's models."""

from typing import Any

import pytest
from numpy.testing import assert_allclose

from gpstack import from_gpytorch

gpytorch = pytest.importorskip("gpytorch")
torch = pytest.importorskip("torch")
k, likelihoods, variational = gpytorch.kernels, gpytorch.likelihoods, gpytorch.variational


class Prior:
    def set_parts(self, kernel: Any, mean: Any, transform: Any) -> None:
        self.kernel = kernel or k.ScaleKernel(k.RBFKernel(ard_num_dims=2))
        self.prior_mean = mean or gpytorch.means.ConstantMean()
        self.transform = transform or (lambda x: x)

    def forward(self, x: Any) -> Any:
        z = self.transform(x)
        return gpytorch.distributions.MultivariateNormal(self.prior_mean(z), self.kernel(z))


class Exact(Prior, gpytorch.models.ExactGP):
    def __init__(self, x: Any, y: Any, likelihood: Any, q: Any) -> None:
        super().__init__(x, y, likelihood)


class Sparse(Prior, gpytorch.models.ApproximateGP):
    def __init__(self, x: Any, y: Any, likelihood: Any, q: Any) -> None:
        super().__init__(variational.VariationalStrategy(self, x[:12].clone(), q(12)))


def trained(
    kind: Any,
    rows: Any,
    kernel: Any = None,
    mean: Any = None,
    transform: Any = None,
    likelihood: Any = None,
    q: Any = variational.CholeskyVariationalDistribution,
    dtype: Any = torch.float64,
) -> tuple[Any, Any]:
    torch.manual_seed(0)
    x, y = (torch.tensor(values, dtype=dtype) for values in rows)
    likelihood = likelihood or likelihoods.GaussianLikelihood()
    model = kind(x, y, likelihood, q)
    model.set_parts(kernel, mean, transform)
    if kind is Exact:
        objective = gpytorch.mlls.ExactMarginalLogLikelihood(likelihood, model).to(dtype).train()
    else:
        objective = gpytorch.mlls.VariationalELBO(likelihood, model, len(y)).to(dtype).train()
    adam = torch.optim.Adam(objective.parameters(), lr=0.1)
    for _ in range(10):
        adam.zero_grad()
        (-objective(model(x), y)).backward()
        adam.step()
    return model, likelihood


def check(model: Any, likelihood: Any, at: Any, tolerance: float = 1e-7) -> None:
    ours = from_gpytorch(model, likelihood).predict_distribution(at)
    assert model.training
    with torch.no_grad():
        theirs = likelihood.eval()(model.eval()(torch.tensor(at).to(next(model.parameters()))))
        assert_allclose(ours[:2], [theirs.mean, theirs.variance], atol=tolerance)


PARTS = {
    "usual": dict,
    "matern": lambda: {"kernel": k.MaternKernel(1.5), "mean": gpytorch.means.ZeroMean()},
    "active": lambda: {
        "kernel": k.ScaleKernel(k.PeriodicKernel(active_dims=[1])) + k.RQKernel(active_dims=[0]) * k.LinearKernel()
    },
    "one column": lambda: {"kernel": k.ScaleKernel(k.RBFKernel(active_dims=[1]))},
    "scaled": lambda: {"transform": lambda x: (x - 0.5) * torch.tensor([3.0, -0.5])},
    "shifted polynomial": lambda: {
        "kernel": k.PolynomialKernel(2) + k.RBFKernel(),
        "mean": gpytorch.means.LinearMean(2),
        "transform": lambda x: 2 * x.flip(-1) - 1,
    },
}


@pytest.mark.parametrize("parts", PARTS)
@pytest.mark.parametrize("kind", [Exact, Sparse])
def test_parts(rows: Any, kind: Any, parts: str) -> None:
    check(*trained(kind, rows, **PARTS[parts]()), rows[0][:9] + 0.3)


@pytest.mark.parametrize("kind", [Exact, Sparse])
def test_a_model_in_float_stays_in_float(rows: Any, kind: Any) -> None:
    model, likelihood = trained(kind, rows, dtype=torch.float32)
    check(model, likelihood, rows[0][:9] + 0.3, tolerance=1e-3)
    assert next(model.parameters()).dtype == torch.float32


@pytest.mark.filterwarnings("ignore:You have passed data through a FixedNoise")
def test_known_noise_and_a_mean_field(rows: Any) -> None:
    fixed = likelihoods.FixedNoiseGaussianLikelihood(torch.linspace(0.01, 0.1, 80), learn_additional_noise=True)
    check(*trained(Exact, rows, likelihood=fixed), rows[0][:9] + 0.3)
    check(*trained(Sparse, rows, q=variational.MeanFieldVariationalDistribution), rows[0][:9] + 0.3)


@pytest.mark.parametrize("kind", [Exact, Sparse])
@pytest.mark.parametrize(
    ("parts", "message"),
    [
        (lambda: {"transform": torch.tanh}, "its forward does more to x"),
        (lambda: {"transform": lambda x: x.clamp(-0.5, 1.5)}, "its forward does more to x"),
        (lambda: {"transform": lambda x: x - x.mean(0)}, "its forward does more to x"),
        (lambda: {"transform": torch.nn.Linear(2, 2)}, "its forward does more to x"),
        (lambda: {"mean": lambda x: x[:, 0] ** 2}, "neither constant nor linear"),
        (lambda: {"kernel": k.PiecewisePolynomialKernel()}, "no counterpart"),
    ],
)
def test_what_cannot_be_matched_is_refused(rows: Any, kind: Any, parts: Any, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        from_gpytorch(*trained(kind, rows, **parts()))


def test_tensors_that_are_plain_attributes(rows: Any) -> None:
    class Sloped(gpytorch.means.Mean):
        def forward(self, x: Any) -> Any:
            self.last = x @ self.slope
            return self.last

    mean = Sloped()
    mean.slope = torch.tensor([1.0, 2.0])
    check(*trained(Sparse, rows, mean=mean, dtype=torch.float32), rows[0][:9], tolerance=1e-3)


def test_a_kernel_that_is_not_what_it_seems_is_refused(rows: Any) -> None:
    class Halved(k.RBFKernel):
        def forward(self, x1: Any, x2: Any, **options: Any) -> Any:
            return super().forward(x1 / 2, x2 / 2, **options)

    with pytest.raises(ValueError, match="predictions differ"):
        from_gpytorch(trained(Exact, rows, kernel=Halved())[0])
