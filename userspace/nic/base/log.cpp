// SPDX-License-Identifier: GPL-2.0
#include "base/log.hpp"

#include <cstdarg>
#include <cstdio>

namespace mlx5_model {
namespace {

constexpr unsigned kMaxWarnings = 32;

LogLevel log_level = LogLevel::warnings;
unsigned warnings = 0;

[[gnu::format(printf, 1, 0)]] void print(const char* format, std::va_list arguments) {
  std::fputs("mlx5-model: ", stderr);
  std::vfprintf(stderr, format, arguments);
  std::fputc('\n', stderr);
}

}  // namespace

void set_log_level(LogLevel level) { log_level = level; }

void warn(const char* format, ...) {
  if (log_level == LogLevel::silent || warnings == kMaxWarnings) return;
  std::va_list arguments;
  va_start(arguments, format);
  print(format, arguments);
  va_end(arguments);
  if (log_level == LogLevel::warnings && ++warnings == kMaxWarnings) {
    std::fputs("mlx5-model: further warnings are shown only with --verbose\n", stderr);
  }
}

void trace(const char* format, ...) {
  if (log_level != LogLevel::verbose) return;
  std::va_list arguments;
  va_start(arguments, format);
  print(format, arguments);
  va_end(arguments);
}

}  // namespace mlx5_model
