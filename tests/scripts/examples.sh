#!/bin/bash
# The short examples do what they claim. The argument is the build folder.
released=$(cd "$(dirname "$0")/../io/version_1" && pwd)
# shellcheck source=tests/support/checks.sh
source "$(dirname "$0")/../support/checks.sh"

fail() {
  echo "FAILED: $name: $*"
  cat out
  failures=$((failures + 1))
}
run() {
  name=$1
  "$programs/$1" "${@:2}" >out 2>&1 || fail "exit code $?"
}
# after PATTERN LOW HIGH: the number that follows the last match is in that range.
after() { between "$(sed -n "s/.*$1 *\([-0-9][-+.0-9e]*\).*/\1/p" out | tail -n 1)" "$2" "$3"; }
drew() { has "$name.svg" "$1"; }

# The noise has a deviation of 8.
run first_forecast
after 'noise deviation' 6.5 10.5
drew 'The last eight weeks'

# The noise alone gives an rmse of about 22.
run any_table
after rmse 20 50
after coverage 0.88 0.99

# The function's own deviation is about 0.4.
run few_runs
after rmse 0 0.06
after coverage 0.9 1

# The covariance is exp(-1/2) = 0.607, and its estimate has a standard error of 0.018.
run kernel_gallery
after 'one lengthscale apart:' 0.53 0.68
drew Coregion

run compose_kernels
after period 0.99 1.01
drew 'the season'

run classification
after accuracy 0.95 1
drew Aleatoric

# Half of the truth lies where nothing was measured, and an RBF kernel's rmse is 0.36.
run own_kernel
after rmse 0 0.1
drew 'even functions'

# The field's own deviation is above 2, and the noise is 0.2.
run map_with_gaps
after rmse 0.2 1
after coverage 0.9 0.99
drew 'Standard deviation'

# The daily shape alone has a deviation of 4, and the weather and noise one of 1.1.
run series_forecast
after rmse 0.5 3
after 'anomaly on day' 201.6 201.7
drew 'A gap of two days'

# The noise alone allows a log likelihood of 1.58.
run layers_on_a_jump
after 'deep:' 1.3 1.8
drew 'pulls the sides apart'

run bayesian_optimisation Branin
after 'median gap to the minimum is' -1e-9 0.01

run bayesian_optimisation Hartmann-6
after 'seeds within 0.01:' 7 10

# The wanted swing has an RMS of 470 mrad.
run pendulum
after 'second half, mrad:' 0 25
after 'steps ahead:' 0.9 1
grep -q '99th percentile [0-9]' out || fail "no latency"
drew 'The tracking error'

run emulator
after 'largest error' 0 0.02

run network_uncertainty
after 'epistemic far away' 0.5 3
drew 'GP on the residuals'

run latent_map
after 'Dimensions in use:' 2 3
after 'column means:' 0 0.33
drew Relevance

# Four numbers would make two points, but the lines say otherwise.
name=predict_from_file
if printf '1 2 3\n4\n' | "$programs/$name" "$released/checkpoint.npz" >out 2>&1 || ! grep -q 'line 1' out; then
  fail "a line of the wrong length was not refused"
fi

finish
