"""A file that either side saves opens on the other."""

import io
import subprocess
import sys
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import gpstack
from gpstack import GPClassifier, GPRegressor, LatentGP


def in_cpp(run: Any, path: Path, x: Any) -> Any:
    """Returns the columns that predict_from_file prints: a mean and a variance for each output."""
    points = "\n".join(" ".join(map(repr, row)) for row in x.tolist())
    return np.loadtxt(run("predict_from_file", path, input=points).splitlines(), ndmin=2).T


@pytest.fixture
def table(rows: Any) -> pd.DataFrame:
    x, y = rows
    wood = np.array(["oak", "Ésh", "elm, old"])[np.arange(80) % 3]
    day = pd.Timestamp("2024-01-01") + pd.to_timedelta(np.round(300 * x[:, 0]), unit="D")
    return pd.DataFrame({"day": day, "wood": wood, "größe": x[:, 1], "y": y + (wood == "oak")})


@pytest.mark.parametrize("model", ["auto", "exact", "series", "neighbours", "deep"])
def test_cpp_predicts_what_python_does(table: pd.DataFrame, model: str, run: Any, tmp_path: Path) -> None:
    X = table.drop(columns="y")
    fitted = GPRegressor(model, steps=None if model == "auto" else 20).fit(X, table["y"])
    fitted.save(tmp_path / "m.npz")
    assert_allclose(in_cpp(run, tmp_path / "m.npz", fitted.encode(X)), fitted.predict_distribution(X)[:2], rtol=1e-7)
    loaded = gpstack.load(tmp_path / "m.npz")
    assert loaded.get_params() == fitted.get_params()
    assert_array_equal(loaded.predict(X), fitted.predict(X))


@pytest.mark.parametrize("model", ["auto", "exact"])
def test_columns_cross_to_and_from_fit_csv(table: pd.DataFrame, model: str, run: Any, tmp_path: Path) -> None:
    X = table.drop(columns="y")
    table.to_csv(tmp_path / "t.csv", index=False)
    run("fit_csv", "t.csv", "--model", model, "--save", "cpp.npz", cwd=tmp_path)
    GPRegressor(model).fit(X, table["y"]).save(tmp_path / "python.npz")
    for name in "cpp.npz", "python.npz":
        run("fit_csv", "--load", name, "--predict", "t.csv", "--output", "p.csv", cwd=tmp_path)
        expected = pd.read_csv(tmp_path / "p.csv").filter(like="mean").iloc[:, 0]
        for frame in X, pd.read_csv(tmp_path / "t.csv").drop(columns="y"):
            assert_allclose(gpstack.load(tmp_path / name).predict(frame), expected, atol=1e-5)


@pytest.mark.parametrize("model", ["auto", "exact"])
def test_fit_csv_reads_the_truth_values_that_pandas_writes(rows: Any, model: str, run: Any, tmp_path: Path) -> None:
    x, y = rows
    X = pd.DataFrame({"x": x[:, 0], "open": x[:, 1] > 0.5})
    X.to_csv(tmp_path / "t.csv", index=False)
    fitted = GPRegressor(model).fit(X, y)
    fitted.save(tmp_path / "m.npz")
    run("fit_csv", "--load", "m.npz", "--predict", "t.csv", "--output", "p.csv", cwd=tmp_path)
    assert_allclose(pd.read_csv(tmp_path / "p.csv")["mean"], fitted.predict(X), atol=1e-5)


def test_every_stored_file_opens(root: Path, run: Any) -> None:
    paths = sorted((root / "tests/io").glob("*/*.npz"))
    assert len(paths) > 5
    for path in paths:
        model = gpstack.load(path)
        if isinstance(model, LatentGP):
            x = model.embedding_.mean[:3]
            mean = model.inverse_transform(x)
        else:
            x = np.zeros((1, model.n_features_in_))
            mean = model.predict_distribution(x).mean
        assert_allclose(np.reshape(mean, (len(x), -1)).T, in_cpp(run, path, x)[::2], rtol=1e-5, err_msg=path.name)


@pytest.mark.parametrize("names", [["b", "a"], ["1", "2"], [5, -1], [True, False], [2.0, 1.0]], ids=str)
def test_a_file_keeps_the_type_of_the_labels(rows: Any, names: list[Any]) -> None:
    x = rows[0]
    model, file = GPClassifier("exact").fit(x, np.where(x[:, 0] > 0.5, *names)), io.BytesIO()
    model.save(file, {"site": "north"})
    loaded = gpstack.load(io.BytesIO(file.getvalue()))
    assert_array_equal(loaded.predict(x), model.predict(x), strict=True)
    assert np.load(io.BytesIO(file.getvalue()))["metadata.site"] == "north"


def test_a_file_keeps_the_options(rows: Any, tmp_path: Path) -> None:
    rules = {"likelihood.variance": gpstack.Parameter(0.01, bounds=(0.001, 1), prior=("gamma", 2, 3)), "mean.value": 1}
    GPRegressor(parameters=rules, categorical=range(1, 2)).fit(rows[0].round(), rows[1]).save(tmp_path / "m.npz")
    assert gpstack.load(tmp_path / "m.npz").get_params() == GPRegressor(parameters=rules, categorical=[1]).get_params()


def test_a_latent_model_keeps_its_columns(table: pd.DataFrame, tmp_path: Path) -> None:
    model = LatentGP(steps=10).fit(table)
    model.save(tmp_path / "m.npz")
    assert_array_equal(gpstack.load(str(tmp_path / "m.npz")).transform(table), model.transform(table))


def test_faults_of_files(rows: Any, tmp_path: Path) -> None:
    model = GPRegressor("exact").fit(*rows)
    with pytest.raises(OSError, match="nowhere"):
        model.save(tmp_path / "nowhere" / "m.npz")
    with pytest.raises(FileNotFoundError):
        gpstack.load(tmp_path / "m.npz")
    model.save(tmp_path / "m.npz")
    with pytest.raises(ValueError, match="truncated|corrupt"):
        gpstack.load(io.BytesIO((tmp_path / "m.npz").read_bytes()[:-40]))
    for name in "metadata.fit_csv.columns", "metadata.python.estimator":
        np.savez(tmp_path / "damaged.npz", **{**np.load(tmp_path / "m.npz"), name: "[3]"})
        with pytest.raises(ValueError, match="damaged"):
            gpstack.load(tmp_path / "damaged.npz")


def test_the_manuals_example_agrees_with_cpp(root: Path, run: Any, tmp_path: Path) -> None:
    printed = subprocess.check_output([sys.executable, root / "examples/fit_in_python.py", tmp_path], text=True)
    (mean,), (variance,) = in_cpp(run, tmp_path / "motor.npz", np.array([[9.5, 1]]))
    assert_allclose([float(word) for word in printed.split()[-3::2]], [mean, np.sqrt(variance)], atol=1e-5)
    assert abs(mean - (22 + 0.27 * 9.5**2)) < 2 * np.sqrt(variance)
    assert (tmp_path / "motor.png").stat().st_size > 0
