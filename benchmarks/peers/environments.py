"""The peers' Python environments.

The exact GPs are faster on OpenBLAS, and the deep GP in JAX on MKL. GPflow needs NumPy 1. So there are three.
"""

import os
import platform
import shutil
import subprocess
from pathlib import Path

JAX = "python=3.11 pip threadpoolctl tinygp=0.3 jax=0.10 jaxlib=*=cpu*"
# Each has its packages from conda-forge, and then those from PyPI.
PACKAGES = {
    "main": (
        f"{JAX} libblas=*=*openblas pandas scikit-learn=1.9 gpytorch=1.14 pytorch=2.10=cpu_generic*",
        "gpboost==1.8.0 celerite2==0.3.3",
    ),
    "jax": (JAX + (" libblas=*=*mkl" if platform.machine() == "x86_64" else ""), ""),
    "tensorflow": (
        "python=3.11 pip",
        "gpflow==2.11.2 gpflux==0.4.5 tensorflow==2.19.1 tf-keras==2.19.0 tensorflow-probability==0.25.0 threadpoolctl",
    ),
}


def python_of(name: str, folder: Path) -> Path:
    """The interpreter of an environment in `folder`, which is set up first unless it is there already."""
    prefix = folder / name
    python = prefix / "bin/python"
    # The mark outlives a set-up that was cut short, so that the next run goes on with it.
    unfinished = folder / f"{name}.unfinished"
    if python.exists() and not unfinished.exists():
        return python
    micromamba = os.environ.get("MAMBA_EXE") or shutil.which("micromamba")
    if not micromamba:
        raise SystemExit(
            "micromamba is not on the PATH, and the peers are installed with it. Install it, or give --environments a "
            f"folder that has the environment `{name}`; {Path(__file__).name} lists its packages."
        )
    print(f"Setting up {prefix}, which takes a few minutes.", flush=True)
    folder.mkdir(parents=True, exist_ok=True)
    unfinished.touch()
    conda, pypi = (packages.split() for packages in PACKAGES[name])
    channel = ["--override-channels", "--channel", "conda-forge"]
    subprocess.run([micromamba, "create", "--yes", "--quiet", "--prefix", str(prefix), *channel, *conda], check=True)
    if pypi:
        subprocess.run([str(python), "-m", "pip", "install", "--quiet", *pypi], check=True)
    unfinished.unlink()
    return python
