# Each file here is a program, and so is the folder fit_csv. They share the library in support.
gpstack_require_cli11()
gpstack_optimize_folder(-O1)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(example_support STATIC ${sources})
target_include_directories(example_support PUBLIC .)
target_link_libraries(example_support PUBLIC gpstack::compiled)

gpstack_add_folder_program(fit_csv fit_csv example_support CLI11::CLI11)
set_target_properties(example_support fit_csv PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
# Flags are read once, and CLI11 is slow to optimise.
set_source_files_properties(fit_csv/options.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-O0>)

gpstack_add_programs("" *.cpp example_support)
gpstack_precompile(example_precompiled ${programs})

if(GPSTACK_MPI)
  gpstack_add_programs(mpi_ mpi/*.cpp example_support CLI11::CLI11 MPI::MPI_CXX)
  add_custom_target(mpi_examples)
  foreach(program IN LISTS programs)
    add_dependencies(mpi_examples ${program})
  endforeach()
endif()
