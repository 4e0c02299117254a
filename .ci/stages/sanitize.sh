# shellcheck shell=bash
# The unit tests under the address and undefined-behaviour sanitizers. Clang builds them with libc++ and its own OpenMP,
# so that both compilers, both standard libraries and both OpenMP runtimes are tested.
run_preset sanitize -DCMAKE_CXX_COMPILER=clang++-19 -DCMAKE_CXX_FLAGS=-stdlib=libc++ -DCMAKE_REQUIRE_FIND_PACKAGE_OpenMP=ON
