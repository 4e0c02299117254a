"""The estimators keep scikit-learn's contract."""

import multiprocessing
import pickle
from typing import Any

import numpy as np
import pytest
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import estimator_checks

from gpstack import GPClassifier, GPRegressor, LatentGP

ESTIMATORS = [
    GPRegressor(),
    # An automatic classifier takes seconds, and the checks fit some fifty.
    GPClassifier(effort=0.01),
    GPRegressor("exact"),
    GPClassifier("exact"),
    GPRegressor("deep", inducing=10, steps=100, draws=8),
    LatentGP(inducing=8, steps=20),
]


@estimator_checks.parametrize_with_checks(ESTIMATORS)
def test_checks(estimator: Any, check: Any) -> None:
    check(estimator)


@pytest.mark.slow
def test_checks_of_the_default_classifier() -> None:
    estimator_checks.check_estimator(GPClassifier())


@pytest.mark.parametrize("estimator", ESTIMATORS[2:], ids=repr)
def test_column_names_are_checked(estimator: Any) -> None:
    estimator_checks.check_dataframe_column_names_consistency(type(estimator).__name__, estimator)


def test_a_search_in_workers_finds_the_kernel_that_can_fit(rows: Any) -> None:
    pipeline = make_pipeline(StandardScaler(), GPRegressor())
    search = GridSearchCV(pipeline, {"gpregressor__kernel": ["linear", "matern52"]}, cv=3, n_jobs=2).fit(*rows)
    assert search.best_params_ == {"gpregressor__kernel": "matern52"}
    assert search.best_score_ > 0.9


def test_workers_give_the_same_bits(rows: Any) -> None:
    model = GPRegressor("deep", steps=20, random_state=3)
    np.testing.assert_array_equal(cross_val_predict(model, *rows, n_jobs=2), cross_val_predict(model, *rows))


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="there is no fork")
def test_a_forked_child_fits_after_its_parent_has_used_threads() -> None:
    x = np.random.default_rng(0).random((500, 2))
    model = GPRegressor("exact", steps=3, n_jobs=2).fit(x, x[:, 0] ** 2)
    with multiprocessing.get_context("fork").Pool(1) as pool:
        child = pool.apply_async(model.fit, (x, x[:, 0] ** 2)).get(timeout=120)
    np.testing.assert_array_equal(child.predict(x), model.predict(x))


def test_a_pickle_keeps_the_trials_and_the_report(rows: Any) -> None:
    model = GPRegressor(effort=0.1).fit(*rows)
    copy = pickle.loads(pickle.dumps(model))
    assert model.trials_ and copy.trials_ == model.trials_
    assert copy.report_ == model.report_
