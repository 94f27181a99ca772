// SPDX-License-Identifier: GPL-2.0
// The CUDA back end leaves a thread's context as it found it, as NVIDIA's driver reports that.
#include "runtime.hpp"

#include <cuda.h>
#include <dlfcn.h>
#include <gtest/gtest.h>

#include <thread>

namespace hmm_p2p {
namespace {

template <typename... Arguments>
void call_driver(const char* name, Arguments... arguments) {
  void* function = ::dlsym(::dlopen("libcuda.so.1", RTLD_NOW), name);
  ASSERT_NE(function, nullptr) << name;
  ASSERT_EQ(reinterpret_cast<CUresult (*)(Arguments...)>(function)(arguments...), CUDA_SUCCESS);
}

CUcontext current_context() {
  CUcontext current = nullptr;
  call_driver("cuCtxGetCurrent", &current);
  return current;
}

// With several GPUs, the context that such a thread got would be a new one on device 0.
TEST(Context, AThreadWithoutOneGetsNone) {
  const auto device = open_gpu("cuda0");
  buffer memory = device->allocate_host(4096);
  std::jthread([&] {
    device->fill(memory.bytes(), 1);
    EXPECT_EQ(current_context(), nullptr);
  }).join();
  std::jthread([&] {
    memory = {};
    EXPECT_EQ(current_context(), nullptr);
  }).join();
}

TEST(Context, TheApplicationsOwnStaysCurrent) {
  const auto device = open_gpu("cuda0");
  CUcontext own = nullptr;
  call_driver("cuCtxCreate_v2", &own, 0U, CUdevice{0});
  device->fill(device->allocate_host(4096).bytes(), 1);
  EXPECT_EQ(current_context(), own);
  call_driver("cuCtxDestroy_v2", own);
}

}  // namespace
}  // namespace hmm_p2p
