# shellcheck shell=bash disable=SC2035
# Includes run one way. A folder may include itself, the folders after its arrow, and whatever those may include. So
# siblings, such as two solvers, cannot see each other. docs/architecture.md draws this table.
order='
  entry                 -> io mpi automatic
  automatic             -> text
  mpi                   -> inference/variational
  io                    -> text
  text                  -> models
  models                -> predict inference/encoded inference/latent inference/neighbours inference/series
  inference/encoded     -> inference/variational
  inference/latent      -> inference/variational
  inference/variational -> inference/evidence
  inference/evidence    -> inference/diagnosis
  inference/diagnosis   -> inference/search predict
  inference/search      -> inference/exact
  inference/exact       -> inference/regression
  inference/neighbours  -> inference/regression
  inference/series      -> inference/regression
  inference/regression  -> inference/common
  predict               -> inference/common
  inference/common      -> kernels means likelihoods optimize
  kernels               -> linalg
  means                 -> linalg
  likelihoods           -> linalg
  optimize              -> linalg
  linalg                -> simd parameters
  simd                  -> core
  parameters            -> core
'
failed=0
if grep -rnE 'detail::|gpstack/[a-z]+/' examples python/binding; then
  echo "The examples and the binding may use the entry headers and their public names alone."
  failed=1
fi

cd include/gpstack || exit
ORDER=$order awk '
  function folder(path) { return sub(/\/[^\/]*$/, "", path) ? path : "entry" }
  function reaches(from, to,    next_ones, count, i) {
    if (from == to) return 1
    count = split(below[from], next_ones, " ")
    for (i = 1; i <= count; ++i) if (reaches(next_ones[i], to)) return 1
    return 0
  }
  function refuse(reason) { print "include/gpstack/" FILENAME ":" FNR ": " reason ": " $0; failed = 1 }
  BEGIN {
    for (n = split(ENVIRON["ORDER"], lines, "\n"); n > 0; --n) {
      if (split(lines[n], sides, "->") == 2 && gsub(/ /, "", sides[1])) below[sides[1]] = sides[2]
    }
  }
  /^ *# *include/ {
    split($0, parts, /[<">]/)
    path = parts[2]
    if (path ~ /(^|\/)mpi(\.h|\.hpp|\/.*)$/ && FILENAME !~ /^mpi[.\/]/) refuse("only mpi.hpp and mpi/ may need MPI")
    else if (sub(/^gpstack\//, "", path)) {
      if (!reaches(folder(FILENAME), folder(path))) refuse(folder(FILENAME) " may not include " folder(path))
    } else if ($0 ~ /include *"/) refuse("must start with gpstack/")
  }
  END { exit failed }
' **/*.hpp || failed=1
exit "$failed"
