# shellcheck shell=bash
# The unit tests under the address and undefined-behaviour sanitizers. Clang builds them, so both compilers are tested.
run_preset sanitize -DCMAKE_CXX_COMPILER=clang++-19
