#include "system/journal.h"

#include <fcntl.h>
#include <unistd.h>

#include "base/error.h"
#include "base/system.h"
#include "record/writer.h"

namespace sonde::system {
namespace {

constexpr size_t kMostLooks = 512;
constexpr size_t kMostSamples = 24'000;  // Of processes, which makes about 3 MB.

}  // namespace

void Journal::add(Look look) {
  samples_ += look.processes.size();
  looks_.push_back(std::move(look));
  if (looks_.size() > kMostLooks || samples_ > kMostSamples) thin_out();
}

// The newest eighth stays. Of the rest, about half as many are kept as there were, evenly in time.
void Journal::thin_out() {
  const size_t old = looks_.size() - std::max<size_t>(looks_.size() / 8, 1);
  const int64_t spacing_ns =
      2 * (looks_[old].node.time_ns - looks_[0].node.time_ns) / static_cast<int64_t>(old + 1);
  std::vector<Look> kept;
  samples_ = 0;
  for (size_t i = 0; i < looks_.size(); ++i) {
    const bool is_apart = i == 0 || looks_[i].node.time_ns - kept.back().node.time_ns >
                                        std::max<int64_t>(spacing_ns, 0);
    if (i < old && !(is_apart && kept.size() <= old / 2)) continue;
    samples_ += looks_[i].processes.size();
    kept.push_back(std::move(looks_[i]));
  }
  looks_ = std::move(kept);
  file_ = Descriptor();
}

void Journal::flush() {
  if (!file_) written_ = 0;
  record::Writer out;
  if (!file_) out.introduce({wall_clock_ns(), getpid()}, host_name(), "", {});
  for (; written_ < looks_.size(); ++written_) {
    out.add(looks_[written_].node);
    for (const record::ProcessSample& process : looks_[written_].processes) out.add(process);
  }
  if (file_) {
    if (!write_all(file_.get(), std::string_view(out.content()).substr(sizeof(record::FileHeader))))
      file_ = Descriptor();
    return;
  }
  try {
    write_atomically(path_, out.content(), 0600);
    file_ = Descriptor(open(path_.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  } catch (const Error&) {
    return;  // It is tried again the next time.
  }
}

}  // namespace sonde::system
