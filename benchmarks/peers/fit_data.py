"""The data of the whole fits: two standard test functions, in files that both sides read."""

import math
import random
import statistics
from pathlib import Path

from workloads import INPUTS, Workload

HELD_OUT = 1000


def friedman(x: list[float]) -> float:
    """Friedman's first function, in which all but five inputs are idle."""
    return 10 * math.sin(math.pi * x[0] * x[1]) + 20 * (x[2] - 0.5) ** 2 + 10 * x[3] + 5 * x[4]


def robot_arm(x: list[float]) -> float:
    """The reach of a plane arm, from the angles and lengths of its four segments."""
    angle = across = up = 0.0
    for turn, length in zip(x[:4], x[4:], strict=True):
        angle += 2 * math.pi * turn
        across += length * math.cos(angle)
        up += length * math.sin(angle)
    return math.hypot(across, up)


def files_of(workload: Workload, folder: Path) -> tuple[Path, Path]:
    """The training rows and the held-out rows."""
    return folder / f"{workload.name}.csv", folder / f"{workload.name}.test.csv"


def write(workload: Workload, folder: Path) -> None:
    """Simulates the rows. Each column is standardised by the training rows, and the last is the target."""
    function, noise = (robot_arm, 0.05) if workload.kind == "whole-deep" else (friedman, 1.0)
    rng = random.Random(0)
    inputs = [[rng.random() for _ in range(INPUTS)] for _ in range(workload.rows + HELD_OUT)]
    rows = [[*x, function(x) + rng.gauss(0, noise)] for x in inputs]
    train, test = rows[: workload.rows], rows[workload.rows :]
    scales = [(statistics.fmean(column), statistics.pstdev(column)) for column in zip(*train, strict=True)]
    folder.mkdir(parents=True, exist_ok=True)
    for path, part in zip(files_of(workload, folder), (train, test), strict=True):
        lines = [",".join([*(f"x{d}" for d in range(INPUTS)), "y"])]
        for row in part:
            lines.append(",".join(str((v - mean) / spread) for v, (mean, spread) in zip(row, scales, strict=True)))
        path.write_text("\n".join(lines) + "\n")
