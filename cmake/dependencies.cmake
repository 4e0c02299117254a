# Each dependency is the installed one if there is one, and else a pinned download. `needed` says whether a failure to
# get it is an error. If it is not, the dependency's target is simply left undefined.

# Unpacks an archive, without running its CMake files, and sets `source_dir` to where it lies, or to nothing.
function(gpstack_download name needed url sha256)
  set(source_dir "" PARENT_SCOPE)
  if(NOT GPSTACK_DOWNLOAD)
    if(needed)
      message(FATAL_ERROR "gpstack: ${name} was not found. Install it, or set GPSTACK_DOWNLOAD to ON.")
    endif()
    return()
  endif()
  message(STATUS "gpstack: ${name} is not installed, so using ${url}")

  # When a download fails, FetchContent retries for over a minute and then stops CMake. So it is given an archive that
  # has already arrived, unless an enclosing project or the user may have told it where else to look.
  string(TOUPPER ${name} upper_name)
  if(PROJECT_IS_TOP_LEVEL AND NOT FETCHCONTENT_SOURCE_DIR_${upper_name} AND NOT FETCHCONTENT_FULLY_DISCONNECTED)
    cmake_path(GET url FILENAME file_name)
    set(archive "${PROJECT_BINARY_DIR}/downloads/${name}-${file_name}")
    if(NOT EXISTS "${archive}")
      file(DOWNLOAD "${url}" "${archive}" TIMEOUT 60 STATUS status)
      file(TOUCH "${archive}")
    endif()
    file(SHA256 "${archive}" checksum)
    if(NOT checksum STREQUAL sha256)
      file(REMOVE "${archive}")
      if(needed)
        message(FATAL_ERROR "gpstack: ${name} was not found, and no whole copy could be downloaded. Install it. "
          "The download's status was: ${status}")
      endif()
      return()
    endif()
    set(url "${archive}")
  endif()

  include(FetchContent)
  FetchContent_Declare(${name} URL "${url}" URL_HASH SHA256=${sha256} SOURCE_SUBDIR no-such-folder)
  FetchContent_MakeAvailable(${name})
  FetchContent_GetProperties(${name} SOURCE_DIR source_dir)
  set(source_dir "${source_dir}" PARENT_SCOPE)
endfunction()

# Defines `target`: from the enclosing project, an installed package, or the folder `headers` of a download.
macro(gpstack_get_headers package needed target headers url sha256)
  if(NOT TARGET ${target})
    find_package(${package} CONFIG QUIET)
  endif()
  if(NOT TARGET ${target})
    gpstack_download(${package} ${needed} ${url} ${sha256})
    if(source_dir)
      add_library(${target} INTERFACE IMPORTED)
      target_include_directories(${target} INTERFACE "${source_dir}/${headers}")
    endif()
  endif()
endmacro()

macro(gpstack_require_eigen)
  gpstack_get_headers(Eigen3 TRUE Eigen3::Eigen .
    https://gitlab.com/libeigen/eigen/-/archive/3.4.0/eigen-3.4.0.tar.gz
    8586084f71f9bde545ee7fa6d00288b264a2b7ac3607b974e54d13e7162c1c72)
endmacro()

macro(gpstack_get_catch2 needed)
  gpstack_get_headers(Catch2 ${needed} Catch2::Catch2 single_include
    https://github.com/catchorg/Catch2/archive/refs/tags/v2.13.10.tar.gz
    d54a712b7b1d7708bc7a819a8e6e47b2fde9536f487b89ccbca295072a7d9943)
endmacro()

macro(gpstack_get_cli11 needed)
  gpstack_get_headers(CLI11 ${needed} CLI11::CLI11 include
    https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.4.2.tar.gz
    f2d893a65c3b1324c50d4e682c0cdc021dd0477ae2c048544f39eed6654b699a)
endmacro()

macro(gpstack_get_json needed)
  gpstack_get_headers(nlohmann_json ${needed} nlohmann_json::nlohmann_json include
    https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
    d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d)
endmacro()

macro(gpstack_require_benchmark)
  find_package(benchmark CONFIG QUIET)
  if(NOT TARGET benchmark::benchmark)
    gpstack_download(benchmark TRUE
      https://github.com/google/benchmark/archive/refs/tags/v1.8.3.tar.gz
      6bc180a57d23d4d9515519f92b0c83d61b05b5bab188961f36ac7b06b0d9e9ce)
    set(BENCHMARK_ENABLE_TESTING OFF)
    set(BENCHMARK_ENABLE_INSTALL OFF)
    set(BENCHMARK_ENABLE_WERROR OFF)
    add_subdirectory("${source_dir}" google_benchmark EXCLUDE_FROM_ALL)
  endif()
endmacro()
