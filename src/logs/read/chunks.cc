#include "logs/read/chunks.h"

#include <algorithm>
#include <condition_variable>

#include "base/parallel.h"

namespace sonde::logs {
namespace {

constexpr size_t kSmallestChunk = size_t{64} << 10;
constexpr size_t kLargestChunk = size_t{1} << 20;

// A chunk stays with the thread that read it, and so in that core's cache.
class ChunkRelay {
 public:
  ChunkRelay(Input& input, const std::function<void(const std::vector<Piece>&)>& take)
      : input_(input), take_(take) {}

  // False at the end.
  bool pass_chunk(Splitter& splitter) {
    std::unique_lock reading(read_mutex_);
    if (!has_more_) return false;
    const uint64_t number = next_to_read_++;
    const Turn turn(*this, number);
    const std::string_view text = read();
    reading.unlock();
    splitter.split(text);
    turn.await();
    take_(splitter.pieces());
    return true;
  }

 private:
  // It passes on when it ends, even by an exception.
  class Turn {
   public:
    Turn(ChunkRelay& relay, uint64_t number) : relay_(relay), number_(number) {}
    ~Turn() {
      await();
      ++relay_.next_to_take_;
      const std::scoped_lock lock(relay_.turn_mutex_);
      relay_.turn_changed_.notify_all();
    }

    void await() const {
      const auto has_come = [&] { return relay_.next_to_take_ == number_; };
      if (has_come()) return;
      std::unique_lock lock(relay_.turn_mutex_);
      relay_.turn_changed_.wait(lock, has_come);
    }

   private:
    ChunkRelay& relay_;
    uint64_t number_;
  };

  // Up to the last line's end; a longer line than the chunk is cut.
  std::string_view read() {
    has_more_ = input_.extend(std::clamp<size_t>(input_.offset(), kSmallestChunk, kLargestChunk));
    std::string_view text = input_.window();
    size_t last = has_more_ ? text.rfind('\n') : text.size();
    if (last == std::string_view::npos) last = text.rfind('\r');
    if (last != std::string_view::npos || text.size() < kSmallestChunk)
      text = text.substr(0, last + 1);
    input_.consume(text.size());
    return text;
  }

  Input& input_;
  const std::function<void(const std::vector<Piece>&)>& take_;
  std::mutex read_mutex_;
  bool has_more_ = true;
  uint64_t next_to_read_ = 0;
  std::mutex turn_mutex_;
  std::condition_variable turn_changed_;
  std::atomic<uint64_t> next_to_take_ = 0;
};

}  // namespace

void for_each_chunk(Input& input, const std::function<void(const std::vector<Piece>&)>& take) {
  ChunkRelay relay(input, take);
  std::array<Splitter, 2> splitters;
  while (input.offset() < 2 * kLargestChunk) {
    if (!relay.pass_chunk(splitters[0])) return;
  }
  // Input keeps two chunks, so there can be no more threads than that.
  parallel_for(splitters.size(), [&](size_t i) {
    while (relay.pass_chunk(splitters[i])) {
    }
  });
}

}  // namespace sonde::logs
