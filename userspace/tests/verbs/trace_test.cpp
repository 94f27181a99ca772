// SPDX-License-Identifier: GPL-2.0
// The NIC's faults run in the kernel's workers, so the trace event has to be told whose they are.
#include "fixture.hpp"
#include "support/kernel_trace.hpp"

#include <unistd.h>

namespace hmm_p2p::test::trace_tests {
namespace {

using Trace = VerbsTest;

TEST_F(Trace, ARefusalNamesTheProcessOfTheRegion) {
  const auto windowless = open_gpu(windowless_gpu);
  registered_buffer source = pinned_buffer(page);

  for (const region_kind kind : {region_kind::explicit_odp, region_kind::implicit_odp}) {
    registered_buffer target = empty_buffer(page, kind);
    place(target, *windowless);
    const kernel_trace trace("hmm/hmm_alias_refused");

    transfer(operation::write, source.all(), target.all());

    std::ostringstream event;
    event << " addr=" << target.bytes().data() << " npages=1 reason=no_alias pid=" << ::getpid()
          << " comm=" << read_file("/proc/self/comm");
    const std::string text = trace.text();
    EXPECT_NE(text.find(event.str()), std::string::npos) << event.str() << "is not in\n" << text;
  }
}

}  // namespace
}  // namespace hmm_p2p::test::trace_tests
