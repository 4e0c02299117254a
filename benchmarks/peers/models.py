"""The forms in which a peer hands over its model, and the starting values that all peers share."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.vq import kmeans2
from workloads import INDUCING, INPUTS, LENGTHSCALE, NOISE

Array: TypeAlias = NDArray[np.float64]

# This takes the logs of the lengthscales, the variance and the noise, and gives minus the evidence and its gradient.
Loss: TypeAlias = Callable[[Array], tuple[float, Array]]
Call: TypeAlias = Callable[[], object]


START = np.log([*[LENGTHSCALE] * INPUTS, 1.0, NOISE])
# A hidden layer starts with this variance in its kernel, and with this multiple of I as the root of its q.
HIDDEN_VARIANCE = 0.3
HIDDEN_ROOT = 1e-3
# This is the decay of Adam's second moment.
BETA_2 = 0.99


@dataclass(frozen=True)
class Deep:
    # This takes one step of Adam, given the batch's inputs, its targets and the rate, and waits for the result.
    step: Callable[[Array, Array, float], object]
    # This gives the mean and the variance of y at the inputs, each as draws × rows.
    predict: Callable[[Array], tuple[Array, Array]]
    # These gave this peer its best score in a whole fit, of those that were tried.
    batch: int
    rate: float


def inducing_points(x: Array) -> Array:
    return np.asarray(kmeans2(x, INDUCING, minit="points", seed=0)[0])
