// SPDX-License-Identifier: GPL-2.0
#include "bench/ends/remote_end.hpp"

#include <hmm_p2p/error.hpp>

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
  } catch (const aborted_run& problem) {
    return {.problem = problem.what(), .aborted = true};
  } catch (const std::exception& problem) {
    return {.problem = problem.what()};
  }
}

std::optional<request> next_request(channel& client, std::chrono::seconds within) {
  std::optional<std::string> line;
  try {
    line = client.receive(within);
  } catch (const error& problem) {
    throw fatal_error(problem.code() == ETIMEDOUT
                          ? "the client sent nothing for " + std::to_string(within.count()) + " s"
                          : std::string("lost the client: ") + problem.what());
  }
  if (!line) return std::nullopt;
  try {
    return decode<request>(*line);
  } catch (const std::exception& problem) {
    client.send(encode(reply{.problem = problem.what(), .fatal = true}));
    throw;
  }
}

}  // namespace

host_info remote_end::describe() { return required(ask({}, 0s).host); }

void remote_end::start(const job& task) { ask({.start = task}, start_timeout); }

end_report remote_end::finish(std::chrono::seconds patience) {
  return required(ask({.finish_within = static_cast<unsigned>(patience.count())}, patience).report);
}

void remote_end::leave() { ask({.last = true}, 0s); }

reply remote_end::ask(request question, std::chrono::seconds work) {
  question.last = question.last.value_or(false);
  reply got;
  try {
    got = decode<reply>(server_.exchange(encode(question), work + answer_timeout));
  } catch (const std::exception& problem) {
    throw fatal_error(std::string("lost the server: ") + problem.what());
  }
  if (got.problem && got.fatal) throw fatal_error("on the server: " + *got.problem);
  if (got.problem && got.aborted) throw aborted_run(*got.problem);
  if (got.problem) throw std::runtime_error(*got.problem);
  return got;
}

void serve(bench_end& end, channel& client, std::uint16_t tcp_port, std::chrono::seconds silence) {
  std::chrono::seconds run_in_progress = 0s;
  bool may_be_over = false;
  while (const auto asked = next_request(client, silence + run_in_progress)) {
    const reply answered = answer(end, *asked, tcp_port);
    client.send(encode(answered));
    if (asked->last.value_or(false)) return;
    run_in_progress = asked->start && !answered.problem ? asked->start->patience() : 0s;
    may_be_over = !asked->last && run_in_progress == 0s;
  }
  if (!may_be_over) throw fatal_error("the client went away before its benchmark was over");
}

}  // namespace hmm_p2p::bench
