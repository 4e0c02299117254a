# shellcheck shell=bash disable=SC2154
# Each header compiles alone under Clang, and all compile together under GCC, with no warning. A header is given a
# precompiled one only if it includes that one anyway, so no missing include is hidden.
find_flags
flags+=(-Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror)
clang=(clang++-19 "${flags[@]}")
units=build/ci/headers
rm -rf "$units"
for header in include/gpstack/**/*.hpp; do
  mkdir -p "$units/${header%/*}"
  echo "#include \"${header#include/}\"" >"$units/$header.cpp"
done

# The largest come first.
bases=(models/any_model inference/evidence/fit inference/regression/posterior inference/common/posterior
  likelihoods/interface kernels/kernel core/types)
for base in "${bases[@]}"; do
  cp "$units/include/gpstack/$base.hpp.cpp" "$units/${base//\//_}.h"
  echo "$units/${base//\//_}.h"
done | xargs -P "$jobs" -I {} "${clang[@]}" -fpch-instantiate-templates -x c++-header {} -o {}.pch

for unit in "$units"/include/**/*.cpp; do
  included=$(g++ -MM -MG -nostdinc -I include "$unit")
  for base in "${bases[@]}"; do
    [[ $included == *"gpstack/$base.hpp"* && $unit != *"gpstack/$base.hpp.cpp" ]] || continue
    printf -- '-include-pch %s ' "$units/${base//\//_}.h.pch"
    break
  done
  echo "$unit"
done | xargs -L 1 -P "$jobs" "${clang[@]}" -fsyntax-only
rm "$units"/*.pch

cat "$units"/include/**/*.cpp | g++ "${flags[@]}" -fsyntax-only -x c++ -
