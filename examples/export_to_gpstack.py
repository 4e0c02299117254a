"""Save a fitted scikit-learn or GPyTorch GP as a gpstack model file.

export_sklearn and export_gpytorch are the package's from_sklearn and from_gpytorch, followed by save. Run as
`export_to_gpstack.py FOLDER`, this fits one of each on simulated data and writes NAME.npz, points.txt, and NAME.txt
with the mean and variance of y that the library itself predicts there.
"""

from __future__ import annotations

import importlib
import sys
import warnings
from pathlib import Path
from typing import Any

import numpy as np


def export(importer: str, path: str | Path, *source: Any) -> None:
    """Without the package, the checkout's sources can still translate a model, but nothing can run the result."""
    try:
        convert = getattr(importlib.import_module("gpstack"), importer)
    except (ImportError, AttributeError):
        root = Path(__file__).resolve().parents[1]
        sys.path.append(str(root / "python" / "gpstack"))
        np.savez(path, **importlib.import_module(f"_translate.{importer}").translate(*source).arrays)
        warnings.warn(f"the predictions were not compared; for that, pip install {root}", stacklevel=3)
    else:
        convert(*source).save(str(path).removesuffix(".npz") + ".npz")


def export_sklearn(gp: Any, path: str | Path) -> None:
    export("from_sklearn", path, gp)


def export_gpytorch(model: Any, likelihood: Any, path: str | Path) -> None:
    export("from_gpytorch", path, model, likelihood)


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
