// A short way to write a job's findings by hand.
#pragma once

#include <gtest/gtest.h>

#include <deque>

#include "verdict/verdict.h"
#include "verdict/write/sentences.h"

namespace sonde::verdict {

class FindingBuilder {
 public:
  FindingBuilder(Kind kind, RankSet ranks) {
    finding.kind = kind;
    finding.subject = {std::move(ranks), "node1"};
    finding.source = {job::kind_name(kind)};
    if (job::kind_name(kind).starts_with("printed")) finding.basis = job::Basis::printed;
  }

  static int64_t time(double seconds) { return static_cast<int64_t>((1000 + seconds) * 1e9); }

  FindingBuilder& at(double seconds) { return set(finding.when.end_ns, time(seconds)); }
  FindingBuilder& since(double seconds) { return set(finding.when.begin_ns, time(seconds)); }
  FindingBuilder& resumed(double seconds) { return set(finding.resumed_ns, time(seconds)); }
  FindingBuilder& attempt(int64_t number) { return set(finding.when.attempt, number); }
  FindingBuilder& on(const char* host) { return set(finding.subject.host, host); }
  FindingBuilder& pid(int64_t number) { return set(finding.subject.pid, number); }
  FindingBuilder& helper(int64_t number) {
    return pid(number).set(finding.subject.is_helper, true);
  }
  FindingBuilder& device(int64_t index) { return set(finding.subject.device, index); }
  FindingBuilder& line(int64_t number) {
    return set(finding.site, job::Site{"step", "job.c", number});
  }
  FindingBuilder& inferred() { return set(finding.basis, job::Basis::inferred); }
  FindingBuilder& superseded() { return set(finding.is_superseded, true); }
  FindingBuilder& awaits(const RankSet& ranks) { return set(finding.waits_for.ranks, ranks); }
  FindingBuilder& awaits_process(int64_t number) {
    return set(finding.waits_for.process, job::ProcessId{"node1", number});
  }
  FindingBuilder& in(const char* operation) {
    return with("call", operation).set(finding.operation, operation);
  }
  template <typename T>
  FindingBuilder& with(std::string_view name, T value) {
    finding.arguments.push_back({name, value});
    return *this;
  }

  Finding finding;

 private:
  template <typename Field, typename T>
  FindingBuilder& set(Field& field, const T& value) {
    field = value;
    return *this;
  }
};

// A job of four ranks, unless a test changes the roster.
class Job : public testing::Test {
 protected:
  FindingBuilder& add(Kind kind, RankSet ranks = {}) {
    return builders_.emplace_back(kind, std::move(ranks));
  }

  // The same finding for each rank, as stacks give it.
  template <typename Describe>
  void each(Kind kind, const RankSet& ranks, const Describe& describe) {
    ranks.for_each([&](int64_t rank) { describe(add(kind, {rank})); });
  }
  void waiting(const RankSet& ranks, const char* operation, int64_t line = 90) {
    const bool is_message =
        std::string_view("send recv waitall").find(operation) != std::string_view::npos;
    each(is_message ? Kind::waits_for_message : Kind::waits_in_collective, ranks,
         [&](FindingBuilder& builder) { builder.in(operation).line(line); });
  }

  void failed(double seconds = 60) { add(Kind::job_failed).at(seconds); }
  void succeeded(double seconds = 60, int64_t is_script = 0) {
    add(Kind::job_succeeded).at(seconds).with("is_script", is_script);
  }
  void timed_out(double seconds = 60) {
    add(Kind::timeout_order).at(seconds);
    failed(seconds + 1);
  }
  void cancelled(double seconds = 60) {
    add(Kind::termination_order).at(seconds);
    failed(seconds + 1);
  }

  std::vector<Finding> findings() const {
    std::vector<Finding> all;
    for (const FindingBuilder& builder : builders_) all.push_back(builder.finding);
    return all;
  }

  Verdict verdict() const { return judge(roster, findings()); }

  // "hang certain 2 stuck": the outcome, the confidence, the rank and the causes' kinds.
  std::string answer() const {
    const Verdict found = verdict();
    std::string text =
        std::string(name_of(found.outcome)) + ' ' + std::string(name_of(found.confidence));
    text += ' ' + (found.rank ? std::to_string(*found.rank) : "-");
    for (const Finding& cause : found.causes) text += ' ' + job::kind_name(cause.kind);
    return text;
  }

  std::string victims() const {
    RankSet ranks;
    for (const Finding& victim : verdict().victims) ranks.add(victim.subject.ranks);
    return ranks.text();
  }

  Roster roster{.ranks = {0, 1, 2, 3}, .size = 4};

 private:
  std::deque<FindingBuilder> builders_;
};

}  // namespace sonde::verdict
