"""What all the estimators share: the model that they hold, its inputs, its parameters and its file."""

import json
import numbers
import os
import warnings
from collections.abc import Iterable, Mapping
from functools import cache
from typing import Any, BinaryIO, TypeAlias, TypeGuard, TypeVar

import joblib
import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError
from sklearn.utils.validation import validate_data

from . import _column_text, _core
from ._columns import Column, Columns, as_table, is_frame
from ._parameter import Parameter, Parameters, parameters_of, with_parameters
from ._progress import Callback, reporter
from ._results import Array, FitReport, FitWarning

Self = TypeVar("Self", bound="Estimator")
Seed: TypeAlias = int | np.random.RandomState | np.random.Generator | None
File: TypeAlias = str | os.PathLike[str] | BinaryIO

#: The metadata that holds, as JSON, what an estimator knows beyond its model and its columns.
STATE_KEY = "python.estimator"
_OF_FITTING = "steps restarts batch rate natural_rate objective samples warm_start random_state n_jobs verbose".split()


def seed_of(random_state: Seed) -> int:
    """None is 0, so that a fit repeats unless it is asked not to."""
    if isinstance(random_state, np.random.RandomState | np.random.Generator):
        return int.from_bytes(random_state.bytes(8), "little")
    if random_state is not None and not (isinstance(random_state, numbers.Integral) and 0 <= random_state < 2**64):
        raise ValueError(f"random_state is {random_state!r}; give a whole number from 0, or a NumPy generator")
    return int(random_state or 0)


@cache
def _cores() -> int:
    """Counting them reads files, which a prediction has no time for."""
    return int(joblib.cpu_count())


def _as_json(value: Any) -> Any:
    """What has no form in JSON, such as a generator of random numbers, is left unset."""
    if isinstance(value, Parameter):
        return vars(value)
    if isinstance(value, Mapping):
        return dict(value)
    return value.tolist() if hasattr(value, "tolist") else list(value) if isinstance(value, Iterable) else None


class Estimator(BaseEstimator):
    warm_start: bool
    random_state: Seed
    n_jobs: int | None
    verbose: bool

    _model: _core.Model
    _layout: _column_text.Layout
    #: Whether the model takes missing numbers in X though it is not automatic.
    _takes_gaps = False

    @property
    def parameters_(self) -> dict[str, float | Array]:
        """The fitted parameters by name, in the units of the data. It is a copy: `set_parameters` changes them."""
        return parameters_of(self._fitted())

    @property
    def kind_(self) -> str:
        """The kind of the fitted model: "exact", "series", "neighbours", "deep" or "latent"."""
        return self._fitted().kind

    def set_parameters(self: Self, parameters: Parameters) -> Self:
        """Changes parameters of the fitted model, by name. Predictions follow at once."""
        self._model = with_parameters(self._fitted(), parameters, self._threads())
        return self

    def summary(self) -> str:
        """Returns a table of the fitted model's parts and parameters, after its trials if it was chosen."""
        return str(self._fitted())

    def encode(self, X: Any) -> Array:
        """Returns X as the matrix that the model reads, which is what C++ must give to the saved file.

        A date becomes days since 1970 in UTC, and a time of day or a duration hours. A category becomes its index for
        an automatic model, and a column of indicators each for any other.
        """
        self._fitted()
        # X that is plainly in the right columns passes without scikit-learn's checks, which outlast a prediction.
        if self._labels and is_frame(X) and X.columns.tolist() == self._labels and len(X) > 0:
            if self._are_numbers and self._is_plain(x := X.to_numpy()):
                return x.astype(np.float64, copy=False)
            table = X
        elif not self._labels and self._are_numbers and self._is_plain(x := np.asarray(X) if type(X) is list else X):
            return x.astype(np.float64, copy=False)
        else:
            table = as_table(X)
            validate_data(self, X if hasattr(X, "columns") else table, reset=False, skip_check_array=True)
        return self._layout.columns.encode(table, self._takes_gaps)

    def save(self, file: File, metadata: dict[str, str] | None = None) -> None:
        """Writes the model to a path or a binary file, for `gpstack.load` or for `load_model` in C++.

        If saving to a path fails, a file that was there is still whole. `metadata` holds texts of your own.
        """
        model = self._fitted()
        if not all(isinstance(text, str) for entry in (metadata or {}).items() for text in entry):
            raise ValueError(f"metadata is {metadata!r}; give texts by name")
        texts = {**(metadata or {}), STATE_KEY: json.dumps(self._state(), default=_as_json)}
        texts[_column_text.KEY] = _column_text.to_text(self._layout)
        if isinstance(file, str | os.PathLike):
            model.save(file, texts)
        else:
            file.write(model.to_bytes(texts))

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_model")

    def _keep(self, arguments: dict[str, Any]) -> None:
        """Stores a constructor's arguments as they are, as scikit-learn asks."""
        self.__dict__.update({name: value for name, value in arguments.items() if name != "self"})

    def _fitted(self) -> _core.Model:
        try:
            return self._model
        except AttributeError:
            raise NotFittedError(f"This {type(self).__name__} is not fitted yet; call fit first") from None

    def _is_plain(self, x: Any) -> TypeGuard[NDArray[Any]]:
        is_matrix = type(x) is np.ndarray and x.ndim == 2 and x.shape[1] == self.n_features_in_ and len(x) > 0
        return is_matrix and x.dtype.kind in "biuf" and x.flags.aligned

    def _threads(self) -> int:
        """With 0 the library chooses, by OMP_NUM_THREADS and the CPU quota."""
        jobs = self.n_jobs
        if jobs is None:
            return 0
        if not isinstance(jobs, int | np.integer) or jobs == 0:
            raise ValueError(f"n_jobs is {jobs!r}; give a number of threads, -1 for all cores, or None")
        return int(jobs) if jobs > 0 else max(_cores() + 1 + int(jobs), 1)

    def _design(self) -> str:
        """The options that say what the model is, as opposed to how it is fitted."""
        options = self.get_params(deep=False)
        return json.dumps({name: options[name] for name in options if name not in _OF_FITTING}, default=_as_json)

    def _continues(self) -> bool:
        return bool(self.warm_start) and self.__sklearn_is_fitted__() and self._design() == self._fitted_design

    def _state(self) -> dict[str, Any]:
        return {"options": self.get_params(deep=False)}

    def _adopt(self, model: _core.Model, columns: Columns, named: bool, targets: tuple[Column, ...]) -> None:
        self._model = model
        self._fitted_design = self._design()
        self._layout = _column_text.Layout(columns, targets, named)
        self.n_features_in_ = len(columns.inputs)
        self._are_numbers = columns.are_numbers
        self._labels = [column.name for column in columns.inputs] if named else None
        if self._labels:
            self.feature_names_in_ = np.array(self._labels, dtype=object)
        else:
            self.__dict__.pop("feature_names_in_", None)

    def _run_fit(
        self,
        model: _core.Model,
        x: Array | None,
        targets: "_core.Targets",
        options: dict[str, Any],
        validation: tuple[Array, Array] | None,
        callback: Callback | None,
    ) -> tuple[_core.Model, FitReport]:
        """Changes nothing, so that a fit that fails or is interrupted leaves the estimator as it was."""
        if options.get("parameters") is not None and not self._continues():
            model = with_parameters(model, options["parameters"], self._threads())
        options = {**options, "random_state": seed_of(self.random_state)}
        with reporter(self.verbose, callback) as progress:
            fitted, report = model.fit(self._threads(), x, targets, options, validation, progress)
        return fitted, FitReport(**report)

    def _announce(self, report: FitReport) -> None:
        """`fit` calls it last, and itself, so that a warning points to the user's line."""
        self.report_ = report
        for text, kind in zip(report.warnings, report.warning_kinds, strict=True):
            warnings.warn(FitWarning(text, kind), stacklevel=3)
