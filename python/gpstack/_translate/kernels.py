"""A kernel as a sum of products, in the units of the data, and its arrays in a model file."""

from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from .inputs import Scaling

MATERN = {0.5: "matern12", 1.5: "matern32", 2.5: "matern52", 3.5: "matern72", np.inf: "rbf"}


@dataclass(frozen=True)
class Factor:
    """A kernel whose variance is 1, on the features of a scaling. `values` are its other parameters."""

    name: str
    scaling: Scaling
    values: dict[str, Any]

    @property
    def is_stationary(self) -> bool:
        return not self.name.startswith("polynomial")


@dataclass(frozen=True)
class Term:
    """The variance times the factors. A white term holds only between an observation and itself."""

    variance: float = 1
    factors: tuple[Factor, ...] = ()
    white: bool = field(default=False, kw_only=True)


def _in_units(length: Any, scaling: Scaling) -> Any:
    """One length for all columns stays one if their units are alike."""
    lengths = np.ravel(length) * np.abs(scaling.unit)
    return lengths[:1] if np.size(length) == 1 and np.ptp(lengths) == 0 else lengths


def stationary(name: str, scaling: Scaling, lengthscale: Any, **others: Any) -> list[Term]:
    return [Term(1, (Factor(name, scaling, {"lengthscale": _in_units(lengthscale, scaling), **others}),))]


def periodic(scaling: Scaling, period: Any, lengthscale: Any) -> list[Term]:
    """Its lengthscale has no unit."""
    values = {"period": _in_units(period, scaling), "lengthscale": np.ravel(lengthscale)}
    return [Term(1, (Factor("periodic", scaling, values),))]


def polynomial(scaling: Scaling, degree: int, offset: float, lengthscale: Any = 1) -> list[Term]:
    """(offset + Σ a_d b_d / lengthscale_d²)^degree"""
    lengths = np.ravel(lengthscale)
    return [Term(1, (Factor(f"polynomial(degree={degree})", scaling, {"lengthscale": lengths, "offset": offset}),))]


def product(*sums: list[Term]) -> list[Term]:
    terms = [Term()]
    for others in sums:
        terms = [
            Term(a.variance * b.variance, a.factors + b.factors, white=a.white or b.white)
            for a in terms
            for b in others
        ]
    return terms


def without_noise(terms: list[Term]) -> tuple[list[Term], float]:
    """Returns the terms that are not white, and the variance of those that are."""
    if any(term.white and not factor.is_stationary for term in terms for factor in term.factors):
        raise ValueError("cannot import the model: a white kernel times a dot product is noise that varies with x")
    return [term for term in terms if not term.white], sum(term.variance for term in terms if term.white)


def _factor_arrays(factor: Factor, variance: float, path: str, width: int) -> dict[str, Any]:
    scaling, description, arrays = factor.scaling, factor.name, {}
    count, inner = len(scaling.columns), path
    if not factor.is_stationary:
        if np.abs(scaling.centre / scaling.unit).max() > 1e-12:
            # A dot product depends on the origin. A network with no weights only standardises, and so moves it.
            description, inner = f"warp(network(widths=[{count}]), {description})", f"{path}.kernel"
            network = {"0.weights": np.zeros((count, count)), "0.bias": np.zeros(count)}
            network |= {"centre": scaling.centre, "spread": np.abs(scaling.unit)}
            arrays = {f"{path}.map.{name}": value for name, value in network.items()}
        else:
            factor = replace(
                factor, values={**factor.values, "lengthscale": _in_units(factor.values["lengthscale"], scaling)}
            )
    if scaling.columns.tolist() != list(range(width)):
        description = f"on({scaling.columns.tolist()}, {description})"
    values = {"variance": variance, **factor.values}
    return {path: description, **arrays, **{f"{inner}.{name}": value for name, value in values.items()}}


def kernel_arrays(terms: list[Term], path: str, width: int, scale: float = 1) -> dict[str, Any]:
    """Returns the description, under `path`, and the parameters of scale times the kernel, for x of this width."""
    if not terms:
        raise ValueError("cannot import the model: its kernel is nothing but noise")
    arrays: dict[str, Any] = {}
    descriptions = []
    for t, term in enumerate(terms):
        place = f"{path}.{t}" if len(terms) > 1 else path
        parts = []
        for f, factor in enumerate(term.factors):
            own = f"{place}.{f}" if len(term.factors) > 1 else place
            arrays |= _factor_arrays(factor, scale * term.variance if f == 0 else 1, own, width)
            parts.append(arrays.pop(own))
        if not parts:
            arrays[f"{place}.variance"] = scale * term.variance
        descriptions.append(" * ".join(parts) or "constant")
    return {**arrays, path: " + ".join(descriptions)}
