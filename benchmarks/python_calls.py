"""The figures of docs/python.md: what a call costs, and an exact fit beside scikit-learn's.

python python_calls.py [FOLDER]        needs gpstack and pandas; FOLDER has concrete.csv and its splits
"""

import sys
import time
import timeit
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.gaussian_process import GaussianProcessRegressor, kernels
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import gpstack

SPLITS = 3


def time_calls() -> None:
    """The model has ten rows, and the times include its own. So they bound what Python adds."""
    x = np.random.default_rng(0).random((10, 8))
    frame = pd.DataFrame(x, columns=list("abcdefgh"))
    model = gpstack.GPRegressor("exact").fit(x, x[:, 0])
    named = gpstack.GPRegressor("exact").fit(frame, x[:, 0])
    classifier = gpstack.GPClassifier("exact").fit(x, x[:, 0] > 0.5)
    mixed = frame.assign(h=list("uv" * 5))
    with_category = gpstack.GPRegressor("exact").fit(mixed, x[:, 0])
    row, narrow_row, listed, named_row, mixed_row = x[:1], x[:1].astype("f4"), x[:1].tolist(), frame[:1], mixed[:1]
    calls: dict[str, Callable[[], object]] = {
        "predict": lambda: model.predict(row),
        "predict, float32": lambda: model.predict(narrow_row),
        "predict, a list": lambda: model.predict(listed),
        "predict, a frame of numbers": lambda: named.predict(named_row),
        "predict, a frame with a category": lambda: with_category.predict(mixed_row),
        "predict with return_std": lambda: model.predict(row, return_std=True),
        "predict_distribution": lambda: model.predict_distribution(row),
        "predict_interval": lambda: model.predict_interval(row),
        "mean_gradient": lambda: model.mean_gradient(row),
        "predict_proba": lambda: classifier.predict_proba(row),
    }
    for name, call in calls.items():
        print(f"{name:34} {min(timeit.repeat(call, number=300, repeat=7)) / 300 * 1e6:6.1f} µs")


def compare_fits(folder: Path) -> None:
    """Both have a Matérn 5/2 kernel with a lengthscale for each column, and learn the noise."""
    table = pd.read_csv(folder / "concrete.csv").to_numpy()
    kernel = kernels.ConstantKernel() * kernels.Matern(np.ones(table.shape[1] - 1), nu=2.5) + kernels.WhiteKernel()
    models = {
        "gpstack": gpstack.GPRegressor("exact"),
        "scikit-learn": make_pipeline(StandardScaler(), GaussianProcessRegressor(kernel, normalize_y=True)),
    }
    for name, model in models.items():
        results = []
        for line in (folder / "concrete.splits.txt").read_text().splitlines()[:SPLITS]:
            held_out = [int(row) for row in line.split()]
            train, test = np.delete(table, held_out, axis=0), table[held_out]
            start = time.perf_counter()
            model.fit(train[:, :-1], train[:, -1])
            seconds = time.perf_counter() - start
            mean, deviation = model.predict(test[:, :-1], return_std=True)
            log_density = -0.5 * ((test[:, -1] - mean) / deviation) ** 2 - np.log(deviation * np.sqrt(2 * np.pi))
            results.append([seconds, model.score(test[:, :-1], test[:, -1]), log_density.mean()])
        print("{:13} {:6.2f} s a fit, R² {:.5f}, log likelihood {:.4f}".format(name, *np.mean(results, axis=0)))


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    time_calls()
    if len(sys.argv) > 1:
        compare_fits(Path(sys.argv[1]))
