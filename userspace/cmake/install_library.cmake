# SPDX-License-Identifier: GPL-2.0
# Installs the library, its headers and its CMake package, as the component `library`.
include(CMakePackageConfigHelpers)

set(package_directory "${CMAKE_INSTALL_LIBDIR}/cmake/hmm_p2p")
install(TARGETS hmm_p2p EXPORT hmm_p2p-targets COMPONENT library)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/lib/include/hmm_p2p" TYPE INCLUDE COMPONENT library)
install(EXPORT hmm_p2p-targets NAMESPACE hmm_p2p:: DESTINATION "${package_directory}"
        COMPONENT library)
write_basic_package_version_file(hmm_p2p-config-version.cmake COMPATIBILITY SameMinorVersion)
install(FILES "${CMAKE_CURRENT_LIST_DIR}/hmm_p2p-config.cmake"
              "${CMAKE_CURRENT_BINARY_DIR}/hmm_p2p-config-version.cmake"
        DESTINATION "${package_directory}" COMPONENT library)
