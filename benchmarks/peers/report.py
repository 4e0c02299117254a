"""The tables of docs/performance.md."""

import math
import re
import textwrap
from pathlib import Path

from results import OURS, OURS_STARTED, Results
from workloads import CAP, PEERS, WORKLOADS, Workload


def figure(value: float) -> str:
    """Rounds to three significant digits, and uses no exponent."""
    value = float(f"{value:.3g}")
    return f"{value:,.{max(0, 2 - math.floor(math.log10(value)))}f}"


def ratio(value: float) -> str:
    return f"{value:.{0 if value >= 20 else 1 if value >= 1 else 2}f}×"


def table(header: list[str], rows: list[list[str]]) -> str:
    if not rows:
        return ""
    lines = ["|" + "".join(f" {cell} |" if cell else " |" for cell in row) for row in [header, *rows]]
    return "\n".join([lines[0], "|" + "---|" * len(header), *lines[1:]])


def against_peers(results: Results, workload: Workload, unit: float) -> list[str]:
    """The cells of the fastest peer, of the ratio to it, and of the other peers."""
    times, fastest = results.seconds(workload), results.fastest_peer(workload)

    def cell(peer: str) -> str:
        if math.isfinite(times[peer]):
            return f"{PEERS[peer].label} {figure(times[peer] / unit)}"
        spent = min(CAP, max(trace[-1][0] for trace in results.fits[workload.name][peer]))
        return f"{PEERS[peer].label} not reached in {spent:.2g} s (best {score(results.best_score(workload, peer))})"

    if not fastest:
        return ["", "", ""]
    ours = times.get(OURS, math.inf)
    others = sorted((name for name in times if name in PEERS and name != fastest[1]), key=times.__getitem__)
    return [cell(fastest[1]), ratio(fastest[0] / ours) if math.isfinite(ours) else "", "; ".join(map(cell, others))]


def score(value: float) -> str:
    return f"{value:.{1 if abs(value) >= 10 else 2}f}".replace("-", "−")


def machine(results: Results) -> str:
    versions = ", ".join(
        f"{peer.label} {results.versions[name]}"
        for name, peer in PEERS.items()
        if name in results.versions and not peer.estimates
    )
    text = (
        f"The processor is {results.processor}. On {results.cores} cores, its peak in the same run was "
        f"{results.peak:.1f} GFLOP/s in double."
    )
    return textwrap.fill(text + (f" The peers are {versions}." if versions else ""), 120, break_on_hyphens=False)


def steps(results: Results) -> str:
    rows = []
    for workload in WORKLOADS.values():
        if not workload.is_whole_fit and OURS in (times := results.seconds(workload)):
            share = results.share_of_peak(workload)
            ours = [workload.label, figure(1e3 * times[OURS]), f"{share:.2f}" if share else ""]
            rows.append(ours + against_peers(results, workload, 1e-3))
    return table(
        ["Workload", "gpstack, ms", "Share of the peak", "Fastest peer, ms", "Faster by", "Other peers, ms"], rows
    )


def fits(results: Results) -> str:
    rows = []
    for workload in WORKLOADS.values():
        if workload.is_whole_fit and (target := results.target(workload)) is not None:
            times = results.seconds(workload)
            ours = [
                "" if name not in times else figure(times[name]) if math.isfinite(times[name]) else "not reached"
                for name in (OURS, OURS_STARTED)
            ]
            rows.append([workload.label, score(target), *ours, *against_peers(results, workload, 1)])
    header = ["Fit", "Score", "gpstack, s", "With no search, s", "Fastest peer, s", "Faster by", "Other peers, s"]
    return table(header, rows)


def sections(results: Results) -> dict[str, str]:
    return {"machine": machine(results), "steps": steps(results), "fits": fits(results)}


def write(results: Results, page: Path) -> None:
    """Replaces what lies between `<!-- compare.py: NAME -->` and `<!-- end -->`, for each section."""
    text = page.read_text(encoding="utf-8")
    for name, section in sections(results).items():
        opening = f"<!-- compare.py: {name} -->"
        found = re.search(f"{re.escape(opening)}.*?(?=<!-- end -->)", text, re.DOTALL)
        if not found:
            raise SystemExit(f"{page} lacks the marker {opening}, or the <!-- end --> after it")
        text = f"{text[: found.start()]}{opening}\n\n{section}\n\n{text[found.end() :]}"
    page.write_text(text, encoding="utf-8")
