# SPDX-License-Identifier: GPL-2.0
# `cpack` makes one Debian package of all that `cmake --install` gives.
install(FILES "${PROJECT_SOURCE_DIR}/../LICENSE" TYPE DOC RENAME copyright)
install(FILES "${PROJECT_SOURCE_DIR}/../README.md" TYPE DOC OPTIONAL)
install(DIRECTORY "${PROJECT_SOURCE_DIR}/../docs" "${PROJECT_SOURCE_DIR}/../results" TYPE DOC)

set(CPACK_GENERATOR DEB)
set(CPACK_SOURCE_GENERATOR "")
set(CPACK_STRIP_FILES ON)
set(CPACK_PACKAGE_CONTACT "The hmm-p2p project" CACHE STRING "The package's maintainer")
set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "RDMA straight into GPU memory, through on-demand paging")
set(CPACK_PACKAGE_DESCRIPTION [[
Tools that check, measure and use direct DMA between an mlx5 NIC and GPU memory,
their C++ library, and a software ConnectX and MI210 for QEMU. The kernel patches
that the direct path needs are not part of this package.]])
set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
set(CPACK_DEBIAN_PACKAGE_SECTION net)
set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
set(CPACK_DEBIAN_PACKAGE_RECOMMENDS "libibverbs-dev, perftest, pkgconf")
set(CPACK_DEBIAN_PACKAGE_SUGGESTS "qemu-system-x86 (>= 1:10.1)")
include(CPack)
