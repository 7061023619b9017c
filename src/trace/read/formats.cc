#include "trace/read/formats.h"

#include <re2/re2.h>
#include <zlib.h>

#include "base/csv.h"
#include "base/launcher_label.h"
#include "base/text.h"
#include "job/runtimes.h"
#include "record/devices.h"

namespace sonde::trace {
namespace {

bool is_named(std::string_view path, const RE2& pattern) {
  return RE2::FullMatch(std::string(base_name(without_compression(path))), pattern);
}

bool holds(std::string_view text, std::string_view part) { return text.find(part) != text.npos; }

// Both are lists of field 1. A plane has its name, which starts with a slash, near its start.
Format protobuf_format(std::string_view head) {
  const std::string_view start = head.substr(0, 48);
  return holds(start, "/device:") || holds(start, "/host:") || holds(start, "Task Environment")
             ? Format::xplane
             : Format::perfetto;
}

bool has_control_bytes(std::string_view head) {
  return std::ranges::any_of(head.substr(0, 64), [](uint8_t c) { return c < '\t'; });
}

// The reader then says what is wrong with it.
Format format_at(const File& file) try {
  return format_of(file.name(), file.head(4096));
} catch (const Error&) {
  return Format::table;
}

// The name of the run that a file is one form of, and how full that form is; 0 is the fullest.
struct Form {
  std::string run;
  int order = 0;
};

Form form_of(const std::string& path, Format format) {
  static const RE2 ascend(R"((.*)/(ASCEND_PROFILER_OUTPUT|PROF_[^/]*)(/[^/]+)?/[^/]+)",
                          RE2::Latin1);
  static const RE2 rocprof(
      R"((.*?)_(results|(kernel|memory_copy|[a-z]+_api)_trace)\.(db|json|csv|pftrace))",
      RE2::Latin1);
  static const RE2 stem(R"((.*?)\.(xplane\.pb|trace\.json|nsys-rep|qdrep|sqlite))", RE2::Latin1);
  static const RE2 view(R"((?i)(trace_view|msprof[_\d]*)\.json.*)", RE2::Latin1);
  static const RE2 tasks(
      R"((?i)(op_summary|kernel_details|ascend_pytorch_profiler|msprof).*\.(csv|db))", RE2::Latin1);
  const std::string plain(without_compression(path));
  std::string run;
  std::string part;
  if (RE2::FullMatch(plain, rocprof, &run))
    return {run, format == Format::database        ? 0
                 : format == Format::rocprof_json  ? 1
                 : format == Format::rocprof_table ? 2
                                                   : 3};
  if (RE2::FullMatch(plain, stem, &run))
    return {run, format == Format::chrome ? 1 : format == Format::closed ? 2 : 0};
  if (!is_named(path, view) && !is_named(path, tasks)) return {};
  const int order = format == Format::chrome ? 0 : format == Format::database ? 1 : 2;
  if (!RE2::FullMatch(real_path(directory_of(path)) + "/file", ascend, &run, &part))
    return {directory_of(path), order};
  // torch_npu keeps msprof's own output beside what it has made of that.
  const bool is_raw = part.starts_with("PROF_");
  return {run.ends_with("_ascend_pt") || !is_raw ? run : run + '/' + part,
          order + (is_raw ? 3 : 0)};
}

// Of the unpacked content, or of its start. Absent if it cannot be read, which its reader then
// says.
std::optional<std::pair<uint64_t, uint32_t>> checksum_of(const File& file, uint64_t most) try {
  Input input(file);
  std::pair<uint64_t, uint32_t> sum;
  while (sum.first < most && (!input.window().empty() || input.extend(size_t{1} << 16))) {
    const std::string_view part = input.window().substr(0, most - sum.first);
    sum = {sum.first + part.size(), crc32_z(sum.second, as_bytes(part).data(), part.size())};
    input.consume(part.size());
  }
  return sum;
} catch (const Error&) {
  return std::nullopt;
}

// As gzip -k and downloads leave them. Only files that start alike are read to their ends.
void drop_copies(std::vector<Choice>& chosen, Warnings& warnings) {
  using Key = std::pair<std::optional<int64_t>, std::pair<uint64_t, uint32_t>>;
  std::map<Key, std::vector<Choice*>> alike;
  for (Choice& choice : chosen) {
    const bool is_pipe = choice.file->is_on_disk() && !is_regular_file(choice.file->name());
    if (chosen.size() == 1 || is_pipe || choice.format == Format::recording ||
        choice.format == Format::samples)
      continue;
    if (const auto start = checksum_of(*choice.file, 1 << 16))
      alike[{choice.source.rank, *start}].push_back(&choice);
  }
  for (const auto& [key, own] : alike) {
    std::map<std::pair<uint64_t, uint32_t>, const File*> originals;
    for (Choice* choice : own) {
      const auto sum = own.size() > 1 ? checksum_of(*choice->file, UINT64_MAX) : std::nullopt;
      if (!sum || originals.try_emplace(*sum, choice->file).second) continue;
      warnings.add(fmt::format("{}: left out, since it is a copy of {}", choice->file->name(),
                               originals[*sum]->name()));
      choice->file = nullptr;
    }
  }
  std::erase_if(chosen, [](const Choice& choice) { return choice.file == nullptr; });
}

}  // namespace

Format format_of(std::string_view path, std::string_view head) {
  static const RE2 closed(R"((?i).*\.(nsys-rep|qdrep|qdstrm|ncu-rep))", RE2::Latin1);
  if (head.starts_with("SQLite format 3")) return Format::database;
  if (is_named(path, closed) || head.starts_with("NVIDIA Tegra Profiler Report"))
    return Format::closed;
  if (head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) return Format::snapshot;
  if (head.starts_with('\n') &&
      (has_control_bytes(head) || protobuf_format(head) == Format::xplane) &&
      !holds(head.substr(0, 64), "\"ph\""))
    return protobuf_format(head);
  if (head.starts_with("\xEF\xBB\xBF")) head.remove_prefix(3);
  if (trim(head).starts_with('{') || trim(head).starts_with('[')) {
    if (holds(head.substr(0, 256), "\"rocprofiler-sdk-tool\"")) return Format::rocprof_json;
    return holds(head.substr(0, 256), "\"p2p\"") || holds(head, "\"Communication Time Info\"")
               ? Format::communication
               : Format::chrome;
  }
  if (path.ends_with(record::kTraceSuffix)) return Format::recording;
  if (path.ends_with(record::kDevicesSuffix)) return Format::samples;
  if (head.starts_with("\xff\xfe") || head.starts_with("\xfe\xff")) return Format::table;
  if (has_control_bytes(head)) return Format::unknown;
  return holds(letters_of(head), "starttimestamp") && !without_compression(path).ends_with(".json")
             ? Format::rocprof_table
             : Format::table;
}

std::string closed_format_advice(std::string_view path) {
  if (path.ends_with(".ncu-rep"))
    return "only Nsight Compute reads its reports, and they have no timeline";
  return fmt::format(
      "only Nsight Systems reads its reports; export it with: nsys export --type sqlite {}",
      shell_word(base_name(path)));
}

bool has_trace_name(std::string_view name) {
  static const RE2 names(
      R"((?i).*\.(json|sqlite3?|db|rpd|xplane\.pb|pftrace|perfetto-trace|nsys-rep|qdrep|pickle|pkl)|)"
      R"((op_summary|kernel_details|OpBasicInfo|PipeUtilization|Memory(_\d+)?\.|ResourceConflictRatio).*csv|)"
      R"(.*(kernel|memory_copy|_api)_trace\.csv)",
      RE2::Latin1);
  return name.ends_with(record::kTraceSuffix) || name.ends_with(record::kDevicesSuffix) ||
         is_named(name, names);
}

bool is_binary_trace(const File& file) {
  const Format format = format_of(file.name(), file.head(size_t{64} << 10));
  return format == Format::database || format == Format::closed || format == Format::perfetto;
}

bool is_surely_trace(const File& file) {
  if (!is_regular_file(file.name())) return false;
  const std::string head = file.head(size_t{64} << 10);
  const auto has = [&](const char* words) { return job::Words(words).occur_in(head); };
  using enum Format;
  const Format format = format_of(file.name(), head);
  return format == xplane || format == rocprof_json ||
         (format == chrome && has(R"("traceEvents" "ph":)")) ||
         (format == rocprof_table && has("Kernel_Name Correlation_Id")) ||
         (format == table && holds(head.substr(0, head.find('\n')), "Start Time(us)")) ||
         (format == database && has("StringIds STRING_IDS rocpd_"));
}

std::vector<Choice> choose_files(const std::vector<File>& files, Warnings& warnings) {
  std::vector<std::pair<Choice, Form>> all;
  std::map<std::string, std::pair<int, uint64_t>> fullest;
  std::set<std::string> with_communication;
  for (const File& file : files) {
    if (file.name().ends_with(record::kTextsSuffix)) continue;
    // A pipe can be read only once, so its format is told then.
    const bool is_pipe = file.is_on_disk() && !is_regular_file(file.name());
    const Format format = is_pipe ? Format::table : format_at(file);
    const uint64_t number = &file - files.data();
    const Form form = form_of(file.name(), format);
    all.emplace_back(Choice{&file, format, {number, rank_in_path(file.name())}}, form);
    auto& best = fullest.try_emplace(form.run, form.order, number).first->second;
    best = std::min(best, {form.order, number});
    if (format == Format::communication) with_communication.insert(directory_of(file.name()));
  }
  std::vector<Choice> chosen;
  for (auto& [choice, form] : all) {
    const auto [order, number] = fullest.at(form.run);
    const std::string& path = choice.file->name();
    const bool is_repeat = !form.run.empty() && form.order > order;
    choice.has_only_counters =
        is_repeat && choice.format == Format::table && form.order / 3 == order / 3;
    if (choice.format == Format::rocprof_table && !form.run.empty()) choice.source.number = number;
    if (base_name(path) == "analysis.db" && with_communication.contains(directory_of(path)))
      continue;
    if (!is_repeat || choice.has_only_counters) chosen.push_back(choice);
  }
  drop_copies(chosen, warnings);
  return chosen;
}

}  // namespace sonde::trace
