"""Times gpstack beside other libraries, and writes the tables and the chart of docs/performance.md.

With no arguments it sets up the peers, builds gpstack's side, measures everything and writes the docs. A partial run
updates its part of the results file, and only prints the tables. It needs Python 3.10, CMake and micromamba.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import chart
import environments
import fit_data
import gpstack_side
import report
from results import Results
from workloads import PEERS, WORKLOADS, Workload

HERE = Path(__file__).resolve().parent
ROOT = HERE.parents[1]
FOLDER = ROOT / "build/peers"
# With these, glibc keeps freed memory. Otherwise a peer would fault in the pages of each large array at every step.
KEEP_MEMORY = {"MALLOC_MMAP_MAX_": "0", "MALLOC_TRIM_THRESHOLD_": str(1 << 34)}


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    add = parser.add_argument
    add("workloads", nargs="*", metavar="WORKLOAD", help=f"only these, of: {', '.join(WORKLOADS)}")
    choice = parser.add_mutually_exclusive_group().add_argument
    choice("--peers", metavar="A,B", help=f"only these, of: {', '.join(PEERS)}")
    choice("--keep-peers", action="store_true", help="run gpstack alone, and keep the peers' earlier results")
    choice("--keep-all", action="store_true", help="run nothing, and report the earlier results")
    add("--write", action="store_true", help="write the docs after a partial run too")
    add("--results", type=Path, default=FOLDER / "results.json", metavar="FILE", help="where the raw results are kept")
    add("--environments", type=Path, default=FOLDER / "environments", metavar="FOLDER", help="where the peers are")
    add("--programs", type=Path, metavar="FOLDER", help="use the workloads, whole_fits and peak that are built there")
    options = parser.parse_args()
    options.peers = options.peers.split(",") if options.peers else []
    for kind, names, known in (("workload", options.workloads, WORKLOADS), ("peer", options.peers, PEERS)):
        for name in names:
            if name not in known:
                parser.error(f"there is no {kind} {name}; choose from {', '.join(known)}")
    if (options.keep_peers or options.keep_all) and not options.results.exists():
        parser.error(f"there are no results to keep in {options.results}")
    for name in gpstack_side.PROGRAMS:
        if options.programs and not (options.programs / name).is_file():
            parser.error(f"{options.programs} has no program {name}")
    options.partial = bool(options.workloads or options.peers or options.keep_peers or options.keep_all)
    return options


def starting_results(options: argparse.Namespace) -> Results:
    fresh = Results(gpstack_side.processor(), gpstack_side.cores())
    if not (options.partial and options.results.exists()):
        return fresh
    earlier = Results.load(options.results)
    if not options.keep_all and (earlier.processor, earlier.cores) != (fresh.processor, fresh.cores):
        raise SystemExit(
            f"{options.results} is from {earlier.cores} cores of {earlier.processor}; give other --results"
        )
    return earlier


def run_peer(peer: str, python: Path, workloads: list[Workload], data: Path, results: Results) -> bool:
    """Returns whether it gave every result. What the peer prints is shown only if it fails."""
    with tempfile.NamedTemporaryFile("r") as output:
        names = [workload.name for workload in workloads]
        command = [str(python), str(HERE / "run_peer.py"), peer, str(data), output.name, *names]
        done = subprocess.run(command, env=os.environ | KEEP_MEMORY, capture_output=True, text=True)
        for entry in map(json.loads, output):
            results.record(entry["workload"], peer, entry["result"])
            results.versions[peer] = entry["version"]
    if done.returncode:
        print(f"{peer} failed with status {done.returncode}:\n{done.stderr}", file=sys.stderr)
    return done.returncode == 0


def measure(options: argparse.Namespace, results: Results) -> list[str]:
    """Returns the peers that failed."""
    workloads = [WORKLOADS[name] for name in options.workloads or WORKLOADS]
    peers = [] if options.keep_peers else options.peers or list(PEERS)
    jobs = {peer: own for peer in peers if (own := [w for w in workloads if PEERS[peer].takes(w)])}
    pythons = {peer: environments.python_of(PEERS[peer].environment, options.environments.resolve()) for peer in jobs}
    programs = options.programs.resolve() if options.programs else gpstack_side.build(ROOT)
    data = FOLDER / "data"
    for workload in workloads:
        if workload.is_whole_fit:
            fit_data.write(workload, data)

    start = time.monotonic()

    def announce(what: str) -> None:
        print(f"{time.monotonic() - start:4.0f} s  {what}", file=sys.stderr, flush=True)

    # The peak is taken on both sides of gpstack's runs, so that a busy moment cannot raise gpstack's share of it.
    before = gpstack_side.peak(programs)
    for workload in workloads:
        announce(f"gpstack: {workload.name}")
        gpstack_side.measure(programs, workload, data, results)
    lower, results.peak = sorted([before, gpstack_side.peak(programs)])
    if lower < 0.9 * results.peak:
        announce(f"warning: the peak moved between {lower} and {results.peak} GFLOP/s, so the machine is not quiet")
    results.save(options.results)
    failed = []
    for peer, own in jobs.items():
        announce(f"{peer}: {' '.join(workload.name for workload in own)}")
        if not run_peer(peer, pythons[peer], own, data, results):
            failed.append(peer)
        results.save(options.results)
    announce(f"the raw results are in {options.results}")
    return failed


def main() -> None:
    options = parse_options()
    results = starting_results(options)
    failed = [] if options.keep_all else measure(options, results)
    print("\n\n".join(filter(None, report.sections(results).values())))
    if failed:
        raise SystemExit(f"The docs are not written. To finish the run, use --peers {','.join(failed)} --write")
    if options.write or not options.partial:
        report.write(results, ROOT / "docs/performance.md")
        (ROOT / "docs/images/peers.svg").write_text(chart.draw(results), encoding="utf-8")
        print("\nWrote docs/performance.md and docs/images/peers.svg.")


if __name__ == "__main__":
    try:
        main()
    except subprocess.CalledProcessError as error:
        raise SystemExit(f"{' '.join(error.cmd)} failed with status {error.returncode}\n{error.stderr or ''}") from None
    except OSError as error:
        raise SystemExit(str(error)) from None
