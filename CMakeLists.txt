cmake_minimum_required(VERSION 3.21...3.25)
project(gpstack VERSION 0.1.0 DESCRIPTION "Exact and deep Gaussian processes" LANGUAGES CXX)

option(GPSTACK_OPENMP "Use OpenMP threads, if the compiler has them" ON)
option(GPSTACK_UTF8 "Pass /utf-8 to MSVC" ON)
option(GPSTACK_DOWNLOAD "Download a pinned version of each dependency that is not installed" ON)
option(GPSTACK_INSTALL "Add the install rules" ${PROJECT_IS_TOP_LEVEL})

include(GNUInstallDirs)
include(cmake/dependencies.cmake)
include(cmake/gpstack-setup.cmake)

if(PROJECT_IS_TOP_LEVEL)
  include(cmake/development.cmake)
endif()

add_library(gpstack INTERFACE)
add_library(gpstack::gpstack ALIAS gpstack)
target_compile_features(gpstack INTERFACE cxx_std_20)
target_include_directories(gpstack INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" "$<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>")
# The sources are UTF-8, and a unit that fits a model has more sections than a plain Windows object file holds.
target_compile_options(gpstack INTERFACE
  "$<$<COMPILE_LANG_AND_ID:CXX,MSVC>:/utf-8>"
  "$<$<COMPILE_LANG_AND_ID:CXX,MSVC>:/bigobj>"
  "$<$<AND:$<PLATFORM_ID:Windows>,$<COMPILE_LANG_AND_ID:CXX,GNU>>:-Wa$<COMMA>-mbig-obj>")
gpstack_require_eigen()
gpstack_link_dependencies(gpstack)
gpstack_settle_charset(gpstack)
gpstack_add_compiled()

if(GPSTACK_INSTALL)
  include(cmake/install.cmake)
endif()

if(PROJECT_IS_TOP_LEVEL)
  if(GPSTACK_EXAMPLES)
    add_subdirectory(examples)
  endif()
  if(GPSTACK_BENCHMARKS)
    add_subdirectory(benchmarks)
  endif()
  if(GPSTACK_TESTS)
    enable_testing()
    add_subdirectory(tests)
  endif()
endif()
