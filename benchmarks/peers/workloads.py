"""What is timed, and which peers take part. The names of the steps are those in ../workloads.cpp."""

from dataclasses import dataclass
from typing import TypeAlias

# The course of a whole fit is pairs of the seconds so far and the score, of which higher is better.
Trace: TypeAlias = list[tuple[float, float]]

INPUTS = 8
INDUCING = 100
# Whole fits start from these values. The data is standardised, and they are those that gpstack would begin with.
LENGTHSCALE = 0.7 * INPUTS**0.5
NOISE = 0.05
# A deep prediction averages this many paths when it is timed, and this many when it is scored.
TIMED_DRAWS = 16
SCORED_DRAWS = 32
# No peer's whole fit runs for longer than this, in seconds.
CAP = 15.0


@dataclass(frozen=True)
class Workload:
    name: str
    label: str
    kind: str
    # These are the training rows, or the batch of a deep step.
    rows: int
    depth: int = 0
    precision: str = "float64"
    # This is 0 where no share of the peak is reported.
    operations: float = 0

    @property
    def is_whole_fit(self) -> bool:
        return self.kind.startswith("whole")


def deep_step(name: str, label: str, depth: int, batch: int, precision: str = "float64") -> Workload:
    # A hidden layer has a triangular product for each output and one more, and the last layer has two. Each costs M²
    # a row, and twice that again for the gradient.
    operations = 3 * INDUCING**2 * batch * ((INPUTS + 1) * (depth - 1) + 2)
    return Workload(name, label, "deep", batch, depth, precision, operations)


WORKLOADS = {
    workload.name: workload
    for workload in [
        Workload("exact-100", "exact, 100 rows", "exact", 100),
        Workload("exact-1000", "exact, 1,000 rows", "exact", 1000, operations=1000**3),
        Workload("exact-3000", "exact, 3,000 rows", "exact", 3000, operations=3000**3),
        deep_step("deep-2", "depth 2, batch 256", 2, 256),
        deep_step("deep-3", "depth 3, batch 1,000", 3, 1000),
        deep_step("deep-3-float", "depth 3 in float", 3, 1000, "float32"),
        Workload("neighbours-100k", "neighbours, 100,000 rows", "neighbours", 100_000),
        Workload("series-1m", "series, a million rows", "series", 1_000_000),
        Workload("predict-1", "one prediction", "predict", 1000),
        Workload("predict-1-mean", "its mean alone", "mean", 1000),
        Workload("predict-100k-exact", "100,000 predictions, exact", "bulk", 1000, operations=1e5 * 1000**2),
        # The mean-field first layer has one triangular product, and the last has two for each draw.
        Workload(
            "predict-100k-deep",
            "100,000 predictions, depth 2",
            "bulk",
            1000,
            operations=1e5 * INDUCING**2 * (1 + 2 * TIMED_DRAWS),
        ),
        Workload("whole-exact-100", "exact, 100 rows", "whole-exact", 100),
        Workload("whole-exact-1000", "exact, 1,000 rows", "whole-exact", 1000),
        Workload("whole-deep", "depth 2, 10,000 rows", "whole-deep", 10_000, 2),
    ]
}


@dataclass(frozen=True)
class Peer:
    label: str
    environment: str
    module: str
    kinds: tuple[str, ...]
    # This is the function of the module that makes a model, as run_peer.py describes.
    builder: str = "build"
    # A peer that only estimates the result is listed, but never counts as the fastest.
    estimates: bool = False
    least_rows: int = 0

    def takes(self, workload: Workload) -> bool:
        return workload.kind in self.kinds and workload.rows >= self.least_rows


EXACT = ("exact", "whole-exact")
DEEP = ("deep", "whole-deep")

# A key is the name of the peer's Python package, and then any variant after a colon.
PEERS = {
    "scikit-learn": Peer("scikit-learn", "main", "peer_sklearn", (*EXACT, "predict", "mean")),
    "gpytorch": Peer("GPyTorch", "main", "peer_torch", (*EXACT, *DEEP)),
    "gpytorch:cg": Peer("GPyTorch by CG", "main", "peer_torch", ("exact",), "build_cg", estimates=True, least_rows=801),
    "tinygp": Peer("tinygp", "main", "peer_jax", EXACT),
    "gpflow": Peer("GPflow", "tensorflow", "peer_tensorflow", (*EXACT, "predict", "mean")),
    "jax": Peer("JAX", "jax", "peer_jax", DEEP),
    "gpflux": Peer("GPflux", "tensorflow", "peer_tensorflow", DEEP),
    "gpboost": Peer("GPBoost", "main", "peer_large", ("neighbours",)),
    "celerite2": Peer("celerite2", "main", "peer_large", ("series",)),
}


def checkpoints() -> list[float]:
    """The seconds of fitting after which a deep model is scored. They are a tenth apart, and end at the cap."""
    return [CAP / 1.1**k for k in reversed(range(48))]
