"""Tuned gradient boosting on the sets of `uci`, for comparison with an AutoGP.

    python boosting.py FOLDER [SET ...]        needs lightgbm, numpy and pandas

Each fit tries SETTINGS random settings of LightGBM, stopped early on a fifth of the training rows, and fits the best
to them all. The seconds cover all of that. A series is validated on its end, and is given what an analyst would give
it: the phase of each known season, and a straight trend taken out first.
"""

import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import TypeAlias

import lightgbm
import numpy as np
import pandas as pd
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]

SETTINGS = 10
SPLITS = {"boston": 20, "concrete": 20, "energy": 20, "wine_red": 20, "kin8nm": 5, "power": 5}
SETS = [*SPLITS, "naval", "protein", "kin40k", "pol", "satellite", "taxi", "co2"]
SEASONS_IN_ROWS = {"taxi": [48, 336], "co2": [12]}


def read(path: Path) -> Array:
    return np.asarray(pd.read_csv(path).to_numpy(), dtype=np.float64)


def series_split(folder: Path, name: str) -> tuple[Array, Array]:
    """The targets are what the training rows' straight trend leaves, which changes no error."""
    files = sorted(folder.glob(f"{name}*.csv"))
    y = np.concatenate([pd.read_csv(file).iloc[:, -1].to_numpy(dtype=np.float64) for file in files])
    known = len(y) - (336 if name == "taxi" else 120)
    row = np.arange(len(y))
    trend = np.polyval(np.polyfit(row[:known], y[:known], 1), row)
    table = np.column_stack([row, *(row % period for period in SEASONS_IN_ROWS[name]), y - trend])
    return table[:known], table[known:]


def splits(folder: Path, name: str) -> Iterator[tuple[Array, Array]]:
    """The training rows and the test rows, each with the target last."""
    if name in SEASONS_IN_ROWS:
        yield series_split(folder, name)
    elif (folder / f"{name}.test.csv").exists():
        yield read(folder / f"{name}.csv"), read(folder / f"{name}.test.csv")
    else:
        table = read(folder / f"{name}.csv")
        for line in (folder / f"{name}.splits.txt").read_text().splitlines()[: SPLITS.get(name, 1)]:
            test = [int(row) for row in line.split()]
            yield np.delete(table, test, axis=0), table[test]


def dataset(rows: Array) -> lightgbm.Dataset:
    return lightgbm.Dataset(rows[:, :-1], rows[:, -1])


def tuned(train: Array, in_order: bool) -> lightgbm.Booster:
    random = np.random.default_rng(0)
    rows = train if in_order else random.permutation(train)
    cut = len(rows) * 4 // 5
    trials = []
    for _ in range(SETTINGS):
        setting = {
            "learning_rate": float(random.choice([0.05, 0.1])),
            "num_leaves": int(random.choice([4, 8, 16, 32] if len(rows) < 5000 else [32, 64, 128, 256])),
            "min_data_in_leaf": int(random.choice([2, 5, 10, 20])),
            "feature_fraction": float(random.choice([0.6, 0.8, 1.0])),
            "bagging_fraction": float(random.choice([0.7, 1.0])),
            "bagging_freq": 1,
            "metric": "rmse",
            "verbose": -1,
        }
        stop = lightgbm.early_stopping(50, verbose=False)
        model = lightgbm.train(setting, dataset(rows[:cut]), 1500, [dataset(rows[cut:])], callbacks=[stop])
        trials.append((model.best_score["valid_0"]["rmse"], model.best_iteration, setting))
    _, rounds, best = min(trials, key=lambda trial: trial[0])
    return lightgbm.train(best, dataset(train), rounds)


def main() -> None:
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    print("| set | splits | RMSE | seconds |")
    for name in sys.argv[2:] or SETS:
        figures = []
        for train, test in splits(Path(sys.argv[1]), name):
            start = time.perf_counter()
            model = tuned(train, in_order=name in SEASONS_IN_ROWS)
            seconds = time.perf_counter() - start
            errors = np.asarray(model.predict(test[:, :-1])) - test[:, -1]
            figures.append((np.sqrt(np.mean(errors**2)), seconds))
        rmse, seconds = np.mean(figures, axis=0)
        print(f"| {name} | {len(figures)} | {rmse:.4g} | {seconds:.1f} |", flush=True)


if __name__ == "__main__":
    main()
