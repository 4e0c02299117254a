# shellcheck shell=bash
# The tests that run under mpirun.
sources=(tests/mpi/*.cpp)
if ((${#sources[@]})); then run_preset mpi; else echo "skipped: tests/mpi has no tests"; fi
