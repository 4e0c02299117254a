"""Embedding and imputing rows that have no inputs."""

from typing import Any, TypeVar

from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.utils import Tags

from . import _core
from ._columns import Columns, as_matrix, as_table, labels_of
from ._estimator import Estimator, Seed
from ._parameter import Parameters
from ._progress import Callback
from ._results import Array, Marginals, Prediction

Self = TypeVar("Self", bound="LatentGP")


class LatentGP(ClassNamePrefixFeaturesOutMixin, TransformerMixin, Estimator):
    """The Bayesian GP-LVM and its deep form: a transformer that explains each row by a point in a few dimensions.

    NaN is a missing cell. Options that are not listed here are those of `GPRegressor`.

    Parameters
    ----------
    n_components : int
        The latent dimensions. A fit switches off those that it does not need, so err on the high side.
    depth : int, optional
        The layers, of which there is one by default.
    likelihood : str, optional
        Of every column: "gaussian" by default, and for instance "bernoulli" for 0 and 1, or "poisson" for counts.
    common_unit : bool
        Whether all columns are in one unit, as pixels are. They then share one scale and one noise.

    Attributes
    ----------
    report_, n_features_in_, feature_names_in_
        As in `GPRegressor`.
    """

    _takes_gaps = True

    def __init__(
        self,
        n_components: int = 2,
        *,
        kernel: str | None = None,
        mean: str | None = None,
        likelihood: str | None = None,
        parameters: Parameters | None = None,
        common_unit: bool = False,
        depth: int | None = None,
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
        warm_start: bool = False,
        random_state: Seed = None,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self._keep(locals())

    @property
    def embedding_(self) -> Marginals:
        """The latent inputs that the fit learned for its own rows, as rows × components."""
        return Marginals(*self._fitted().embedding(self._threads()))

    @property
    def relevance_(self) -> Array:
        """The nats that a row gives about each component. One that is switched off has nearly none."""
        return self._fitted().relevance(self._threads())

    def fit(self: Self, X: Any, y: Any = None, *, callback: Callback | None = None) -> Self:
        """Learns the layers, and a latent input for each row of X. It ignores y."""
        options = {**self.get_params(deep=False), "model": "latent"}
        if self._continues():
            model, columns, named, rows = self._model, self._layout.columns, self._layout.named, self.encode(X)
        else:
            table, labels = as_table(X), labels_of(X)
            model, columns, named = _core.make_model(options), Columns.of(table, labels, [], False), labels is not None
            rows = columns.encode(table, self._takes_gaps)
        fitted, report = self._run_fit(model, None, (rows, None, None), options, None, callback)
        self._adopt(fitted, columns, named, ())
        self._announce(report)
        return self

    def transform(self, X: Any) -> Array:
        """Returns the mean of each row's latent input."""
        return self.embed(X).mean

    def embed(self, X: Any) -> Marginals:
        """Returns the mean and variance of each row's latent input. A row with nothing observed gets the prior."""
        return Marginals(*self._fitted().embed(self._threads(), self.encode(X)))

    def inverse_transform(self, X: Any) -> Array:
        """Returns the mean row at each latent input, in the columns of `encode`."""
        return self._fitted().mean(self._threads(), as_matrix(X, "X"))

    def impute(self, X: Any) -> Prediction:
        """Returns `encode(X)` with each NaN predicted from the rest of its row. Other cells stay, with no variance."""
        return Prediction(*self._fitted().impute(self._threads(), self.encode(X)))

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    @property
    def _n_features_out(self) -> int:
        return self._fitted().inputs
