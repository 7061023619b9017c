// The file is the summary's fields in order. It needs no version, since a cache file's name
// depends on the program that wrote it.
#include "trace/analyze/summary_cache.h"

namespace sonde::trace {
namespace {

// One list of fields serves both to encode and to decode.
void visit_fields(auto& visit, DurationStats& s) {
  visit(s.count, s.total, s.mean, s.min, s.p50, s.p90, s.p99, s.max);
}
void visit_fields(auto& visit, EventTotal& t) {
  visit(t.name, t.calls, t.times, t.cpu_time, t.mean_cpu_time, t.bytes, t.gb_per_s);
}
void visit_fields(auto& visit, DmaTotal& t) { visit(t.bytes, t.gb_per_s); }
void visit_fields(auto& visit, EngineTotal& t) {
  visit(t.name, t.calls, t.time, t.unit, t.mcu, t.mte, t.mme, t.vme_cu, t.vme_vec, t.dma_in,
        t.dma_out);
}
void visit_fields(auto& visit, DeviceUsage& d) {
  visit(d.name, d.rank, d.span, d.busy, d.compute, d.communication, d.overlap, d.copying);
}
void visit_fields(auto& visit, IdleGap& g) {
  visit(g.device, g.at, g.duration, g.host, g.host_time, g.next);
}
void visit_fields(auto& visit, LaunchLatency& l) { visit(l.times, l.early); }
void visit_fields(auto& visit, Straggler& s) { visit(s.rank, s.why); }
void visit_fields(auto& visit, Summary& s) {
  visit(s.events, s.start, s.duration, s.kernels, s.apis, s.copies, s.ranges, s.engines, s.devices,
        s.gaps, s.launch_latency, s.straggler, s.findings, s.warnings);
}

struct FieldEncoder {
  void operator()(auto&... fields) { (put(fields), ...); }

  template <typename T>
  void put(T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      out += as_text(bytes_of(value));
    } else {
      visit_fields(*this, value);
    }
  }
  void put(std::string& text) {
    put_size(text.size());
    out += text;
  }
  template <typename T>
  void put(std::optional<T>& value) {
    out += value ? '\1' : '\0';
    if (value) put(*value);
  }
  template <typename T>
  void put(std::vector<T>& items) {
    put_size(items.size());
    for (T& item : items) put(item);
  }
  void put_size(uint64_t size) { put(size); }

  std::string out;
};

struct FieldDecoder {
  void operator()(auto&... fields) { (get(fields), ...); }

  template <typename T>
  void get(T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      value = in.read<T>();
    } else {
      visit_fields(*this, value);
    }
  }
  void get(std::string& text) { text = as_text(in.bytes(in.u64())); }
  template <typename T>
  void get(std::optional<T>& value) {
    if (in.u8() != 0) get(value.emplace());
  }
  template <typename T>
  void get(std::vector<T>& items) {
    for (uint64_t count = in.u64(); count > 0 && in.ok(); --count) get(items.emplace_back());
  }

  Cursor in;
};

// Absent if the file is missing or damaged.
std::optional<Summary> decode_summary(std::string_view content) {
  FieldDecoder decoder{Cursor(as_bytes(content))};
  Summary summary;
  decoder(summary);
  if (!decoder.in.ok() || !decoder.in.at_end()) return std::nullopt;
  return summary;
}

}  // namespace

Summary cached_summary(Timeline& timeline, const std::function<Summary()>& make) {
  constexpr std::string_view kSuffix = "summary";
  if (std::optional<Summary> known = decode_summary(timeline.read_cached(kSuffix)))
    return std::move(*known);
  Summary summary = make();
  FieldEncoder encoder;
  encoder(summary);
  timeline.write_cached(kSuffix, encoder.out);
  return summary;
}

}  // namespace sonde::trace
