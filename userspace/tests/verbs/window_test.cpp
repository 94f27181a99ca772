// SPDX-License-Identifier: GPL-2.0
// A memory window over an ODP region. In the transport scheme the driver walks from the window to
// the region, as it does for UCX's indirect keys.
#include "fixture.hpp"
#include "support/forked_copy.hpp"
#include "support/memory_window.hpp"

namespace hmm_p2p::test::window_tests {
namespace {

class Window : public VerbsTest {
 protected:
  static constexpr std::size_t size = 5 * page;

  Window() {
    *target_->region =
        memory_region::on_demand(adapter_->pd, target_->bytes(), test_access | IBV_ACCESS_MW_BIND);
    place(*target_, *gpu_);
    window_.emplace(*adapter_, *link_, *target_->region, shown_.bytes);
  }

  void TearDown() override {
    window_.reset();
    target_.reset();
    VerbsTest::TearDown();
  }

  activity write() {
    near_.fill_with_cpu();
    expect_copy(near_.all(), shown_);
    return measure([&] {
      link_->requester.post_write(near_.region->local(near_.bytes()),
                                  window_->remote(shown_.bytes));
      link_->sends.next();
    });
  }

  activity read() {
    const activity seen = measure([&] {
      link_->requester.post_read(near_.region->local(near_.bytes()), window_->remote(shown_.bytes));
      link_->sends.next();
    });
    target_->verify(shown_.bytes, near_.bytes(), "the NIC");
    return seen;
  }

  registered_buffer near_ = pinned_buffer(size);
  std::unique_ptr<registered_buffer> target_ =
      std::make_unique<registered_buffer>(empty_buffer(16 * page));
  /// It starts inside a page, and not at the region's start.
  side shown_ = target_->part(3 * page + 100, size);
  std::optional<memory_window> window_;
};

TEST_F(Window, IsWrittenInPlace) {
  const activity seen = write();

  EXPECT_GT(seen.nic.page_faults, 0U);
  expect_path(seen, size, size);
  expect_residency(shown_);
  expect_right_bytes(*target_);
}

TEST_F(Window, IsReadInPlace) {
  expect_path(read(), size, size);
  expect_residency(shown_);
}

TEST_F(Window, FollowsThePagesToRamAndBack) {
  write();
  target_->verify_with_cpu(target_->bytes());
  EXPECT_EQ(write().nic.peer_bytes(), 0U);

  gpu_->migrate(target_->bytes(), {.small_folios = true});
  expect_path(write(), size, size);
  expect_right_bytes(*target_);
}

TEST_F(Window, DoesNotWriteToAChildsPages) {
  write();
  forked_copy child(*target_);

  read();
  write();

  EXPECT_TRUE(child.is_unchanged());
  expect_right_bytes(*target_);
}

}  // namespace
}  // namespace hmm_p2p::test::window_tests
