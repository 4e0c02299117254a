"""The chart of docs/performance.md: each peer's time as a multiple of gpstack's, and gpstack's share of the peak."""

import math
from html import escape

from report import ratio
from results import OURS, Results
from workloads import CAP, PEERS, WORKLOADS, Workload

WIDTH, ROW = 1020, 26
LEFT, RIGHT = 200, 720
BARS_LEFT, BARS_RIGHT = 830, 1000
BLUE, GRID = "#0072B2", "#e4e4e4"
# Okabe and Ito's colours stay distinct for colour-blind readers. Peers that share one differ in shape.
MARKS = {
    "scikit-learn": ("#E69F00", "circle"),
    "gpytorch": ("#D55E00", "square"),
    "tinygp": ("#009E73", "circle"),
    "jax": ("#009E73", "diamond"),
    "gpflow": ("#CC79A7", "circle"),
    "gpflux": ("#CC79A7", "diamond"),
    "gpboost": ("#56B4E9", "square"),
    "celerite2": ("#555555", "diamond"),
}


def text(x: float, y: float, words: str, anchor: str = "start", heading: bool = False) -> str:
    style = "font-size='13' font-weight='bold'" if heading else "font-size='12'"
    return f"<text x='{x:.1f}' y='{y + 4:.1f}' {style} text-anchor='{anchor}'>{escape(words)}</text>"


def line(x0: float, y0: float, x1: float, y1: float, colour: str = GRID, width: float = 1) -> str:
    return f"<path d='M{x0:.1f} {y0:.1f}L{x1:.1f} {y1:.1f}' stroke='{colour}' stroke-width='{width}'/>"


def mark(x: float, y: float, colour: str, shape: str, hollow: bool = False) -> str:
    outline = {
        "circle": "m-5 0a5 5 0 1 0 10 0a5 5 0 1 0 -10 0",
        "square": "m-4.5 -4.5h9v9h-9z",
        "diamond": "m-6 0l6 -6l6 6l-6 6z",
    }[shape]
    paint = f"fill='none' stroke='{colour}' stroke-width='1.6'" if hollow else f"fill='{colour}' stroke='white'"
    return f"<path d='M{x:.1f} {y:.1f}{outline}' {paint}/>"


def multiples(results: Results, workload: Workload) -> list[tuple[str, float, bool]]:
    """Each peer, its time over gpstack's, and whether that is only a lower bound."""
    times = results.seconds(workload)
    if not math.isfinite(ours := times.get(OURS, math.inf)):
        return []
    found = [(peer, times[peer]) for peer in MARKS if peer in times]
    return [(peer, (time if math.isfinite(time) else CAP) / ours, math.isinf(time)) for peer, time in found]


def draw(results: Results) -> str:
    shown = [w for w in WORKLOADS.values() if multiples(results, w) or results.share_of_peak(w)]
    values = [value for workload in shown for _, value, _ in multiples(results, workload)]
    low, high = min([1, *values]) / 1.3, max([10, *values]) * 1.3

    def place(value: float) -> float:
        return LEFT + (RIGHT - LEFT) * math.log(value / low) / math.log(high / low)

    parts = [
        text(LEFT, 20, "A peer's time, as a multiple of gpstack's", heading=True),
        text(RIGHT + 70, 20, "Faster by", "end", heading=True),
        text(BARS_LEFT, 20, "gpstack's share of the peak", heading=True),
    ]
    x = 20.0
    for peer, style in MARKS.items():
        parts += [mark(x + 5, 46, *style), text(x + 15, 46, PEERS[peer].label)]
        x += 36 + 6.2 * len(PEERS[peer].label)
    parts += [mark(x + 5, 46, "#555555", "circle", hollow=True), text(x + 15, 46, "score not reached by then")]

    top = y = 66.0
    rows = []
    for title, whole in (("Steps and predictions", False), ("Whole fits to one score", True)):
        rows.append(text(LEFT - 12, y + ROW / 2, title, "end", heading=True))
        y += ROW
        for workload in (w for w in shown if w.is_whole_fit == whole):
            middle, found = y + ROW / 2, multiples(results, workload)
            rows += [text(LEFT - 12, middle, workload.label, "end"), line(LEFT, middle, RIGHT, middle)]
            # The marks are a little above one another, so that equal times do not hide each other.
            for i, (peer, value, hollow) in enumerate(found):
                rows.append(mark(place(value), middle + 3.5 * (i - (len(found) - 1) / 2), *MARKS[peer], hollow))
            if found:
                rows.append(text(RIGHT + 70, middle, ratio(min(value for _, value, _ in found)), "end"))
            if share := results.share_of_peak(workload):
                end = BARS_LEFT + share * (BARS_RIGHT - BARS_LEFT)
                rows += [
                    line(BARS_LEFT, middle, BARS_RIGHT, middle, GRID, 16),
                    line(BARS_LEFT, middle, end, middle, BLUE, 16),
                ]
                rows.append(text(end + 5, middle, f"{share:.2f}"))
            y += ROW
    for tick in (digit * 10.0**power for power in range(-3, 5) for digit in (1, 2, 5)):
        if low <= tick <= high:
            parts.append(line(place(tick), top, place(tick), y, *((BLUE, 2) if tick == 1 else (GRID, 1))))
            parts.append(text(place(tick), y + 12, "gpstack" if tick == 1 else f"{tick:g}×", "middle"))
    footer = f"{results.processor}, {results.cores} cores, with a peak of {results.peak:.1f} GFLOP/s in double"
    height = round(y + 54)
    return "\n".join(
        [
            f"<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{height}' viewBox='0 0 {WIDTH} {height}' "
            "font-family='Helvetica, Arial, sans-serif' fill='#333'>",
            f"<rect width='{WIDTH}' height='{height}' fill='white'/>",
            *parts,
            *rows,
            text(LEFT, y + 38, footer),
            "</svg>\n",
        ]
    )
