"""Every model and verb is reachable, and gives what the formulas give."""

from typing import Any

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

from gpstack import GPClassifier, GPRegressor, LatentGP, Parameter

GIVEN = {"kernel.lengthscale": [0.3, 0.8], "kernel.variance": 1.5, "likelihood.variance": 0.02}


def rbf(a: Any, b: Any) -> Any:
    return 1.5 * np.exp(-0.5 * (((a[:, None] - b) / [0.3, 0.8]) ** 2).sum(axis=2))


def posterior(x: Any, y: Any, at: Any, noise: Any = 0.02) -> tuple[Any, Any]:
    solved = np.linalg.solve(rbf(x, x) + noise * np.eye(len(x)), rbf(x, at)).T
    return solved @ y, rbf(at, at) - solved @ rbf(x, at)


def known(x: Any, y: Any, **arguments: Any) -> GPRegressor:
    return GPRegressor(kernel="rbf", mean="zero", parameters=GIVEN, steps=0).fit(x, y, **arguments)


def differences(function: Any, x: Any) -> Any:
    return np.stack([(function(x + step) - function(x - step)) / 2e-5 for step in 1e-5 * np.eye(x.shape[1])], axis=-1)


def test_predictions_are_the_textbook_posterior(rows: Any) -> None:
    x, y = rows
    model, at = known(x, y), x[:6] + 0.2
    mean, covariance = posterior(x, y, at)
    deviation = np.sqrt(covariance.diagonal() + 0.02)
    normal = stats.norm(mean, deviation)
    assert_allclose(model.predict(at, return_std=True), [mean, deviation])
    assert_allclose(model.predict(at, return_cov=True)[1], covariance + 0.02 * np.eye(6), atol=1e-10)
    assert_allclose(model.covariance_f(at), covariance, atol=1e-10)
    assert_allclose(model.predict_f(at), [mean, covariance.diagonal()])
    assert_allclose(model.predict_distribution(at), [mean, deviation**2, covariance.diagonal(), np.full(6, 0.02)])
    assert_allclose(model.predict_interval(at, level=0.9), normal.interval(0.9))
    assert_allclose(model.predict_interval(at, known_noise=1), stats.norm(mean, np.hypot(deviation, 1)).interval(0.95))
    assert_allclose(model.predict_quantile(at, 0.2), normal.ppf(0.2))
    assert_allclose(model.log_density(at, y[:6]), normal.logpdf(y[:6]))
    assert_allclose(model.evaluate(at, y[:6])[:2], [np.sqrt(np.mean((mean - y[:6]) ** 2)), normal.logpdf(y[:6]).mean()])
    evidence = stats.multivariate_normal(cov=rbf(x, x) + 0.02 * np.eye(len(x))).logpdf(y)
    assert_allclose(model.log_marginal_likelihood(), evidence)
    assert_allclose(model.leave_one_out().mean[0], posterior(x[1:], y[1:], x[:1])[0])


def test_rows_come_and_go(rows: Any) -> None:
    x, y = rows
    noise = np.linspace(0, 0.1, 80)
    model = known(x[:50], y[:50], known_noise=noise[:50]).add(x[50:], y[50:], known_noise=noise[50:]).remove(0)
    assert_allclose(model.predict(x), posterior(x[1:], y[1:], x, 0.02 + noise[1:])[0])
    kept = np.delete(np.arange(1, 80), model.thin(30))
    assert len(kept) == 30
    assert_allclose(model.predict(x), posterior(x[kept], y[kept], x, 0.02 + noise[kept])[0])


def test_draws_have_the_posteriors_moments(rows: Any) -> None:
    model, at = known(*rows), np.array([[0.5, 0.5], [1.5, 0.5], [1.6, 0.5]])
    mean, covariance = posterior(*rows, at)
    for draws in model.sample_f(at, 2000), np.array([f(at) for f in model.sample_functions(2000, frequencies=64)]):
        assert_allclose(draws.mean(axis=0), mean, atol=4 * np.sqrt(1.5 / 2000))
        assert_allclose(np.cov(draws.T), covariance, atol=4 * 1.5 * np.sqrt(2 / 2000))


def test_slopes_are_finite_differences(rows: Any) -> None:
    x, y = rows
    model, both = known(x, y), GPRegressor("exact").fit(x, np.column_stack([y, x[:, 0] * y]))
    assert_allclose(model.predict_gradient_f(x[:4]).mean, differences(model.predict, x[:4]), atol=1e-5)
    for fitted in model, both:
        draw = fitted.sample_functions(random_state=1)[0]
        assert_allclose(fitted.mean_gradient(x[:4]), differences(fitted.predict, x[:4]), atol=1e-5)
        assert_allclose(draw.gradient(x[:4]), differences(draw, x[:4]), atol=1e-4)


def test_observed_slopes_lower_the_error(rows: Any) -> None:
    x = rows[0]
    y, slopes = np.sin(9 * x[:, 0]) + x[:, 1], np.column_stack([9 * np.cos(9 * x[:, 0]), np.ones(80)])
    alone, helped = GPRegressor("exact").fit(x[:8], y[:8]), GPRegressor().fit(x[:8], y[:8], slopes=slopes[:8])
    assert helped.evaluate(x, y).rmse < alone.evaluate(x, y).rmse / 2


def test_parameters_keep_their_rules(rows: Any) -> None:
    rules = {
        "likelihood.variance": Parameter(0.05, fixed=True),
        "kernel.lengthscale": Parameter(bounds=(2, 3)),
        "mean.value": Parameter(prior=("normal", 7, 1e-3)),
    }
    model = GPRegressor(parameters=rules).fit(*rows)
    assert model.parameters_["likelihood.variance"] == 0.05
    assert np.all((model.parameters_["kernel.lengthscale"] >= 2) & (model.parameters_["kernel.lengthscale"] <= 3))
    assert model.parameters_["mean.value"] == pytest.approx(7, abs=0.01)
    assert model.set_parameters({"likelihood.variance": 4}).predict_distribution(rows[0]).aleatoric[0] == 4


@pytest.mark.parametrize(
    ("options", "kind"),
    [
        ({"kernel": "rbf + linear", "samples": 4}, "exact"),
        ({"precision": "float"}, "exact"),
        ({"likelihood": "student_t"}, "exact"),
        ({"likelihood": "warped_gaussian"}, "exact"),
        ({"model": "series"}, "series"),
        ({"neighbours": 10}, "neighbours"),
        ({"likelihood": "heteroscedastic", "steps": 300}, "deep"),
        ({"depth": 2, "inducing": 15, "steps": 300}, "deep"),
        ({"depth": "auto", "inducing": 15, "steps": 900}, "deep"),
    ],
    ids=str,
)
def test_every_model_learns(rows: Any, options: dict[str, Any], kind: str) -> None:
    model = GPRegressor(**options).fit(*rows)
    assert model.kind_ == kind
    assert "ignored_option" not in model.report_.warning_kinds
    assert model.score(*rows) > 0.9


def test_counts(rows: Any) -> None:
    rate = np.exp(3 + np.sin(4 * rows[0][:, 0]))
    model = GPRegressor(likelihood="poisson").fit(rows[0], np.random.default_rng(0).poisson(rate))
    assert_allclose(model.predict(rows[0]), rate, rtol=0.3)


@pytest.mark.parametrize(
    "options",
    [{}, {"outputs": "separate"}, {"outputs": "correlated"}, {"missing_targets": True, "steps": 300}],
    ids=str,
)
def test_targets_may_have_gaps(rows: Any, options: dict[str, Any]) -> None:
    x, y = rows
    both = np.column_stack([y, 5 - 2 * y])
    seen = np.where(np.arange(160).reshape(80, 2) % 7 == 0, np.nan, both)
    assert GPRegressor(**options).fit(x, seen).score(x, both) > 0.9


@pytest.mark.parametrize("options", [{"effort": 0.1}, {"kernel": "rbf"}, {"model": "deep", "steps": 300}], ids=str)
@pytest.mark.parametrize("names", [["yes", "no"], [30, 10, 20], [True, False]], ids=str)
def test_labels_come_back_as_they_were_given(rows: Any, options: dict[str, Any], names: list[Any]) -> None:
    x = rows[0]
    labels = np.array(names)[(x[:, 0] * len(names)).astype(int)]
    model = GPClassifier(**options).fit(x, labels)
    assert_array_equal(model.classes_, sorted(names))
    assert model.predict(x).dtype == labels.dtype
    assert model.evaluate(x, labels).accuracy == pytest.approx(model.score(x, labels))
    assert model.score(x, labels) > 0.9


def test_a_latent_model_finds_a_curve_and_fills_its_gaps() -> None:
    t = np.linspace(-1, 1, 60)
    table = np.column_stack([t, t**2, np.sin(2 * t), t**3]) + 0.01 * np.random.default_rng(0).normal(size=(60, 4))
    model = LatentGP(1, inducing=12).fit(table)
    for place in model.transform(table), model.embedding_.mean:
        assert abs(stats.spearmanr(place[:, 0], t).statistic) > 0.99
    assert_allclose(model.inverse_transform(model.transform(table)), table, atol=0.1)
    assert_allclose(model.impute(np.where(np.arange(4) == 1, np.nan, table)).mean, table, atol=0.15)
    assert model.relevance_.shape == (1,) and list(model.get_feature_names_out()) == ["latentgp0"]
