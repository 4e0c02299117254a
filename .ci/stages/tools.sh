# shellcheck shell=bash
# Installs what the other stages need.
missing=()
for package in catch2 ccache clang-19 clang-format-19 clang-tidy-19 cmake curl g++ g++-mingw-w64-x86-64-posix git \
  libbenchmark-dev libc++-19-dev libc++abi-19-dev libclang-rt-19-dev libcli11-dev libeigen3-dev libicu-dev \
  libomp-19-dev libopenmpi-dev make ninja-build nlohmann-json3-dev openmpi-bin pkg-config python3-dev python3-venv \
  unzip zip; do
  [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed ]] || missing+=("$package")
done
((${#missing[@]} == 0)) || sh cmake/install_packages.sh "${missing[@]}"
