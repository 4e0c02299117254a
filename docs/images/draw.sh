#!/bin/sh
# Draws the manual's pictures again. It needs the examples built, rsvg-convert, and Python with gpstack and matplotlib.
#
#   sh docs/images/draw.sh [BUILD_FOLDER]
#
# Two pictures are measurements, which their benchmarks draw: calibration.svg (benchmarks/calibration.cpp) and
# peers.svg (benchmarks/peers/compare.py).
set -eu
images=$(cd "$(dirname "$0")" && pwd)
sources=$images/../../examples
programs=$(cd "${1:-$images/../../build/quickstart}" && pwd)/examples
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"

# A picture with many marks is smaller as a PNG.
as_png() { rsvg-convert -w 1100 "$1.svg" -o "$images/$1.png"; }

"$programs/fit_csv" --plot "$images/demonstration.svg"
"$programs/first_forecast" "$images/first_forecast.svg" "$images/uncertainty.svg"
"$programs/kernel_gallery" "$images/kernel_gallery.svg" kernel_combinations.svg
as_png kernel_combinations
for name in any_table compose_kernels few_runs latent_map layers_on_a_jump network_uncertainty own_kernel pendulum \
  series_forecast; do
  "$programs/$name" "$images/$name.svg"
done
for name in classification map_with_gaps; do
  "$programs/$name" "$name.svg"
  as_png "$name"
done

python3 "$sources/model_chart.py" "$images/choosing.svg"
python3 "$sources/fit_in_python.py" .
cp motor.png "$images"
