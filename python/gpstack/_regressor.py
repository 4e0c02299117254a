"""Regression, with error bars."""

from collections.abc import Sequence
from operator import index
from typing import Any, Literal, TypeVar, overload

import numpy as np
from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from . import _core
from ._columns import Column, as_matrix
from ._estimator import Seed
from ._parameter import Parameters
from ._progress import Callback
from ._results import Array, Interval, Prediction, narrowed
from ._supervised import Supervised, target_names

Self = TypeVar("Self", bound="GPRegressor")

_NO_NOISE = np.empty((0, 0))


def _noise_for(known_noise: Any, shape: tuple[int, ...]) -> Array:
    """One number stands for every value."""
    return np.full(shape, float(known_noise)) if np.ndim(known_noise) == 0 else as_matrix(known_noise, "known_noise")


def _targets(y: Any, known_noise: Any, slopes: Any = None) -> "_core.Targets":
    values = as_matrix(y, "y")
    return (
        values,
        None if known_noise is None else _noise_for(known_noise, values.shape),
        None if slopes is None else as_matrix(slopes, "slopes"),
    )


class GPRegressor(RegressorMixin, Supervised):
    """A Gaussian process for numbers and counts. With no options it chooses its own model from the data.

    X is an array or a pandas frame, which may have categories and dates. Nothing needs standardising. An option that is
    None is left to the library, and one that the model does not read gives a `FitWarning`.

    Parameters
    ----------
    model : "auto", "exact", "series", "neighbours" or "deep", optional
        "auto" tries the others and keeps the best, and it alone takes missing cells in X. "exact" suits up to some
        thousands of rows, "series" one input, "neighbours" few inputs, and "deep" many rows and inputs. Unset, it is
        the first of "auto", "exact", "neighbours", "deep" and "series" that reads the options that are set.
    kernel : str, optional
        An expression such as "matern52 + on([0], periodic(period=fixed(7)))", over the columns of `encode(X)`.
    mean : "constant", "zero" or "linear", optional
    likelihood : "gaussian", "warped_gaussian", "student_t", "poisson" or "heteroscedastic", optional
        The last needs layers.
    parameters : dict, optional
        Starting values or `Parameter`s by name, such as {"likelihood.variance": Parameter(0.01, fixed=True)}.
    categorical : list of columns, optional
        The names or positions of columns whose numbers name categories. Text and pandas categories need no listing.
    time : column, optional
        The column that is time, for "auto" and "series".
    effort : float, optional
        A factor on the work of "auto", from 0.01 to 100.
    outputs : "shared", "separate" or "correlated", optional
        How several targets are related. With the last two, NaN in y is a value that was not measured.
    approximation : "laplace" or "ep", optional
        How "exact" approximates a likelihood that is not Gaussian.
    samples : int, optional
        The draws of the parameters that predictions average over, which mends the error bars of few rows.
    neighbours, prediction_neighbours : int, optional
        The rows that each training row and each prediction are conditioned on.
    depth : int or "auto", optional
        The layers of "deep". It is 2 if that model is named or has a width, and otherwise 1, a sparse variational GP.
    width, inducing : int, optional
        The outputs of a hidden layer, and the inducing points of a layer.
    skip : "auto", "fixed", "learned" or "none", optional
        A hidden layer's linear map.
    jitter : float, optional
        What a layer adds to the diagonal of its inducing points' covariance, as a share.
    draws : int, optional
        The paths through the hidden layers that a prediction averages over.
    missing_targets : bool, optional
        Whether "deep" takes NaN in y as a value that was not measured.
    precision : "double" or "float", optional
        Of the inner arithmetic of "exact" and "deep".
    steps : int, optional
        Exactly this many. With 0, the parameters stay at their starting values.
    restarts : int, optional
        Further fits from other starting values.
    batch, rate, natural_rate, objective : optional
        The rows in a step of "deep", its two step sizes, and "elbo" or "predictive".
    warm_start : bool
        Whether `fit` goes on from the fitted model, and so resumes a fit that its callback stopped. If an option of
        the model itself has changed, it starts afresh all the same.
    random_state : int or NumPy generator, optional
        None is the seed 0. One seed gives the same model on any number of threads.
    n_jobs : int, optional
        The threads of fits and predictions. None follows OMP_NUM_THREADS, or else takes all cores.
    verbose : bool
        Whether a fit shows a progress bar.

    Attributes
    ----------
    report_ : FitReport
        Of the last fit. A model from a file has none.
    n_features_in_, feature_names_in_
        The count of the columns of X, and their names if they had any.
    """

    _task = "regression"

    def __init__(
        self,
        model: str | None = None,
        *,
        kernel: str | None = None,
        mean: str | None = None,
        likelihood: str | None = None,
        parameters: Parameters | None = None,
        categorical: Sequence[int | str] | None = None,
        time: int | str | None = None,
        effort: float | None = None,
        outputs: str | None = None,
        approximation: str | None = None,
        samples: int | None = None,
        neighbours: int | None = None,
        prediction_neighbours: int | None = None,
        depth: int | Literal["auto"] | None = None,
        width: int | None = None,
        inducing: int | None = None,
        skip: str | None = None,
        jitter: float | None = None,
        draws: int | None = None,
        missing_targets: bool | None = None,
        precision: str | None = None,
        steps: int | None = None,
        restarts: int | None = None,
        batch: int | None = None,
        rate: float | None = None,
        natural_rate: float | None = None,
        objective: str | None = None,
        warm_start: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    def fit(
        self: Self,
        X: Any,
        y: Any,
        *,
        known_noise: Any = None,
        slopes: Any = None,
        validation: tuple[Any, Any] | None = None,
        callback: Callback | None = None,
    ) -> Self:
        """Learns from the rows. If it fails or is interrupted, the estimator stays as it was.

        Parameters
        ----------
        X : rows × inputs
        y : rows, or rows × targets
        known_noise : number or the shape of y, optional
            A variance for each value, on top of the noise that is learned.
        slopes : rows × inputs, optional
            The observed gradients of y, with NaN where one is not known. They need an exact model.
        validation : (X, y), optional
            Rows that a deep fit is scored on as it goes. It ends in the state that scored best.
        callback : function of a `Progress`, optional
            It is called after each step. Returning False stops the fit, which keeps what it has learned.
        """
        self._require_y(y)
        if self.likelihood in ("bernoulli", "softmax"):
            raise ValueError(f"likelihood is {self.likelihood!r}, which is for classes; use GPClassifier")
        targets = _targets(y, known_noise, slopes)
        columns = tuple(map(Column, target_names(y, targets[0].shape[1])))
        held_out = None if validation is None else (validation[0], as_matrix(validation[1], "the validation's y"))
        kind = self._kind(needs_exact=slopes is not None)
        self._announce(self._fit(kind, {}, X, targets, columns, held_out, callback))
        return self

    @overload
    def predict(self, X: Any, return_std: Literal[False] = ..., return_cov: Literal[False] = ...) -> Array: ...
    @overload
    def predict(self, X: Any, return_std: bool = ..., return_cov: bool = ...) -> tuple[Array, Array]: ...
    def predict(self, X: Any, return_std: bool = False, return_cov: bool = False) -> Array | tuple[Array, Array]:
        """Returns the predictive mean, and on request the standard deviation or the covariance between the rows.

        Both are those of a new observation, so they include the noise. `predict_f` and `covariance_f` leave it out.
        """
        x = self.encode(X)
        if not (return_std or return_cov):
            return narrowed(self._model.mean(self._threads(), x))
        if return_std and return_cov:
            raise ValueError("return_std and return_cov are both set; the variances are the covariance's diagonal")
        mean, variance, _, _ = self._model.predict(self._threads(), x)
        return narrowed(mean), narrowed(np.sqrt(variance) if return_std else self._covariance(x, variance))

    def predict_distribution(self, X: Any) -> Prediction:
        """Returns the mean and the variance, with the variance split into what is not known and what is noise."""
        return Prediction(*map(narrowed, self._fitted().predict(self._threads(), self.encode(X))))

    def predict_interval(self, X: Any, level: float = 0.95, *, known_noise: Any = None) -> Interval:
        """Returns the central intervals that hold a new observation with this probability.

        They come from the predictive distribution itself, which need not be Gaussian. `known_noise` is a further
        variance of the measurements that are to come.
        """
        x = self.encode(X)
        return Interval(
            *map(narrowed, self._model.interval(self._threads(), x, float(level), self._noise(known_noise, x)))
        )

    def predict_quantile(self, X: Any, probability: float, *, known_noise: Any = None) -> Array:
        """Returns the value that a new observation stays under with this probability."""
        x = self.encode(X)
        return narrowed(self._model.quantile(self._threads(), x, float(probability), self._noise(known_noise, x)))

    def log_density(self, X: Any, y: Any, *, known_noise: Any = None) -> Array:
        """Returns log p(y | x) for each value of y."""
        return narrowed(self._fitted().log_density(self._threads(), self.encode(X), _targets(y, known_noise)))

    def leave_one_out(self) -> Prediction:
        """Returns what the other rows predict for each row that the model holds. It needs Gaussian noise."""
        return Prediction(*map(narrowed, self._fitted().leave_one_out(self._threads())))

    def add(self: Self, X: Any, y: Any, *, known_noise: Any = None, slopes: Any = None) -> Self:
        """Appends rows and keeps the parameters. A deep model holds no rows, and refuses."""
        self._model = self._fitted().add(self._threads(), self.encode(X), _targets(y, known_noise, slopes))
        return self

    def thin(self, budget: int) -> list[int]:
        """Drops the rows that the others explain best until `budget` are left, and returns the positions that they had.

        It needs an exact model.
        """
        self._model, dropped = self._fitted().thin(self._threads(), index(budget))
        return dropped

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        return tags

    def _noise(self, known_noise: Any, x: Array) -> Array:
        return _NO_NOISE if known_noise is None else _noise_for(known_noise, (len(x), self._model.targets))

    def _covariance(self, x: Array, variance: Array) -> Array:
        """Where y is f plus independent noise, two observations covary as their f do."""
        if self._model.likelihood not in ("gaussian", "student_t"):
            raise ValueError(f"return_cov cannot serve the {self._model.likelihood} likelihood; use covariance_f")
        blocks = np.dstack([self._model.covariance_f(self._threads(), x, n) for n in range(self._model.targets)])
        blocks[np.diag_indices(len(x))] = variance
        return blocks
