# Each file here is a program, and so is the folder fit_csv. They share the library in support.
gpstack_require_cli11()
gpstack_optimize_folder(-O2)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(example_support STATIC ${sources})
target_include_directories(example_support PUBLIC .)
target_link_libraries(example_support PUBLIC gpstack::compiled PRIVATE CLI11::CLI11)
target_precompile_headers(example_support PRIVATE ${GPSTACK_PRECOMPILED_HEADERS})

gpstack_add_folder_program(fit_csv fit_csv example_support CLI11::CLI11)
gpstack_add_programs("" *.cpp example_support CLI11::CLI11)
foreach(program IN ITEMS fit_csv ${programs})
  target_precompile_headers(${program} REUSE_FROM example_support)
endforeach()

if(GPSTACK_MPI)
  gpstack_add_programs(mpi_ mpi/*.cpp example_support CLI11::CLI11 MPI::MPI_CXX)
  add_custom_target(mpi_examples)
  foreach(program IN LISTS programs)
    add_dependencies(mpi_examples ${program})
  endforeach()
endif()
