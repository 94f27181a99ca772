// SPDX-License-Identifier: GPL-2.0
// A migration holds the mmap lock for reading. Once a writer waits for it, so does every walk of
// the address space, and a walk that has waited for a second ends with EBUSY.
#include <hmm_p2p/error.hpp>

#include "fixture.hpp"

#include <fcntl.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <testgpu_uapi.h>
#include <unistd.h>

#include <future>
#include <latch>

namespace hmm_p2p::test::slow_migration_tests {
namespace {

using namespace std::chrono_literals;
using std::chrono::milliseconds;

/// Keeps the mmap lock from everybody for about `delay`, by migrating a page of its own slowly.
class stalled_address_space {
 public:
  explicit stalled_address_space(milliseconds delay) {
    // Starting a thread takes the lock, so both exist before the migration begins.
    std::promise<pid_t> writer_id;
    writer_ = std::async(std::launch::async, [&] {
      writer_id.set_value(::gettid());
      may_write_.wait();
      protect(bystander_.bytes(), PROT_READ);
    });
    const std::string writer_call =
        "/proc/self/task/" + std::to_string(writer_id.get_future().get()) + "/syscall";
    migration_ = std::async(std::launch::async, [this, delay] { migrate_slowly(delay); });

    await(migration_, [&] { return residency_of(migrating_.bytes()).device == 1; });
    may_write_.count_down();
    await(writer_,
          [&] { return read_file(writer_call).starts_with(std::to_string(SYS_mprotect) + ' '); });
  }

  void finish() {
    migration_.get();
    writer_.get();
  }

 private:
  void migrate_slowly(milliseconds delay) const {
    testgpu_op op{};
    op.addr = address_of(migrating_.bytes());
    op.length = page;
    op.arg = delay.count();
    op.flags = TESTGPU_FILL_LATE;
    if (::ioctl(gpu_.get(), TESTGPU_MIGRATE, &op) != 0) throw_errno("migrate a page slowly");
  }

  /// Also returns if the call is over, which the caller's check of the time then shows.
  static void await(const std::future<void>& call, const std::function<bool()>& condition) {
    EXPECT_TRUE(
        eventually([&] { return call.wait_for(0s) == std::future_status::ready || condition(); }));
  }

  file_descriptor gpu_{std::string("/dev/") + full_window_test_gpu, O_RDWR};
  buffer migrating_ = allocate_system(page, folio_size::small);
  buffer bystander_ = allocate_system(page, folio_size::small);
  std::latch may_write_{1};
  std::future<void> writer_;
  std::future<void> migration_;
};

class SlowMigration : public VerbsTest {
 protected:
  static constexpr std::size_t size = 8 * page;

  /// On a slow machine much of a stall is over before `action` starts, so it may run again.
  static void run_stalled(const std::function<void()>& prepare,
                          const std::function<void()>& action) {
    constexpr milliseconds long_enough = 1200ms;
    for (milliseconds delay = 1500ms; delay.count() <= TESTGPU_MAX_FILL_DELAY_MS; delay *= 2) {
      prepare();
      stalled_address_space stall(delay);
      const auto start = std::chrono::steady_clock::now();
      EXPECT_NO_THROW(action());
      const bool waited = std::chrono::steady_clock::now() - start > long_enough;
      stall.finish();
      if (waited || HasFailure()) return;
    }
    FAIL() << "the migration never held it up";
  }
};

TEST_F(SlowMigration, DoesNotFailARegistration) {
  registered_buffer target = gpu_buffer(size);
  const auto register_anew = [&] {
    target.region = std::make_shared<memory_region>(
        register_odp(adapter_->pd, region_kind::explicit_odp, target.bytes()));
  };

  // The first call leaves the second no reason to take the lock before it reaches the kernel.
  run_stalled(register_anew, register_anew);

  expect_write_works(target.all());
}

TEST_F(SlowMigration, DoesNotFailAFault) {
  registered_buffer source = pinned_buffer(size);
  registered_buffer target = empty_buffer(size);

  run_stalled([&] { discard(target.bytes()); },
              [&] { transfer(operation::read, source.all(), target.all()); });

  target.verify_with_cpu(target.bytes());
}

}  // namespace
}  // namespace hmm_p2p::test::slow_migration_tests
