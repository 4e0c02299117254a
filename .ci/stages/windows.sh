# shellcheck shell=bash disable=SC2154
# All headers compile under MinGW after <windows.h>, with the heavy code instantiated. MinGW's library removes some
# macros that MSVC's leaves, so they are put back. The user's code must still have them afterwards.
find_flags
{
  cat <<'END'
#include <windows.h>
#include <version>
#define min(a, b) (((a) < (b)) ? (a) : (b))
#define max(a, b) (((a) > (b)) ? (a) : (b))
#define small char
END
  printf '#include "%s"\n' include/gpstack/*.hpp cmake/compiled/*.cpp
  echo 'static_assert(min(1, 2) + max(3, 4) == 5);'
  printf '#include "%s"\n' include/gpstack/*/**/*.hpp
} | x86_64-w64-mingw32-g++-posix "${flags[@]}" -I . -Wall -Wextra -Wpedantic -Wconversion -Wshadow -Werror \
  -fsyntax-only -x c++ -
