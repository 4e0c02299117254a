#!/bin/sh
# An installed fit_csv works after it is moved, away from the checkout. The argument is the build folder.
set -eu
build=$(cd "$1" && pwd)
grep -q '^GPSTACK_INSTALL:BOOL=ON' "$build/CMakeCache.txt" || exit 77
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

cmake --install "$build" --component fit_csv --prefix installed
mv installed moved
[ "$(find moved -type f)" = moved/bin/fit_csv ]
printf 'x,y\n1,2\n2,4\n3,6\n4,8\n' >line.csv
moved/bin/fit_csv line.csv --json | grep -F '"train_rows": 4'
