# vcpkg names a cached package by a hash of its port's folder, and the sources lie outside this one. So sources.sha256
# holds their checksum, which makes each version of them a package of its own. After changing them, renew it:
#
#   cmake -P cmake/vcpkg/gpstack/checksum.cmake
#
# With -DCHECK=ON before -P, the script fails if the file is out of date, and writes nothing.
get_filename_component(checkout "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(record "${CMAKE_CURRENT_LIST_DIR}/sources.sha256")

file(GLOB_RECURSE sources RELATIVE "${checkout}" "${checkout}/include/*" "${checkout}/cmake/*")
list(FILTER sources INCLUDE REGEX "[.](hpp|inc|cpp|cmake)$")
list(FILTER sources EXCLUDE REGEX "^cmake/vcpkg/")
set(checksum "")
foreach(source IN LISTS sources ITEMS CMakeLists.txt LICENSE)
  file(READ "${checkout}/${source}" content)
  string(REPLACE "\r" "" content "${content}")  # Git may change the ends of lines.
  string(SHA256 checksum "${checksum} ${source} ${content}")
endforeach()

if(NOT CHECK)
  file(WRITE "${record}" "${checksum}\n")
endif()
file(STRINGS "${record}" recorded)
if(NOT recorded STREQUAL checksum)
  message(FATAL_ERROR "gpstack's sources have changed since its vcpkg port recorded their checksum, so vcpkg's cache "
    "would mistake them for the old ones. Run this, and try again:\n  cmake -P \"${CMAKE_CURRENT_LIST_FILE}\"")
endif()
