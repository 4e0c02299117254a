"""What the regressor and the classifier share: choosing and fitting a model of y, and the latent function under it."""

import copy
from collections.abc import Sequence
from dataclasses import replace
from operator import index
from typing import Any, TypeVar

import numpy as np
from sklearn.utils import Tags

from . import _core
from ._cells import Kind, is_mostly_distinct
from ._columns import Column, Columns, as_matrix, as_table, labels_of, position_of
from ._draws import FunctionDraw, by_row
from ._estimator import Estimator, Seed, seed_of
from ._progress import Callback
from ._results import Array, FitReport, Marginals, Scores, Trial, narrowed

Self = TypeVar("Self", bound="Supervised")

_PARTS = {"kernel", "mean", "likelihood", "parameters", "steps", "restarts"}
_SOLVER = _PARTS | {"samples", "outputs"}
_LAYERS = {"depth", "width", "inducing", "skip", "jitter", "draws", "missing_targets"}
_TRAINING = {"batch", "rate", "natural_rate", "objective"}
#: The options that each model reads. An estimator that names no model gets the first that reads all that are set.
READS = {
    "auto": {"effort", "time"},
    "exact": _SOLVER | {"approximation", "precision"},
    "neighbours": _SOLVER | {"neighbours", "prediction_neighbours"},
    "deep": _PARTS | _LAYERS | _TRAINING | {"precision"},
    "series": _SOLVER | {"time"},
}
_OPTIONS = sorted(set().union(*READS.values()))
#: These likelihoods have several latent functions for each target, which only a model with layers takes.
_NEED_LAYERS = ("heteroscedastic", "softmax")


def _warned(report: FitReport, kind: str, text: str) -> FitReport:
    kinds = [*report.warning_kinds, kind]
    return replace(report, warnings=[*report.warnings, text], warning_kinds=kinds, _text=f"{report}\nwarning: {text}")


def _too_many_categories(column: Column, rows: int) -> str:
    """Text sorts after numbers, so the last category is the one that has spoiled a column of numbers."""
    return (
        f"column {column.name!r} has {len(column.categories)} categories in {rows} rows, such as "
        f"{column.categories[0]!r} and {column.categories[-1]!r}; if they are numbers or dates, convert the column, "
        "and if they only name the rows, leave it out"
    )


class Supervised(Estimator):
    model: str | None
    likelihood: str | None
    categorical: Sequence[int | str] | None

    _task: str

    @property
    def trials_(self) -> list[Trial]:
        """The models that an automatic fit tried, in order. Any other fit has none."""
        return [Trial(*trial) for trial in self._fitted().trials()]

    def predict_f(self, X: Any, term: int | None = None) -> Marginals:
        """Returns the mean and variance of the latent function f, which has no noise.

        With `term`, it is the part of f that this term of the kernel's sum explains, counting from 0.
        """
        model, x = self._fitted(), self.encode(X)
        parts = (
            model.predict_f(self._threads(), x) if term is None else model.predict_term(self._threads(), x, index(term))
        )
        return Marginals(*map(narrowed, parts))

    def covariance_f(self, X: Any, latent: int = 0) -> Array:
        """Returns the posterior covariance of one latent function between all rows of X."""
        return self._fitted().covariance_f(self._threads(), self.encode(X), index(latent))

    def sample_f(self, X: Any, count: int = 1, *, random_state: Seed = None, prior: bool = False) -> Array:
        """Returns joint draws of f as count × rows, with a last axis if there are several latent functions."""
        draws = self._fitted().sample_f(
            self._threads(), self.encode(X), index(count), seed_of(random_state), bool(prior)
        )
        return narrowed(np.array(draws))

    def sample_functions(
        self, count: int = 1, *, random_state: Seed = None, prior: bool = False, frequencies: int = 1024
    ) -> list[FunctionDraw]:
        """Returns whole functions f, each of which can be called anywhere, with its gradient.

        Each term of the kernel is made of `frequencies` random waves. More make a draw closer to Gaussian, and slower.
        """
        draws = self._fitted().sample_functions(
            self._threads(), index(count), seed_of(random_state), bool(prior), index(frequencies)
        )
        encode = copy.copy(self).encode
        return [FunctionDraw(draw, encode, self._threads()) for draw in draws]

    def mean_gradient(self, X: Any) -> Array:
        """Returns the slopes of the predictive mean by the columns of `encode(X)`.

        They are rows × inputs, or rows × outputs × inputs if there are several outputs.
        """
        x = self.encode(X)
        return by_row(self._model.mean_gradient(self._threads(), x), len(x))

    def predict_gradient_f(self, X: Any, latent: int = 0) -> Marginals:
        """Returns the slopes of f with their posterior variance, each rows × inputs. It needs an exact model."""
        return Marginals(*self._fitted().predict_gradient_f(self._threads(), self.encode(X), index(latent)))

    def evaluate(self, X: Any, y: Any, level: float = 0.95) -> Scores:
        """Scores the predictions of y. `level` is the probability of the intervals whose coverage is counted."""
        return Scores(*self._fitted().evaluate(self._threads(), self.encode(X), self._encode_y(y), float(level)))

    def log_marginal_likelihood(self) -> float:
        """Returns the evidence of the rows that the model holds. A deep model has none."""
        return self._fitted().log_marginal_likelihood(self._threads())

    def remove(self: Self, row: int) -> Self:
        """Drops a training row, by its position, and keeps the parameters. Later rows move up."""
        self._model = self._fitted().remove(self._threads(), index(row))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = self._kind() == "auto"
        return tags

    def _encode_y(self, y: Any) -> Array:
        return as_matrix(y, "y")

    def _given(self) -> dict[str, Any]:
        return {name: value for name in _OPTIONS if (value := getattr(self, name, None)) is not None}

    def _kind(self, needs_layers: bool = False, needs_exact: bool = False) -> str:
        if self.model is not None:
            return self.model
        given = self._given().keys()
        if given <= READS["auto"] and not needs_exact:
            return "auto"
        if needs_layers or self.likelihood in _NEED_LAYERS:
            return "deep"
        return min(list(READS)[1:], key=lambda kind: len(given - READS[kind]))

    def _recipe(self, kind: str, options: dict[str, Any], columns: Columns, time: int | None) -> dict[str, Any]:
        """Fills in the parts that the user left out."""
        usual = {"series": "matern52 + matern12", "neighbours": "matern32 + matern12", "deep": "rbf"}
        recipe = {"model": kind, "kernel": usual.get(kind, "matern52"), **options}
        if kind == "series" and columns.width > 1:
            # Its kernel reads the time alone, so the other columns can act only through the mean.
            recipe.setdefault("mean", "linear")
            dates = [n for n, column in enumerate(columns.inputs) if column.kind == Kind.DATE]
            time = next(iter(dates), 0) if time is None else time
            if time > 0 and isinstance(recipe["kernel"], str) and "on(" not in recipe["kernel"]:
                recipe["kernel"] = f"on([{Columns(columns.inputs[:time]).width}], {recipe['kernel']})"
        if kind == "deep" and self.model is None and "width" not in options:
            recipe.setdefault("depth", 1)
        if isinstance(recipe.get("depth"), str) and recipe["depth"] == "auto":
            recipe.update(depth=None, choose_depth=True)
        return recipe

    def _blank(self, kind: str, X: Any, options: dict[str, Any]) -> tuple[_core.Model, Columns, Array]:
        """Returns a model with no data, the columns of X, and X as that model reads it."""
        table, labels = as_table(X), labels_of(X)
        listed = np.array([] if self.categorical is None else self.categorical, dtype=object, ndmin=1)
        categorical = [position_of(column, labels, table.shape[1], "categorical") for column in listed]
        time = position_of(options["time"], labels, table.shape[1], "time") if "time" in options else None
        columns = Columns.of(table, labels, categorical, indexed=kind == "auto")
        if kind != "auto":
            return _core.make_model(self._recipe(kind, options, columns, time)), columns, columns.encode(table)
        categorical = [n for n, column in enumerate(columns.inputs) if column.categories or n in categorical]
        model = _core.make_automatic({**options, "task": self._task, "categorical": categorical, "time": time})
        return model, columns, columns.encode(table)

    def _fit(
        self,
        kind: str,
        usual: dict[str, Any],
        X: Any,
        targets: "_core.Targets",
        target_columns: tuple[Column, ...],
        validation: tuple[Any, Array] | None,
        callback: Callback | None,
    ) -> FitReport:
        """`usual` has options that hold where the user has set none."""
        if not isinstance(kind, str) or kind not in READS:
            raise ValueError(f"model is {kind!r}; give one of {', '.join(map(repr, READS))}")
        given = self._given()
        options = {**usual, **{name: value for name, value in given.items() if name in READS[kind]}}
        trial = copy.copy(self)
        if self._continues():
            model, x = self._model, self.encode(X)
        else:
            model, columns, x = self._blank(kind, X, options)
            trial._adopt(model, columns, labels_of(X) is not None, target_columns)
        held_out = None if validation is None else (trial.encode(validation[0]), validation[1])
        fitted, report = self._run_fit(model, x, targets, options, held_out, callback)
        self._adopt(fitted, trial._layout.columns, trial._layout.named, target_columns)

        if ignored := ", ".join(name for name in given if name not in READS[kind]):
            text = f"model={kind!r} does not read {ignored}; leave unset what it ignores, or name another model"
            report = _warned(report, "ignored_option", text)
        for column in self._layout.columns.inputs:
            if is_mostly_distinct(len(column.categories), len(x)):
                report = _warned(report, "distinct_categories", _too_many_categories(column, len(x)))
        return report

    def _require_y(self, y: Any) -> None:
        if y is None:
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None")


def target_names(y: Any, count: int) -> list[str]:
    """The names that a pandas series or frame gives, or else those that fit_csv gives to unnamed targets."""
    name = getattr(y, "name", None)
    return labels_of(y) or (
        [name if isinstance(name, str) else "y"] if count == 1 else [f"y{n + 1}" for n in range(count)]
    )
