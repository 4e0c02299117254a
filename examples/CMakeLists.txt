# Each file here is a program, and so is the folder fit_csv. They share the library in support.
gpstack_optimize_folder(-O1)

file(GLOB sources CONFIGURE_DEPENDS support/*.cpp)
add_library(example_support STATIC ${sources})
target_include_directories(example_support PUBLIC .)
target_link_libraries(example_support PUBLIC gpstack::compiled)
set_target_properties(example_support PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

# Only fit_csv needs ICU, which is too large to download and build here.
if(GPSTACK_FIT_CSV)
  find_package(ICU 60 QUIET COMPONENTS i18n uc data)
  gpstack_asked_for(GPSTACK_FIT_CSV)
  if(ICU_FOUND)
    gpstack_asked_for(GPSTACK_FIT_CSV GPSTACK_EXAMPLES)
    gpstack_get_cli11(${asked_for})
    gpstack_get_json(${asked_for})
  elseif(asked_for)
    message(FATAL_ERROR "gpstack: fit_csv needs ICU, which was not found. Install libicu-dev, or set ICU_ROOT.")
  endif()
endif()
if(GPSTACK_FIT_CSV AND ICU_FOUND AND TARGET CLI11::CLI11 AND TARGET nlohmann_json::nlohmann_json)
  add_library(example_unicode STATIC unicode/unicode.cpp)
  target_link_libraries(example_unicode PUBLIC example_support PRIVATE ICU::i18n ICU::uc ICU::data)

  gpstack_add_folder_program(fit_csv fit_csv example_unicode CLI11::CLI11 nlohmann_json::nlohmann_json)
  set_target_properties(fit_csv PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0 INSTALL_RPATH_USE_LINK_PATH ON)
  # Flags are read once, and CLI11 is slow to optimise.
  set_source_files_properties(fit_csv/options.cpp PROPERTIES COMPILE_OPTIONS $<$<CXX_COMPILER_ID:GNU,Clang,AppleClang>:-O0>)
  if(GPSTACK_INSTALL)
    # It is optional, so that the headers can be installed with nothing built.
    install(TARGETS fit_csv RUNTIME COMPONENT fit_csv OPTIONAL)
  endif()
elseif(GPSTACK_FIT_CSV)
  message(STATUS "gpstack: fit_csv is left out, with its tests, since it needs ICU, CLI11 and nlohmann-json. "
    "Install libicu-dev, libcli11-dev and nlohmann-json3-dev to have it.")
endif()

gpstack_add_programs("" *.cpp example_support)
gpstack_precompile(example_precompiled ${programs})

if(GPSTACK_MPI)
  gpstack_get_cli11(TRUE)
  gpstack_add_programs(mpi_ mpi/*.cpp example_support CLI11::CLI11 MPI::MPI_CXX)
  add_custom_target(mpi_examples)
  foreach(program IN LISTS programs)
    add_dependencies(mpi_examples ${program})
  endforeach()
endif()
