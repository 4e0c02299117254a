"""Classification, with probabilities."""

from collections.abc import Sequence
from typing import Any, Literal, TypeVar

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils import Tags
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from ._cells import Kind, is_missing, name_of
from ._columns import Column
from ._estimator import Seed
from ._parameter import Parameters
from ._progress import Callback
from ._results import Array, Prediction, narrowed
from ._supervised import Supervised, target_names

Self = TypeVar("Self", bound="GPClassifier")

_BINARY_MODELS = ("exact", "series", "neighbours")


def _labels(y: Any) -> NDArray[Any]:
    labels = column_or_1d(y, warn=True)
    if labels.dtype.kind in "Of":
        for row in (row for row, label in enumerate(labels) if is_missing(label)):
            raise ValueError(f"y has no label at row {row}, where it has {labels[row]!r}; remove the row")
    return np.asarray(labels)


def _codes(labels: NDArray[Any], classes: NDArray[Any]) -> Array:
    index = {label: float(code) for code, label in enumerate(classes.tolist())}
    try:
        return np.array([index[label] for label in labels.tolist()]).reshape(-1, 1)
    except KeyError as error:
        raise ValueError(f"y has the label {error}, which is not among the classes {classes.tolist()}") from None


class GPClassifier(ClassifierMixin, Supervised):
    """A Gaussian process for labels of any type. With no options it chooses its own model from the data.

    Its options are those of `GPRegressor`, but for these.

    Parameters
    ----------
    model : "auto", "exact", "series", "neighbours" or "deep", optional
        Only "auto" and "deep" take more than two classes.
    likelihood : "bernoulli" or "softmax", optional
        Unset, it follows from the number of classes.
    approximation : "ep" or "laplace", optional
        Unset, "exact" takes expectation propagation, which is slower and gives better probabilities.

    Attributes
    ----------
    classes_ : array
        The labels, in the order of the columns of `predict_proba`.
    report_, n_features_in_, feature_names_in_
        As in `GPRegressor`.
    """

    classes_: NDArray[Any]
    _task = "classification"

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
        self: Self, X: Any, y: Any, *, validation: tuple[Any, Any] | None = None, callback: Callback | None = None
    ) -> Self:
        """Learns from rows that have one label each. The other arguments are those of `GPRegressor.fit`."""
        self._require_y(y)
        labels = _labels(y)
        check_classification_targets(labels)
        classes = self.classes_ if self._continues() else np.unique(labels)
        self._check_classes(classes)
        binary = len(classes) == 2
        usual = {"likelihood": "bernoulli" if binary else "softmax", "classes": len(classes)}
        kind = self._kind(needs_layers=not binary)
        if kind == "exact":
            usual["approximation"] = "ep"
        column = Column(target_names(y, 1)[0], Kind.CATEGORY, tuple(map(name_of, classes.tolist())))
        held_out = None if validation is None else (validation[0], _codes(_labels(validation[1]), classes))
        report = self._fit(kind, usual, X, (_codes(labels, classes), None, None), (column,), held_out, callback)
        self.classes_ = classes
        self._announce(report)
        return self

    def predict_proba(self, X: Any) -> Array:
        """Returns the probabilities as rows × classes. A file from C++ with several targets gives an axis for those
        between the two."""
        mean = self._fitted().mean(self._threads(), self.encode(X))
        rows, targets = len(mean), self._model.targets
        each = np.dstack([1 - mean, mean]) if mean.shape[1] == targets else mean.reshape(rows, targets, -1)
        return each[:, 0] if targets == 1 else each

    def predict_log_proba(self, X: Any) -> Array:
        """Returns the logarithm of `predict_proba`."""
        return np.log(self.predict_proba(X))

    def predict(self, X: Any) -> NDArray[Any]:
        """Returns the most probable label of each row."""
        best = self.predict_proba(X).argmax(axis=-1)
        return np.asarray(self.classes_[best])

    def predict_distribution(self, X: Any) -> Prediction:
        """Returns each class's probability as the mean, and in `epistemic` how unsure the model is of it.

        For two classes under the Bernoulli likelihood, the values are those of the second class alone.
        """
        return Prediction(*map(narrowed, self._fitted().predict(self._threads(), self.encode(X))))

    def add(self: Self, X: Any, y: Any) -> Self:
        """Appends rows and keeps the parameters. A deep model holds no rows, and refuses."""
        self._model = self._fitted().add(self._threads(), self.encode(X), (self._encode_y(y), None, None))
        return self

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = self._takes_many_classes()
        return tags

    def _takes_many_classes(self) -> bool:
        return self.model not in _BINARY_MODELS and self.likelihood != "bernoulli"

    def _check_classes(self, classes: NDArray[Any]) -> None:
        if self.likelihood not in (None, "bernoulli", "softmax"):
            raise ValueError(f"likelihood is {self.likelihood!r}; give 'bernoulli' or 'softmax', or use GPRegressor")
        if len(classes) < 2:
            raise ValueError(f"y has {len(classes)} class, {classes.tolist()}; give rows of two classes or more")
        if len(classes) > 2 and not self._takes_many_classes():
            raise ValueError(
                f"Only binary classification is supported. y has {len(classes)} classes, so give model='auto', or "
                "model='deep' with the softmax likelihood"
            )

    def _encode_y(self, y: Any) -> Array:
        return _codes(_labels(y), self.classes_)

    def _state(self) -> dict[str, Any]:
        """Labels that JSON has no type for, such as dates, are left to the texts that the columns have."""
        labels = self.classes_.tolist()
        is_plain = self.classes_.dtype.kind not in "Mm" and all(
            isinstance(label, str | int | float) for label in labels
        )
        return {**super()._state(), "classes": labels if is_plain else None}
