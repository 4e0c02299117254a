#!/usr/bin/env python3
"""Plots test log likelihood against wall time on kin8nm's first split, for gpstack and GPyTorch.

usage: against_gpytorch.py UCI_PROGRAM DATA_FOLDER OUT.svg

Both fit two layers with 100 inducing points, a hidden width of 8, RBF kernels, an identity skip and batches of 256 rows,
in double, with the same starting values and step sizes. Each point is a whole fit of that many steps.
"""
import math
import subprocess
import sys
import tempfile
import time

import gpytorch
import matplotlib.pyplot as plt
import numpy as np
import torch
from gpytorch.models.deep_gps import DeepGP, DeepGPLayer
from sklearn.cluster import KMeans

torch.set_default_dtype(torch.float64)


class Layer(DeepGPLayer):
    def __init__(self, inducing, hidden):
        size, width = inducing.shape
        outputs = torch.Size([width] if hidden else [])
        q = gpytorch.variational.CholeskyVariationalDistribution(size, batch_shape=outputs)
        super().__init__(gpytorch.variational.VariationalStrategy(self, inducing, q), width, width if hidden else None)
        self.hidden = hidden
        self.kernel = gpytorch.kernels.ScaleKernel(gpytorch.kernels.RBFKernel(ard_num_dims=width))
        self.kernel.outputscale = 1.0
        self.kernel.base_kernel.lengthscale = 0.7 * math.sqrt(width)
        if hidden:
            q.chol_variational_covar.data *= 1e-3
            self.variational_strategy.variational_params_initialized.fill_(1)

    def forward(self, x):
        # A hidden layer's batch dimension, third from last, counts its outputs.
        mean = x.diagonal(dim1=-3, dim2=-1).mT if self.hidden else x.new_zeros(x.shape[:-1])
        return gpytorch.distributions.MultivariateNormal(mean, self.kernel(x))


class Model(DeepGP):
    def __init__(self, inducing):
        super().__init__()
        self.first, self.last = Layer(inducing, True), Layer(inducing, False)
        self.likelihood = gpytorch.likelihoods.GaussianLikelihood()
        self.likelihood.noise = 0.05

    def forward(self, x):
        return self.last(self.first(x))


def with_gpytorch(train, test, steps):
    torch.manual_seed(0)
    start = time.perf_counter()
    centre, spread = train.mean(0), train.std(0)
    train, test = (torch.tensor((rows - centre) / spread) for rows in (train, test))
    model = Model(torch.tensor(KMeans(100, n_init=1, random_state=0).fit(train[:, :-1]).cluster_centers_))
    elbo = gpytorch.mlls.DeepApproximateMLL(gpytorch.mlls.VariationalELBO(model.likelihood, model, len(train)))
    adam = torch.optim.Adam(model.parameters(), betas=(0.9, 0.99))
    with gpytorch.settings.num_likelihood_samples(1):
        for step in range(steps):
            fallen = max(0.0, 1.5 * step / steps - 0.5)
            adam.param_groups[0]["lr"] = 0.02 * (0.01 + 0.495 * (1 + math.cos(math.pi * fallen)))
            batch = train[torch.randint(len(train), (256,))]
            adam.zero_grad()
            (-elbo(model(batch[:, :-1]), batch[:, -1])).backward()
            adam.step()
    seconds = time.perf_counter() - start
    model.eval()
    with torch.no_grad(), gpytorch.settings.num_likelihood_samples(64):
        each = [model.likelihood.log_marginal(rows[:, -1], model(rows[:, :-1])) for rows in test.split(128)]
    return seconds, torch.cat(each, -1).logsumexp(0).mean().item() - math.log(64 * spread[-1])


def with_gpstack(program, folder, steps):
    with tempfile.NamedTemporaryFile("r") as results:
        flags = [f"--runs=depth-2-steps-{steps}", "--sets=kin8nm", "--splits=1", f"--results={results.name}"]
        subprocess.run([program, folder, *flags], check=True, capture_output=True)
        cells = results.read().split()
    return float(cells[7]), float(cells[4])


def main(program, folder, out):
    table = np.loadtxt(f"{folder}/kin8nm.csv", delimiter=",", skiprows=1)
    held_out = np.loadtxt(f"{folder}/kin8nm.splits.txt", dtype=int)[0]
    train, test = np.delete(table, held_out, 0), table[held_out]
    curves = {
        "gpstack": {steps: with_gpstack(program, folder, steps) for steps in (200, 600, 1800, 5400)},
        "GPyTorch": {steps: with_gpytorch(train, test, steps) for steps in (200, 600, 1800)},
    }
    plt.rcParams["svg.fonttype"] = "none"
    figure, axes = plt.subplots(figsize=(7, 3.6), layout="constrained")
    for name, points in curves.items():
        print(name, points)
        axes.semilogx(*zip(*points.values()), "o-", label=name)
        for steps, point in points.items():
            axes.annotate(steps, point, (5, -11), textcoords="offset points", fontsize=8)
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set(xlabel="seconds", ylabel="test log likelihood", title="kin8nm, depth 2 (labels count steps)")
    axes.margins(0.1)
    axes.grid(alpha=0.3)
    axes.legend()
    figure.savefig(out, metadata={"Creator": None, "Date": None, "Format": None, "Type": None})


if __name__ == "__main__":
    if len(sys.argv) != 4:
        sys.exit(__doc__)
    main(*sys.argv[1:])
