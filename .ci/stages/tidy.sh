# shellcheck shell=bash disable=SC2154
# clang-tidy over all code. Most of its time goes on Eigen, once a translation unit, so sources are joined into few.
# TIDY_ONLY picks units by a pattern: TIDY_ONLY=programs .ci/run tidy
find_flags
units=build/ci/tidy
rm -rf "$units"
mkdir -p "$units"

include_each() { for file in "$@"; do echo "#include \"$PWD/$file\"  // NOLINT(bugprone-suspicious-include)"; done; }

# Separate programs share names, main above all, so each goes in a namespace of its own, after the headers it includes.
include_programs() {
  for program in "$@"; do
    local name=program_${program//[^a-z0-9]/_}
    if grep -qE '^namespace (gpstack|std)|^#define' "$program"; then  # it would not mean the same in a namespace
      include_each "$program" >"$units/${program//\//-}"
      continue
    fi
    sed -n 's|^#include.*|&  // NOLINT(readability-duplicate-include)|p' "$program"
    echo "#define LLVMFuzzerTestOneInput ${name}_entry"
    echo "namespace $name {"
    include_each "$program"
    echo "}"
    echo "#undef LLVMFuzzerTestOneInput"
  done
}

include_each include/gpstack/**/*.hpp cmake/compiled/*.cpp >"$units/tests.cpp"
for folder in {benchmarks,examples,tests}/**/; do
  sources=("$folder"*.cpp)
  ((${#sources[@]})) || continue
  case $folder in
    tests/compile_errors/) ;;
    benchmarks/ | examples/ | */mpi/ | tests/ | tests/fuzz/)
      flags+=(-iquote "$PWD/$folder")
      include_programs "${sources[@]}" >>"$units/programs.cpp" ;;
    examples/*) include_each "${sources[@]}" >>"$units/fit_csv.cpp" ;;
    benchmarks/* | tests/packaging/*) include_each "${sources[@]}" >"$units/${folder//\//-}all.cpp" ;;
    *) include_each "${sources[@]}" >>"$units/tests.cpp" ;;
  esac
done

include_each python/binding/*.cpp >"$units/binding.cpp"
install_python_tools
flags+=(-isystem "$("$python_tools/python" -m nanobind --include_dir)")
flags+=(-isystem "$("$python_tools/python" -c 'import sysconfig; print(sysconfig.get_path("include"))')")

# Largest first, so that no core waits long at the end.
# shellcheck disable=SC2010
ls -S "$units"/*.cpp | grep -E "${TIDY_ONLY:-.}" | xargs -P "$jobs" -I {} \
  clang-tidy-19 --quiet --config-file=.clang-tidy {} -- "${flags[@]}" -DGPSTACK_COMPILED -DNDEBUG -w
