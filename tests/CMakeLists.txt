# Every file in a folder below is one CTest test, named folder/file. New files and folders are found by themselves.
gpstack_asked_for(GPSTACK_TESTS GPSTACK_FUZZ)
gpstack_get_catch2(${asked_for})
if(NOT TARGET Catch2::Catch2)
  message(STATUS "gpstack: the tests are left out, since they need Catch2. Install catch2 to have them.")
  return()
endif()
gpstack_optimize_folder(-Og)
# The tests keep Eigen's assertions and our own, in every kind of build.
add_compile_options(-UNDEBUG)
include_directories(. "${PROJECT_SOURCE_DIR}/examples")

# Exit code 77 is a skip. Tests run side by side, so an idle thread must sleep rather than spin.
function(gpstack_add_test name label)
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES
    LABELS ${label} SKIP_RETURN_CODE 77 TIMEOUT 1200 ENVIRONMENT OMP_WAIT_POLICY=passive)
endfunction()

# Catch2: one program and one translation unit to a folder. The target unit_tests builds those labelled unit.
add_library(test_main OBJECT main.cpp)
target_link_libraries(test_main PUBLIC Catch2::Catch2)
target_compile_options(test_main PRIVATE $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-O0>)

gpstack_precompile(test_precompiled HEADERS support/catch.hpp LINK Catch2::Catch2)

file(GLOB files CONFIGURE_DEPENDS RELATIVE "${CMAKE_CURRENT_SOURCE_DIR}" */*.cpp)
list(FILTER files EXCLUDE REGEX "^(compile_errors|fuzz|mpi|packaging|scripts|support)/")
if(GPSTACK_SANITIZE)
  list(FILTER files EXCLUDE REGEX "^allocation/")  # it replaces the allocator, and so do the sanitizers
endif()
if(NOT GPSTACK_EXAMPLES)
  list(FILTER files EXCLUDE REGEX "^examples/")
endif()
if(NOT TARGET fit_csv)
  list(FILTER files EXCLUDE REGEX "^unicode/")
endif()
if(NOT Catch2_VERSION VERSION_GREATER_EQUAL 3)
  set(fail_if_empty --warn NoTests)
endif()

add_custom_target(unit_tests)
foreach(file IN LISTS files)
  cmake_path(GET file PARENT_PATH folder)
  cmake_path(GET file STEM name)
  set(program test_${folder})
  set(label unit)
  if(folder MATCHES "^(accuracy|data)$")  # too slow for the sanitizers
    set(label ${folder})
  endif()
  if(NOT TARGET ${program})
    gpstack_add_folder_program(${program} ${folder} test_main $<TARGET_NAME_IF_EXISTS:example_support>)
    if(folder STREQUAL "unicode")
      target_link_libraries(${program} PRIVATE example_unicode)
    endif()
    set_target_properties(${program} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
    if(NOT folder MATCHES "^(core|examples|linalg|optimize|parameters|unicode)$")  # these need too little of it
      target_precompile_headers(${program} REUSE_FROM test_precompiled)
    endif()
    if(label STREQUAL "unit")
      add_dependencies(unit_tests ${program})
    endif()
  endif()
  gpstack_add_test(${folder}/${name} ${label} ${program} --filenames-as-tags "[#${name}]" ${fail_if_empty})
endforeach()

# Programs that show the public interface, from the same folder as the data sets.
set(shared "${PROJECT_SOURCE_DIR}/../shared")
if(NOT "$ENV{GPSTACK_SHARED}" STREQUAL "")
  set(shared "$ENV{GPSTACK_SHARED}")
endif()
set(planned any_model.cpp automatic.cpp control.cpp honest.cpp neighbours.cpp series.cpp)
list(TRANSFORM planned PREPEND "${shared}/planned/")
gpstack_add_programs(api_ "${shared}/api/*.cpp;${planned}")
foreach(program IN LISTS programs)
  string(REGEX REPLACE "^api_" "api/" name ${program})
  gpstack_add_test(${name} api ${program})
endforeach()
if(NOT programs)
  gpstack_add_test(api api "${CMAKE_COMMAND}" -E echo "skipped: there are no programs in ${shared}/api")
  set_tests_properties(api PROPERTIES SKIP_REGULAR_EXPRESSION "skipped")
endif()

file(GLOB files CONFIGURE_DEPENDS compile_errors/*.cpp)
foreach(file IN LISTS files)
  cmake_path(GET file STEM name)
  gpstack_add_test(compile_errors/${name} compile_errors "${CMAKE_COMMAND}"
    "-DCOMPILER=${CMAKE_CXX_COMPILER}" "-DSOURCE=${file}"
    "-DINCLUDES=$<TARGET_PROPERTY:test_precompiled,INCLUDE_DIRECTORIES>"
    -P "${PROJECT_SOURCE_DIR}/cmake/expect_compile_error.cmake")
endforeach()

# Scripts get the build folder as their argument. They may run the examples.
if(GPSTACK_EXAMPLES)
  file(GLOB files CONFIGURE_DEPENDS scripts/*.sh)
  if(NOT TARGET fit_csv)
    list(FILTER files EXCLUDE REGEX "/fit_csv[^/]*$")
  endif()
  foreach(file IN LISTS files)
    cmake_path(GET file STEM name)
    file(STRINGS "${file}" first_line LIMIT_COUNT 1)
    set(shell sh)
    if(first_line MATCHES "^#!.*bash")
      set(shell bash)
    endif()
    gpstack_add_test(scripts/${name} scripts ${shell} "${file}" "${PROJECT_BINARY_DIR}")
  endforeach()
endif()

if(GPSTACK_MPI)
  # Runs `program` on 1, 2 and 3 ranks. Any further arguments go before mpirun.
  function(gpstack_add_mpi_test name program)
    foreach(ranks 1 2 3)
      gpstack_add_test(${name}/${ranks} mpi ${ARGN}
        "${MPIEXEC_EXECUTABLE}" ${MPIEXEC_NUMPROC_FLAG} ${ranks} ${MPIEXEC_PREFLAGS} $<TARGET_FILE:${program}>)
      set_tests_properties(${name}/${ranks} PROPERTIES RUN_SERIAL ON TIMEOUT 300)
      # Open MPI 4 and 5 must be told to allow root, and more ranks than cores. Other MPIs ignore these.
      set_property(TEST ${name}/${ranks} APPEND PROPERTY ENVIRONMENT
        OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1
        OMPI_MCA_rmaps_base_oversubscribe=1 PRTE_MCA_rmaps_default_mapping_policy=:oversubscribe)
    endforeach()
  endfunction()

  gpstack_add_programs(test_mpi_ mpi/*.cpp MPI::MPI_CXX Catch2::Catch2)
  add_custom_target(mpi_tests)
  foreach(program IN LISTS programs)
    add_dependencies(mpi_tests ${program})
    string(REGEX REPLACE "^test_mpi_" "mpi/" name ${program})
    gpstack_add_mpi_test(${name} ${program})
  endforeach()
  gpstack_add_mpi_test(mpi/killed_rank test_mpi_checkpoints sh "${CMAKE_CURRENT_SOURCE_DIR}/mpi/killed_rank.sh")
endif()

if(GPSTACK_FUZZ)
  if(NOT TARGET example_unicode)
    message(FATAL_ERROR "GPSTACK_FUZZ needs the table reader of fit_csv: install ICU, and leave the examples on.")
  endif()
  gpstack_add_programs(fuzz_ fuzz/*.cpp example_unicode -fsanitize=fuzzer)
  add_custom_target(fuzzers)
  add_dependencies(fuzzers ${programs})
endif()
