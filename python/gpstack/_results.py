"""What the estimators return. The names and meanings are those of the C++ structs."""

from dataclasses import dataclass, field
from typing import NamedTuple, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]


class Prediction(NamedTuple):
    """The predictive moments of an observation. The variance is the sum of what the model does not know, `epistemic`,
    and of the noise, `aleatoric`."""

    mean: Array
    variance: Array
    epistemic: Array
    aleatoric: Array


class Marginals(NamedTuple):
    """The mean and variance of each latent value, without the covariances between them."""

    mean: Array
    variance: Array


class Interval(NamedTuple):
    """The ends of central intervals."""

    lower: Array
    upper: Array


class Scores(NamedTuple):
    """Means over the observed values. A score that the likelihood does not have is NaN."""

    rmse: float
    log_likelihood: float
    crps: float
    coverage: float
    accuracy: float


class Trial(NamedTuple):
    """A model that an automatic fit tried, with its held-out log likelihood and that score's error against the
    winner's."""

    description: str
    log_likelihood: float
    standard_error: float
    rows: int
    chosen: bool


class Progress(NamedTuple):
    """What a fit's callback is told. `steps` is the planned number, or 0 if there is no plan."""

    step: int
    steps: int
    objective: float
    seconds: float
    evaluations: int


@dataclass(frozen=True)
class FitReport:
    """How a fit went. `stop` is "converged", "stalled", "step_limit" or "callback". `warnings` are reasons not to
    trust it, and `warning_kinds` has a lasting name for each. Printing it gives a summary."""

    converged: bool
    stop: str
    objective: float
    steps: int
    evaluations: int
    seconds: float
    jitter: float
    condition_number: float
    history: list[float] = field(repr=False)
    warnings: list[str]
    warning_kinds: list[str]
    _text: str = field(repr=False)

    def __str__(self) -> str:
        return self._text.rstrip()


class FitWarning(UserWarning):
    """A reason not to trust a fit. Its text may be reworded, and its `kind`, such as "too_few_rows", stays."""

    def __init__(self, message: str, kind: str = "") -> None:
        super().__init__(message)
        self.kind = kind


def narrowed(values: Array) -> Array:
    """Drops the last axis if it has one entry, as scikit-learn does for one target."""
    return values[..., 0] if values.shape[-1] == 1 else values
