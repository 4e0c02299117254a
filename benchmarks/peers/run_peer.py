"""Times one peer, inside its environment. compare.py calls it.

    python run_peer.py PEER DATA_FOLDER OUTPUT WORKLOAD...

OUTPUT gains a line of JSON for each workload. The peer's builder takes `(workload, x, y)`. It returns a `Deep` for
a deep workload, a `Loss` for an exact one, and otherwise the `Call` to time.
"""

import importlib
import importlib.metadata
import json
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import fit_data
import numpy as np
from models import START, Array, Call
from peer_fits import trace_deep, trace_exact
from threadpoolctl import threadpool_limits
from workloads import INPUTS, PEERS, WORKLOADS, Trace, Workload

# A step is repeated for this many seconds.
BUDGET = 2.0


def simulate(workload: Workload) -> tuple[Array, Array]:
    """These are the distributions of ../simulated.hpp."""
    rng = np.random.default_rng(0)
    if workload.kind == "neighbours":
        x = rng.random((workload.rows, 2))
        f = np.sin(20 * x[:, 0]) * np.cos(20 * x[:, 1])
    elif workload.kind == "series":
        x = np.cumsum(0.5 + rng.random(workload.rows))
        f = np.sin(x / 4)
    else:
        x = rng.normal(size=(workload.rows, INPUTS))
        f = np.sin(x.sum(1))
    return x.astype(workload.precision), (f + 0.1 * rng.normal(size=workload.rows)).astype(workload.precision)


def read(path: Path) -> tuple[Array, Array]:
    table = np.loadtxt(path, delimiter=",", skiprows=1)
    return np.ascontiguousarray(table[:, :-1]), np.ascontiguousarray(table[:, -1])


def least_seconds(call: Call, budget: float) -> float:
    times: list[float] = []
    end = time.perf_counter() + budget
    while not times or time.perf_counter() < end:
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def fastest(call: Call, budget: float) -> tuple[float, int | None]:
    """The least time of a call, and the limit on the threads of BLAS and OpenMP that gives it: one, or none.

    The first call is not counted, since it compiles and fills caches.
    """
    call()
    trials = []
    for limit in (None, 1):
        with threadpool_limits(limit):
            trials.append((least_seconds(call, budget / 2), limit))
    return min(trials, key=lambda trial: trial[0])


def time_step(build: Callable[..., Any], workload: Workload) -> float:
    x, y = simulate(workload)
    model = build(workload, x, y)
    if workload.kind == "deep":
        return fastest(lambda: model.step(x, y, 1e-3), BUDGET)[0]
    return fastest((lambda: model(START)) if workload.kind == "exact" else model, BUDGET)[0]


def trace_fits(build: Callable[..., Any], workload: Workload, folder: Path) -> list[Trace]:
    (x, y), held_out = map(read, fit_data.files_of(workload, folder))
    model = build(workload, x, y)
    if workload.kind == "whole-deep":
        # With a rate of 0, these steps leave the parameters at their start.
        _, limit = fastest(lambda: model.step(x[: model.batch], y[: model.batch], 0.0), BUDGET / 4)
        with threadpool_limits(limit):
            return [trace_deep(model, (x, y), held_out)]
    _, limit = fastest(lambda: model(START), BUDGET / 4)
    traces: list[Trace] = []
    with threadpool_limits(limit):
        while len(traces) < 10 and sum(trace[-1][0] for trace in traces) < BUDGET:
            traces.append(trace_exact(model))
    return traces


def main() -> None:
    name, folder, output, *names = sys.argv[1:]
    build = getattr(importlib.import_module(PEERS[name].module), PEERS[name].builder)
    version = importlib.metadata.version(name.partition(":")[0])
    for workload in map(WORKLOADS.__getitem__, names):
        result = trace_fits(build, workload, Path(folder)) if workload.is_whole_fit else time_step(build, workload)
        with open(output, "a") as file:
            print(json.dumps({"workload": workload.name, "result": result, "version": version}), file=file)


if __name__ == "__main__":
    main()
