#!/bin/sh
# A job whose last rank is killed at step 27 of 45 must fail, and run again must go on from the checkpoint at step 20.
# The arguments are the command that starts the program checkpoints, such as: mpirun -n 3 test_mpi_checkpoints
set -eu
folder=$(mktemp -d)
trap 'rm -rf "$folder"' EXIT

if "$@" "$folder/model.npz" 27 >"$folder/killed.log" 2>&1; then
  echo "the job with a killed rank reported success"
  exit 1
fi
"$@" "$folder/model.npz" >"$folder/resumed.log"
cat "$folder/resumed.log"
grep -q "ran 25 steps, to the same bits" "$folder/resumed.log"
