# The peak is the processor's own limit, so this program alone is built for the processor at hand.
find_package(OpenMP QUIET COMPONENTS CXX)
if(OpenMP_CXX_FOUND AND NOT MSVC AND NOT CMAKE_CROSSCOMPILING AND CMAKE_SYSTEM_PROCESSOR MATCHES "x86_64|AMD64|aarch64|arm64")
  add_executable(benchmark_peak peers/peak.cpp)
  target_compile_options(benchmark_peak PRIVATE -O2 -march=native -ffp-contract=fast)
  target_link_libraries(benchmark_peak PRIVATE OpenMP::OpenMP_CXX)
  set_target_properties(benchmark_peak PROPERTIES OUTPUT_NAME peak)
endif()

# Each file here is a program, and so is the folder uci. They get the flags that users get: Release, and no -march.
gpstack_require_benchmark()
include_directories(. "${PROJECT_SOURCE_DIR}/tests")
link_libraries($<TARGET_NAME_IF_EXISTS:example_support>)

gpstack_add_programs(benchmark_ *.cpp benchmark::benchmark)
foreach(program IN LISTS programs)
  string(REGEX REPLACE "^benchmark_" "" name ${program})
  set_target_properties(${program} PROPERTIES OUTPUT_NAME ${name})
endforeach()
gpstack_add_folder_program(uci uci)
