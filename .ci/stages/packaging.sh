# shellcheck shell=bash disable=SC2154
# Every way of getting gpstack into a project. Most of a way's time goes on one file, so they run side by side.
cmake -DCHECK=ON -P cmake/vcpkg/gpstack/checksum.cmake
sed -nE 's/^way_([a-z_]+)\(\).*/\1/p' tests/packaging/run.sh | xargs -n 1 -P "$jobs" bash tests/packaging/run.sh
