# shellcheck shell=bash disable=SC2154
# Each header compiles alone, with no warning. Nothing is precompiled, since that could hide a missing include.
find_flags
units=build/ci/headers
rm -rf "$units"
for header in include/gpstack/**/*.hpp; do
  mkdir -p "$units/${header%/*}"
  echo "#include \"${header#include/}\"" >"$units/$header.cpp"
done
printf '%s\0' "$units"/**/*.cpp |
  xargs -0 -n 1 -P "$jobs" g++ "${flags[@]}" -fsyntax-only -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror
