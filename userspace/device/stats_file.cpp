// SPDX-License-Identifier: GPL-2.0
#include "device/stats_file.hpp"

#include <fcntl.h>

namespace pci_model {
namespace {

constexpr unsigned kFormatVersion = 1;

}  // namespace

StatsFile::StatsFile(std::string path)
    : path_(std::move(path)),
      file_(::open(path_.c_str(), O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)) {
  if (!file_) throw_errno("cannot write " + path_);
}

void StatsFile::write(const NamedCounters& counters) const {
  std::string json = "{\n  \"version\": " + std::to_string(kFormatVersion) + ",\n  \"counters\": {";
  for (unsigned i = 0; i < counters.size(); ++i) {
    json += i == 0 ? "\n    \"" : ",\n    \"";
    json += counters[i].first;
    json += "\": " + std::to_string(counters[i].second);
  }
  json += "\n  }\n}\n";
  if (::write(file_.get(), json.data(), json.size()) != std::ssize(json)) {
    throw_errno("cannot write " + path_);
  }
}

}  // namespace pci_model
