"""Parameters by name, on their way to and from a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from . import _core
from ._results import Array, narrowed


@dataclass(frozen=True)
class Parameter:
    """A parameter's starting value, with the rules by which it is learned.

    Parameters
    ----------
    value : number, list or matrix, optional
        In the units of the data. Without one, the parameter starts from the data.
    fixed : bool
        Whether a fit must keep the value.
    bounds : (lower, upper), optional
        Every entry stays within them.
    prior : (name, number, number), optional
        ("normal", mean, deviation), ("log_normal", mean, deviation) or ("gamma", shape, rate), on every entry.
    """

    value: ArrayLike | None = None
    fixed: bool = False
    bounds: tuple[float, float] | None = None
    prior: tuple[Literal["normal", "log_normal", "gamma"], float, float] | None = None


Parameters: TypeAlias = Mapping[str, Parameter | ArrayLike]


def with_parameters(model: _core.Model, parameters: Parameters, threads: int) -> _core.Model:
    if not isinstance(parameters, Mapping):
        raise ValueError(f"parameters is {parameters!r}; give a dict such as {{'kernel.lengthscale': 2.0}}")
    for name, given in parameters.items():
        parameter = given if isinstance(given, Parameter) else Parameter(given)
        try:
            value = None if parameter.value is None else np.asarray(parameter.value, dtype=np.float64)
            matrix = value if value is None or value.ndim > 1 else value.reshape(-1, 1)
            model = model.set(threads, name, matrix, bool(parameter.fixed), parameter.bounds, parameter.prior)
        except TypeError:
            raise ValueError(
                f"parameter {name!r} is {given!r}; give a number, a list, a matrix or a Parameter, whose bounds are "
                "(lower, upper) and whose prior is (name, number, number)"
            ) from None
    return model


def parameters_of(model: _core.Model) -> dict[str, float | Array]:
    values = {name: model.get(name) for name in model.parameter_names()}
    return {name: value.item() if value.size == 1 else narrowed(value) for name, value in values.items()}
