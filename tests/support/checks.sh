# shellcheck shell=bash
# What the scripts that test programs share. They source it with the build folder as their argument, and it moves to a
# scratch folder. Each script defines `fail MESSAGE`, which counts in `failures`.
set -u
export LC_ALL=C
programs=$(cd "$1" && pwd)/examples
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch" || exit 1
failures=0

has() { grep -qF -- "$2" "$1" || fail "$1 lacks: $2"; }
between() {
  awk -v x="$1" -v low="$2" -v high="$3" 'BEGIN { exit !(x ~ /^-?[0-9]/ && x + 0 >= low && x + 0 <= high) }' ||
    fail "'$1' is not between $2 and $3 (line ${BASH_LINENO[-2]})"
}
finish() {
  [ $failures -eq 0 ] || exit 1
  echo "${0##*/}: all checks passed"
}
