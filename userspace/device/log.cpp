// SPDX-License-Identifier: GPL-2.0
#include "device/log.hpp"

#include <cstdarg>
#include <cstdio>

namespace pci_model {
namespace {

constexpr unsigned kMaxWarnings = 32;

const char* log_name = "model";
LogLevel log_level = LogLevel::warnings;
unsigned warnings = 0;

[[gnu::format(printf, 1, 0)]] void print(const char* format, std::va_list arguments) {
  std::fprintf(stderr, "%s: ", log_name);
  std::vfprintf(stderr, format, arguments);
  std::fputc('\n', stderr);
}

}  // namespace

void set_log_name(const char* program) { log_name = program; }

void set_log_level(LogLevel level) { log_level = level; }

void warn(const char* format, ...) {
  if (log_level == LogLevel::silent || warnings == kMaxWarnings) return;
  std::va_list arguments;
  va_start(arguments, format);
  print(format, arguments);
  va_end(arguments);
  if (log_level == LogLevel::warnings && ++warnings == kMaxWarnings) {
    std::fprintf(stderr, "%s: further warnings are shown only with --verbose\n", log_name);
  }
}

void trace(const char* format, ...) {
  if (log_level != LogLevel::verbose) return;
  std::va_list arguments;
  va_start(arguments, format);
  print(format, arguments);
  va_end(arguments);
}

}  // namespace pci_model
