#!/bin/sh
# examples/export_to_gpstack.py works, with the package or without it, and NumPy reads and rewrites a model file.
# Usage: python_exchange.sh BUILD_FOLDER. GPSTACK_PYTHON names the interpreter.
set -eu
python=${GPSTACK_PYTHON:-python3}
predict=$1/examples/predict_from_file
root=$(cd "$(dirname "$0")/../.." && pwd)

if ! "$python" -c 'import importlib.util as u, sys; sys.exit(not all(map(u.find_spec, ["numpy", "sklearn", "gpytorch"])))'
then
  echo "skipped: $python lacks numpy, scikit-learn or GPyTorch; set GPSTACK_PYTHON to an interpreter that has them"
  exit 77
fi
[ -x "$predict" ] || { echo "skipped: $predict is not built"; exit 77; }
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT

"$python" "$root/examples/export_to_gpstack.py" "$work"
PYTHONPATH=$root/examples "$python" -B - "$predict" "$work" "$root/tests/io/version_1" <<'PYTHON'
import subprocess
import sys
from pathlib import Path

import numpy as np
from export_to_gpstack import export_sklearn
from sklearn.gaussian_process import GaussianProcessRegressor, kernels as k

program, work, released = sys.argv[1], Path(sys.argv[2]), Path(sys.argv[3])


def predict(model):
    with open(work / "points.txt") as points:
        return np.loadtxt(subprocess.check_output([program, model], stdin=points, text=True).splitlines())


for name in ("sklearn", "gpytorch"):
    ours, theirs = predict(work / f"{name}.npz"), np.loadtxt(work / f"{name}.txt")
    mean, variance = np.abs(ours - theirs).max(axis=0)
    print(f"{name}: the means differ by at most {mean:.1e}, and the variances by {variance:.1e}")
    np.testing.assert_allclose(ours, theirs, rtol=0, atol=1e-8)

random = np.random.default_rng(1)
x, points = random.uniform(-2, 2, (30, 2)), np.loadtxt(work / "points.txt")
y = 5 + 3 * np.sin(x[:, 0]) + x[:, 1]
for kernel, alpha, normalize in [
    (None, 0.01, False),
    (k.RationalQuadratic(0.8, 2.0), 0.01, True),
    ((k.RBF([1, 2]) + 0.5 * k.Matern(0.7, nu=0.5)) * k.Matern(3, nu=1.5) * 2 + 0.3, 0.01, True),
    (k.RBF() + k.WhiteKernel(0.1), random.uniform(0.01, 0.1, 30), True),
]:
    gp = GaussianProcessRegressor(kernel, alpha=alpha, normalize_y=normalize, optimizer=None).fit(x, y)
    export_sklearn(gp, work / "other.npz")
    mean, deviation = gp.predict(points, return_std=True)
    noise = alpha * (y.var() if normalize else 1) if np.ndim(alpha) == 0 else 0
    theirs = np.column_stack([mean, deviation**2 + noise])
    np.testing.assert_allclose(predict(work / "other.npz"), theirs, rtol=0, atol=1e-8, err_msg=str(kernel))
    print(f"{gp.kernel_}: agrees")

for name in ("exact_updated", "checkpoint"):
    np.savez(work / "rewritten.npz", **np.load(released / f"{name}.npz"))
    np.testing.assert_array_equal(predict(work / "rewritten.npz"), predict(released / f"{name}.npz"))
    print(f"{name}: the same bits after numpy.load and numpy.savez")
PYTHON
