"""A translated model, with what its source predicts."""

from dataclasses import dataclass
from typing import Any

from .inputs import Array


@dataclass(frozen=True)
class Translation:
    #: What `numpy.savez` makes a model file of.
    arrays: dict[str, Any]
    #: Rows of x, and there the source's own mean and variance of y, as rows × targets.
    points: Array
    mean: Array
    variance: Array
    #: The names of the columns of x, if the source knows them.
    labels: list[str] | None = None
    #: How far rounding alone moves the source's mean and its deviation.
    rounding: tuple[Array | float, Array | float] = (0, 0)


def header(model: str) -> dict[str, Any]:
    """The mean is constant unless later arrays replace it."""
    return {"format_version": 1, "model": model, "mean": "constant", "likelihood": "gaussian"}
