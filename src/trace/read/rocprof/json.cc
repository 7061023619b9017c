// rocprofv3's own JSON: for each process, its names and then its records.
#include "base/text.h"
#include "trace/read/emitter.h"
#include "trace/read/json_stream.h"

namespace sonde::trace {
namespace {

int64_t number_of(std::string_view text) {
  return parse_integer(text.ends_with(".0") ? text.substr(0, text.size() - 2) : text).value_or(0);
}

int64_t handle_of(std::string_view object) { return number_of(member_of(object, "handle")); }

class RocprofReader {
 public:
  RocprofReader(JsonStream& json, Emitter& emitter) : json_(json), emitter_(emitter) {}

  // False if names came after the records that needed them.
  bool read_process() {
    bool has_records = false;
    bool is_in_order = true;
    json_.members([&](const std::string& key) {
      is_in_order &= !has_records || key != "kernel_symbols";
      has_records |= key == "buffer_records";
      if (key == "metadata") return (void)(pid_ = member_of(json_.value(), "pid"));
      if (key == "agents") return json_.items([&] { take_agent(json_.value()); });
      if (key == "kernel_symbols") return json_.items([&] { take_symbol(json_.value()); });
      if (key == "strings")
        return json_.members([&](const std::string& table) { read_strings(table); });
      if (key != "buffer_records") return json_.skip();
      json_.members([&](const std::string& table) {
        json_.items([&] { take_record(table, json_.value()); });
      });
    });
    return is_in_order;
  }

 private:
  void take_agent(std::string_view agent) {
    constexpr int64_t kGpu = 2;
    if (number_of(member_of(agent, "type")) == kGpu)
      gpus_[handle_of(member_of(agent, "id"))] =
          fmt::format("GPU {}", member_of(agent, "logical_node_type_id"));
  }

  void take_symbol(std::string_view symbol) {
    const std::string_view name = member_of(symbol, "formatted_kernel_name");
    kernels_[number_of(member_of(symbol, "kernel_id"))] =
        unescaped(name.empty() ? member_of(symbol, "kernel_name") : name);
  }

  void read_strings(const std::string& table) {
    if (table == "marker_api") {
      return json_.items([&] {
        const std::string_view entry = json_.value();
        if (messages_.size() < 1'000'000)
          messages_[number_of(member_of(entry, "key"))] = unescaped(member_of(entry, "value"));
      });
    }
    if (table != "buffer_records") return json_.skip();
    json_.items([&] {
      JsonCursor names(member_of(json_.value(), "operations"), false);
      std::vector<std::string>& own = operations_.emplace_back();
      names.items([&] { own.push_back(unescaped(names.text())); });
    });
  }

  std::string gpu_of(std::string_view agent) const {
    const auto known = gpus_.find(handle_of(agent));
    return known != gpus_.end() ? known->second : "";
  }

  void take_record(const std::string& table, std::string_view record) {
    std::map<std::string_view, std::string_view> fields;
    JsonCursor cursor(record, false);
    cursor.members([&](std::string_view key) { fields[key] = cursor.text(); });
    if (!fields.contains("start_timestamp")) return;
    const size_t kind = number_of(fields["kind"]);
    const size_t operation = number_of(fields["operation"]);
    const int64_t link = number_of(member_of(fields["correlation_id"], "internal"));
    Slice slice{Kind::api,
                kind < operations_.size() && operation < operations_[kind].size()
                    ? operations_[kind][operation]
                    : table,
                table,
                number_of(fields["start_timestamp"]),
                number_of(fields["end_timestamp"]),
                pid_,
                "",
                fields["thread_id"],
                static_cast<uint64_t>(link)};
    std::string device;
    if (table == "kernel_dispatch") {
      const std::string_view info = fields["dispatch_info"];
      const int64_t id = number_of(member_of(info, "kernel_id"));
      slice.kind = Kind::kernel;
      slice.name = kernels_.try_emplace(id, fmt::format("kernel {}", id)).first->second;
      slice.tid = member_of(member_of(info, "queue_id"), "handle");
      device = gpu_of(member_of(info, "agent_id"));
    } else if (table == "memory_copy") {
      slice.kind = Kind::copy;
      slice.tid = "copies";
      slice.value = parse_integer(fields["bytes"]).value_or(-1);
      device =
          gpu_of(fields[gpu_of(fields["dst_agent_id"]).empty() ? "src_agent_id" : "dst_agent_id"]);
    } else if (table == "marker_api") {
      slice.kind = Kind::range;
      if (messages_.contains(link)) slice.name = messages_[link];
    } else if (!table.ends_with("_api")) {
      slice.kind = Kind::other;
    }
    if (is_device_work(slice.kind))
      slice.device = device.empty() ? "GPU ?" : std::string_view(device);
    emitter_.add(slice);
  }

  JsonStream& json_;
  Emitter& emitter_;
  std::string pid_;
  std::map<int64_t, std::string> gpus_;
  std::map<int64_t, std::string> kernels_;
  std::map<int64_t, std::string> messages_;  // By correlation id.
  std::vector<std::vector<std::string>> operations_;
};

}  // namespace

void read_rocprof_json(Input& input, const Source& source, Builder& builder) {
  JsonStream json(input);
  Emitter emitter(input.path(), source, builder);
  try {
    json.members([&](const std::string& key) {
      if (key != "rocprofiler-sdk-tool") return json.skip();
      json.items([&] {
        if (!RocprofReader(json, emitter).read_process())
          builder.warnings.add(input.path() +
                               ": its keys were reordered, so kernels and calls have only numbers; "
                               "the original file has their names");
      });
    });
  } catch (const StoreWriteError&) {
    throw;
  } catch (const Error& error) {
    if (emitter.count() == 0) throw;
    builder.warnings.add(fmt::format("{}; the events before that are used", error.what()));
  }
  emitter.finish();
}

}  // namespace sonde::trace
