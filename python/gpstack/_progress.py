"""A fit's progress bar and its callback."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TypeAlias

from tqdm.auto import tqdm

from ._results import Progress

Callback: TypeAlias = Callable[[Progress], bool | None]


@contextmanager
def reporter(verbose: bool, callback: Callback | None) -> Iterator[Callable[..., bool] | None]:
    """Yields what the fit calls after each step, or None if nothing listens, so that it need not take the GIL."""
    if not verbose and callback is None:
        yield None
        return
    with tqdm(desc="fit", unit="step", disable=not verbose) as bar:

        def report(step: int, steps: int, objective: float, seconds: float, evaluations: int) -> bool:
            if verbose:
                bar.total = steps or None
                bar.set_postfix(objective=objective, refresh=False)
                bar.update(step - bar.n)
            answer = callback(Progress(step, steps, objective, seconds, evaluations)) if callback else None
            return answer is None or bool(answer)

        yield report
