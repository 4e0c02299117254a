"""A peer's whole fits. Each gives a trace of (seconds, score), and leaves set-up, compilation and scoring uncounted."""

import math
import time

import numpy as np
from models import START, Array, Deep, Loss
from scipy.optimize import minimize
from scipy.special import logsumexp
from workloads import CAP, Trace, checkpoints


def trace_exact(loss: Loss) -> Trace:
    """The evidence at every point that L-BFGS-B tries, until a step gains under a ten-thousandth of it."""
    trace: Trace = []
    start = time.perf_counter()

    def noted(logs: Array) -> tuple[float, Array]:
        value, gradient = loss(logs)
        trace.append((time.perf_counter() - start, -value))
        return value, gradient

    def stop_at_cap(_: Array) -> None:
        if trace[-1][0] > CAP:
            raise StopIteration

    minimize(noted, START, jac=True, method="L-BFGS-B", callback=stop_at_cap, options={"ftol": 1e-4})
    return trace


def log_density(model: Deep, x: Array, y: Array) -> float:
    mean, variance = model.predict(x)
    paths = -0.5 * (np.log(2 * np.pi * variance) + (y - mean) ** 2 / variance)
    return float((logsumexp(paths, axis=0) - np.log(len(paths))).mean())


def rate_factor(share: float) -> float:
    """This is gpstack's schedule: 1 for a third of the time, and then a cosine down to a hundredth."""
    return 0.01 + 0.99 * 0.5 * (1 + math.cos(math.pi * max(0.0, 1.5 * share - 0.5)))


def trace_deep(model: Deep, train: tuple[Array, Array], held_out: tuple[Array, Array]) -> Trace:
    """The held-out log density at each checkpoint of one run of Adam, whose schedule ends at the cap."""
    (x, y), batch, rate = train, model.batch, model.rate
    rng = np.random.default_rng(0)
    trace: Trace = []
    spent = 0.0
    for checkpoint in checkpoints():
        if spent >= checkpoint:
            continue
        origin = time.perf_counter() - spent
        while spent < checkpoint:
            rows = rng.integers(len(x), size=batch)
            model.step(x[rows], y[rows], rate * rate_factor(spent / CAP))
            spent = time.perf_counter() - origin
        trace.append((spent, log_density(model, *held_out)))
    return trace
