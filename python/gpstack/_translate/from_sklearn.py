"""scikit-learn's GaussianProcessRegressor, alone or behind scalers."""

import copy
import warnings
from typing import Any

import numpy as np

from .inputs import Array, Scaling, largest_nearby, points_around, scaling_of
from .kernels import MATERN, Term, kernel_arrays, periodic, polynomial, product, stationary, without_noise
from .translation import Translation, header


def _is_a(value: Any, name: str) -> bool:
    return any(kind.__name__ == name for kind in type(value).__mro__)


def _terms(kernel: Any, scaling: Scaling) -> list[Term]:
    if _is_a(kernel, "Sum"):
        return _terms(kernel.k1, scaling) + _terms(kernel.k2, scaling)
    if _is_a(kernel, "Product"):
        return product(_terms(kernel.k1, scaling), _terms(kernel.k2, scaling))
    if _is_a(kernel, "Exponentiation") and kernel.exponent in range(1, 17):
        if _is_a(kernel.kernel, "DotProduct"):
            return polynomial(scaling, int(kernel.exponent), kernel.kernel.sigma_0**2)
        return product(*[_terms(kernel.kernel, scaling)] * int(kernel.exponent))
    if _is_a(kernel, "ConstantKernel"):
        return [Term(kernel.constant_value)]
    if _is_a(kernel, "WhiteKernel"):
        return [Term(kernel.noise_level, white=True)]
    if _is_a(kernel, "DotProduct"):
        return polynomial(scaling, 1, kernel.sigma_0**2)
    if _is_a(kernel, "RationalQuadratic"):
        return stationary("rational_quadratic", scaling, kernel.length_scale, alpha=kernel.alpha)
    if _is_a(kernel, "RBF") and getattr(kernel, "nu", np.inf) in MATERN:
        return stationary(MATERN[getattr(kernel, "nu", np.inf)], scaling, kernel.length_scale)
    if _is_a(kernel, "ExpSineSquared"):
        if len(scaling.columns) > 1:
            raise ValueError(
                "cannot import ExpSineSquared on several columns: it takes the sine of their Euclidean distance, which "
                "is no valid covariance; fit kernel='periodic' instead"
            )
        return periodic(scaling, kernel.periodicity, kernel.length_scale)
    raise ValueError(f"cannot import the kernel {kernel}, which has no counterpart in gpstack")


class _Source:
    """The GP inside any searches, pipelines and transformers of the target, and what those do to x and to y."""

    def __init__(self, whole: Any) -> None:
        self.steps: list[Any] = []
        self.of_targets: list[Any] = []
        self.gp = whole
        while not _is_a(self.gp, "GaussianProcessRegressor"):
            if hasattr(self.gp, "best_estimator_"):
                self.gp = self.gp.best_estimator_
            elif _is_a(self.gp, "Pipeline"):
                self.steps += [step for _, step in self.gp.steps[:-1] if step not in (None, "passthrough")]
                self.gp = self.gp[-1]
            elif hasattr(self.gp, "regressor_"):
                self.of_targets.insert(0, self.gp.transformer_)
                self.gp = self.gp.regressor_
            else:
                raise ValueError(f"cannot import a {type(self.gp).__name__}; give a fitted GaussianProcessRegressor")
        if not hasattr(self.gp, "X_train_"):
            raise ValueError("cannot import a model that is not fitted; call fit first")
        # An imputer leaves all but its marker as it is, so trying it would not show it.
        if any(name.endswith("missing_values") for step in self.steps for name in step.get_params()):
            raise ValueError(
                "cannot import a pipeline that imputes; import its other steps, and fill the gaps yourself"
            )
        first = self.steps[0] if self.steps else self.gp
        self.width: int = first.n_features_in_
        self.labels = list(first.feature_names_in_) if hasattr(first, "feature_names_in_") else None

    def table(self, x: Array) -> Any:
        """It is a copy, since a step may work in place."""
        if self.labels is None:
            return x.copy()
        import pandas

        return pandas.DataFrame(x, columns=self.labels, copy=True)

    def features(self, x: Array) -> Array:
        table = self.table(x)
        for step in self.steps:
            table = step.transform(table)
        return np.asarray(table, dtype=np.float64)

    def targets(self, y: Array) -> Array:
        """From the GP's targets to the user's."""
        for transformer in self.of_targets:
            y = np.asarray(transformer.inverse_transform(y.copy()), dtype=np.float64)
        return y


def _input_scaling(source: _Source, features: Array) -> Scaling:
    """The training x is known only once the scaling is. A first try far from it is poorly rounded, so there are two."""
    what = "the pipeline's " + ", ".join(type(step).__name__ for step in source.steps)
    rough = scaling_of(source.features, np.array([[-1e3] * source.width, [1e3] * source.width]), what, tolerance=1e-2)
    return scaling_of(source.features, rough.undo(features, source.width), what)


def _rounding(gp: Any, features: Array, predicted: tuple[Array, Array]) -> list[Array]:
    """Without noise, rounding decides the last digits, and far from the data the first. To see how many, the GP is
    solved again with its rows reversed and its parameters changed by a millionth, and is compared with the mean and the
    deviation that it `predicted` at these features."""
    twin = copy.copy(gp)
    twin.kernel, twin.optimizer = gp.kernel_.clone_with_theta(gp.kernel_.theta + 1e-6), None
    twin.alpha, twin.normalize_y = np.flip(gp.alpha), False
    try:
        twin.fit(gp.X_train_[::-1], gp.y_train_[::-1])
    except np.linalg.LinAlgError:
        return [np.zeros(1), np.zeros(1)]
    twin._y_train_mean, twin._y_train_std = gp._y_train_mean, gp._y_train_std
    both = zip(predicted, twin.predict(features, return_std=True), strict=True)
    return [largest_nearby(np.abs(first - second).reshape(len(features), -1)) for first, second in both]


def translate(model: Any) -> Translation:
    """`alpha` and any WhiteKernel become the noise. An `alpha` for each row becomes those rows' known noise."""
    source = _Source(model)
    gp = source.gp
    features = np.asarray(gp.X_train_, dtype=np.float64)
    fitted_y = np.asarray(gp.y_train_, dtype=np.float64).reshape(len(features), -1)
    count = fitted_y.shape[1]
    inputs = _input_scaling(source, features) if source.steps else Scaling.none(source.width)
    x = inputs.undo(features, source.width) if source.steps else features

    # The user's y is centre + spread · (the y that the GP was fitted to).
    own_centre, own_spread = np.zeros(count) + gp._y_train_mean, np.zeros(count) + gp._y_train_std
    outer = Scaling.none(count)
    if source.of_targets:
        outer = scaling_of(source.targets, fitted_y * own_spread + own_centre, "the transformer of the target", "y")
    centre, spread = outer(own_centre[None])[0], own_spread / outer.unit

    terms, white = without_noise(_terms(gp.kernel_, inputs))
    alpha = np.ravel(gp.alpha)
    common_alpha = alpha[0] if alpha.size == 1 else 0
    arrays: dict[str, Any] = {"precision": "double", "data.x": x, "data.y": fitted_y * spread + centre}
    # Where a pivot is nearly lost in rounding, gpstack would add jitter and scikit-learn does not. So the file then
    # brings the factor, which makes it larger.
    nearly_singular = (gp.L_.diagonal() ** 2 < 1e-13 * np.sqrt(len(x)) * (gp.L_**2).sum(axis=1)).any()
    if alpha.size > 1:
        arrays["data.known_noise"] = np.outer(alpha, spread**2)
    for target in range(count):
        own = header("exact") | kernel_arrays(terms, "kernel", source.width, spread[target] ** 2)
        own |= {"mean.value": centre[target], "likelihood.variance": (common_alpha + white) * spread[target] ** 2}
        if nearly_singular:
            lower = gp.L_[np.tril_indices(len(x))] * abs(spread[target])
            own |= {"factor.lower": lower, "factor.jitter": 0, "factor.jitter_unit": 0}
        if count == 1:
            arrays |= own
            continue
        arrays |= header("exact") | {"outputs": "separate", "kernel": own["kernel"]}
        arrays |= {f"outputs.{target}.{name}": value for name, value in own.items() if name != "format_version"}

    points = points_around(x)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # They are of variances that rounding has made negative, and of column names.
        mean = model.predict(source.table(points))
        seen = source.features(points)
        inner_mean, deviation = gp.predict(seen, return_std=True)
        of_mean, of_deviation = (part / np.abs(outer.unit) for part in _rounding(gp, seen, (inner_mean, deviation)))
    # scikit-learn leaves alpha out of its predictions.
    variance = (deviation.reshape(-1, count) / outer.unit) ** 2 + common_alpha * spread**2
    return Translation(arrays, points, np.reshape(mean, (-1, count)), variance, source.labels, (of_mean, of_deviation))
