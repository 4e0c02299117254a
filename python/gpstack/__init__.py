"""Exact and deep Gaussian processes. Fit them here, as scikit-learn estimators, and run the same file in C++.

>>> model = gpstack.GPRegressor().fit(X, y)
>>> lower, upper = model.predict_interval(X_new)
>>> model.save("model.npz")
"""

from importlib.metadata import version as _version

from ._classifier import GPClassifier
from ._core import set_memory_limit
from ._draws import FunctionDraw
from ._importing import from_gpytorch, from_sklearn
from ._latent import LatentGP
from ._loading import load
from ._parameter import Parameter
from ._regressor import GPRegressor
from ._results import FitReport, FitWarning, Interval, Marginals, Prediction, Progress, Scores, Trial

__version__ = _version("gpstack")
__all__ = [
    "FitReport",
    "FitWarning",
    "FunctionDraw",
    "GPClassifier",
    "GPRegressor",
    "Interval",
    "LatentGP",
    "Marginals",
    "Parameter",
    "Prediction",
    "Progress",
    "Scores",
    "Trial",
    "from_gpytorch",
    "from_sklearn",
    "load",
    "set_memory_limit",
]
