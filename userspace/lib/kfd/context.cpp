// SPDX-License-Identifier: GPL-2.0
#include "context.hpp"

#include "../src/memory_map.hpp"

#include <fcntl.h>
#include <pthread.h>
#include <sys/stat.h>
#include <unistd.h>

#include <cstdlib>
#include <cstring>
#include <sstream>

namespace hmm_p2p::kfd {
namespace {

struct context_list {
  std::mutex mutex;
  std::map<std::uint32_t, context*> by_gpu;
};

context_list& contexts_of_this_process() {
  static context_list* list = [] {
    ::pthread_atfork(nullptr, nullptr, [] { list = new context_list; });
    return new context_list;
  }();
  return *list;
}

}  // namespace

context& context::of(const node& where) {
  context_list& list = contexts_of_this_process();
  const std::scoped_lock lock(list.mutex);
  context*& known = list.by_gpu[where.id];
  if (known == nullptr) known = new context(where);
  if (!known->retry_faults_) known->choose_fault_mode();
  return *known;
}

bool context::wants_retry_faults() {
  const char* setting = std::getenv("HMM_P2P_KFD_XNACK");
  const std::string value = setting == nullptr || *setting == '\0' ? "0" : setting;
  if (value != "0" && value != "1") {
    throw error(EINVAL, "HMM_P2P_KFD_XNACK is '" + value + "', not 0 or 1");
  }
  return value == "1";
}

// The binding comes last: if a later step failed, a second attempt could not make it again.
context::context(node where)
    : device_(std::move(where)),
      owner_(::getpid()),
      kfd_("/dev/kfd", O_RDWR),
      render_(device_.render_path, O_RDWR) {
  kfd_ioctl_create_event_args event{};
  event.event_type = KFD_IOC_EVENT_MEMORY;
  fault_event_ = call(AMDKFD_IOC_CREATE_EVENT, event, "watch for faults of").event_id;

  kfd_ioctl_acquire_vm_args binding{static_cast<std::uint32_t>(render_.get()), device_.id};
  const int code = try_ioctl(kfd_, AMDKFD_IOC_ACQUIRE_VM, &binding);
  if (code == EBUSY) {
    throw error(code, "another runtime in this process, such as ROCm, has " + device_.info.name +
                          ": use a build with the HIP back end");
  }
  if (code != 0) throw_errno("share the address space with " + device_.info.name, code);
}

// The driver's default depends on the GPU and on `amdgpu.noretry`.
void context::choose_fault_mode() {
  const bool wanted = wants_retry_faults();
  if (device_.info.has(gpu_capability::system_memory)) {
    kfd_ioctl_set_xnack_mode_args mode{-1};
    if ((call(AMDKFD_IOC_SET_XNACK_MODE, mode, "query").xnack_enabled != 0) != wanted) {
      mode.xnack_enabled = wanted ? 1 : 0;
      const int code = try_ioctl(kfd_, AMDKFD_IOC_SET_XNACK_MODE, &mode);
      if (code == EPERM) {
        throw error(ENOTSUP, device_.info.name + " lacks retry faults: unset HMM_P2P_KFD_XNACK");
      }
      if (code != 0) throw_errno("choose the fault mode of " + device_.info.name, code);
    }
  }
  retry_faults_ = wanted;
}

void context::set_attributes(const_byte_span bytes,
                             std::initializer_list<kfd_ioctl_svm_attribute> attributes,
                             const char* action) const {
  const const_byte_span pages = enclosing_pages(bytes);
  kfd_ioctl_svm_args header{};
  header.start_addr = address_of(pages);
  header.size = pages.size();
  header.op = KFD_IOCTL_SVM_OP_SET_ATTR;
  header.nattr = attributes.size();

  // The attributes follow the header, and the command's size field covers them.
  const std::size_t extra = attributes.size() * sizeof(kfd_ioctl_svm_attribute);
  std::vector<std::byte> request(sizeof(header) + extra);
  std::memcpy(request.data(), &header, sizeof(header));
  std::memcpy(request.data() + sizeof(header), attributes.begin(), extra);
  const int code = try_ioctl(kfd_, AMDKFD_IOC_SVM + (extra << _IOC_SIZESHIFT), request.data());
  if (code != 0) throw_errno(action + (" " + device_.info.name), code);
}

void context::require_no_fault() const {
  kfd_event_data event{};
  event.event_id = fault_event_;
  kfd_ioctl_wait_events_args wait{};
  wait.events_ptr = reinterpret_cast<std::uintptr_t>(&event);
  wait.num_events = 1;
  if (call(AMDKFD_IOC_WAIT_EVENTS, wait, "look for faults of").wait_result !=
      KFD_IOC_WAIT_RESULT_COMPLETE) {
    return;
  }
  std::ostringstream message;
  message << device_.info.name << " faulted at 0x" << std::hex << event.memory_exception_data.va
          << ", and does no more work for this process";
  throw error(EFAULT, message.str());
}

std::uint64_t context::driver_count(const char* name) const {
  const std::string path = "/sys/class/kfd/kfd/proc/" + std::to_string(owner_) + "/counters_" +
                           std::to_string(device_.id) + "/" + name;
  if (const auto count = number_in(path)) return *count;
  throw error(EIO, "cannot read " + path);
}

void context::evict(const_byte_span bytes) {
  const bool counts = device_.info.has(gpu_capability::migration_counters);
  const std::scoped_lock lock(eviction_mutex_);
  const std::uint64_t before = counts ? driver_count("page_out") : 0;
  set_attributes(bytes, {{KFD_IOCTL_SVM_ATTR_PREFETCH_LOC, KFD_IOCTL_SVM_LOCATION_SYSMEM}},
                 "evict from");
  if (counts) evicted_ += driver_count("page_out") - before;
}

migration_counters context::counters() const {
  const std::scoped_lock lock(eviction_mutex_);
  return {driver_count("page_in"), driver_count("page_out") - evicted_, evicted_,
          driver_count("faults")};
}

bool can_find_counters() {
  constexpr ino_t initial_pid_namespace = 0xeffffffc;
  struct stat found{};
  return ::stat("/proc/self/ns/pid", &found) != 0 || found.st_ino == initial_pid_namespace;
}

}  // namespace hmm_p2p::kfd
