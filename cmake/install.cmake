# The install rules and the CPack archive. Nothing here is compiled or holds an absolute path.
# examples/CMakeLists.txt adds fit_csv, as a component of its own.
include(CMakePackageConfigHelpers)

set(package_dir "${CMAKE_INSTALL_DATADIR}/gpstack")
write_basic_package_version_file(gpstack-config-version.cmake COMPATIBILITY SameMinorVersion ARCH_INDEPENDENT)

install(DIRECTORY include/gpstack DESTINATION "${CMAKE_INSTALL_INCLUDEDIR}")
install(TARGETS gpstack EXPORT gpstack-targets)
install(EXPORT gpstack-targets NAMESPACE gpstack:: DESTINATION "${package_dir}")
install(DIRECTORY cmake/compiled DESTINATION "${package_dir}")
install(FILES
  LICENSE cmake/gpstack-config.cmake cmake/gpstack-setup.cmake "${PROJECT_BINARY_DIR}/gpstack-config-version.cmake"
  DESTINATION "${package_dir}")

if(PROJECT_IS_TOP_LEVEL)
  set(CPACK_GENERATOR TGZ)
  set(CPACK_PACKAGE_FILE_NAME "gpstack-${PROJECT_VERSION}")
  # The archive suits every machine, so it leaves out fit_csv.
  set(CPACK_INSTALL_CMAKE_PROJECTS "${PROJECT_BINARY_DIR};${PROJECT_NAME};Unspecified;/")
  set(CPACK_SOURCE_GENERATOR TGZ)
  set(CPACK_SOURCE_IGNORE_FILES "/[.]git/" "${PROJECT_SOURCE_DIR}/build[^/]*/")
  include(CPack)
endif()
