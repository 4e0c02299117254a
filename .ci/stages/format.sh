# shellcheck shell=bash
# All code is as clang-format leaves it.
clang-format-19 --dry-run --Werror {benchmarks,cmake,examples,include,tests}/**/*.[ch]pp
