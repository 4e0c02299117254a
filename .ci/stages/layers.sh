# shellcheck shell=bash disable=SC2035
# Includes run one way, from the entry headers down to core, and only mpi.hpp and mpi/ need MPI.
cd include/gpstack || exit
awk '
  function level(path) {
    if (path ~ /^core\//) return 0
    if (path ~ /^linalg\//) return 1
    if (path ~ /^(kernels|means|likelihoods|optimize)\//) return 2
    if (path ~ /^models\//) return 3
    return path ~ /\// ? 4 : 5
  }
  function refuse(reason) { print "include/gpstack/" FILENAME ":" FNR ": " reason ": " $0; failed = 1 }
  /^ *# *include/ {
    split($0, parts, /[<">]/)
    path = parts[2]
    if (path ~ /(^|\/)mpi(\.h|\.hpp|\/.*)$/ && FILENAME !~ /^mpi[.\/]/) refuse("only mpi.hpp and mpi/ may need MPI")
    else if (sub(/^gpstack\//, "", path)) { if (level(path) > level(FILENAME)) refuse("points upward") }
    else if ($0 ~ /include *"/) refuse("must start with gpstack/")
  }
  END { exit failed }
' **/*.hpp
