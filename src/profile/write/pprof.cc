// The field numbers are those of profile.proto.
#include <protozero/pbf_writer.hpp>
#include <unordered_map>

#include "base/compression.h"
#include "profile/write/exports.h"

namespace sonde::profile {
namespace {

using protozero::pbf_writer;

class Encoder {
 public:
  explicit Encoder(const Profile& profile) : profile_(profile) {}

  std::string encode() {
    text("");
    const char* kind = profile_.wall ? "wall" : "cpu";
    if (profile_.memory) {
      add_value_type(1, "inuse_space", "bytes");
    } else {
      add_value_type(1, "samples", "count");
      add_value_type(1, kind, "nanoseconds");
    }
    for (const Member& member : profile_.members) {
      for (const Sample& sample : member.samples) add_sample(member, sample);
    }
    for (size_t i = 0; i < profile_.binaries.size(); ++i) add_mapping(i);
    for (size_t i = 0; i < profile_.sites.size(); ++i) add_location(i);
    for (const auto& [key, id] : functions_)
      add_function(id, profile_.functions[key.first], key.second);
    if (!profile_.memory) {
      add_value_type(11, kind, "nanoseconds");
      root_.add_int64(12, profile_.period_ns);
    }
    for (const std::string_view entry : strings_) root_.add_string(6, entry.data(), entry.size());
    return out_;
  }

 private:
  int64_t text(std::string_view value) {
    const auto [entry, is_new] = numbers_.try_emplace(value, strings_.size());
    if (is_new) strings_.push_back(value);
    return entry->second;
  }

  void add_value_type(uint32_t field, const char* type, const char* unit) {
    pbf_writer message(root_, field);
    message.add_int64(1, text(type));
    message.add_int64(2, text(unit));
  }

  void add_sample(const Member& member, const Sample& sample) {
    std::vector<uint64_t> locations;
    for (uint32_t node = sample.node; node != 0; node = profile_.nodes[node].parent)
      locations.push_back(profile_.nodes[node].site + 1);
    const std::array values = {static_cast<int64_t>(sample.count),
                               static_cast<int64_t>(std::min(sample.seconds * 1e9 + 0.5, 9e18))};
    pbf_writer message(root_, 2);
    message.add_packed_uint64(1, locations.begin(), locations.end());
    message.add_packed_int64(2, values.begin(), values.end() - (profile_.memory ? 1 : 0));
    if (!member.rank) return;
    pbf_writer label(message, 3);
    label.add_int64(1, text("rank"));
    label.add_int64(
        2, text(ranks_.try_emplace(*member.rank, std::to_string(*member.rank)).first->second));
  }

  void add_mapping(size_t number) {
    pbf_writer message(root_, 3);
    message.add_uint64(1, number + 1);
    message.add_int64(5, text(profile_.binaries[number].path));
    message.add_int64(6, text(profile_.binaries[number].build_id));
    // It has functions, files, lines and inline frames already.
    for (const uint32_t field : {7, 8, 9, 10}) message.add_bool(field, true);
  }

  void add_location(size_t number) {
    const Site& site = profile_.sites[number];
    pbf_writer message(root_, 4);
    message.add_uint64(1, number + 1);
    message.add_uint64(2, site.binary + 1);
    message.add_uint64(3, site.address);
    for (const Line& line : site.lines) {
      pbf_writer entry(message, 4);
      entry.add_uint64(
          1,
          functions_.try_emplace({line.function, line.file}, functions_.size() + 1).first->second);
      entry.add_int64(2, line.number);
    }
  }

  void add_function(uint64_t id, const Function& function, std::string_view file) {
    pbf_writer message(root_, 5);
    message.add_uint64(1, id);
    message.add_int64(2, text(function.name));
    message.add_int64(3, text(function.symbol));
    message.add_int64(4, text(file));
  }

  const Profile& profile_;
  std::string out_;
  pbf_writer root_{out_};
  std::vector<std::string_view> strings_;
  std::unordered_map<std::string_view, int64_t> numbers_;
  std::map<int64_t, std::string> ranks_;
  std::map<std::pair<uint32_t, std::string_view>, uint64_t> functions_;
};

}  // namespace

std::string to_pprof(const Profile& profile) { return gzip(Encoder(profile).encode()); }

}  // namespace sonde::profile
