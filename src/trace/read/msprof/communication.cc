// communication.json and communication_matrix.json: steps, kinds and operations, and in those the
// times, or the links. Times are in milliseconds and sizes in megabytes.
#include <cmath>

#include "base/text.h"
#include "trace/read/json_stream.h"
#include "trace/read/readers.h"

namespace sonde::trace {
namespace {

double figure_of(std::string_view object, std::string_view key) {
  return std::clamp(parse_number(member_of(object, key)).value_or(0), 0.0, 1e9);
}

class CommunicationReader {
 public:
  explicit CommunicationReader(Builder& builder) : builder_(builder) {}

  // The sums and the chosen samples that the profiler adds repeat what the others have.
  void take(std::string_view name, std::string_view operation) {
    if (name.starts_with("Total")) return;
    JsonCursor cursor(operation, false);
    cursor.members([&](std::string_view key) {
      const std::string_view value = cursor.value();
      if (key == "Communication Time Info") take_times(value);
      if (key == "Communication Bandwidth Info") take_sizes(value);
      if (name.find("-total@") != name.npos) take_link(key, value);
    });
  }

  void finish(const Source& source) {
    const auto whole = [](double value) { return std::llround(std::min(value * 1e6, 1e18)); };
    if (elapsed_ > 0)
      builder_.reported.collectives.push_back(
          {source.rank, whole(elapsed_), whole(transit_), whole(waiting_), whole(size_)});
  }

 private:
  void take_times(std::string_view times) {
    elapsed_ += figure_of(times, "Elapse Time(ms)");
    transit_ += figure_of(times, "Transit Time(ms)");
    waiting_ += figure_of(times, "Wait Time(ms)");
  }

  // SDMA is the sum of the transports within a node.
  void take_sizes(std::string_view transports) {
    for (const char* name : {"RDMA", "HCCS", "PCIE", "SIO"})
      size_ += figure_of(member_of(transports, name), "Transit Size(MB)");
  }

  void take_link(std::string_view ends, std::string_view link) {
    const std::optional<int64_t> from = take_integer(ends);
    const std::optional<int64_t> to = take_prefix(ends, "-") ? parse_integer(ends) : std::nullopt;
    if (from && to)
      builder_.add_link({*from, *to, unescaped(member_of(link, "Transport Type")),
                         std::llround(figure_of(link, "Transit Size(MB)") * 1e6),
                         std::llround(figure_of(link, "Transit Time(ms)") * 1e6)});
  }

  Builder& builder_;
  double elapsed_ = 0;
  double transit_ = 0;
  double waiting_ = 0;
  double size_ = 0;
};

}  // namespace

void read_communication(Input& input, const Source& source, Builder& builder) {
  JsonStream json(input);
  CommunicationReader reader(builder);
  const auto take = [&](const std::string& name) { reader.take(name, json.value()); };
  json.members(
      [&](const std::string&) { json.members([&](const std::string&) { json.members(take); }); });
  reader.finish(source);
}

}  // namespace sonde::trace
