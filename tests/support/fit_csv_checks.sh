# shellcheck shell=bash
# What the scripts that test fit_csv add to checks.sh.
# shellcheck source=tests/support/checks.sh
source "$(dirname "${BASH_SOURCE[0]}")/checks.sh"
program=$programs/fit_csv

fail() {
  echo "FAILED: fit_csv $arguments: $*"
  head -n 12 out err
  failures=$((failures + 1))
}
# run CODE ARGUMENTS: leaves the two streams in `out` and `err`.
run() {
  local expected=$1
  shift
  arguments=$*
  "$program" "$@" >out 2>err
  local code=$?
  [ $code -eq "$expected" ] || fail "exit code $code, not $expected"
}
lacks() { ! grep -qF -- "$2" "$1" || fail "$1 has: $2"; }
same() { cmp -s "$1" "$2" || fail "$1 and $2 differ"; }
member() { grep -o "\"$1\": [^,}]*" out | head -n 1 | sed 's/.*: //'; }
# inside OBJECT NAME: a member of an inner object.
inside() { sed "s/.*\"$1\": {//" out | grep -o "\"$2\": [^,}]*" | head -n 1 | sed 's/.*: //'; }
cell() { awk -F, -v name="$3" -v row="$2" 'NR == 1 { for (i = 1; i <= NF; ++i) if ($i == name) c = i }
                                           NR == row + 1 && c { print $c }' "$1"; }
near() { between "$(awk -v x="$1" -v y="$2" 'BEGIN { print x == "" ? "" : x - y }')" "-$3" "$3"; }
equal() { [ "$1" = "$2" ] || fail "'$1' is not '$2' (line ${BASH_LINENO[0]})"; }
one_object() { [ "$(wc -l <out)" -eq 1 ] && grep -q '^{.*}$' out || fail "standard output is not one object"; }
# refused CODE MESSAGE ARGUMENTS: before any fit.
refused() {
  local code=$1 message=$2
  shift 2
  run "$code" "$@"
  has err "$message"
  lacks out Fitting
}
# table HEADER ROWS PRINT: with a and b uniform on (0, 3), and e standard normal. Any awk gives the same numbers.
table() {
  awk "function u() { state = state * 16807 % 2147483647; return state / 2147483647 }
       BEGIN { state = 4242 + $2; OFS = \",\"; print \"$1\"
               for (i = 0; i < $2; ++i) { a = 3 * u(); b = 3 * u(); e = sqrt(-2 * log(u())) * cos(6.283185 * u()); $3 } }"
}

# interrupt ARGUMENTS: runs, and sends a Ctrl-C once the fit has begun.
interrupt() {
  arguments="$* (interrupted)"
  : >out
  "$program" "$@" >out 2>err &
  until grep -q Fitting out || ! kill -0 $! 2>/dev/null; do sleep 0.01; done
  kill -INT $!
  wait $! || fail "exit code $?"
  has out 'Ctrl-C ended the fit'
}
