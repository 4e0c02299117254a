# What is settled in the user's project, the same way for a checkout and for an installed copy.

# Links Eigen, threads and, if the user's compiler has it, OpenMP. BUILD_INTERFACE keeps them out of the exported
# target, so that an installed copy does not depend on the machine that installed it.
function(gpstack_link_dependencies target)
  # Eigen 3.4 and 5 each reject a version request that suits the other, so the version is checked here.
  if(Eigen3_VERSION AND Eigen3_VERSION VERSION_LESS 3.4)
    message(FATAL_ERROR "gpstack needs Eigen 3.4 or later, but found ${Eigen3_VERSION}. Set Eigen3_DIR to a newer one.")
  endif()
  find_package(Threads REQUIRED)
  set(libraries Eigen3::Eigen Threads::Threads)
  if(GPSTACK_OPENMP OR NOT DEFINED GPSTACK_OPENMP)
    find_package(OpenMP QUIET COMPONENTS CXX)
    if(OpenMP_CXX_FOUND)
      list(APPEND libraries OpenMP::OpenMP_CXX)
    else()
      message(STATUS "gpstack: this compiler has no OpenMP, so fits will use one thread")
    endif()
  endif()
  foreach(library IN LISTS libraries)
    set_property(TARGET ${target} APPEND PROPERTY INTERFACE_LINK_LIBRARIES "$<BUILD_INTERFACE:${library}>")
  endforeach()
endfunction()

# MSVC refuses /utf-8 beside /source-charset or /execution-charset, so a project that passes those can turn it off.
function(gpstack_settle_charset target)
  if(DEFINED GPSTACK_UTF8 AND NOT GPSTACK_UTF8)
    get_target_property(options ${target} INTERFACE_COMPILE_OPTIONS)
    list(FILTER options EXCLUDE REGEX /utf-8)
    set_property(TARGET ${target} PROPERTY INTERFACE_COMPILE_OPTIONS "${options}")
  endif()
endfunction()

# gpstack::compiled holds the heavy code, compiled once and only if something links it. It is never installed as a
# binary: Eigen's allocator depends on the architecture flags, so it must be built with the user's own.
function(gpstack_add_compiled)
  if(TARGET gpstack::compiled)
    return()
  endif()
  file(GLOB sources CONFIGURE_DEPENDS "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/compiled/*.cpp")
  add_library(gpstack_compiled STATIC EXCLUDE_FROM_ALL ${sources})
  set_target_properties(gpstack_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON)  # It may go into a shared library.
  target_compile_definitions(gpstack_compiled PUBLIC GPSTACK_COMPILED)
  target_link_libraries(gpstack_compiled PUBLIC gpstack::gpstack)

  # A library that links an imported target can be exported, which it cannot with an alias. The export then names
  # gpstack::compiled, and find_dependency(gpstack) defines that again in the project that uses the library.
  add_library(gpstack::compiled INTERFACE IMPORTED GLOBAL)
  target_link_libraries(gpstack::compiled INTERFACE gpstack_compiled)
endfunction()
