// SPDX-License-Identifier: GPL-2.0
// A verbs job for the tests in guest/ to steer. It has one buffer, and one region that it uses.
// Each line of standard input is a step and its words, and is answered by one line of JSON.
#include <hmm_p2p/error.hpp>
#include <hmm_p2p/nic_model.hpp>
#include <hmm_p2p/pattern.hpp>
#include <hmm_p2p/receive_buffer.hpp>
#include <hmm_p2p/residency.hpp>

#include "support/loopback.hpp"
#include "support/system.hpp"

#include <fcntl.h>
#include <infiniband/mlx5dv.h>
#include <linux/userfaultfd.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <future>
#include <iomanip>
#include <iostream>
#include <iterator>
#include <map>
#include <sstream>
#include <thread>

namespace hmm_p2p::test {
namespace {

constexpr std::size_t buffer_size = std::size_t{1} << 20;

class job {
 public:
  job(const char* nic, const char* gpu_name) : adapter_(nic), gpu_(open_gpu(gpu_name)) {}

  std::string answer(const std::string& line) {
    std::istringstream input(line);
    std::string step;
    input >> step;
    words_ = {std::istream_iterator<std::string>(input), {}};
    reply_.str("");
    try {
      steps_.at(step)();
    } catch (const error& failure) {
      say("errno", failure.code());
      say("error", std::quoted(failure.what()));
    }
    return "{" + reply_.str() + "}";
  }

 private:
  [[nodiscard]] bool has(const char* word) const { return words_.contains(word); }

  void say(const char* key, const auto& value) {
    reply_ << (reply_.tellp() > 0 ? ", " : "") << std::quoted(key) << ": " << value;
  }

  [[nodiscard]] byte_span part() const {
    return has("half") ? memory_.bytes().last(buffer_size / 2) : memory_.bytes();
  }

  [[nodiscard]] unsigned access() const {
    return payload_access | (has("ask") ? access_odp_p2p : 0) |
           (has("hugetlb") ? IBV_ACCESS_HUGETLB : 0);
  }

  void register_buffer() {
    region_.reset();
    const protection_domain& pd = adapter_.pd;
    if (has("dmabuf")) {
      memory_ = gpu_->allocate(buffer_size, memory_kind::dmabuf);
      region_ = memory_region::dmabuf(pd, memory_, access());
    } else if (has("pinned")) {
      region_ = memory_region::pinned(pd, memory_.bytes(), access());
    } else if (has("implicit")) {
      region_ = memory_region::implicit(pd, access());
    } else if (has("tiny")) {
      region_ = memory_region::on_demand(pd, memory_.bytes().first(100), access());
    } else {
      region_ = memory_region::on_demand(pd, memory_.bytes(), access());
    }
  }

  void register_in_thread() {
    std::promise<void> registered;
    std::thread thread([this, &registered, stays = has("stay")] {
      register_buffer();
      registered.set_value();
      if (stays) ::pause();
    });
    registered.get_future().wait();
    has("stay") ? thread.detach() : thread.join();
  }

  /// The NIC fills the buffer with a new pattern, which the GPU then checks where it lies.
  void receive() {
    const buffer source = allocate_system(buffer_size, folio_size::small);
    fill_pattern(source.bytes(), ++seed_);
    const auto from = memory_region::pinned(adapter_.pd, source.bytes());
    if (!link_) link_.emplace(adapter_);
    link_->requester.post_write(from.local(source.bytes()),
                                region_.value().remote(memory_.bytes()));
    link_->sends.next(std::chrono::minutes(2));
    gpu_->flush_remote_writes();
    say("intact", gpu_->checksum(memory_.bytes(), in_place) == checksum(source.bytes()));
  }

  /// Write-protects the buffer, and lets each write through as it comes. It needs root.
  void track_writes() {
    file_descriptor tracker(static_cast<int>(::syscall(SYS_userfaultfd, O_CLOEXEC)));
    const uffdio_range range{address_of(memory_.bytes()), memory_.size()};
    uffdio_api api{UFFD_API, UFFD_FEATURE_PAGEFAULT_FLAG_WP, 0};
    uffdio_register registration{range, UFFDIO_REGISTER_MODE_WP, 0};
    uffdio_writeprotect protection{range, UFFDIO_WRITEPROTECT_MODE_WP};
    if (::ioctl(tracker.get(), UFFDIO_API, &api) != 0 ||
        ::ioctl(tracker.get(), UFFDIO_REGISTER, &registration) != 0 ||
        ::ioctl(tracker.get(), UFFDIO_WRITEPROTECT, &protection) != 0) {
      throw_errno("track writes with a userfaultfd");
    }
    std::thread([tracker = std::move(tracker)] {
      for (uffd_msg fault{}; ::read(tracker.get(), &fault, sizeof(fault)) > 0;) {
        uffdio_writeprotect release{{fault.arg.pagefault.address, page_size()}, 0};
        ::ioctl(tracker.get(), UFFDIO_WRITEPROTECT, &release);
      }
    }).detach();
  }

  void map_huge_page() {
    void* start = ::mmap(nullptr, huge_page_size, PROT_READ | PROT_WRITE,
                         MAP_PRIVATE | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);
    if (start == MAP_FAILED) throw_errno("map a huge page");
    memory_ = {{static_cast<std::byte*>(start), buffer_size},
               [](std::byte* at) { ::munmap(at, huge_page_size); }};
  }

  /// A new buffer, of which the steps that write use the first `buffer_size` bytes.
  void map_buffer() {
    std::size_t size = buffer_size;
    if (has("large")) size *= 24;
    if (has("pool")) size *= 2048;
    file_descriptor file;
    if (has("file")) {
      file = file_descriptor(::memfd_create("job", MFD_CLOEXEC));
      if (::ftruncate(file.get(), static_cast<off_t>(size)) != 0) throw_errno("size a file");
    }
    const int flags = (has("shared") ? MAP_SHARED : MAP_PRIVATE) | MAP_NORESERVE |
                      (has("file") ? 0 : MAP_ANONYMOUS);
    void* start = ::mmap(nullptr, size, PROT_READ | PROT_WRITE, flags, file.get(), 0);
    if (start == MAP_FAILED) throw_errno("map a buffer");
    memory_ = {{static_cast<std::byte*>(start), size},
               [size](std::byte* at) { ::munmap(at, size); }};
  }

  void protect_part() {
    const int readable = has("none") ? PROT_NONE : PROT_READ;
    protect(part(), has("write") ? PROT_READ | PROT_WRITE : readable);
  }

  /// All the receives share a page, which the CPU reads after each datagram.
  void exchange_datagrams() {
    constexpr std::size_t slot_size = 256;
    constexpr std::size_t slots = 8;
    const auto slot = [&](std::size_t at) {
      return memory_.bytes().subspan(at * slot_size, slot_size);
    };
    completion_queue sends(adapter_.nic);
    completion_queue receives(adapter_.nic);
    ud_queue_pair port(adapter_.pd, sends, receives);
    const address_handle self(adapter_.pd, port.local_endpoint());
    const buffer source = allocate_system(slot_size - ud_queue_pair::header_size);
    const auto from = memory_region::pinned(adapter_.pd, source.bytes());
    for (std::size_t at = 0; at < slots; ++at) port.post_receive(region_.value().local(slot(at)));
    bool intact = true;
    for (std::size_t at = 0; at < slots; ++at) {
      fill_pattern(source.bytes(), ++seed_);
      port.post_send(from.local(source.bytes()), self);
      sends.next(std::chrono::minutes(2));
      receives.next(std::chrono::seconds(30));
      intact = intact && std::ranges::equal(slot(at).last(source.size()), source.bytes());
    }
    say("intact", intact);
  }

  /// The first step towards making a queue through DEVX.
  void look_into_domain() {
    mlx5dv_pd inside{};
    mlx5dv_obj objects{};
    objects.pd = {adapter_.pd.get(), &inside};
    if (const int code = mlx5dv_init_obj(&objects, MLX5DV_OBJ_PD))
      throw_errno("look into a domain", code);
  }

  void tell_state() {
    say("capable", adapter_.nic.supports_odp_p2p());
    if (const auto state = region_.value().state()) {
      say("p2p", state->p2p);
      say("peer_pages", state->peer_pages);
      say("ram_pages", state->ram_pages);
      say("migrated_pages", state->migrated_pages);
    }
  }

  void tell_pagemap() {
    const residency pages = residency_of(memory_.bytes());
    say("gpu", pages.device);
    say("ram", pages.ram);
  }

  void tell_model_counts() {
    const nic_counters counts = nic_model::open(adapter_.nic.info().name).value().counters();
    say("to_peer", counts.payload_to_peer);
    say("to_ram", counts.payload_to_ram);
    say("faults", counts.page_faults);
  }

  const std::map<std::string, std::function<void()>> steps_{
      {"register", [this] { has("thread") ? register_in_thread() : register_buffer(); }},
      {"reregister",
       [this] {
         region_.value().reregister(access() | (has("pinned") ? 0 : IBV_ACCESS_ON_DEMAND));
       }},
      {"move-region", [this] { region_.value().reregister(memory_.bytes()); }},
      {"crowd",
       [this] {
         while (crowd_.size() < 300)
           crowd_.push_back(memory_region::on_demand(adapter_.pd, part()));
       }},
      {"pin", [this] { crowd_.push_back(memory_region::pinned(adapter_.pd, part())); }},
      {"abandon",
       [this] {
         ibv_close_device(adapter_.nic.get());
         std::exit(EXIT_SUCCESS);
       }},
      {"to-gpu", [this] { gpu_->fill(part(), 0, {.small_folios = true, .from_top = has("top")}); }},
      {"to-cpu", [this] { touch_with_cpu(part()); }},
      {"ready", [this] { ready_receive_buffer(*gpu_, region_.value(), part()); }},
      {"receive", [this] { receive(); }},
      {"fork", [this] { child_.emplace([] { return ::pause() == 0; }); }},
      {"reap", [this] { child_.reset(); }},
      {"track", [this] { track_writes(); }},
      {"huge-page", [this] { map_huge_page(); }},
      {"map", [this] { map_buffer(); }},
      {"map-vram", [this] { memory_ = gpu_->allocate(buffer_size, memory_kind::dmabuf); }},
      {"fill",
       [this] {
         fill_pattern(has("all") ? memory_.bytes() : memory_.bytes().first(buffer_size), 1);
       }},
      {"protect", [this] { protect_part(); }},
      {"lock", [this] { say("locked", ::mlock(part().data(), part().size()) == 0); }},
      {"prefetch", [this] { region_.value().prefetch(part()); }},
      {"devx", [this] { look_into_domain(); }},
      {"connect", [this] { link_.emplace(adapter_); }},
      {"datagrams", [this] { exchange_datagrams(); }},
      {"_exit", [] { ::_exit(EXIT_SUCCESS); }},
      {"rename", [this] { ::prctl(PR_SET_NAME, words_.begin()->c_str()); }},
      {"state", [this] { tell_state(); }},
      {"pagemap", [this] { tell_pagemap(); }},
      {"model", [this] { tell_model_counts(); }},
  };

  adapter adapter_;
  std::unique_ptr<gpu> gpu_;
  buffer memory_ = allocate_system(buffer_size, folio_size::small);
  std::optional<memory_region> region_;
  std::vector<memory_region> crowd_;
  std::optional<loopback> link_;
  std::optional<child_process> child_;
  std::uint64_t seed_ = 0;
  std::set<std::string> words_;
  std::ostringstream reply_;
};

}  // namespace
}  // namespace hmm_p2p::test

int main(int argc, char** argv) try {
  if (argc != 3) throw std::invalid_argument("usage: hmm-p2p-test-job NIC GPU");
  hmm_p2p::test::job steered(argv[1], argv[2]);
  for (std::string line; std::getline(std::cin, line);) {
    std::cout << steered.answer(line) << '\n' << std::flush;
  }
} catch (const std::exception& problem) {
  std::cerr << problem.what() << '\n';
  return EXIT_FAILURE;
}
