"""GPBoost and celerite2, which take many rows. Each gives the evidence alone, where gpstack adds its gradient."""

import numpy as np
from models import Array, Call
from workloads import Workload


def neighbours(x: Array, y: Array) -> Call:
    import gpboost

    model = gpboost.GPModel(
        gp_coords=x, cov_function="matern", cov_fct_shape=1.5, gp_approx="vecchia", num_neighbors=30
    )
    return lambda: model.neg_log_likelihood(np.array([0.01, 1.0, 0.1]), y)


def series(times: Array, y: Array) -> Call:
    from celerite2 import GaussianProcess, terms

    model = GaussianProcess(
        terms.Matern32Term(sigma=1, rho=50) + terms.SHOTerm(sigma=1, rho=25, Q=10) + terms.SHOTerm(sigma=1, rho=7, Q=3)
    )

    def evidence() -> float:
        model.compute(times, yerr=0.1, check_sorted=False)
        return float(model.log_likelihood(y))

    return evidence


def build(workload: Workload, x: Array, y: Array) -> Call:
    return neighbours(x, y) if workload.kind == "neighbours" else series(x, y)
