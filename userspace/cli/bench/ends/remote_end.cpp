// SPDX-License-Identifier: GPL-2.0
#include "bench/ends/remote_end.hpp"

#include "support/interrupt.hpp"

namespace hmm_p2p::bench {
namespace {

using namespace std::chrono_literals;

constexpr auto answer_timeout = 30s;
constexpr auto start_timeout = 60s;

template <typename T>
T required(std::optional<T> part) {
  if (!part) throw fatal_error("the server's answer is incomplete");
  return std::move(*part);
}

reply answer(bench_end& end, request asked, std::uint16_t tcp_port) {
  try {
    if (asked.finish_within)
      return {.report = end.finish(std::chrono::seconds(*asked.finish_within))};
    if (!asked.start) return {.host = end.describe()};
    if (!asked.start->is_server() || asked.start->tcp_port != tcp_port) {
      throw fatal_error("this server only listens, and only on port " + std::to_string(tcp_port));
    }
    end.start(*asked.start);
    return {};
  } catch (const fatal_error& problem) {
    return {.problem = problem.what(), .fatal = true};
  } catch (const std::exception& problem) {
    return {.problem = problem.what()};
  }
}

}  // namespace

host_info remote_end::describe() { return required(ask({}, 0s).host); }

void remote_end::start(const job& task) { ask({.start = task}, start_timeout); }

end_report remote_end::finish(std::chrono::seconds patience) {
  return required(ask({.finish_within = static_cast<unsigned>(patience.count())}, patience).report);
}

reply remote_end::ask(const request& question, std::chrono::seconds work) {
  reply got;
  try {
    got = decode<reply>(server_.exchange(encode(question), work + answer_timeout));
  } catch (const std::exception& problem) {
    throw fatal_error(std::string("lost the server: ") + problem.what());
  }
  if (got.problem && got.fatal) throw fatal_error("on the server: " + *got.problem);
  if (got.problem) throw std::runtime_error(*got.problem);
  return got;
}

void serve(bench_end& end, channel& client, std::uint16_t tcp_port) {
  while (const auto line = client.receive(forever)) {
    request asked;
    try {
      asked = decode<request>(*line);
    } catch (const std::exception& problem) {
      client.send(encode(reply{.problem = problem.what(), .fatal = true}));
      throw;
    }
    client.send(encode(answer(end, std::move(asked), tcp_port)));
  }
}

}  // namespace hmm_p2p::bench
