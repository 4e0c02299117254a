"""Export a fitted scikit-learn GP, or a GPyTorch sparse variational GP, as a gpstack model file.

Import export_sklearn or export_gpytorch. Run as `export_to_gpstack.py FOLDER`, it fits one of each on simulated data
and writes NAME.npz, points.txt, and NAME.txt with the mean and variance of y that the library itself predicts there.
"""

from __future__ import annotations

import sys
from pathlib import Path
from typing import Any

import numpy as np

MATERN = {0.5: "matern12", 1.5: "matern32", 2.5: "matern52", 3.5: "matern72", np.inf: "rbf"}


def sklearn_kernel(kernel: Any, path: str, scale: float, arrays: dict[str, Any]) -> str:
    """Add the parameters of scale * kernel to arrays, and return its description."""
    kind = type(kernel).__name__
    if kind in ("Sum", "Product"):
        def flat(k: Any) -> list[Any]:
            return flat(k.k1) + flat(k.k2) if type(k) is type(kernel) else [k]

        parts = [sklearn_kernel(part, f"{path}.{n}", scale if kind == "Sum" or n == 0 else 1.0, arrays)
                 for n, part in enumerate(flat(kernel))]
        return " + ".join(parts) if kind == "Sum" else " * ".join(f"({p})" if "+" in p else p for p in parts)
    if kind == "ConstantKernel":
        name, values = "constant", {"variance": kernel.constant_value}
    elif kind == "WhiteKernel":
        name, values = "white", {"variance": kernel.noise_level}
    elif kind == "RationalQuadratic":
        name, values = "rational_quadratic", {"variance": 1, "lengthscale": kernel.length_scale, "alpha": kernel.alpha}
    elif kind in ("RBF", "Matern") and getattr(kernel, "nu", np.inf) in MATERN:
        name, values = MATERN[getattr(kernel, "nu", np.inf)], {"variance": 1, "lengthscale": kernel.length_scale}
    else:
        raise ValueError(f"cannot export {kernel}; add it to sklearn_kernel")
    values["variance"] *= scale
    arrays.update({f"{path}.{key}": value for key, value in values.items()})
    return name


def export_sklearn(gp: Any, path: str | Path) -> None:
    """A fitted GaussianProcessRegressor with one target. Its alpha becomes the noise."""
    if np.size(gp.y_train_) != len(gp.X_train_):
        raise ValueError("the model has several targets; fit and export one for each")
    centre, spread = np.ravel(gp._y_train_mean)[0], np.ravel(gp._y_train_std)[0]  # 0 and 1 without normalize_y
    noise = np.ravel(gp.alpha) * spread**2
    arrays = {"data.x": gp.X_train_, "data.y": gp.y_train_ * spread + centre, "mean.value": centre}
    arrays["likelihood.variance"] = noise if noise.size == 1 else 0
    if noise.size > 1:
        arrays["data.known_noise"] = noise
    kernel = sklearn_kernel(gp.kernel_, "kernel", spread**2, arrays)
    np.savez(path, format_version=1, model="exact", kernel=kernel, mean="constant", likelihood="gaussian", **arrays)


def export_gpytorch(model: Any, likelihood: Any, path: str | Path) -> None:
    """An ApproximateGP with one output, a VariationalStrategy over a CholeskyVariationalDistribution, a ConstantMean as
    mean_module and a ScaleKernel of an RBF or Matern kernel as covar_module, with its GaussianLikelihood."""
    strategy, kernel = model.variational_strategy, model.covar_module
    q, base = strategy._variational_distribution, kernel.base_kernel
    kinds = [type(part).__name__ for part in (strategy, model.mean_module, likelihood, base)]
    if kinds[:3] != ["VariationalStrategy", "ConstantMean", "GaussianLikelihood"] or kinds[3] not in (
            "RBFKernel", "MaternKernel") or kernel.active_dims is not None:
        raise ValueError(f"cannot export a model of {kinds}, or one with active_dims; extend export_gpytorch")
    tensors = {
        "layers.0.kernel.variance": kernel.outputscale,
        "layers.0.kernel.lengthscale": base.lengthscale.flatten(),
        "layers.0.inducing": strategy.inducing_points,
        "layers.0.q_mean": q.variational_mean,  # both libraries whiten q by the Cholesky factor of k(Z)
        "layers.0.q_root": q.chol_variational_covar.tril(),
        # GPyTorch's jitter is absolute, and it also adds it to every predicted variance.
        "layers.0.jitter": strategy.jitter_val / kernel.outputscale,
        "likelihood.variance": likelihood.noise + strategy.jitter_val,
        "mean.value": model.mean_module.constant,
    }
    arrays = {name: tensor.detach().cpu().numpy() for name, tensor in tensors.items()}
    arrays["layers.0.kernel"] = MATERN[getattr(base, "nu", np.inf)]
    np.savez(path, format_version=1, model="deep", mean="constant", likelihood="gaussian", **arrays)


def demonstrate_sklearn(x: Any, y: Any, points: Any, path: Path) -> tuple[Any, Any]:
    from sklearn.gaussian_process import GaussianProcessRegressor, kernels

    kernel = kernels.ConstantKernel() * kernels.Matern([1.0, 1.0], nu=2.5) + kernels.WhiteKernel(0.1)
    gp = GaussianProcessRegressor(kernel, alpha=1e-4, normalize_y=True).fit(x, y)
    export_sklearn(gp, path)
    mean, deviation = gp.predict(points, return_std=True)
    return mean, deviation**2 + gp.alpha * y.var()  # scikit-learn leaves alpha out of its predictions


def demonstrate_gpytorch(x: Any, y: Any, points: Any, path: Path) -> tuple[Any, Any]:
    import gpytorch
    import torch

    class SparseGP(gpytorch.models.ApproximateGP):
        def __init__(self, inducing: Any) -> None:
            q = gpytorch.variational.CholeskyVariationalDistribution(len(inducing))
            super().__init__(gpytorch.variational.VariationalStrategy(self, inducing, q))
            self.mean_module = gpytorch.means.ConstantMean()
            self.covar_module = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(ard_num_dims=2))

        def forward(self, inputs: Any) -> Any:
            return gpytorch.distributions.MultivariateNormal(self.mean_module(inputs), self.covar_module(inputs))

    torch.manual_seed(0)
    x, y = torch.tensor(x), torch.tensor(y)
    model, likelihood = SparseGP(x[:15].clone()).double(), gpytorch.likelihoods.GaussianLikelihood().double()
    elbo = gpytorch.mlls.VariationalELBO(likelihood, model, len(y))
    adam = torch.optim.Adam(elbo.parameters(), lr=0.05)
    for _ in range(100):
        adam.zero_grad()
        (-elbo(model(x), y)).backward()
        adam.step()
    export_gpytorch(model, likelihood, path)
    with torch.no_grad():
        prediction = likelihood.eval()(model.eval()(torch.tensor(points)))
        return prediction.mean.numpy(), prediction.variance.numpy()


def main(folder: Path) -> None:
    random = np.random.default_rng(0)
    x, points = random.uniform(-2, 2, (80, 2)), random.uniform(-3, 3, (50, 2))
    y = 2 + np.sin(2 * x[:, 0]) + 0.5 * x[:, 1] ** 2 + 0.1 * random.normal(size=80)
    folder.mkdir(parents=True, exist_ok=True)
    np.savetxt(folder / "points.txt", points)
    for name, demonstrate in (("sklearn", demonstrate_sklearn), ("gpytorch", demonstrate_gpytorch)):
        np.savetxt(folder / f"{name}.txt", np.column_stack(demonstrate(x, y, points, folder / f"{name}.npz")))


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
