# The extension module of the Python package. pip builds it, through pyproject.toml.
cmake_minimum_required(VERSION 3.21...3.30)
project(gpstack_python LANGUAGES CXX)

find_package(Python 3.10 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(nanobind CONFIG REQUIRED)

set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
add_subdirectory(.. gpstack)

# Each unit pays for parsing Eigen and for the inline functions that it shares with the others. So the sources of
# gpstack::compiled are joined into two units of like cost: the hot loops, and the verbs with the binding.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
get_target_property(loops gpstack_compiled SOURCES)
set(rest ${loops})
list(FILTER loops EXCLUDE REGEX "/verbs[.]cpp$")
list(REMOVE_ITEM rest ${loops})

add_library(loops OBJECT ${loops})
target_compile_definitions(loops PUBLIC GPSTACK_COMPILED)
target_link_libraries(loops PUBLIC gpstack::gpstack)

nanobind_add_module(_core NOMINSIZE NB_SUPPRESS_WARNINGS NB_DOMAIN gpstack ${rest} binding/module.cpp)
target_compile_options(_core PRIVATE $<$<AND:$<CONFIG:Release>,$<CXX_COMPILER_ID:GNU,Clang,AppleClang>>:-O2>)
target_link_libraries(_core PRIVATE loops)
set_target_properties(loops _core PROPERTIES UNITY_BUILD ON)
install(TARGETS _core LIBRARY DESTINATION gpstack)
