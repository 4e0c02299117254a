# A user's shared library, which holds gpstack::compiled and is installed as a package of its own.
cmake_minimum_required(VERSION 3.21)
project(fitting CXX)
find_package(gpstack 0.1 REQUIRED)

add_library(fitting SHARED ../consumer/fit.cpp)
target_link_libraries(fitting PUBLIC gpstack::compiled)

install(TARGETS fitting EXPORT fitting-targets)
install(EXPORT fitting-targets NAMESPACE fitting:: DESTINATION share/fitting)
install(FILES fitting-config.cmake DESTINATION share/fitting)
