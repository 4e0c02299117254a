#!/usr/bin/env bash
# Installs the package into a new environment outside the checkout, by every way of getting it (or by the ways named),
# and uses it there. Each way compiles it once.
# shellcheck disable=SC2317  # the ways are called by name
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
shared=${GPSTACK_SHARED:-$root/../shared}
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
export PIP_QUIET=1 PIP_DISABLE_PIP_VERSION_CHECK=1 PIP_NO_CACHE_DIR=1 PYTHONPYCACHEPREFIX=$work/bytecode

way_folder() { env/bin/pip install "$root"; }

# It installs the last commit.
way_git() { env/bin/pip install "git+file://$root"; }

# The wheel is built from the source archive, so this tries both. It also runs the tests.
way_archive() {
  make_test_environment &
  python3 -m venv builder
  builder/bin/pip install build
  builder/bin/python -m build --outdir dist "$root" >build.txt 2>&1 || { cat build.txt; exit 1; }
  env/bin/pip install dist/*.whl
  use_package

  wait $!
  tests/bin/python -m pip install --root-user-action ignore "$(echo dist/*.whl)[test]"
  SCIPY_ARRAY_API=1 tests/bin/python -m pytest -q -p no:cacheprovider "$root/python/tests"
  GPSTACK_PYTHON=$work/tests/bin/python sh "$root/tests/scripts/python_exchange.sh" \
    "${GPSTACK_BUILD:-$root/build/quickstart}" || (($? == 77))
}

# PyPI's PyTorch brings gigabytes of CUDA with it. So without micromamba, the tests that need GPyTorch are skipped.
make_test_environment() {
  command -v micromamba >/dev/null || { python3 -m venv tests; return; }
  micromamba create -q -y -p "$work/tests" -c conda-forge --no-pyc pip gpytorch pytorch-cpu \
    "python=$(python3 -c 'import sysconfig; print(sysconfig.get_python_version())')" >/dev/null
}

use_package() {
  env/bin/python -c 'import gpstack; assert abs(gpstack.GPRegressor().fit([[0], [1]], [5, 7]).predict([[0.5]]) - 6) < 0.5'
  if [[ -f $shared/planned/python.py ]]; then
    env/bin/python "$shared/planned/python.py"
  else
    echo "skipped: there is no planned/python.py in $shared"
  fi
}

(($#)) || set -- folder git archive
for way in "$@"; do
  start=$SECONDS
  rm -rf env
  python3 -m venv env
  "way_$way"
  [[ $way == archive ]] || use_package
  echo "python: $way passed in $((SECONDS - start)) s"
done
