"""The raw results of a comparison, their file, and the figures that follow from them."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path

from workloads import PEERS, Trace, Workload

OURS = "gpstack"
# This is gpstack when it is given the peers' starting values, and so searches for none.
OURS_STARTED = "gpstack-started"
# A whole fit must come this near to the best score of any peer: in nats of evidence, or in nats a held-out row.
MARGINS = {"whole-exact": 1.0, "whole-deep": 0.05}


@dataclass
class Results:
    processor: str
    cores: int
    # This is in GFLOP/s of doubles.
    peak: float = 0
    versions: dict[str, str] = field(default_factory=dict)
    # Both are indexed by the workload and then by the library. A fit has a trace for each repeat.
    steps: dict[str, dict[str, float]] = field(default_factory=dict)
    fits: dict[str, dict[str, list[Trace]]] = field(default_factory=dict)

    @staticmethod
    def load(path: Path) -> "Results":
        return Results(**json.loads(path.read_text()))

    def save(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(asdict(self)) + "\n")

    def record(self, workload: str, library: str, result: float | list[Trace]) -> None:
        if isinstance(result, list):
            self.fits.setdefault(workload, {})[library] = result
        else:
            self.steps.setdefault(workload, {})[library] = result

    def best_score(self, workload: Workload, library: str) -> float:
        scores = (score for trace in self.fits[workload.name][library] for _, score in trace)
        return max(filter(math.isfinite, scores), default=-math.inf)

    def target(self, workload: Workload) -> float | None:
        """The score to reach. It depends on the peers alone."""
        scores = [self.best_score(workload, name) for name in self.fits.get(workload.name, {}) if name in PEERS]
        return max(scores) - MARGINS[workload.kind] if scores else None

    def seconds(self, workload: Workload) -> dict[str, float]:
        """Each library's time for a step, or to reach the score. It is infinite if the score was not reached."""
        if not workload.is_whole_fit:
            return self.steps.get(workload.name, {})
        if (target := self.target(workload)) is None:
            return {}
        return {
            library: min((time for trace in traces for time, score in trace if score >= target), default=math.inf)
            for library, traces in self.fits[workload.name].items()
        }

    def fastest_peer(self, workload: Workload) -> tuple[float, str] | None:
        times = self.seconds(workload)
        return min(((times[name], name) for name in PEERS if name in times and not PEERS[name].estimates), default=None)

    def share_of_peak(self, workload: Workload) -> float | None:
        seconds = self.seconds(workload).get(OURS)
        if not (workload.operations and seconds and self.peak):
            return None
        return workload.operations / seconds / (1e9 * self.peak * (2 if workload.precision == "float32" else 1))
