"""Fit a motor's temperature in Python, plot it, and save the model for C++.

python fit_in_python.py FOLDER        needs gpstack, pandas and matplotlib; writes motor.npz and motor.png
"""

import sys
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import pandas as pd

import gpstack


def simulated_runs() -> pd.DataFrame:
    """A motor warms with the square of its current, and resonates near 6 A. No run had a current from 8 to 11 A."""
    random = np.random.default_rng(0)
    current = np.concatenate([random.uniform(0, 8, 110), random.uniform(11, 14, 40)])
    cooling = random.choice(["fan", "passive"], len(current))
    rise = np.where(cooling == "fan", 0.15, 0.27) * current**2 + 8 * np.exp(-((current - 6) ** 2))
    return pd.DataFrame({"current": current, "cooling": cooling, "temperature": random.normal(22 + rise, 1.5)})


def plot(model: gpstack.GPRegressor, runs: pd.DataFrame, path: Path) -> None:
    figure, axes = plt.subplots(figsize=(7.5, 3.8), layout="constrained")
    for cooling, colour in ("fan", "#0072b2"), ("passive", "#d55e00"):
        grid = pd.DataFrame({"current": np.linspace(0, 16, 200), "cooling": cooling})
        axes.fill_between(grid["current"], *model.predict_interval(grid), color=colour, alpha=0.2, linewidth=0)
        axes.plot(grid["current"], model.predict(grid), color=colour, label=cooling)
        own = runs[runs["cooling"] == cooling]
        axes.plot(own["current"], own["temperature"], ".", color=colour)
    axes.set(xlabel="current (A)", ylabel="temperature (°C)", title="The mean, and the 95% interval of a new reading")
    axes.legend(title="cooling", frameon=False)
    figure.savefig(path, dpi=110)


def main(folder: Path) -> None:
    runs = simulated_runs()
    model = gpstack.GPRegressor().fit(runs[["current", "cooling"]], runs["temperature"])
    print(model.summary())

    folder.mkdir(parents=True, exist_ok=True)
    plot(model, runs, folder / "motor.png")
    model.save(folder / "motor.npz")
    question = pd.DataFrame({"current": [9.5], "cooling": ["passive"]})
    mean, deviation = model.predict(question, return_std=True)
    print(f"C++ gives {model.encode(question)[0]} to the file, and gets {mean[0]:.6f} ± {deviation[0]:.6f}")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
