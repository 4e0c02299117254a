"""scikit-learn's exact GP."""

import numpy as np
import sklearn
from models import Array, Call, Loss
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from workloads import INPUTS, Workload


def build(workload: Workload, x: Array, y: Array) -> Loss | Call:
    sklearn.set_config(assume_finite=True, skip_parameter_validation=True)
    kernel = kernels.RBF(np.ones(INPUTS)) * kernels.ConstantKernel() + kernels.WhiteKernel(0.1)
    model = GaussianProcessRegressor(kernel, optimizer=None).fit(x, y)
    if workload.kind in ("predict", "mean"):
        at = np.full((1, INPUTS), 0.1)
        return lambda: model.predict(at, return_std=workload.kind == "predict")

    def loss(logs: Array) -> tuple[float, Array]:
        value, gradient = model.log_marginal_likelihood(logs, eval_gradient=True, clone_kernel=False)
        return -value, -gradient

    return loss
