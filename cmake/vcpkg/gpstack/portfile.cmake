# An overlay port, which installs the checkout that it lies in: vcpkg install gpstack --overlay-ports=cmake/vcpkg
get_filename_component(SOURCE_PATH "${CMAKE_CURRENT_LIST_DIR}/../../.." ABSOLUTE)
set(CHECK ON)
include("${CMAKE_CURRENT_LIST_DIR}/checksum.cmake")
set(VCPKG_BUILD_TYPE release)  # nothing is compiled

vcpkg_cmake_configure(
  SOURCE_PATH "${SOURCE_PATH}"
  OPTIONS -DGPSTACK_TESTS=OFF -DGPSTACK_EXAMPLES=OFF -DGPSTACK_DOWNLOAD=OFF)
vcpkg_cmake_install()
vcpkg_cmake_config_fixup()

file(INSTALL "${CMAKE_CURRENT_LIST_DIR}/usage" DESTINATION "${CURRENT_PACKAGES_DIR}/share/${PORT}")
vcpkg_install_copyright(FILE_LIST "${SOURCE_PATH}/LICENSE")
