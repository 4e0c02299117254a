# shellcheck shell=bash
# All code is as clang-format leaves it.
clang-format-19 --dry-run --Werror {benchmarks,cmake,examples,include,python,tests}/**/*.[ch]pp
