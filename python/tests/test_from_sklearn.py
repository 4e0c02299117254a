"""Importing scikit-learn's models."""

from typing import Any

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import preprocessing as scalers
from sklearn.compose import ColumnTransformer, TransformedTargetRegressor
from sklearn.decomposition import PCA
from sklearn.gaussian_process import GaussianProcessClassifier
from sklearn.gaussian_process import GaussianProcessRegressor as Source
from sklearn.gaussian_process import kernels as k
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline

from gpstack import from_sklearn

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def noisy(kernel: Any = None, **options: Any) -> Source:
    return Source((kernel or k.RBF()) + k.WhiteKernel(0.05), optimizer=None, **options)


def check(source: Any, x: Any, y: Any) -> None:
    at = x[:20] + x.std(axis=0) / 3
    assert_allclose(from_sklearn(source.fit(x, y)).predict(at, True), source.predict(at, return_std=True), atol=1e-6)


KERNELS = [
    2 * k.RBF([0.3, 1]),
    k.RationalQuadratic(0.8, 2),
    (k.RBF([1, 2]) + 0.5 * k.Matern(0.7, nu=0.5)) * k.Matern(3, nu=1.5) * 2 + 0.3,
    k.DotProduct(0.5),
    k.DotProduct(2) ** 3 + k.DotProduct(0, "fixed") * k.RBF() ** 2,
    3 * (k.RBF() + k.WhiteKernel(0.1)),
]


@pytest.mark.parametrize("kernel", KERNELS, ids=str)
@pytest.mark.parametrize("scaler", [None, scalers.StandardScaler(), scalers.MaxAbsScaler()], ids=str)
def test_kernels(rows: Any, kernel: Any, scaler: Any) -> None:
    gp = noisy(kernel, normalize_y=True)
    check(make_pipeline(scaler, gp) if scaler else gp, rows[0] * [1, 3] + [0, 2], rows[1])


@pytest.mark.parametrize("scaler", [scalers.StandardScaler(), scalers.MinMaxScaler(), scalers.RobustScaler()], ids=str)
def test_a_season_on_timestamps(rows: Any, scaler: Any) -> None:
    check(make_pipeline(scaler, noisy(k.ExpSineSquared(0.7, 0.4) * k.RBF())), 1.7e9 + 1e6 * rows[0][:, :1], rows[1])


def test_white_is_noise(rows: Any) -> None:
    x, y = rows
    imported = from_sklearn(noisy(alpha=0.01, normalize_y=True).fit(x, y))
    _, of_f = Source(k.RBF(), alpha=0.06, normalize_y=True, optimizer=None).fit(x, y).predict(x, return_std=True)
    assert_allclose(imported.predict_distribution(x).aleatoric, 0.06 * y.var())
    assert_allclose(imported.predict_distribution(x).epistemic, of_f**2)


def test_several_targets_known_noise_and_defaults(rows: Any) -> None:
    x, y = rows
    check(noisy(normalize_y=True, alpha=np.linspace(0.01, 0.1, 80)), x, np.column_stack([y, 9 * y**2]))
    smooth = Source().fit(x[:30], np.sin(3 * x[:30, 0]))
    assert_allclose(from_sklearn(smooth).predict(x), smooth.predict(x), atol=1e-5)


@pytest.mark.parametrize("count", [30, 100])
def test_an_emulator_without_noise(count: int) -> None:
    x = np.random.default_rng(0).random((120, 2))
    y = np.sin(3 * x[:, 0]) + x[:, 1] ** 2
    source = Source(k.ConstantKernel() * k.RBF([1, 1]), normalize_y=True).fit(x[:count], y[:count])
    assert_allclose(from_sklearn(source).predict(x), source.predict(x), atol=1e-4)


def test_scalers_that_work_in_place_and_in_float32(rows: Any) -> None:
    x, y = rows
    gp = make_pipeline(scalers.StandardScaler(copy=False), noisy(normalize_y=True))
    source = TransformedTargetRegressor(gp, transformer=scalers.StandardScaler()).fit(x.copy(), np.float32(y + 100))
    assert_allclose(from_sklearn(source).predict(x), source.predict(x.copy()), atol=1e-5)


def test_wrappers_and_named_columns(rows: Any) -> None:
    frame = pd.DataFrame({"unused": 1.0, "b": rows[0][:, 0], "a": 50 * rows[0][:, 1]})
    columns = ColumnTransformer([("scaled", scalers.StandardScaler(), ["a"]), ("kept", "passthrough", ["b"])])
    inner = TransformedTargetRegressor(
        make_pipeline(columns, noisy(k.RBF([2, 0.3]))), transformer=scalers.MinMaxScaler()
    )
    search = GridSearchCV(inner, {}, cv=2).fit(frame, 100 * rows[1])
    imported = from_sklearn(search)
    assert list(imported.feature_names_in_) == ["unused", "b", "a"]
    assert_allclose(imported.predict(frame + 0.1), search.predict(frame + 0.1), atol=1e-6)


class Shifted(Source):
    def predict(self, X: Any, return_std: bool = False) -> Any:
        mean, deviation = super().predict(X, return_std=True)
        return (mean + 0.01, deviation) if return_std else mean + 0.01


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (Shifted(alpha=0.01), "predictions differ"),
        (noisy(k.Matern(nu=1.1)), "no counterpart"),
        (noisy(k.ExpSineSquared(1, 30)), "several columns"),
        (noisy(k.DotProduct() * k.WhiteKernel()), "noise that varies"),
        (make_pipeline(SimpleImputer(missing_values=-999), noisy()), "imputes"),
        (make_pipeline(PCA(), noisy()), "PCA does more to x"),
        (make_pipeline(scalers.PolynomialFeatures(), noisy()), "does more to x"),
        (make_pipeline(scalers.FunctionTransformer(np.log), noisy()), "does more to x"),
        (make_pipeline(scalers.MinMaxScaler(clip=True), noisy()), "does more to x"),
        (TransformedTargetRegressor(noisy(), func=np.arcsinh, inverse_func=np.sinh), "does more to y"),
    ],
)
def test_what_cannot_be_matched_is_refused(rows: Any, source: Any, message: str) -> None:
    with pytest.raises(ValueError, match=message):
        from_sklearn(source.fit(*rows))


def test_a_known_difference_may_be_accepted(rows: Any) -> None:
    source = Shifted(alpha=0.01).fit(*rows)
    assert_allclose(from_sklearn(source, tolerance=0.01).predict(rows[0]), source.predict(rows[0]) - 0.01)


def test_other_objects_are_refused() -> None:
    for source, message in (Source(), "not fitted"), (GaussianProcessClassifier(), "GaussianProcessClassifier"):
        with pytest.raises(ValueError, match=message):
            from_sklearn(source)
