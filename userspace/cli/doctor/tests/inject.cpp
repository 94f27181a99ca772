// SPDX-License-Identifier: GPL-2.0
// Tells mlx5-model, from inside the guest, how to mistreat peer traffic.
#include <model_registers.hpp>

#include <cstdio>

int main(int argc, char** argv) {
  std::uint64_t faults = mlx5_model::kInjectNothing;
  bool understood = argc >= 2;
  for (int i = 2; i < argc; ++i) {
    const std::string_view name = argv[i];
    if (name == "drop-peer-writes") {
      faults |= mlx5_model::kDropPeerWrites;
    } else if (name == "fail-peer-reads") {
      faults |= mlx5_model::kFailPeerReads;
    } else {
      understood = false;
    }
  }
  if (!understood) {
    std::fputs("usage: mlx5-model-inject DEVICE [drop-peer-writes] [fail-peer-reads]\n", stderr);
    return 2;
  }
  const auto registers = mlx5_model::ModelRegisters::open(argv[1]);
  if (!registers) {
    std::fprintf(stderr, "%s is not mlx5-model, or this is not root\n", argv[1]);
    return 1;
  }
  registers->inject(faults);
  return 0;
}
