# A user's project. WAY says how it gets gpstack, FROM where, and LINK which target it links.
cmake_minimum_required(VERSION 3.21)
project(consumer CXX)
enable_testing()
set(LINK gpstack::gpstack CACHE STRING "")

# All that gpstack could change about the way that this project is built.
function(read_settings result)
  get_directory_property(options COMPILE_OPTIONS)
  get_directory_property(definitions COMPILE_DEFINITIONS)
  set(${result} "${options}|${definitions}|${CMAKE_BUILD_TYPE}|${CMAKE_CXX_FLAGS}|${CMAKE_CXX_FLAGS_RELEASE}|\
${CMAKE_CXX_STANDARD}|${CMAKE_CXX_COMPILER_LAUNCHER}|${CMAKE_EXPORT_COMPILE_COMMANDS}|${BUILD_TESTING}" PARENT_SCOPE)
endfunction()

read_settings(before)
if(WAY STREQUAL "add_subdirectory")
  add_subdirectory("${FROM}" gpstack)
elseif(WAY STREQUAL "FetchContent")
  include(FetchContent)
  FetchContent_Declare(gpstack GIT_REPOSITORY "${FROM}" GIT_TAG v0.1.0)
  FetchContent_MakeAvailable(gpstack)
else()
  find_package(gpstack 0.1 REQUIRED)
  find_package(gpstack 0.1 REQUIRED)  # as when two parts of a project both ask
  cmake_path(IS_PREFIX FROM "${gpstack_DIR}" NORMALIZE found_there)
  if(NOT found_there)
    message(FATAL_ERROR "Found gpstack in ${gpstack_DIR}, not in ${FROM}")
  endif()
endif()
read_settings(after)

if(NOT before STREQUAL after)
  message(FATAL_ERROR "gpstack changed the project's settings from ${before} to ${after}")
endif()
if(TARGET unit_tests OR TARGET fit_csv)
  message(FATAL_ERROR "gpstack added its tests or examples to the project")
endif()

add_executable(consumer main.cpp fit.cpp)
target_link_libraries(consumer PRIVATE ${LINK})
