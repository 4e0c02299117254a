"""Draws the flow chart of docs/choosing.md: python3 examples/model_chart.py [OUT.svg]"""

import sys
from html import escape
from pathlib import Path
from typing import NamedTuple


class Box(NamedTuple):
    title: str
    detail: str


#: Each question stands beside the model that "yes" leads to.
STEPS = [
    (
        Box("Do you want to embed or complete rows?", "The table has no separate target to predict."),
        Box("LatentGP", "Finds a few coordinates for each row."),
    ),
    (
        Box("Should gpstack choose for you?", "Say yes if the inputs have missing cells."),
        Box("AutoGP", "Tries the models below, and keeps the best."),
    ),
    (
        Box("Does the function jump or kink?", "Or is it smooth here and rough there?"),
        Box("DeepGP", "Stretches the inputs where it needs to."),
    ),
    (
        Box("Are there three classes or more?", "Or does the noise depend on the inputs?"),
        Box("DeepGP with {.depth = 1}", "Takes every likelihood."),
    ),
    (
        Box("Are there at most a few thousand rows?", "The number of inputs matters little."),
        Box("ExactGP", "Uses every row, and takes every kernel."),
    ),
    (
        Box("Is there only one input?", "A time series is the usual case."),
        Box("SeriesGP", "Is exact, on up to millions of rows."),
    ),
    (
        Box("Are there only a few inputs?", "A map or a field is the usual case."),
        Box("NeighbourGP", "Predicts from the nearest rows."),
    ),
]
OTHERWISE = Box("DeepGP with {.choose_depth = true}", "Suits many rows with many inputs.")

MARGIN, BOX_WIDTH, BOX_HEIGHT, ACROSS, DOWN = 16, 370, 54, 70, 32
WIDTH = 2 * MARGIN + 2 * BOX_WIDTH + ACROSS
HEIGHT = 2 * MARGIN + BOX_HEIGHT + len(STEPS) * (BOX_HEIGHT + DOWN)
QUESTION = "fill='#f5f5f5' stroke='#999'"
MODEL = "fill='#dcecf6' stroke='#0072B2' stroke-width='1.5'"


def text(x: int, y: int, words: str, style: str = "font-size='13'") -> str:
    return f"<text x='{x}' y='{y}' {style}>{escape(words)}</text>"


def box(x: int, y: int, content: Box, paint: str) -> list[str]:
    middle = x + BOX_WIDTH // 2
    return [
        f"<rect x='{x}' y='{y}' width='{BOX_WIDTH}' height='{BOX_HEIGHT}' rx='8' {paint}/>",
        text(middle, y + 23, content.title, "font-size='14' font-weight='bold'"),
        text(middle, y + 42, content.detail),
    ]


def arrow(x: int, y: int, length: int, degrees: int) -> str:
    """The arrow starts at (x, y). It points right at 0 degrees, and down at 90."""
    outline = f"M0 0H{length - 9}v-4l8 4l-8 4v-4"
    return f"<path d='{outline}' transform='translate({x} {y}) rotate({degrees})' fill='#555' stroke='#555'/>"


def draw() -> str:
    parts = [
        f"<svg xmlns='http://www.w3.org/2000/svg' width='{WIDTH}' height='{HEIGHT}' viewBox='0 0 {WIDTH} {HEIGHT}' "
        "font-family='Helvetica, Arial, sans-serif' fill='#333' text-anchor='middle'>",
        f"<rect width='{WIDTH}' height='{HEIGHT}' fill='white'/>",
    ]
    centre, right = MARGIN + BOX_WIDTH // 2, MARGIN + BOX_WIDTH
    top = MARGIN
    for question, model in STEPS:
        middle, bottom = top + BOX_HEIGHT // 2, top + BOX_HEIGHT
        parts += box(MARGIN, top, question, QUESTION) + box(right + ACROSS, top, model, MODEL)
        parts += [arrow(right, middle, ACROSS, 0), text(right + ACROSS // 2, middle - 8, "yes")]
        parts += [arrow(centre, bottom, DOWN, 90), text(centre + 20, bottom + 19, "no")]
        top = bottom + DOWN
    return "\n".join([*parts, *box(MARGIN, top, OTHERWISE, MODEL), "</svg>\n"])


if __name__ == "__main__":
    path = Path(sys.argv[1] if len(sys.argv) > 1 else "choosing.svg")
    path.write_text(draw(), encoding="utf-8")
    print(f"Wrote {path}")
