# SPDX-License-Identifier: GPL-2.0
# The CUDA or HIP back end. kernels.cu is compiled by a plain command, so that neither this project
# nor one that links to the library has to enable a GPU language.
set(HMM_P2P_GPU_RUNTIME auto CACHE STRING "cuda, hip, none, or auto: CUDA if its toolkit is found")
set(HMM_P2P_GPU_FLAGS "" CACHE STRING "Target options for nvcc or hipcc, in place of the defaults")

# Whether the command in the remaining arguments compiles an empty file.
function(can_compile result)
  set(empty "${CMAKE_CURRENT_BINARY_DIR}/empty.cu")
  file(TOUCH "${empty}")
  execute_process(COMMAND ${ARGN} -c "${empty}" -o "${empty}.o" RESULT_VARIABLE status
                  OUTPUT_QUIET ERROR_QUIET)
  string(COMPARE EQUAL "${status}" 0 succeeded)
  set(${result} ${succeeded} PARENT_SCOPE)
endfunction()

set(oldest_cuda 12.4)
set(runtime "${HMM_P2P_GPU_RUNTIME}")
if(runtime STREQUAL "auto")
  find_package(CUDAToolkit ${oldest_cuda} QUIET)
  set(runtime none)
  if(CUDAToolkit_FOUND AND CUDAToolkit_NVCC_EXECUTABLE)
    can_compile(usable "${CUDAToolkit_NVCC_EXECUTABLE}" -ccbin "${CMAKE_CXX_COMPILER}")
    if(usable)
      set(runtime cuda)
    else()
      message(STATUS "nvcc ${CUDAToolkit_VERSION} does not work with ${CMAKE_CXX_COMPILER}")
    endif()
  endif()
endif()
message(STATUS "GPU runtime: ${runtime}")

if(runtime STREQUAL "cuda")
  find_package(CUDAToolkit ${oldest_cuda} REQUIRED)
  set(vendor_source nvidia.cpp)
  set(runtime_includes ${CUDAToolkit_INCLUDE_DIRS})
  set(runtime_definitions "")
  # The static runtime loads the driver at its first call, so programs start without one.
  get_target_property(cudart CUDA::cudart_static IMPORTED_LOCATION)
  set(runtime_libraries "${cudart}" ${CMAKE_DL_LIBS} pthread rt)
  set(compile "${CUDAToolkit_NVCC_EXECUTABLE}" -ccbin "${CMAKE_CXX_COMPILER}" -Xcompiler -fPIC
      --expt-relaxed-constexpr)
  set(targets -arch=all-major)
elseif(runtime STREQUAL "hip")
  set(rocm HINTS ENV ROCM_PATH /opt/rocm PATH_SUFFIXES bin include lib REQUIRED)
  find_program(HMM_P2P_HIPCC hipcc ${rocm})
  find_path(HMM_P2P_HIP_INCLUDE hip/hip_runtime_api.h ${rocm})
  find_library(HMM_P2P_HIP_LIBRARY amdhip64 ${rocm})
  find_library(HMM_P2P_HSA_LIBRARY hsa-runtime64 ${rocm})
  set(vendor_source amd.cpp)
  set(runtime_includes "${HMM_P2P_HIP_INCLUDE}")
  set(runtime_definitions HMM_P2P_HIP __HIP_PLATFORM_AMD__)
  set(runtime_libraries "${HMM_P2P_HIP_LIBRARY}" "${HMM_P2P_HSA_LIBRARY}")
  set(compile "${HMM_P2P_HIPCC}" -x hip -fPIC -DHMM_P2P_HIP)
  set(targets --offload-arch=gfx908 --offload-arch=gfx90a)
  foreach(newer gfx942 gfx950)
    can_compile(known ${compile} --offload-arch=${newer})
    if(known)
      list(APPEND targets --offload-arch=${newer})
    endif()
  endforeach()
elseif(runtime STREQUAL "none")
  return()
else()
  message(FATAL_ERROR "HMM_P2P_GPU_RUNTIME must be auto, cuda, hip or none, not '${runtime}'")
endif()
if(HMM_P2P_GPU_FLAGS)
  separate_arguments(targets UNIX_COMMAND "${HMM_P2P_GPU_FLAGS}")
endif()
message(STATUS "GPU targets: ${targets}")

add_custom_command(OUTPUT kernels.o
  COMMAND ${compile} ${targets} -std=c++20 -O2 "-I${CMAKE_CURRENT_SOURCE_DIR}/../include"
          -MD -MF kernels.d -c "${CMAKE_CURRENT_SOURCE_DIR}/kernels.cu"
          -o "${CMAKE_CURRENT_BINARY_DIR}/kernels.o"
  DEPENDS kernels.cu
  DEPFILE "${CMAKE_CURRENT_BINARY_DIR}/kernels.d"
  VERBATIM)
add_custom_target(hmm_p2p_kernels DEPENDS "${CMAKE_CURRENT_BINARY_DIR}/kernels.o")

# For code of this project that calls the runtime itself.
add_library(hmm_p2p_gpu_runtime INTERFACE)
target_include_directories(hmm_p2p_gpu_runtime INTERFACE "${CMAKE_CURRENT_SOURCE_DIR}")
target_include_directories(hmm_p2p_gpu_runtime SYSTEM INTERFACE ${runtime_includes})
target_compile_definitions(hmm_p2p_gpu_runtime INTERFACE ${runtime_definitions})

target_sources(hmm_p2p PRIVATE backend.cpp runtime.cpp ${vendor_source}
               "${CMAKE_CURRENT_BINARY_DIR}/kernels.o")
add_dependencies(hmm_p2p hmm_p2p_kernels)
target_include_directories(hmm_p2p SYSTEM PRIVATE ${runtime_includes})
target_compile_definitions(hmm_p2p PRIVATE HMM_P2P_CUDA_BACKEND ${runtime_definitions})
target_link_libraries(hmm_p2p PRIVATE ${runtime_libraries})

if(HMM_P2P_TESTS)
  add_executable(hmm-p2p-gpu-tests tests/gpu_test.cpp)
  if(runtime STREQUAL "cuda")
    target_sources(hmm-p2p-gpu-tests PRIVATE tests/context_test.cpp)
  endif()
  target_link_libraries(hmm-p2p-gpu-tests PRIVATE hmm_p2p hmm_p2p_gpu_runtime GTest::gtest_main)
  # The other tests there need a GPU.
  add_test(NAME gpu-runtime COMMAND hmm-p2p-gpu-tests --gtest_filter=Survey.*)
endif()
