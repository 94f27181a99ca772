// SPDX-License-Identifier: GPL-2.0
#include "status/survey.hpp"

#include <hmm_p2p/error.hpp>

#include "status/netlink.hpp"
#include "support/files.hpp"
#include "support/text.hpp"

#include <rdma/rdma_netlink.h>

#include <algorithm>
#include <csignal>
#include <filesystem>

namespace hmm_p2p::status {
namespace {

constexpr const char* nic_directory = "/sys/class/infiniband/";

std::string proc_file(pid_t task, const char* name) {
  return read_file_or_nothing("/proc/" + std::to_string(task) + "/" + name);
}

bool is_present(const std::string& path) {
  std::error_code ignored;
  return std::filesystem::exists(path, ignored);
}

bool is_driven_by_mlx5(const std::string& nic) {
  std::error_code ignored;
  const auto driver =
      std::filesystem::read_symlink(nic_directory + nic + "/device/driver", ignored);
  return driver.filename().string().starts_with("mlx5_");
}

/// Each is a name and then a value. Only those whose value is text are kept.
std::map<std::string, std::string> driver_attributes(const attributes& entry) {
  std::map<std::string, std::string> found;
  std::optional<std::string> name;
  const attributes table = entry.nested(RDMA_NLDEV_ATTR_DRIVER);
  for (const nlattr* next : table.all()) {
    const int type = nla_type(next);
    if (type == RDMA_NLDEV_ATTR_PAD || type == RDMA_NLDEV_ATTR_DRIVER_PRINT_TYPE) continue;
    if (!name) {
      name = attributes::text_of(next);
      continue;
    }
    if (type == RDMA_NLDEV_ATTR_DRIVER_STRING) found[*name] = attributes::text_of(next);
    name.reset();
  }
  return found;
}

class nic_survey {
 public:
  nic_survey(rdma_netlink& kernel, std::uint32_t index, std::string name)
      : kernel_(kernel), index_(index), name_(std::move(name)) {}

  void add_to(std::vector<region>& all) {
    read_regions();
    // A dump resumes by position, so it skips an entry if an earlier one goes meanwhile.
    for (int attempt = 0; attempt < 3 && std::ranges::any_of(regions_, lacks_counts); ++attempt) {
      read_counts();
    }
    std::erase_if(regions_, lacks_counts);
    for (auto& [number, found] : regions_) all.push_back(std::move(found));
  }

 private:
  static bool lacks_counts(const std::pair<const std::uint64_t, region>& entry) {
    return !entry.second.odp.empty() && entry.second.counts.empty();
  }

  void for_each(int command, int table, rdma_netlink::arguments given,
                const std::function<void(const attributes&)>& take) {
    given[RDMA_NLDEV_ATTR_DEV_INDEX] = index_;
    kernel_.dump(command, given, [&](const attributes& message) {
      for (const attributes& entry : message.entries(table)) take(entry);
    });
  }

  void read_regions() {
    const bool on_mlx5 = is_driven_by_mlx5(name_);
    std::multimap<std::uint64_t, region*> ownerless_by_domain;
    for_each(RDMA_NLDEV_CMD_RES_MR_GET, RDMA_NLDEV_ATTR_RES_MR, {}, [&](const attributes& entry) {
      const auto number = entry.number(RDMA_NLDEV_ATTR_RES_MRN);
      if (!number || entry.has(RDMA_NLDEV_ATTR_RES_KERN_NAME)) return;
      auto driver = driver_attributes(entry);
      region& found = regions_[*number];
      found.nic = name_;
      found.on_mlx5 = on_mlx5;
      found.number = *number;
      found.pid = entry.number(RDMA_NLDEV_ATTR_RES_PID);
      found.length = entry.number(RDMA_NLDEV_ATTR_RES_MRLEN).value_or(0);
      found.memory = driver["memory"];
      found.odp = driver["odp"];
      found.p2p = driver["p2p"];
      const auto domain = entry.number(RDMA_NLDEV_ATTR_RES_PDN);
      if (!found.pid && domain) ownerless_by_domain.emplace(*domain, &found);
    });
    if (!ownerless_by_domain.empty()) borrow_owners(ownerless_by_domain);
  }

  /// The kernel names the thread that registered a region, and nobody once that has ended.
  void borrow_owners(const std::multimap<std::uint64_t, region*>& by_domain) {
    for_each(RDMA_NLDEV_CMD_RES_PD_GET, RDMA_NLDEV_ATTR_RES_PD, {}, [&](const attributes& entry) {
      const auto domain = entry.number(RDMA_NLDEV_ATTR_RES_PDN);
      if (!domain) return;
      for (auto [next, end] = by_domain.equal_range(*domain); next != end; ++next) {
        next->second->pid = entry.number(RDMA_NLDEV_ATTR_RES_PID);
      }
    });
  }

  void read_counts() {
    for_each(RDMA_NLDEV_CMD_STAT_GET, RDMA_NLDEV_ATTR_RES_MR,
             {{RDMA_NLDEV_ATTR_STAT_RES, RDMA_NLDEV_ATTR_RES_MR}}, [&](const attributes& entry) {
               const auto number = entry.number(RDMA_NLDEV_ATTR_RES_MRN);
               const auto found = number ? regions_.find(*number) : regions_.end();
               if (found != regions_.end()) found->second.counts = counts_in(entry);
             });
  }

  static counters counts_in(const attributes& entry) {
    counters counts;
    for (const attributes& counter : entry.entries(RDMA_NLDEV_ATTR_STAT_HWCOUNTERS)) {
      counts[counter.text(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_NAME)] =
          counter.number(RDMA_NLDEV_ATTR_STAT_HWCOUNTER_ENTRY_VALUE).value_or(0);
    }
    return counts;
  }

  rdma_netlink& kernel_;
  std::uint32_t index_;
  std::string name_;
  std::map<std::uint64_t, region> regions_;
};

void name_processes(std::vector<region>& regions) {
  std::map<pid_t, std::pair<pid_t, std::string>> by_thread;
  for (region& found : regions) {
    if (!found.pid) continue;
    const auto [entry, is_new] = by_thread.try_emplace(*found.pid);
    auto& [process, name] = entry->second;
    if (is_new) {
      process = process_of(*found.pid);
      name = proc_file(process, "comm");
      if (name.ends_with('\n')) name.pop_back();
    }
    found.pid = process;
    found.process = name;
  }
}

}  // namespace

std::vector<region> survey_regions() {
  // Opening the socket would have the kernel load ib_core.
  if (!is_present(nic_directory)) return {};
  rdma_netlink kernel;
  std::map<std::string, std::uint32_t> nics;
  kernel.dump(RDMA_NLDEV_CMD_GET, {}, [&](const attributes& nic) {
    nics[nic.text(RDMA_NLDEV_ATTR_DEV_NAME)] = nic.number(RDMA_NLDEV_ATTR_DEV_INDEX).value_or(0);
  });

  std::vector<region> regions;
  for (const auto& [name, index] : nics) {
    try {
      nic_survey(kernel, index, name).add_to(regions);
    } catch (const error& failure) {
      const bool has_gone = failure.code() == EINVAL && !is_present(nic_directory + name);
      if (!has_gone) throw;
    }
  }
  name_processes(regions);
  std::ranges::stable_sort(regions, {}, &region::pid);
  return regions;
}

pid_t process_of(pid_t thread) {
  const std::uint64_t process = leading_number(field_of(proc_file(thread, "status"), "Tgid"));
  return process == 0 ? thread : static_cast<pid_t>(process);
}

bool is_running(pid_t process) {
  if (::kill(process, 0) != 0 && errno == ESRCH) return false;
  const std::string fields = proc_file(process, "status");
  return !field_of(fields, "State").starts_with('Z') || field_of(fields, "Threads") != "1";
}

}  // namespace hmm_p2p::status
