#include "logs/read/read_ahead.h"

#include <algorithm>
#include <system_error>

#include "base/parallel.h"

namespace sonde::logs {
namespace {

constexpr size_t kSmallestChunk = size_t{64} << 10;
constexpr size_t kLargestChunk = size_t{2} << 20;

}  // namespace

ReadAhead::~ReadAhead() {
  if (!thread_.joinable()) return;
  {
    const std::scoped_lock lock(mutex_);
    is_closing_ = true;
  }
  changed_.notify_all();
  thread_.join();
}

const std::vector<Piece>* ReadAhead::next() {
  std::unique_lock lock(mutex_);
  changed_.wait(lock, [&] { return !is_filling_; });
  if (failure_) std::rethrow_exception(failure_);
  if (!is_ahead_ && !has_more_) return nullptr;
  if (!is_ahead_) fill();
  const std::vector<Piece>& pieces = splitters_[turn_].pieces();
  turn_ ^= 1;
  if (!thread_.joinable() && input_.offset() > kLargestChunk) start_thread();
  is_filling_ = is_ahead_ = has_more_ && thread_.joinable();
  lock.unlock();
  changed_.notify_all();
  return &pieces;
}

void ReadAhead::fill() {
  has_more_ = input_.extend(std::clamp<size_t>(input_.offset(), kSmallestChunk, kLargestChunk));
  input_.consume(splitters_[turn_].split(input_.window(), !has_more_));
}

void ReadAhead::serve() {
  for (std::unique_lock lock(mutex_);;) {
    changed_.wait(lock, [&] { return is_filling_ || is_closing_; });
    if (is_closing_) return;
    try {
      fill();
    } catch (...) {
      failure_ = std::current_exception();
    }
    is_filling_ = false;
    changed_.notify_all();
  }
}

void ReadAhead::start_thread() {
  try {
    if (worker_count() > 1) thread_ = std::thread(&ReadAhead::serve, this);
  } catch (const std::system_error&) {  // NOLINT(bugprone-empty-catch): one thread will do.
  }
}

}  // namespace sonde::logs
