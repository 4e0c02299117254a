"""Models that other libraries have fitted. Each is compared with its source before it is returned."""

import io
from typing import Any, cast

import numpy as np

from ._columns import Column, Columns
from ._loading import load
from ._regressor import GPRegressor
from ._translate.translation import Translation

# Beside the tolerance, a mean or a deviation may differ by this share of the source's deviation, and by this multiple
# of what rounding does to the source itself.
_OF_DEVIATION = 1e-3
_OF_ROUNDING = 10


def _verified(source: Translation, tolerance: float) -> GPRegressor:
    file = io.BytesIO()
    np.savez(file, **source.arrays)
    model = cast(GPRegressor, load(io.BytesIO(file.getvalue())))
    expected = source.mean, np.sqrt(source.variance)
    # The range of the means is no unit if they are all alike.
    unit = np.maximum(np.ptp(source.mean, axis=0), 1e-9 * np.abs(source.mean).max(axis=0) + np.finfo(float).tiny)
    found = [part.reshape(source.mean.shape) for part in model.predict(source.points, return_std=True)]
    gaps = np.abs(np.subtract(found, expected))
    excess = np.array([gap - _OF_ROUNDING * part for gap, part in zip(gaps, source.rounding, strict=True)])
    excess = (excess - _OF_DEVIATION * expected[1]) / unit
    if not excess.max() <= tolerance:
        part, row, target = np.unravel_index(excess.argmax(), excess.shape)
        raise ValueError(
            f"cannot import the model: its predictions differ from gpstack's. At x = {source.points[row]} its "
            f"{('mean', 'deviation')[part]} is {expected[part][row, target]:.9g}, and ours "
            f"{found[part][row, target]:.9g}. It may do something that its parts do not show. If instead it has nearly "
            f"no noise, fit it with a little more, or accept the difference with a tolerance over {excess.max():.2g}"
        )
    if source.labels is not None:
        model._adopt(model._model, Columns(tuple(map(Column, source.labels))), True, model._layout.targets)
    return model


def from_sklearn(model: Any, *, tolerance: float = 1e-5) -> GPRegressor:
    """Converts a fitted GaussianProcessRegressor, which may be in a Pipeline, a search or a TransformedTargetRegressor.

    Steps that pick, shift and scale columns are folded into the kernel, so the result takes the raw X. `alpha` and
    any WhiteKernel become the noise. It is a ValueError if a part has no counterpart, or the predictions differ by
    more than `tolerance`, a share of their range.
    """
    from ._translate.from_sklearn import translate

    return _verified(translate(model), tolerance)


def from_gpytorch(model: Any, likelihood: Any = None, *, tolerance: float = 1e-5) -> GPRegressor:
    """Converts an ExactGP, or an ApproximateGP with its likelihood, for one output with Gaussian noise.

    Its `forward` may pick, shift and scale columns, and return a constant or linear mean. It is a ValueError if it
    does more, if a part has no counterpart, or if the predictions differ as in `from_sklearn`.
    """
    from ._translate.from_gpytorch import translate

    return _verified(translate(model, likelihood), tolerance)
