# shellcheck shell=bash disable=SC2154
# ruff over all Python files, and mypy over all but the tests. Then the package is built, installed and tested.
install_python_tools
"$python_tools/ruff" check --no-cache benchmarks examples python
"$python_tools/ruff" format --no-cache --diff --quiet python
"$python_tools/mypy" --cache-dir build/ci/mypy {benchmarks,examples}/**/*.py python/gpstack
bash python/tests/install.sh archive
