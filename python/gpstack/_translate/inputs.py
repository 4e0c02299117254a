"""What a pipeline or a `forward` does to x before a kernel sees it. It is found by trying it, not by reading types."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[np.float64]


@dataclass(frozen=True)
class Scaling:
    """Feature j is (x[columns[j]] − centre[j]) / unit[j]."""

    columns: NDArray[np.intp]
    centre: Array
    unit: Array

    @staticmethod
    def none(width: int) -> "Scaling":
        return Scaling(np.arange(width), np.zeros(width), np.ones(width))

    def __call__(self, x: Array) -> Array:
        return (x[:, self.columns] - self.centre) / self.unit

    def of(self, features: Any) -> "Scaling":
        return Scaling(self.columns[features], self.centre[features], self.unit[features])

    def undo(self, features: Array, width: int) -> Array:
        """Returns x, with 0 in any column that no feature reads."""
        x = np.zeros((len(features), width))
        x[:, self.columns] = features * self.unit + self.centre
        return x


#: How far the points of each group lie from the rows, in deviations of the columns.
_REACHES = np.array([0, 0.1, 1, 4])


def spread_of(x: Array) -> Array:
    """A constant column's deviation is its rounding, so it takes its size instead."""
    spread, size = x.std(axis=0), np.abs(x).max(axis=0)
    return np.where(spread > 1e-13 * size, spread, np.maximum(size, 1))


def points_around(x: Array) -> Array:
    """Rows to compare two models on: some of x, and others near them, between them and far outside."""
    random = np.random.default_rng(0)
    rows = x[random.integers(len(x), size=(len(_REACHES), 25))]
    reach = _REACHES.reshape(-1, 1, 1) * spread_of(x)
    return np.concatenate(rows + reach * random.normal(size=rows.shape))


def largest_nearby(values: Array) -> Array:
    """For a row of values at each of `points_around`, returns the largest of those as far from the rows."""
    groups = values.reshape(len(_REACHES), -1, values.shape[1])
    return np.repeat(groups.max(axis=1), groups.shape[1], axis=0)


def linearised(function: Callable[[Array], Array], around: Array) -> tuple[Array, Array, Array]:
    """Returns the centre of these rows, the function's value there, and its slopes as inputs × outputs."""
    centre = around.mean(axis=0)
    stepped = centre + np.diag(spread_of(around))
    values = function(np.vstack([centre, stepped]))
    return centre, values[0], (values[1:] - values[0]) / (stepped.diagonal() - centre)[:, None]


def scaling_of(
    transform: Callable[[Array], Array], around: Array, what: str, of: str = "x", tolerance: float = 1e-6
) -> Scaling:
    """Returns the scaling that the transform is, near these rows and far from them, or raises if it is none."""
    refusal = (
        f"cannot import the model: {what} does more to {of} than pick, shift and scale its columns; import the GP "
        f"alone, and transform {of} yourself"
    )
    points = points_around(around)
    try:
        with np.errstate(all="ignore"):
            centre, value, slopes = linearised(transform, around)
            columns = np.abs(slopes * spread_of(around)[:, None]).argmax(axis=0)
            unit = 1 / slopes[columns, np.arange(len(columns))]
            scaling = Scaling(columns, centre[columns] - value * unit, unit)
            features = transform(points)
            error = np.abs(scaling(points) - features) / spread_of(features)
    except (ValueError, TypeError, AttributeError) as failure:
        raise ValueError(refusal) from failure
    if not (error <= tolerance).all() or len(set(columns)) < len(columns):
        raise ValueError(refusal)
    return scaling
