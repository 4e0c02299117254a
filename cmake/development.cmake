# Options, flags and helpers for gpstack's own programs. A project that includes gpstack sees none of this.

# With AUTO, what cannot be built is left out. With ON, that is an error.
set(GPSTACK_TESTS AUTO CACHE STRING "Build the tests: ON, OFF or AUTO")
set(GPSTACK_EXAMPLES AUTO CACHE STRING "Build the examples: ON, OFF or AUTO")
set(GPSTACK_FIT_CSV AUTO CACHE STRING "Build fit_csv among the examples: ON, OFF or AUTO")
option(GPSTACK_BENCHMARKS "Build the benchmarks" OFF)
option(GPSTACK_MPI "Build the tests and examples that need MPI" OFF)
option(GPSTACK_FUZZ "Build the libFuzzer harnesses (Clang only)" OFF)
set(GPSTACK_SANITIZE "" CACHE STRING "Sanitizers to build with: address,undefined or thread")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

if(NOT MSVC)
  add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wshadow)
endif()
add_compile_definitions(GPSTACK_WITH_PORTABLE)
if(GPSTACK_SANITIZE)
  add_compile_options(-fsanitize=${GPSTACK_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  add_link_options(-fsanitize=${GPSTACK_SANITIZE})
endif()
if(GPSTACK_FUZZ)
  if(NOT CMAKE_CXX_COMPILER_ID MATCHES Clang)
    message(FATAL_ERROR "GPSTACK_FUZZ needs Clang: configure a new build folder with CXX=clang++.")
  endif()
  add_compile_options(-fsanitize=fuzzer-no-link)
endif()
if(GPSTACK_MPI)
  set(MPI_CXX_SKIP_MPICXX ON)
  find_package(MPI REQUIRED COMPONENTS CXX)
endif()

find_program(GPSTACK_CCACHE ccache)
if(GPSTACK_CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # Without these settings, ccache passes over whatever uses a precompiled header.
  set(CMAKE_CXX_COMPILER_LAUNCHER "${CMAKE_COMMAND}" -E env CCACHE_SLOPPINESS=pch_defines,time_macros "${GPSTACK_CCACHE}")
  add_compile_options("$<$<CXX_COMPILER_ID:Clang>:SHELL:-Xclang -fno-pch-timestamp>")
endif()

# Sets `asked_for` to whether any of these options is on, and not merely AUTO.
function(gpstack_asked_for)
  set(asked_for FALSE PARENT_SCOPE)
  foreach(option IN LISTS ARGN)
    if(${option} AND NOT ${option} STREQUAL "AUTO")
      set(asked_for TRUE PARENT_SCOPE)
    endif()
  endforeach()
endfunction()

# Has the programs that follow `name` share a precompiled header, with gpstack and whatever HEADERS names.
function(gpstack_precompile name)
  cmake_parse_arguments(PARSE_ARGV 1 extra "" "" "HEADERS;LINK")
  file(CONFIGURE OUTPUT precompiled.cpp CONTENT "")
  add_library(${name} OBJECT EXCLUDE_FROM_ALL "${CMAKE_CURRENT_BINARY_DIR}/precompiled.cpp")
  target_link_libraries(${name} PRIVATE gpstack::compiled ${extra_LINK})
  target_precompile_headers(${name} PRIVATE ${extra_HEADERS}
    <gpstack/gpstack.hpp> <gpstack/io.hpp> <gpstack/runtime.hpp> <iostream> <random> <sstream>)
  foreach(program IN LISTS extra_UNPARSED_ARGUMENTS)
    target_precompile_headers(${program} REUSE_FROM ${name})
  endforeach()
endfunction()

# Lowers the optimisation of Release builds in this folder, for code that leaves the arithmetic to gpstack::compiled.
function(gpstack_optimize_folder level)
  if(NOT MSVC)
    add_compile_options($<$<CONFIG:Release>:${level}>)
  endif()
endfunction()

# Adds one program, named `prefix` + the file's name, for each file that matches the list `pattern`, and links it with the
# remaining arguments. Sets `programs` to their names.
function(gpstack_add_programs prefix pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${pattern})
  set(programs "")
  foreach(source IN LISTS sources)
    cmake_path(GET source STEM name)
    add_executable(${prefix}${name} "${source}")
    target_link_libraries(${prefix}${name} PRIVATE gpstack::compiled ${ARGN})
    list(APPEND programs ${prefix}${name})
  endforeach()
  set(programs ${programs} PARENT_SCOPE)
endfunction()

# Adds one program made of all the files in `folder`, and links it with the remaining arguments.
function(gpstack_add_folder_program name folder)
  file(GLOB sources CONFIGURE_DEPENDS "${folder}/*.cpp")
  add_executable(${name} ${sources})
  target_link_libraries(${name} PRIVATE gpstack::compiled ${ARGN})
endfunction()
