# shellcheck shell=bash
# ruff and mypy over the Python files. The libraries that those import are large, and are taken as untyped.
tools=build/ci/python
[[ -x $tools/bin/mypy ]] || { python3 -m venv "$tools" && "$tools/bin/pip" install --quiet ruff==0.8.4 mypy==1.13.0; }
files=({benchmarks,examples}/**/*.py)
"$tools/bin/ruff" check --no-cache --line-length 120 --select E,F,W,I,B,UP,ANN --ignore ANN401 "${files[@]}"
"$tools/bin/mypy" --cache-dir "$tools/cache" --ignore-missing-imports --disallow-untyped-defs "${files[@]}"
