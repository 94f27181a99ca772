# SPDX-License-Identifier: GPL-2.0
# Puts the kernel's description of the firmware interface in MLX5_IFC_DIRECTORY, fit for C++.

set(kernel_headers "${HMM_P2P_KERNEL_SOURCE}/include/linux/mlx5")
if(NOT EXISTS "${kernel_headers}/mlx5_ifc.h")
  message(FATAL_ERROR
    "mlx5-model needs include/linux/mlx5/mlx5_ifc.h from Linux 7.3, and "
    "HMM_P2P_KERNEL_SOURCE (\"${HMM_P2P_KERNEL_SOURCE}\") has none. Point it at a kernel tree or "
    "at its headers, or leave the model out with -DHMM_P2P_MODEL=OFF.")
endif()

set(MLX5_IFC_DIRECTORY "${CMAKE_CURRENT_BINARY_DIR}/ifc")
foreach(header mlx5_ifc.h mlx5_ifc_fpga.h)
  file(READ "${kernel_headers}/${header}" text)
  # C++ has no flexible arrays, least of all in the middle of a structure.
  string(REPLACE "[]" "[0]" text "${text}")
  file(WRITE "${MLX5_IFC_DIRECTORY}/${header}.new" "${text}")
  file(COPY_FILE "${MLX5_IFC_DIRECTORY}/${header}.new" "${MLX5_IFC_DIRECTORY}/${header}"
       ONLY_IF_DIFFERENT)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS "${kernel_headers}/${header}")
endforeach()
