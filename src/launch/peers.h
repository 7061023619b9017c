// How the `sonde run`s of one job, on any number of nodes, talk through their folder. Files are
// polled, since network file systems do not notify, and no two clocks are ever compared.
#pragma once

#include <chrono>
#include <optional>
#include <string>

#include "stacks/read/live/observe.h"

namespace sonde::launch {

using Seconds = std::chrono::duration<double>;

// Asks every `sonde run` for snapshots of its processes.
struct Request {
  enum Occasion : uint8_t { look, failure, timeout };
  // Once the snapshots are collected the job may be ended, and once they are reported sonde may
  // exit.
  enum Stage : uint8_t { asked, reported, collected };

  uint32_t ticket = 0;
  Occasion occasion = look;
  stacks::Sampling sampling;
  Stage stage = asked;
};

class Peers {
 public:
  explicit Peers(std::string folder);

  // Makes the files that are polled; a missing one may be cached as missing for a minute.
  static void prepare(const std::string& folder);

  // Longer in a large job, to spare the file server.
  Seconds poll_interval() const { return poll_interval_; }

  // True for exactly one caller of each `event`.
  bool claim(const std::string& event) const;

  std::optional<Request> read_request() const;
  void ask(const Request& request);
  void advance(Request request, Request::Stage stage) const;

  // What this `sonde run` has done. `kNoMore` counts as an answer to every request.
  static constexpr uint32_t kNoMore = ~uint32_t{0};
  void mark_answered(uint32_t ticket) const;

  // Returns when all have answered or ended, or after a bounded time. False if none is running.
  // Snapshots from before the request are renamed, or a rank that has died would still seem alive.
  bool await_answers(const Request& request);
  void await_stage(Request::Stage stage) const;

  // A word that changes whenever any of them has seen output.
  std::string read_progress() const;
  void note_progress() const;

 private:
  void post(const Request& request) const;
  std::string path_of(std::string_view name) const { return join_path(folder_, name); }
  std::vector<std::string> files_starting(std::string_view prefix) const;

  std::string folder_;
  std::vector<std::string> earlier_snapshots_;
  Seconds poll_interval_;
};

uint32_t new_ticket();

}  // namespace sonde::launch
