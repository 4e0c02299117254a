"""Builds and runs the C++ programs: gpstack's side of the comparison, and the peak."""

import json
import os
import platform
import subprocess
import tempfile
from pathlib import Path

import fit_data
from results import OURS, OURS_STARTED, Results
from workloads import LENGTHSCALE, NOISE, Trace, Workload, checkpoints

PROGRAMS = ("workloads", "whole_fits", "peak")


def processor() -> str:
    """A virtual machine may hide the model's name, so its numbers and its widest vectors are added."""
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    fields = {key.strip(): value.strip() for key, _, value in (line.partition(":") for line in lines)}
    flags = fields.get("flags", fields.get("Features", "")).split()
    details = [f"{key.split()[-1]} {fields[key]}" for key in ("cpu family", "model", "CPU part") if key in fields]
    details += [name for flag, name in (("avx512f", "AVX-512"), ("avx2", "AVX2"), ("asimd", "NEON")) if flag in flags][
        :1
    ]
    name = fields.get("model name") or platform.processor() or platform.machine()
    return f"{name} ({', '.join(details)})" if details else name


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def build(root: Path) -> Path:
    """Returns the folder of the programs."""
    subprocess.run(["cmake", "--preset", "benchmarks"], cwd=root, check=True, stdout=subprocess.DEVNULL)
    jobs = os.environ.get("CMAKE_BUILD_PARALLEL_LEVEL") or str(cores())
    targets = [f"benchmark_{name}" for name in PROGRAMS]
    subprocess.run(
        ["cmake", "--build", "--preset", "benchmarks", "-j", jobs, "--target", *targets], cwd=root, check=True
    )
    return root / "build/benchmarks/benchmarks"


def output_of(*command: object) -> str:
    return subprocess.run([str(part) for part in command], check=True, capture_output=True, text=True).stdout


def peak(programs: Path) -> float:
    return float(output_of(programs / "peak"))


def step_seconds(programs: Path, workload: Workload) -> float:
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "times.json"
        output_of(programs / "workloads", f"--benchmark_filter=^{workload.name}/", f"--benchmark_out={path}")
        return float(json.loads(path.read_text())["benchmarks"][0]["best"])


def traces(programs: Path, *arguments: object) -> list[Trace]:
    repeats = output_of(programs / "whole_fits", *arguments).strip().split("\n\n")
    return [[(float(time), float(score)) for time, score in map(str.split, text.splitlines())] for text in repeats]


def measure(programs: Path, workload: Workload, data: Path, results: Results) -> None:
    train, held_out = fit_data.files_of(workload, data)
    if workload.kind == "whole-exact":
        results.record(workload.name, OURS, traces(programs, "trace-exact", train))
        results.record(workload.name, OURS_STARTED, traces(programs, "trace-exact", train, LENGTHSCALE, NOISE))
    elif workload.kind == "whole-deep":
        results.record(workload.name, OURS, traces(programs, "trace-deep", train, held_out, *checkpoints()))
    else:
        results.record(workload.name, OURS, step_seconds(programs, workload))
