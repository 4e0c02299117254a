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
