// SPDX-License-Identifier: GPL-2.0
#include "run/preload/session.hpp"

#include "run/signals_blocked.hpp"

#include <hmm_p2p/error.hpp>

#include <pthread.h>
#include <unistd.h>

#include <algorithm>
#include <cstdlib>
#include <system_error>

namespace hmm_p2p::run {
namespace {

using namespace std::chrono_literals;

constexpr const char* unreliable =
    "it serves an unreliable queue pair, which drops a message that meets a page fault";
constexpr const char* self_driven =
    "the program drives the NIC's queues by itself, and they may not survive a page fault (UCX has "
    "UCX_REG_NONBLOCK_MEM_TYPES=host)";

/// The process that still owes the user its counts. A child of vfork() shares this with its parent.
std::atomic<pid_t> owes_a_report = 0;

}  // namespace

session& session::current() {
  static session* instance = [] {
    ::pthread_atfork(nullptr, nullptr, [] { instance = new session; });
    std::atexit([] { current().finish(); });
    return new session;
  }();
  return *instance;
}

void session::abandon() noexcept {
  constexpr std::string_view message =
      "hmm-p2p run: the program ended with _exit(), so there are no counts, and RAM may have been "
      "measured\n";
  if (owes_a_report != ::getpid()) return;
  std::ignore = ::write(STDERR_FILENO, message.data(), message.size());
}

unsigned session::amend(unsigned access) const {
  return settings_.odp_p2p && (access & IBV_ACCESS_ON_DEMAND) != 0 ? access | access_odp_p2p
                                                                   : access;
}

ibv_mr* session::register_region(const registration& asked, const registrar& real) noexcept {
  if (settings_.dmabuf && !asked.is_implicit()) {
    if (ibv_mr* region = register_stand_in(asked)) return region;
  }
  ibv_mr* region = nullptr;
  if (settings_.all_odp && !asked.is_on_demand()) region = register_converted(asked, real);
  const bool on_demand = region != nullptr || asked.is_on_demand();
  if (region == nullptr) region = real(amend(asked.access));
  if (region != nullptr) attempt([&] { adopt(region, asked, on_demand); });
  return region;
}

ibv_mr* session::register_stand_in(const registration& asked) noexcept {
  ibv_mr* region = nullptr;
  attempt([&] {
    const std::scoped_lock lock(mutex_);
    try {
      region = on_gpu_.register_stand_in(asked);
    } catch (const error& problem) {
      user_.tell(cause::no_dmabuf, asked.bytes,
                 std::string("stays in RAM, so RAM is measured: ") + problem.what());
      return;
    }
    stand_ins_.insert(region);
    expect_report();
    if ((asked.access & IBV_ACCESS_REMOTE_WRITE) == 0) return;
    user_.tell(cause::stand_in,
               "peers write to VRAM in place of the program's buffer, so a program that waits for "
               "data in that buffer cannot finish");
  });
  return region;
}

ibv_mr* session::register_converted(const registration& asked, const registrar& real) noexcept {
  ibv_mr* region = nullptr;
  attempt([&] {
    std::optional<std::string> obstacle = asked.why_it_needs_pinning();
    {
      const std::scoped_lock lock(mutex_);
      if (held_domains_.contains(asked.domain)) obstacle = unreliable;
      if (drives_queues_) obstacle = self_driven;
    }
    if (!obstacle) {
      region = real(amend(asked.access | IBV_ACCESS_ON_DEMAND));
      if (region != nullptr) return;
      obstacle =
          "it cannot be registered on demand (" + std::generic_category().message(errno) + ")";
    }
    const std::scoped_lock lock(mutex_);
    user_.tell(cause::stays_pinned, asked.bytes, "stays pinned: " + *obstacle);
  });
  return region;
}

void session::adopt(const ibv_mr* region, const registration& asked, bool on_demand) {
  const std::scoped_lock lock(mutex_);
  expect_report();
  if (!on_demand) {
    ++pinned_seen_;
    return;
  }
  odp_seen_ = true;
  odp_entry& entry = *odp_regions_.insert_or_assign(region, odp_region{asked}).first;
  if (settings_.odp_p2p) asked_.add(region);
  const bool held = held_domains_.contains(region->pd);
  if (!settings_.as_is && asked.is_implicit()) {
    user_.tell(cause::implicit,
               "an implicit region has no range to move, so RAM is measured unless the program "
               "puts its own buffers on the GPU");
  } else if (moves_odp_regions()) {
    offer_to_gpu(region, asked, !held);
    expect_report();
  }
  if (held) hold(entry, unreliable);
}

void session::offer_to_gpu(const ibv_mr* region, const registration& asked, bool moves) {
  if (whole_pages(asked.bytes).empty()) {
    user_.tell(cause::under_a_page, asked.bytes, "holds no whole page, so it stays in RAM");
    return;
  }
  on_gpu_.adopt(region, asked.bytes, moves);
  const std::optional<odp_state> state = odp_state_of(*region);
  if (settings_.odp_p2p || (state && state->p2p)) return;
  user_.tell(cause::not_opted_in, asked.bytes,
             std::string("moves back to RAM as the NIC uses it, so RAM is measured: ") +
                 (state ? "the odp_p2p switch is off, and --odp-p2p asks for the direct path"
                        : "this kernel or NIC has no direct path"));
}

int session::reregister(ibv_mr* region, bool translation, std::optional<unsigned> access,
                        const std::function<int(unsigned)>& real) noexcept {
  std::optional<registration> before;
  bool had_asked = false;
  attempt([&] {
    const std::scoped_lock lock(mutex_);
    if (const auto found = odp_regions_.find(region); found != odp_regions_.end()) {
      before = found->second.asked;
    }
    had_asked = asked_.withdraw(region);
  });
  // Without a flag that was added, the call would be a request to take it away.
  unsigned flags = access.value_or(before ? before->access : 0);
  const unsigned programs_flags = flags;
  if (before && settings_.all_odp) flags |= IBV_ACCESS_ON_DEMAND;
  const int status = real(amend(flags));
  const int code = errno;
  attempt([&] {
    if (status != 0 && had_asked) asked_.add(region);
    if (status != 0 || settings_.dmabuf) return;
    forget(region);
    const byte_span bytes{static_cast<std::byte*>(region->addr), region->length};
    const std::uint64_t iova = before && !translation ? before->iova : address_of(bytes);
    adopt(region, {region->pd, bytes, iova, programs_flags}, (flags & IBV_ACCESS_ON_DEMAND) != 0);
  });
  errno = code;
  return status;
}

buffer session::forget(const ibv_mr* region) {
  const std::scoped_lock lock(mutex_);
  odp_regions_.erase(region);
  stand_ins_.erase(region);
  buffer vram = on_gpu_.forget(region);
  asked_.retire(region);
  return vram;
}

void session::forget_all_of(const ibv_context* context) {
  std::vector<const ibv_mr*> left;
  {
    const std::scoped_lock lock(mutex_);
    const auto note = [&](const ibv_mr* region) {
      if (region->context == context) left.push_back(region);
    };
    for (const auto& [region, entry] : odp_regions_) note(region);
    std::ranges::for_each(stand_ins_, note);
  }
  for (const ibv_mr* region : left) forget(region);
}

void session::connected(const ibv_qp& qp) {
  const std::scoped_lock lock(mutex_);
  connected_ = true;
  expect_report();
  on_gpu_.connected(qp.pd);
  // Whoever asks for a report sees that it is missing, and may be timing the program. MPI has a
  // datagram queue pair long before it has a buffer.
  if (!settings_.report_path.empty() || qp.qp_type == IBV_QPT_UD ||
      std::exchange(watching_, true)) {
    return;
  }
  const signals_blocked inherited;
  std::thread(&session::watch, this).detach();
}

void session::hold_targets_of(const ibv_qp& qp, const ibv_recv_wr* requests) {
  const std::scoped_lock lock(mutex_);
  for (; requests != nullptr; requests = requests->next) {
    for (const ibv_sge& target : std::span(requests->sg_list, std::max(requests->num_sge, 0))) {
      const auto found = std::ranges::find_if(odp_regions_, [&](const odp_entry& each) {
        return each.first->lkey == target.lkey && each.first->context == qp.context;
      });
      if (found != odp_regions_.end()) hold(*found, unreliable);
    }
  }
}

void session::hold_domain(const ibv_pd* domain) {
  const std::scoped_lock lock(mutex_);
  held_domains_.insert(domain);
  for (odp_entry& entry : odp_regions_) {
    if (entry.first->pd == domain) hold(entry, unreliable);
  }
}

void session::stop_converting() {
  const std::scoped_lock lock(mutex_);
  if (!settings_.all_odp || std::exchange(drives_queues_, true)) return;
  for (odp_entry& entry : odp_regions_) {
    if (!entry.second.asked.is_on_demand()) hold(entry, self_driven);
  }
}

// The NIC gets back what it had without `run`: all of a pinned region, and the pages of an ODP
// region that have memory.
void session::hold(odp_entry& entry, const char* why) {
  const registration& asked = entry.second.asked;
  const bool converted = !asked.is_on_demand();
  if (std::exchange(entry.second.held, true) || asked.is_implicit() ||
      (!converted && !moves_odp_regions())) {
    return;
  }
  user_.tell(cause::drops_messages, asked.bytes,
             std::string(settings_.as_is ? "is mapped in the NIC now, though not pinned: "
                                         : "stays in RAM, so RAM is measured: ") +
                 why);
  try {
    on_gpu_.hold_in_ram(entry.first);
    map_in_nic(*entry.first, asked, converted);
  } catch (const error& problem) {
    user_.tell(cause::failure, asked.bytes, std::string("may lose messages: ") + problem.what());
  }
}

bool session::holds(const_byte_span bytes) {
  const std::scoped_lock lock(mutex_);
  return on_gpu_.holds(bytes);
}

void session::read(byte_span host, const_byte_span from) { on_gpu_.read(host, from); }

void session::expect_report() {
  if (!finished_) owes_a_report = ::getpid();
  // Handlers run last first, so this one comes before any that the GPU's runtime has just added.
  if (on_gpu_.has_gpu() && !std::exchange(finishes_before_gpu_, true)) {
    std::atexit([] { current().finish(); });
  }
}

// A program that runs until it is killed never prints its counts. The watch has an end, because a
// process whose main thread has left lives as long as its last thread.
void session::watch() noexcept {
  constexpr int seconds = 10;
  constexpr int seconds_for_a_region = 5;
  attempt([&] {
    for (int elapsed = 1; elapsed <= seconds; ++elapsed) {
      std::this_thread::sleep_for(1s);
      const std::scoped_lock lock(mutex_);
      if (finished_) return;
      on_gpu_.look_for_ram();
      if (elapsed == seconds_for_a_region) tell_if_no_region();
    }
  });
}

void session::tell_if_no_region() {
  if (on_gpu_.has_had_a_region() || (settings_.as_is && odp_seen_)) return;
  const std::string outcome =
      std::string(finished_ ? "" : "so far, ") +
      (settings_.as_is ? "nothing has asked for the direct path: "
                       : "nothing has moved to the GPU, so RAM is measured: ");
  if (pinned_seen_ != 0 || odp_seen_) {
    if (settings_.dmabuf) return;
    const char* lacking = settings_.as_is ? "ODP region" : "explicit ODP region with a whole page";
    const bool could_convert = pinned_seen_ != 0 && !settings_.all_odp;
    user_.tell(
        cause::no_region,
        outcome + "the program has registered no " + lacking +
            (could_convert ? " (perftest needs --odp; --all-odp converts pinned ones)" : ""));
  } else if (connected_) {
    user_.tell(cause::no_region,
               outcome +
                   "a queue pair has connected, but run has seen no region. It does not see "
                   "dma-bufs, keys made through DEVX, or verbs looked up in libibverbs itself");
  }
}

void session::publish(const std::string& text, const std::string& json) const {
  if (settings_.report_path.empty()) {
    warn(text);
  } else {
    const std::string line = json + '\n';
    append_to_file(settings_.report_path, std::as_bytes(std::span(line)));
  }
}

void session::finish() noexcept {
  attempt([&] {
    // A signal handler may call exit() while its own thread has the lock.
    const std::unique_lock lock(mutex_, 10s);
    if (!lock)
      throw error(EDEADLK, "the program exited inside a verbs call, so there are no counts");
    if (std::exchange(finished_, true)) return;
    owes_a_report = 0;
    tell_if_no_region();
    if (settings_.as_is) {
      const asked_report report = asked_.finish();
      const bool is_news = odp_seen_ || (pinned_seen_ != 0 && !settings_.report_path.empty());
      if (is_news) publish(report.to_text(), report.to_json());
    } else if (std::optional<gpu_report> report = on_gpu_.finish()) {
      report->regions_pinned = pinned_seen_;
      publish(report->to_text(), report->to_json());
    }
  });
}

}  // namespace hmm_p2p::run
