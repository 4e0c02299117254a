#!/usr/bin/env bash
# Builds and runs a user's program, outside the checkout, by every way of getting gpstack (or by the ways named).
# vcpkg is the one in VCPKG_ROOT, or else conda-forge's, installed by micromamba.
# shellcheck disable=SC2317  # the ways are called by name
set -euo pipefail

root=$(cd "$(dirname "$0")/../.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cd "$work"
cp -R "$root"/tests/packaging/{consumer,library} .
warnings=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)
export CMAKE_BUILD_PARALLEL_LEVEL=${CMAKE_BUILD_PARALLEL_LEVEL:-2}

# consume BUILD_FOLDER CMAKE_ARGUMENTS...
consume() {
  cmake -S consumer -B "$1" -DCMAKE_CXX_FLAGS="${warnings[*]}" "${@:2}"
  cmake --build "$1"
  "$1/consumer"
  ctest --test-dir "$1" --show-only | grep -x 'Total Tests: 0'
  # The heavy code is compiled apart if, and only if, the project asks for it.
  if [[ $* == *WAY=library* ]]; then
    [[ -n $(find "$1" -name 'libgpstack_compiled.*') ]]
  else
    [[ -z $(find "$1" -name 'libgpstack_compiled.*') ]]
  fi
}

configure_gpstack() { cmake -S "$root" -B gpstack-build -DGPSTACK_TESTS=OFF -DGPSTACK_EXAMPLES=OFF; }

# Skips the way that called it, if there is no vcpkg to be had.
find_vcpkg() {
  export VCPKG_DISABLE_METRICS=1 VCPKG_FORCE_SYSTEM_BINARIES=1 VCPKG_BINARY_SOURCES=clear
  export X_VCPKG_ASSET_SOURCES=x-block-origin VCPKG_DOWNLOADS=$work/downloads
  export VCPKG_OVERLAY_PORTS=$root/cmake/vcpkg:$root/tests/packaging/offline_ports
  export VCPKG_ROOT=${VCPKG_ROOT:-$work/vcpkg/share/vcpkg}
  mkdir -p "$VCPKG_DOWNLOADS"
  [[ ! -x $VCPKG_ROOT/vcpkg ]] || return 0
  command -v micromamba || { echo "set VCPKG_ROOT, or install micromamba"; exit 77; }
  VCPKG_ROOT=$work/vcpkg/share/vcpkg
  micromamba create -q -y -p "$work/vcpkg" -c conda-forge --no-deps vcpkg=2023.04.15 vcpkg-tool=2023.03.14
  ln -sf ../../bin/vcpkg "$VCPKG_ROOT/vcpkg"
}

copy_checkout() {
  mkdir "$1"
  cp -R "$root"/{CMakeLists.txt,LICENSE,benchmarks,cmake,examples,include,tests} "$1"
}

# install_port ROOT: installs the port into a new folder of that name.
install_port() {
  "$VCPKG_ROOT/vcpkg" install gpstack --no-downloads --x-install-root="$work/$1" \
    --x-buildtrees-root="$work/buildtrees" --x-packages-root="$work/packages" 2>&1 | tee "$1.txt"
}

# From CPack's archive, gpstack::compiled goes into a user's shared library, which a third project then finds.
way_exported_library() {
  configure_gpstack
  cpack --config gpstack-build/CPackConfig.cmake -B archive
  tar -xzf archive/gpstack-0.1.0.tar.gz
  # Both projects build gpstack::compiled, and the second can take it from the first's cache.
  if command -v ccache; then export CMAKE_CXX_COMPILER_LAUNCHER=ccache CCACHE_DIR=$work/ccache; fi
  cmake -S library -B library-build -DCMAKE_CXX_FLAGS="${warnings[*]}" -DCMAKE_PREFIX_PATH="$work/gpstack-0.1.0"
  cmake --build library-build
  cmake --install library-build --prefix "$work/fitting"
  rm -r library-build
  consume application -DWAY=library -DCMAKE_PREFIX_PATH="$work/fitting;$work/gpstack-0.1.0"
}

way_include() {
  local eigen
  eigen=$(pkg-config --cflags-only-I eigen3 | xargs)
  "${CXX:-c++}" -std=c++20 "${warnings[@]}" -I "$root/include" -isystem "${eigen#-I}" consumer/*.cpp -o by_hand
  ./by_hand
}

way_moved_install() {
  configure_gpstack
  cmake --install gpstack-build --prefix "$work/installed"
  mv installed "moved install"
  if grep -rF -e "$root/" -e "$work/" "moved install"; then exit 1; fi
  consume moved -DFROM="$work/moved install" -DCMAKE_PREFIX_PATH="$work/moved install" -DGPSTACK_UTF8=OFF
}

# With the examples on and nothing built, the headers still install, whether or not there is an ICU for fit_csv.
way_unbuilt_install() {
  for hidden in OFF ON; do
    cmake -S "$root" -B "unbuilt-$hidden" -DGPSTACK_TESTS=OFF -DCMAKE_DISABLE_FIND_PACKAGE_ICU=$hidden
    cmake --install "unbuilt-$hidden" --prefix "$work/headers-$hidden"
    [[ -f headers-$hidden/include/gpstack/gpstack.hpp && ! -e headers-$hidden/bin/fit_csv ]]
  done
}

# A proxy of a kind that does not exist makes every download fail at once.
way_offline() {
  configure() {
    rm -rf offline
    https_proxy=none://offline no_proxy='' NO_PROXY='' cmake -S "$root" -B offline "$@" \
      -DCMAKE_DISABLE_FIND_PACKAGE_{Catch2,CLI11,nlohmann_json}=ON 2>&1 | tee offline.txt
  }
  for download in ON OFF; do
    configure -DGPSTACK_DOWNLOAD=$download
    grep -F 'the tests are left out' offline.txt
    grep -F 'fit_csv is left out' offline.txt
    cmake --install offline --prefix "$work/offline-$download"
    [[ -f offline-$download/include/gpstack/gpstack.hpp ]]
    for option in TESTS:Catch2 EXAMPLES:CLI11 FIT_CSV:CLI11; do
      if configure -DGPSTACK_DOWNLOAD=$download "-DGPSTACK_${option%:*}=ON"; then exit 1; fi
      grep -F "${option#*:} was not found" offline.txt
    done
  done
}

way_add_subdirectory() { consume subdirectory -DWAY=add_subdirectory -DFROM="$root" -DFIT=ON; }

way_fetch_content() {
  copy_checkout repository
  git init -q repository
  git -C repository add .
  git -C repository -c user.name=test -c user.email=test@example.invalid commit -q -m "The working tree"
  git -C repository tag v0.1.0
  consume fetched -DWAY=FetchContent -DFROM="file://$work/repository"
}

way_vcpkg_classic() {
  find_vcpkg
  install_port classic-root
  grep -F 'link gpstack::compiled instead' classic-root.txt
  consume classic -DFROM="$work/classic-root" -DVCPKG_INSTALLED_DIR="$work/classic-root" -DVCPKG_MANIFEST_MODE=OFF \
    -DCMAKE_TOOLCHAIN_FILE="$VCPKG_ROOT/scripts/buildsystems/vcpkg.cmake"
}

# vcpkg's binary cache serves the same sources again, but never the old headers after an update.
way_vcpkg_update() {
  find_vcpkg
  copy_checkout checkout
  VCPKG_OVERLAY_PORTS=$work/checkout/cmake/vcpkg:$root/tests/packaging/offline_ports
  echo '// A new line.' >>checkout/include/gpstack/core/types.hpp
  if install_port refused; then exit 1; fi
  grep -F checksum.cmake refused.txt

  VCPKG_BINARY_SOURCES="clear;files,$work/cache,readwrite"
  for version in 1 2; do
    echo "// Version $version." >>checkout/include/gpstack/core/types.hpp
    cmake -P checkout/cmake/vcpkg/gpstack/checksum.cmake
    install_port "version-$version"
    cmp checkout/include/gpstack/core/types.hpp version-$version/*/include/gpstack/core/types.hpp
  done
  install_port again
  if grep -F 'Building gpstack' again.txt; then exit 1; fi
}

way_vcpkg_manifest() {
  find_vcpkg
  consume manifest -DFROM="$work/manifest/vcpkg_installed" \
    -DVCPKG_INSTALL_OPTIONS="--no-downloads;--x-buildtrees-root=$work/buildtrees;--x-packages-root=$work/packages" \
    -DCMAKE_TOOLCHAIN_FILE="$VCPKG_ROOT/scripts/buildsystems/vcpkg.cmake"
}

# shellcheck disable=SC2046
(($#)) || set -- $(compgen -A function way_ | cut -d _ -f 2-)
failed=0
set +e  # not `way || ...`, which would switch off -e inside the way too
for way in "$@"; do
  start=$SECONDS
  (set -e; "way_$way") >log.txt 2>&1
  case $? in
    0) echo "packaging: $way passed in $((SECONDS - start)) s" ;;
    77) echo "packaging: $way skipped: $(tail -n 1 log.txt)" ;;
    *) cat log.txt; echo "packaging: $way FAILED"; failed=1 ;;
  esac
done
exit "$failed"
