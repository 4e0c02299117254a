"""Models that other libraries have fitted. Each is compared with its source before it is returned."""

import io
from typing import Any, cast

import numpy as np

from ._columns import Column, Columns
from ._loading import load
from ._regressor import GPRegressor
from ._translate.translation import Translation

# A mean or a deviation may differ by this share of the source's deviation, plus this share of the range of its means.
# The second allows for rounding in a model without noise, whose deviation is nearly zero.
_OF_DEVIATION = 1e-3
_OF_RANGE = 1e-5


def _verified(source: Translation) -> GPRegressor:
    file = io.BytesIO()
    np.savez(file, **source.arrays)
    model = cast(GPRegressor, load(io.BytesIO(file.getvalue())))
    mean, deviation = model.predict(source.points, return_std=True)
    their_deviation = np.sqrt(source.variance)
    allowed = _OF_DEVIATION * their_deviation + _OF_RANGE * np.ptp(source.mean, axis=0)
    for name, values, theirs in ("mean", mean, source.mean), ("deviation", deviation, their_deviation):
        ours = values.reshape(theirs.shape)
        for row, target in np.argwhere(~(np.abs(ours - theirs) <= allowed))[:1]:
            raise ValueError(
                f"cannot import the model: its predictions differ from gpstack's. At x = {source.points[row]} its "
                f"{name} is {theirs[row, target]:.9g}, and ours {ours[row, target]:.9g}. Either it does something "
                "that its parts do not show, or it has so little noise that rounding decides its predictions"
            )
    if source.labels is not None:
        model._adopt(model._model, Columns(tuple(map(Column, source.labels))), True, model._layout.targets)
    return model


def from_sklearn(model: Any) -> GPRegressor:
    """Converts a fitted GaussianProcessRegressor, which may be in a Pipeline, a search or a TransformedTargetRegressor.

    Steps that pick, shift and scale columns are folded into the kernel, so the result takes the raw X. `alpha` and
    any WhiteKernel become the noise. It is a ValueError if a part has no counterpart, or the predictions differ.
    """
    from ._translate.from_sklearn import translate

    return _verified(translate(model))


def from_gpytorch(model: Any, likelihood: Any = None) -> GPRegressor:
    """Converts an ExactGP, or an ApproximateGP with its likelihood, for one output with Gaussian noise.

    Its `forward` may pick, shift and scale columns, and return a constant or linear mean. It is a ValueError if it
    does more, if a part has no counterpart, or if the predictions differ.
    """
    from ._translate.from_gpytorch import translate

    return _verified(translate(model, likelihood))
