#include "parsers/parsers.h"

#include <unistd.h>
#include <zlib.h>

#include <algorithm>
#include <cstdlib>
#include <cstring>
#include <filesystem>

#include "base/compression.h"
#include "base/json.h"
#include "base/tar.h"
#include "base/text.h"
#include "comm/analyze/findings.h"
#include "comm/analyze/own_findings.h"
#include "comm/analyze/ras_findings.h"
#include "comm/analyze/record_findings.h"
#include "comm/read/flight_dump.h"
#include "comm/read/queues.h"
#include "comm/read/records.h"
#include "comm/write/report.h"
#include "devices/analyze/symptoms.h"
#include "devices/read/backend.h"
#include "devices/read/kernel_log.h"
#include "devices/write/exports.h"
#include "devices/write/topology_views.h"
#include "dwarf/reader.h"
#include "fatbin/analyze/analyses.h"
#include "fatbin/read/finder.h"
#include "launch/collect.h"
#include "logs/analyze/findings.h"
#include "logs/read/line_times.h"
#include "logs/read/scanner.h"
#include "logs/rules/pack.h"
#include "logs/write/readable_line.h"
#include "logs/write/report.h"
#include "profile/read/builder.h"
#include "profile/write/exports.h"
#include "profile/write/json_report.h"
#include "profile/write/text_report.h"
#include "record/reader.h"
#include "record/writer.h"
#include "stacks/read/carried_traceback.h"
#include "stacks/read/core/core_file.h"
#include "stacks/read/core/gpu_core.h"
#include "stacks/read/merge.h"
#include "stacks/read/process_file.h"
#include "stacks/resolve/resolver.h"
#include "stacks/resolve/statement.h"
#include "stacks/saved_variables.h"
#include "stacks/write/json_report.h"
#include "stacks/write/text_report.h"
#include "stacks/write/vendor_layout.h"
#include "symbols/demangle.h"
#include "symbols/variables/variables.h"
#include "trace/analyze/findings.h"
#include "trace/read/formats.h"
#include "trace/read/msprof/core_tables.h"
#include "trace/read/recording.h"
#include "trace/write/detail_text.h"
#include "trace/write/dump.h"
#include "trace/write/summary_text.h"
#include "unwind/cpp_exception.h"
#include "unwind/fake_space.h"
#include "unwind/python_exception.h"
#include "unwind/value_recorder.h"
#include "verdict/launch_suspects.h"
#include "verdict/missing.h"
#include "verdict/overview/rank_states.h"
#include "verdict/overview/wait_groups.h"
#include "verdict/suspects.h"
#include "verdict/write/json.h"
#include "verdict/write/text.h"

namespace sonde::test {
namespace {

void require(bool invariant) {
  if (!invariant) std::abort();
}

// Keeps the parsers away from the files of this machine.
const symbols::SearchPaths& nowhere() {
  static const symbols::SearchPaths paths{{}, "/nonexistent"};
  return paths;
}

std::vector<uint64_t> first_code_of(const elf::Image& image) {
  std::vector<uint64_t> addresses;
  for (const elf::Section& section : image.sections()) {
    for (uint64_t at = 0; section.is_code() && at < 256; at += 8)
      addresses.push_back(section.address + at);
  }
  return addresses;
}

void feed_elf(Bytes input) {
  Warnings warnings;
  const auto image = std::make_shared<elf::Image>("/nonexistent/input", Blob{input});
  symbols::Symbolizer symbolizer(image, "", nowhere(), warnings,
                                 symbols::Symbolizer::Cache::ignore);
  for (const symbols::Answer& answer : symbolizer.lookup(first_code_of(*image)))
    answer.display_name(0);
  require(symbols::Index::parse(Blob::of(symbolizer.make_index()), image->build_id()).has_value());
}

// One file, whichever is asked for.
class OnlyCompanion final : public dwarf::Companions {
 public:
  explicit OnlyCompanion(Bytes content) { file_.write(0, content); }

 private:
  elf::ImagePtr supplement(const dwarf::SupplementLink& /*link*/) override {
    elf::ImagePtr image = elf::Image::open(file_.path());
    return dwarf::supplement_id(*image).empty() ? nullptr : image;
  }
  std::vector<std::string> package_paths() override { return {file_.path()}; }
  std::vector<std::string> split_paths(std::string_view /*directory*/,
                                       std::string_view /*name*/) override {
    return {file_.path()};
  }

  trace::TempFile file_{std::filesystem::temp_directory_path()};
};

// A binary, and then its .dwo, .dwp or dwz file.
void feed_companion(Bytes input) {
  Warnings warnings;
  const size_t cut = std::min(as_text(input).find(ELFMAG, 1), input.size());
  const elf::Image image("/nonexistent/input", Blob{input.first(cut)});
  OnlyCompanion companion(input.subspan(cut));
  const std::vector<uint64_t> addresses = first_code_of(image);
  dwarf::Reader reader(image, companion, warnings, addresses);
  require(reader.lookup(addresses).size() == addresses.size());
  for (const uint64_t address : addresses) reader.scopes_at(address);
}

// Any word leads somewhere, often in circles, and some memory is missing.
class EndlessMemory final : public dwarf::Memory {
  bool read(uint64_t address, std::span<uint8_t> bytes) const override {
    for (size_t i = 0; i < bytes.size(); ++i)
      bytes[i] = (address + i) % 8 < 2 ? (address + i) * 0x9e3779b1 >> 13 & 0xf8 : 0;
    return address % 4099 > 64;
  }
};

void feed_variables(Bytes input) {
  constexpr size_t kLongestValue = 1 << 16;
  Warnings warnings;
  const auto image = std::make_shared<elf::Image>("/nonexistent/input", Blob{input});
  symbols::Symbolizer symbolizer(image, "", nowhere(), warnings,
                                 symbols::Symbolizer::Cache::ignore);
  const EndlessMemory memory;
  const std::array<uint8_t, 256> vectors = {1, 2, 3};
  std::deque<dwarf::Frame> frames;
  for (const elf::Section& section : image->sections()) {
    for (uint64_t part = 0; section.is_code() && part < 12 && frames.size() < 24; ++part) {
      const uint64_t at = 5 + section.size / 12 * part;
      dwarf::Frame frame{&memory, &unwind::kX86, {}, vectors, at % 2 == 0, 0x8000};
      for (unsigned number = 0; number < 16; ++number)
        unwind::set(frame.registers, number, 0x7000 + 8 * number);
      unwind::set(frame.registers, unwind::kX86.pc, section.address + at);
      frame.scopes = symbolizer.scopes_at(frame.pc());
      frame.caller = frames.empty() ? nullptr : &frames.back();
      if (!frame.scopes.empty()) frames.push_back(std::move(frame));
    }
  }
  for (const dwarf::Frame& frame : frames) {
    for (size_t level = 0; level < frame.scopes.size(); ++level) {
      for (const symbols::Variable& variable : symbols::variables_of(frame, level))
        require(variable.value.value_or("").size() < kLongestValue);
      for (const char* path : {"cell->next.mass", "weights_", "rho", "generation"})
        symbols::variable_named(frame, level, path);
    }
  }
}

void feed_statement(Bytes input) {
  for (const char* language : {"c++", "fortran", "python"}) {
    for (size_t line = 0; line < 64; line += 3)
      require(stacks::parse_statement(as_text(input), line, language).names.size() <= 32);
  }
  std::vector<stacks::Exception> chain(1);
  stacks::add_carried_exceptions(as_text(input), chain);
  require(chain.size() <= 33);
}

// Checksums are made right first, or nothing behind them would be reached.
void feed_index(Bytes input) {
  using Header = symbols::index_format::Header;
  if (input.size() < sizeof(Header)) return;
  std::string content(as_text(input));
  const uint32_t crc = crc32(input.subspan(offsetof(Header, detail)));
  content.replace(offsetof(Header, crc), sizeof crc, as_text(bytes_of(crc)));
  const auto index = symbols::Index::parse(Blob::of(content), "");
  for (uint64_t address = 0; index && address < 0x2000; address += 7) index->lookup(address);
}

void judge(const job::Roster& roster, const std::vector<job::Finding>& findings) {
  const verdict::Verdict verdict = verdict::judge(roster, findings);
  for (const job::Language language : {job::Language::english, job::Language::chinese})
    require(verdict_json(verdict, language, {}).ends_with("}\n"));
  require(group_waits(roster, findings, verdict).groups.size() <= 12);
  require(std::ssize(rank_states(roster, verdict)) >= roster.ranks.size());
}

void report(std::vector<stacks::Process> processes) {
  Warnings warnings;
  const verdict::Run run(stacks::Inputs{std::move(processes)}, {nowhere()}, warnings);
  const stacks::Suspects suspects = verdict::find_suspects(run);
  const verdict::Verdict verdict = verdict::judge(run.roster(), run.findings());
  require(text_report(run.stacks(), suspects, {}).find('\x1b') == std::string::npos);
  require(verdict_text(run, verdict, {.with_evidence = true}).find('\x1b') == std::string::npos);
  require(json_report(run.stacks(), suspects, {}).ends_with("}\n"));
}

void feed_text_dump(Bytes input) {
  Warnings warnings;
  stacks::TextDump dump = stacks::parse_text_dump("stackcore.a.1.11.1", Blob{input}, warnings);
  stacks::Resolver(nowhere(), warnings).resolve(dump.processes);
  to_vendor_layout(dump, false);
  report(std::move(dump.processes));
}

std::string with_checksums(Bytes input) {
  record::Writer writer;
  for (Cursor cursor(input, sizeof(record::FileHeader)); !cursor.at_end();) {
    const auto header = cursor.read<record::RecordHeader>();
    writer.append(header.type, cursor.bytes(header.size), {});
  }
  return writer.content();
}

void feed_profile(Bytes input) {
  Warnings warnings;
  profile::ProfileFile file =
      profile::parse_profile_file("input", as_bytes(with_checksums(input)), warnings);
  for (auto& module : file.modules) module.binary.build_id.clear();
  profile::Builder builder;
  builder.add(file);
  file.process.rank ^= 1;
  builder.add(file);
  const profile::Profile merged = builder.finish(nowhere(), true, warnings);
  const profile::Summary summary = summarize(merged);
  require(summary.whole.samples == merged.totals.samples);
  require(profile::text_report(merged, summary, {}).find('\x1b') == std::string::npos);
  require(profile::json_report(merged, summary, &merged, {}).ends_with("}\n"));
  require(!(to_folded(merged, summary) + to_dot(merged, summary) + to_pprof(merged)).empty());
}

void feed_system(Bytes input) {
  Warnings warnings;
  system::History history;
  history.read("input", as_bytes(with_checksums(input)), warnings);
  verdict::Performance run{.has_waits = true};
  for (const system::Node& node : history.nodes) run.nodes.emplace(node.host, &node);
  for (const system::Process& process : history.processes) {
    require(!process.samples.empty() && std::ranges::is_sorted(process.times_ns));
    if (process.times_ns.size() > 1)
      run.workers.push_back({std::ssize(run.workers),
                             process.host,
                             {{process.times_ns.front()}, {process.times_ns.back()}},
                             &process});
  }
  const std::optional<verdict::Slow> slow = verdict::find_slowness(run);
  require(!slow || slow->lost_share <= 1);
}

void feed_node_state(Bytes input) {
  const std::string_view text = as_text(input);
  if (const std::optional<launch::NodeState> state = launch::parse_node_state(text))
    require(launch::parse_node_state(to_text(*state)) == state &&
            state->name.find('/') == std::string::npos);
  const launch::Request request = launch::parse_request(text, launch::Request::look);
  require(launch::parse_request(to_text(request), request.occasion).ticket == request.ticket);
  verdict::find_missing({File("missing-nodes", Blob::of(std::string(text)))}, {});
}

void feed_addresses(Bytes input) {
  const std::vector<std::string_view> lines = split_lines(as_text(input));
  for (const std::string_view line : std::span(lines).first(std::min<size_t>(lines.size(), 8))) {
    try {
      require(line.find("://") != line.npos ? launch::StoreAddress::parse(line).port > 0
                                            : !launch::expand_hosts(line)[0].starts_with('-'));
    } catch (const UsageError&) {
      continue;
    }
  }
}

void feed_names(Bytes input) {
  verdict::SavedNames names;
  names.offer(File("ab-1.names", Blob::of(std::string(as_text(input)))));
  if (!names.find("ab")) return;
  for (uint64_t address = 0x1000; address < 0x2000; ++address) {
    if (const std::optional<symbols::Answer> answer = names.lookup("ab", address))
      answer->display_name(answer->depth() - 1);
  }
}

void feed_bundle(Bytes input) {
  namespace fs = std::filesystem;
  const fs::path outer = fs::temp_directory_path() / fmt::format("sonde-bundle-{}", getpid());
  Warnings warnings;
  try {
    extract_tar(
        "input", input, outer / "inner", 1 << 20, [](const std::string&) { return true; },
        warnings);
  } catch (const Error& error) {
    warnings.add(error.what());
  }
  require(!fs::exists(outer) || std::distance(fs::directory_iterator(outer), {}) == 1);
  fs::remove_all(outer);
}

// A profile, and then its slices.
void feed_slices(Bytes input) {
  Warnings warnings;
  const size_t cut = std::min(as_text(input).find("sonderec", 1), input.size());
  profile::ProfileFile file =
      profile::parse_profile_file("input", as_bytes(with_checksums(input.first(cut))), warnings);
  for (auto& module : file.modules) module.binary.build_id.clear();
  keep_between(file, {file.span.begin_ns / 2 + file.span.end_ns / 2, INT64_MAX}, "slices",
               as_bytes(with_checksums(input.subspan(cut))), warnings);
  profile::Builder builder;
  builder.add(file);
  const profile::Profile merged = builder.finish(nowhere(), true, warnings);
  require(summarize(merged).whole.samples == merged.totals.samples);
}

void feed_process_file(Bytes input) {
  Warnings warnings;
  record::read_records("input", input, warnings);
  const Blob content = Blob::of(with_checksums(input));
  std::vector processes = stacks::parse_process_file("input", content, warnings);
  std::ranges::move(stacks::parse_process_file("again", content, warnings),
                    std::back_inserter(processes));
  merge_files(processes, warnings);
  // By its build-id, libc's debug file would be found, and inflated in every round.
  for (stacks::Process& process : processes) {
    for (stacks::Module& module : process.modules) module.build_id.clear();
  }
  stacks::restore_variables("input", as_bytes(with_checksums(input)), processes, warnings);
  report(std::move(processes));
}

void feed_core(Bytes input) {
  Warnings warnings;
  stacks::Resolver resolver(nowhere(), warnings);
  std::vector processes = {
      read_core(elf::Image("/nonexistent/core", Blob{input}), {"", true}, resolver, warnings)
          .process};
  report(std::move(processes));
}

void feed_gpu_core(Bytes input) {
  Warnings warnings;
  report({stacks::read_gpu_core(elf::Image("core_1_host_2.nvcudmp", Blob{input}), warnings)});
}

// The input has only some slots, or the damage would seldom land anywhere else.
void feed_launches(Bytes input) {
  using namespace record::launches;
  constexpr size_t kKept = sizeof(Header) + 16 * sizeof(Slot);
  std::string content(as_text(input).substr(0, kKept));
  content.resize(kStacksOffset);
  content += with_checksums(input.subspan(std::min(kKept, input.size())));
  Warnings warnings;
  const stacks::LaunchRecord record("input", Blob::of(std::move(content)), warnings);
  const verdict::LaunchSuspects suspects = verdict::find_suspects(
      record,
      [](std::string_view name) { return verdict::names_kernel("void scatter(int*)", name); });
  require(suspects.sites.size() <= suspects.launches.size());
  for (const uint32_t site : suspects.sites) {
    stacks::Process stack = record.stack_of(site);
    require(stack.threads.size() == 1 && record.kernel_of(site).size() < input.size());
  }
}

void feed_kernel_log(Bytes input) {
  for (const std::string_view text : split_lines(as_text(input))) {
    const std::optional<devices::DriverLine> line = devices::parse_driver_line(text);
    require(!line || (line->bus.size() == 10 && (line->xid > 0) == line->event.empty()));
  }
}

void feed_fatbin(Bytes input) {
  fatbin::Binary binary = fatbin::read_binary("input", Blob{input});
  fatbin::Images images;
  for (const fatbin::Image& image : binary.images) images.push_back(&image);
  const std::vector<fatbin::Kernel> kernels = read_kernels(binary, images);
  for (const fatbin::Findings& findings :
       {measure_sizes(images, kernels), check_device(images, kernels, "gfx90a:xnack+"),
        find_spills(kernels), compare({}, kernels)}) {
    for (const Table& table : findings.tables)
      require(table.text({}).find('\x1b') == std::string::npos);
  }
  JsonWriter out;
  write_images(binary, images, kernels, out);
}

void feed_flight(Bytes input) {
  std::vector<comm::Flight> flights;
  for (const char* name : {"rank_0", "rank_2"}) {
    if (auto flight = comm::parse_flight(name, as_text(input), comm::rank_in_name(name)))
      flights.push_back(std::move(*flight));
  }
  // The second rank is then one step behind in each group.
  for (comm::Group& group : flights.size() > 1 ? flights[1].groups : std::span<comm::Group>()) {
    if (!group.collectives.empty()) group.last_collective = group.collectives.rbegin()->first - 1;
  }
  judge({}, comm::findings_of(flights));
}

// The input is the record of each of four ranks, which so wait for each other.
void feed_record(Bytes input) {
  Warnings warnings;
  std::vector<comm::Record> records;
  for (int32_t rank = 0; rank < 4; ++rank) {
    std::string content(as_text(input));
    if (content.size() >= sizeof(record::comm::Header))
      std::memcpy(&content[offsetof(record::comm::Header, rank)], &rank, sizeof rank);
    records.emplace_back("input", Blob::of(content), warnings);
  }
  job::Roster roster;
  roster.by_pid.emplace(records[0].header().pid, std::pair(records[0].host(), job::Identity{0}));
  std::vector<job::Finding> findings = {{job::Kind::job_silent}};
  const std::vector<comm::Flight> flights = comm::flights_of(records, roster, warnings);
  add_findings(flights, findings);
  if (records[0].has(record::comm::Header::has_queues) ||
      records[0].has(record::comm::Header::has_unknown_library))
    records.clear();
  comm::SiteResolver sites({}, warnings);
  const comm::PendingCalls pending(last_job(records, {}, warnings));
  add_findings(pending, sites, findings);
  judge({}, findings);
  const comm::Report report{sum_up(records, sites), pending, comm::view_groups(flights), sites};
  require(report_text(report, {}, 9).find('\x1b') == std::string::npos &&
          Json::accept(report_json(report, warnings)));
}

void feed_ras(Bytes input) {
  judge({}, comm::findings_of(comm::RasStatus{"input", comm::parse_ras(as_text(input))}, {}));
}

// As the agent does in a crashed process.
void record_values(FakeSpace& space, const unwind::Python& python) {
  static unwind::Recorder::Scratch scratch;
  static unwind::MemoryPicker::Scratch picking;
  record::Writer writer;
  unwind::Recorder(space, unwind::kX86, {}, python, writer, scratch).add_exception(8, {});
  unwind::ValueRecorder values(space, unwind::kX86, python, writer, scratch, picking, {{4096}});
  values.add_exception(8);
  values.add_thread({}, {}, 1);
  Warnings warnings;
  record::read_records("input", as_bytes(writer.content()), warnings);
  require(warnings.list().empty());
}

// The input is a thread state, and all that it points to.
void feed_python(Bytes input) {
  FakeSpace space;
  space.put(0, input);
  for (const uint32_t minor : {8, 10, 11, 12}) {
    const unwind::Python python(0, *unwind::python_layout(space, 0, minor), unwind::kX86);
    unwind::PythonWalk walk(space, python.layout(), 0);
    std::array<char, 64> buffer = {};
    python.spawn_index(space, 1);
    record_values(space, python);
    std::array<unwind::PythonFrame, 8> traceback = {};
    for (uint64_t object = 8; object < 128; object += 8) {
      unwind::ValueText text;
      unwind::PythonObjects(space, python).describe(object, text);
      describe_tensor(space, object, text);
      unwind::PythonObjects::Entry entry;
      for (uint64_t at = 0; unwind::PythonObjects(space, python).next_attribute(object, at, entry);)
        require(entry.value != 0);
      for (unwind::PythonException own(space, python, object, {}); own; own.next()) {
        own.message(buffer);
        own.carried_traceback(buffer);
        own.frames(traceback);
      }
    }
    for (unwind::PythonFrame frame; walk.next(frame);) {
      python.line(space, frame);
      require(python.file(space, frame.code, buffer).size() < buffer.size());
    }
  }
}

// The input is the unwind tables, the code, the stack and what lies below it, all at once.
void feed_unwind_tables(Bytes input) {
  for (const unwind::Machine* machine : {&unwind::kX86, &unwind::kArm}) {
    FakeSpace space;
    space.put(FakeSpace::kTables, input);
    space.put(FakeSpace::kCode, input);
    space.put(FakeSpace::kStack, input);
    space.put(FakeSpace::kStack - input.size(), input);
    unwind::Unwinder unwinder = space.start(*machine, FakeSpace::kCode + 9);
    require(find_cpp_exception(space, *machine, unwinder).message.size() <= 2048);
    for (int depth = 0; depth < 100; ++depth) {
      if (unwinder.step()) continue;
      require(unwinder.end() != record::End::unknown);
      break;
    }
  }
}

// The input is a deflate stream. It gets the size and the checksum of what zlib makes of it, and is
// taken for a .debug_info of which every fourth unit is wanted.
void feed_zlib(Bytes input) {
  std::vector<uint8_t> plain(size_t{1} << 18);
  z_stream zlib = {.next_in = const_cast<uint8_t*>(input.data()),
                   .avail_in = static_cast<uInt>(input.size()),
                   .next_out = plain.data(),
                   .avail_out = static_cast<uInt>(plain.size())};
  inflateInit2(&zlib, -MAX_WBITS);
  const bool is_valid = inflate(&zlib, Z_FINISH) == Z_STREAM_END;
  plain.resize(zlib.total_out);
  inflateEnd(&zlib);
  const uint32_t checksum = __builtin_bswap32(adler32(1, plain.data(), plain.size()));
  const Blob packed = Blob::of(fmt::format("xx{}{}", as_text(input), as_text(bytes_of(checksum))));
  dwarf::UnitRanges listed;
  std::vector<uint64_t> addresses;
  for (Cursor cursor(plain); !cursor.at_end(); cursor.skip(cursor.u32() % 8192)) {
    if (listed.size() % 4 == 0) addresses.push_back(cursor.offset());
    listed[cursor.offset()] = {{cursor.offset(), cursor.offset() + 1}};
  }
  const auto info = dwarf::PartialInfo::inflate({packed, plain.size(), 3}, listed, addresses);
  if (!info || !is_valid) return;
  for (const auto& [offset, ranges] : listed) info->require(offset);
  require(std::ranges::equal(info->bytes(), plain));
}

void feed_name(Bytes input) {
  require(printable(symbols::source_name(as_text(input))).find('\x1b') == std::string::npos);
}

void feed_log(Bytes input) {
  static const logs::Rules rules;
  Warnings warnings;
  logs::Scanner scanner(rules, {}, warnings);
  scanner.read_text("input", as_text(input));
  const logs::Diagnosis diagnosis = diagnose(scanner.finish(), rules);
  require(diagnosis_text(diagnosis, {}, true).find('\x1b') == std::string::npos);
  require(!dump(diagnosis_json(diagnosis, {})).empty());
  judge({}, logs::findings_of(diagnosis, rules, {}));
  logs::readable_line(as_text(input));
  const logs::LineTimes times(as_text(input));
  require(times.next_output(3, 1).value_or(INT64_MAX) > times.time_of(3).value_or(0));
}

void feed_archive(Bytes input) {
  const trace::TempFile file(std::filesystem::temp_directory_path());
  file.write(0, input);
  std::vector<std::string> errors;
  for (const File& member : unpack(file.path(), errors)) member.head(100);
  if (!errors.empty()) fail("{}", errors[0]);
}

void feed_pack(Bytes input) { logs::parse_pack("input.toml", as_text(input), logs::Level::debug); }

void feed_rules(Bytes input) {
  const trace::TempFile file(std::filesystem::temp_directory_path());
  file.write(0, input);
  Warnings warnings;
  const logs::Rules rules({file.path()}, warnings);
  logs::Scanner scanner(rules, {}, warnings);
  scanner.read_text("input", "ERROR: pump 3 stopped, error code is 507015\n");
  require(diagnosis_text(diagnose(scanner.finish(), rules), {}, true).find('\x1b') ==
          std::string::npos);
}

// Gives `read` the input as a file, and puts the timeline that it makes through every writer.
void feed_timeline(Bytes input, const std::function<void(Input&, trace::Builder&)>& read) {
  const std::string folder = std::filesystem::temp_directory_path();
  const trace::TempFile file(folder);
  file.write(0, input);
  trace::format_of("input", as_text(input));
  Input source(file.path());
  trace::Builder builder(folder);
  read(source, builder);
  builder.finish(file.path(), {}, {});
  const std::unique_ptr<trace::Store> store = trace::Store::open(map_file(file.path()));
  require(store != nullptr);
  require(trace::summary_text(summarize(*store, {}), {}, 9).find('\x1b') == std::string::npos);
  std::string dumped;
  dump_json(*store, {}, [&](std::string_view part) { dumped += part; });
  require(Json::accept(dumped));
  if (!engine_totals(*store, {}).empty())
    require(trace::detail_text(detail(*store, {}, {"all"}), {}).find('\x1b') == std::string::npos);
}

// Small batches, so that events straddle them.
void feed_chrome_trace(Bytes input) {
  feed_timeline(input, [](Input& source, trace::Builder& builder) {
    read_chrome_trace(source, {}, builder, 700);
  });
}

void feed_task_table(Bytes input) {
  feed_timeline(
      input, [](Input& source, trace::Builder& builder) { read_task_table(source, {}, builder); });
}

template <auto Read>
void feed_stream(Bytes input) {
  feed_timeline(input, [](Input& source, trace::Builder& builder) { Read(source, {}, builder); });
}

template <auto Read>
void feed_file(Bytes input) {
  feed_timeline(input, [](Input& source, trace::Builder& builder) {
    Read(File(source.path()), {}, builder);
  });
}

void feed_core_tables(Bytes input) {
  feed_timeline(input, [](Input& source, trace::Builder& builder) {
    Warnings warnings;
    trace::CoreTables tables;
    tables.read(source, {}, warnings);
    tables.add_to(builder);
  });
}

void feed_recording(Bytes input) {
  const trace::Recording recording("input", {input}, {input});
  judge({}, trace::findings_of(recording, {}));
  feed_timeline({}, [&](Input&, trace::Builder& builder) { recording.add_to(builder, {}); });
}

void feed_device_samples(Bytes input) {
  feed_timeline(input, [](Input& source, trace::Builder& builder) {
    Input again(source.path());
    job::Roster roster;
    std::map<std::string, int64_t> use;
    const std::vector<job::Finding> findings = devices::findings_of(again, {}, roster, use);
    judge(roster, findings);
    read_device_samples(source, {}, builder);
  });
}

void feed_stc_output(Bytes input) {
  devices::Devices all(1);
  read_stc_output({reinterpret_cast<const char*>(input.data()), input.size()}, all[0]);
  const std::string text =
      summary_text(all, "") + query_text(all, {}) + prometheus_text(all) + temperature_text(all[0]);
  require(text.find('\x1b') == std::string::npos && Json::accept(devices_json(all, {})));
}

void feed_topology(Bytes input) {
  const devices::Topology topology = devices::read_topology("input", as_text(input));
  const devices::Choice choice = pick(topology, 2);
  const std::string text =
      topology_text(topology, {}) + topology_dot(topology) + choice_text(topology, choice);
  require(text.find('\x1b') == std::string::npos && Json::accept(topology_json(topology, choice)));
}

constexpr Parser kParsers[] = {
    {"topology", feed_topology},
    {"companion", feed_companion},
    {"comm_record", feed_record},
    {"ras", feed_ras},
    {"node_state", feed_node_state},
    {"addresses", feed_addresses},
    {"names", feed_names},
    {"bundle", feed_bundle},
    {"system", feed_system},
    {"slices", feed_slices},
    {"elf", feed_elf},
    {"variables", feed_variables},
    {"statement", feed_statement},
    {"index", feed_index},
    {"text_dump", feed_text_dump},
    {"process_file", feed_process_file},
    {"unwind_tables", feed_unwind_tables},
    {"profile", feed_profile},
    {"core", feed_core},
    {"gpu_core", feed_gpu_core},
    {"launches", feed_launches},
    {"kernel_log", feed_kernel_log},
    {"fatbin", feed_fatbin},
    {"flight", feed_flight},
    {"archive", feed_archive},
    {"log", feed_log},
    {"pack", feed_pack},
    {"rules", feed_rules},
    {"chrome_trace", feed_chrome_trace},
    {"task_table", feed_task_table},
    {"rocprof_table", feed_stream<trace::read_rocprof_table>},
    {"rocprof_json", feed_stream<trace::read_rocprof_json>},
    {"communication", feed_stream<trace::read_communication>},
    {"database", feed_file<trace::read_database>},
    {"xplane", feed_file<trace::read_xplane>},
    {"perfetto", feed_file<trace::read_perfetto>},
    {"snapshot", feed_file<trace::read_memory_snapshot>},
    {"core_tables", feed_core_tables},
    {"recording", feed_recording},
    {"device_samples", feed_device_samples},
    {"stc_output", feed_stc_output},
    {"python", feed_python},
    {"zlib", feed_zlib},
    {"name", feed_name},
};

}  // namespace

std::span<const Parser> parsers() { return kParsers; }

}  // namespace sonde::test

// hwloc leaks what it has read of a file that it refuses.
// NOLINTNEXTLINE(bugprone-reserved-identifier)
extern "C" const char* __lsan_default_suppressions() { return "leak:libhwloc"; }
