"""Data and programs that the tests share."""

import os
import subprocess
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]


def pytest_configure(config: pytest.Config) -> None:
    """Most tests fit few rows, for few steps."""
    config.addinivalue_line("filterwarnings", "ignore::gpstack.FitWarning")


@pytest.fixture
def root() -> Path:
    return ROOT


@pytest.fixture
def rows() -> tuple[Any, Any]:
    """A smooth function of two columns, with noise of deviation 0.1."""
    random = np.random.default_rng(0)
    x = random.random((80, 2))
    return x, np.sin(5 * x[:, 0]) + x[:, 1] + 0.1 * random.normal(size=80)


@pytest.fixture
def run() -> Callable[..., str]:
    """Runs one of the C++ examples, from the build folder that GPSTACK_BUILD names, and returns its output."""
    programs = Path(os.environ.get("GPSTACK_BUILD", ROOT / "build/quickstart")) / "examples"
    if not (programs / "predict_from_file").exists():
        pytest.skip("the C++ examples are not built; run sh cmake/quickstart.sh test")
    return lambda name, *arguments, **options: subprocess.check_output(
        [programs / name, *arguments], text=True, **options
    )
