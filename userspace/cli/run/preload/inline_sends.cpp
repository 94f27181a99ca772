// SPDX-License-Identifier: GPL-2.0
#include "run/preload/inline_sends.hpp"

#include "run/preload/originals.hpp"
#include "run/preload/session.hpp"

namespace hmm_p2p::run {
namespace {

// Never destroyed: a program may post from its own exit handlers.
auto& post_sends = *new originals<decltype(ibv_context_ops::post_send)>;
auto& set_data = *new originals<decltype(ibv_qp_ex::wr_set_inline_data)>;
auto& set_data_lists = *new originals<decltype(ibv_qp_ex::wr_set_inline_data_list)>;

/// Keeps the copies alive until the provider has taken them.
class host_copies {
 public:
  /// Where the CPU may read `length` bytes that have the contents of `address`.
  void* readable(void* address, std::size_t length) noexcept {
    const const_byte_span payload{static_cast<const std::byte*>(address), length};
    try {
      if (!session::current().holds(payload)) return address;
      auto& copy = copies_.emplace_back(length);
      session::current().read(copy, payload);
      return copy.data();
    } catch (const std::exception& problem) {
      warn(problem.what());
      return address;
    }
  }

 private:
  std::vector<std::vector<std::byte>> copies_;
};

bool any_inline(const ibv_send_wr* request) {
  for (; request != nullptr; request = request->next) {
    if ((request->send_flags & IBV_SEND_INLINE) != 0) return true;
  }
  return false;
}

int post_send(ibv_qp* qp, ibv_send_wr* requests, ibv_send_wr** failed) {
  const auto original = post_sends.of(qp->context);
  if (!any_inline(requests)) return original(qp, requests, failed);
  for (ibv_send_wr* request = requests; request != nullptr; request = request->next) {
    ibv_send_wr single = *request;
    single.next = nullptr;
    host_copies copies;
    std::vector<ibv_sge> segments;
    if (any_inline(&single) && single.num_sge > 0) {
      segments.assign(single.sg_list, single.sg_list + single.num_sge);
      for (ibv_sge& segment : segments) {
        void* address = reinterpret_cast<void*>(segment.addr);  // NOLINT(*-no-int-to-ptr)
        segment.addr = reinterpret_cast<std::uintptr_t>(copies.readable(address, segment.length));
      }
      single.sg_list = segments.data();
    }
    if (const int status = original(qp, &single, failed); status != 0) {
      *failed = request;
      return status;
    }
  }
  return 0;
}

void set_inline_data(ibv_qp_ex* qp, void* address, std::size_t length) {
  set_data.of(qp)(qp, host_copies().readable(address, length), length);
}

void set_inline_data_list(ibv_qp_ex* qp, std::size_t count, const ibv_data_buf* list) {
  host_copies copies;
  std::vector<ibv_data_buf> parts(list, list + count);
  for (ibv_data_buf& part : parts) part.addr = copies.readable(part.addr, part.length);
  set_data_lists.of(qp)(qp, count, parts.data());
}

}  // namespace

void hook_inline_sends(ibv_context& context) {
  post_sends.replace(&context, context.ops.post_send, post_send);
}

void hook_inline_sends(ibv_qp_ex& qp) {
  set_data.replace(&qp, qp.wr_set_inline_data, set_inline_data);
  set_data_lists.replace(&qp, qp.wr_set_inline_data_list, set_inline_data_list);
}

}  // namespace hmm_p2p::run
