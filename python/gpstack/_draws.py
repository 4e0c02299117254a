"""A whole function drawn from a model."""

from collections.abc import Callable
from typing import Any

from . import _core
from ._results import Array, narrowed


def by_row(jacobians: Array, rows: int) -> Array:
    """Splits Jacobians that stand one under the other into rows × outputs × inputs, or rows × inputs for one output."""
    return jacobians if len(jacobians) == rows else jacobians.reshape(rows, -1, jacobians.shape[1])


class FunctionDraw:
    """One draw of the latent function f, from `sample_functions`. It gives the same value whenever it is asked at the
    same point, and nothing that is done to its model afterwards affects it."""

    def __init__(self, draw: _core.FunctionDraw, encode: Callable[[Any], Array], threads: int) -> None:
        self._draw, self._encode, self._threads = draw, encode, threads

    def __call__(self, X: Any) -> Array:
        """Returns f at each row of X."""
        return narrowed(self._draw.values(self._threads, self._encode(X)))

    def gradient(self, X: Any) -> Array:
        """Returns the slopes of f as rows × inputs, or rows × latents × inputs if there are several latents."""
        x = self._encode(X)
        return by_row(self._draw.gradient(x), len(x))
