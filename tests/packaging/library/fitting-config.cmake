include(CMakeFindDependencyMacro)
find_dependency(gpstack 0.1)
include("${CMAKE_CURRENT_LIST_DIR}/fitting-targets.cmake")
