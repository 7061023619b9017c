#include "stacks/read/snapshot_records.h"

#include <algorithm>

#include "base/text.h"
#include "stacks/read/failure_records.h"

namespace sonde::stacks {
namespace {

using record::Type;

template <size_t kSize>
std::string to_string(const std::array<char, kSize>& text) {
  return {text.begin(), std::ranges::find(text, '\0')};
}

Module read_module(Cursor cursor) {
  const auto raw = cursor.read<record::Module>();
  Module module{.start = raw.start,
                .end = raw.end,
                .fingerprint = raw.fingerprint,
                .deleted = raw.deleted != 0};
  if (raw.fingerprint != 0) module.bias = raw.bias;
  module.build_id = to_hex(cursor.bytes(raw.build_id_size));
  module.path = cursor.string();
  return module;
}

Thread read_thread(Cursor cursor) {
  const auto raw = cursor.read<record::Thread>();
  Thread thread{raw.tid, to_string(raw.name), raw.state, to_string(raw.wait_channel)};
  if (thread.wait_channel == "0") thread.wait_channel.clear();
  thread.end = raw.end;
  thread.registers = raw.registers;
  thread.frames.reserve(cursor.remaining() / sizeof(record::Frame));
  while (cursor.remaining() >= sizeof(record::Frame))
    thread.frames.push_back({cursor.read<record::Frame>()});
  return thread;
}

void read_symbol(Cursor cursor, Thread& thread) {
  const auto symbol = cursor.read<record::Symbol>();
  const std::string_view name = cursor.string();
  for (Frame& frame : std::span(thread.frames).first(std::min<size_t>(thread.frames.size(), 128))) {
    if (frame.lookup_address() - symbol.start < symbol.size) frame.symbol = name;
  }
}

void read_part_of_thread(const record::Record& record, Thread& thread) {
  Cursor cursor(record.payload);
  if (record.type == Type::thread_detail) thread.detail = cursor.read<record::ThreadDetail>();
  if (record.type == Type::python_frame) thread.python_frames.push_back(read_python_frame(cursor));
  if (record.type == Type::symbol) read_symbol(cursor, thread);
}

void read_image(Cursor cursor, Process& process) {
  const int32_t index = process.module_at(cursor.read<record::ModuleImage>().start);
  if (index >= 0)
    process.modules[index].image = Blob::of(std::string(as_text(cursor.bytes(cursor.remaining()))));
}

struct Extent : Range {
  Bytes payload;
  bool is_wanted = false;
};

}  // namespace

std::span<const record::Record> up_to_end(std::span<const record::Record> records) {
  return {records.begin(), std::ranges::find_if(records, [](const record::Record& record) {
            return record.type == Type::snapshot || record.type == Type::snapshot_end;
          })};
}

std::vector<record::Fault> read_snapshot(std::span<const record::Record> records, Process& process,
                                         Warnings& warnings) {
  process.threads.clear();
  process.threads.reserve(
      std::ranges::count(up_to_end(records), Type::thread, &record::Record::type));
  std::vector<record::Fault> faults;
  std::string maps;
  bool is_in_exception = false;  // Its frames are no thread's.
  std::optional<record::SnapshotEnd> end;
  for (const record::Record& record : records) {
    Cursor cursor(record.payload);
    if (record.type == Type::snapshot || end) break;
    if (record.type == Type::fault) faults.push_back(cursor.read<record::Fault>());
    if (record.type == Type::python) process.python = cursor.read<record::Python>();
    if (record.type == Type::thread) process.threads.push_back(read_thread(cursor));
    is_in_exception |= record.type == Type::exception;
    if (!process.threads.empty() && !is_in_exception)
      read_part_of_thread(record, process.threads.back());
    if (record.type == Type::maps) maps += as_text(record.payload);
    if (record.type == Type::snapshot_end) end = cursor.read<record::SnapshotEnd>();
  }
  process.mappings = parse_mappings(maps);
  // What follows the first thread only adds to it.
  if (!end && !process.is_aside) {
    warnings.add(process.source +
                 ": the process ended while it was recorded; threads may be missing");
  } else if (end && end->threads_left_out + end->modules_left_out > 0) {
    warnings.add(fmt::format("{}: {} and {} are past the agent's limits and were left out",
                             process.source, counted(end->threads_left_out, "thread"),
                             counted(end->modules_left_out, "module")));
  }
  return faults;
}

void read_modules(std::span<const record::Record> records, ModuleChoice choice, Process& process) {
  records = up_to_end(records);
  std::vector<Extent> extents;
  extents.reserve(records.size());
  for (const record::Record& record : records) {
    if (record.type != Type::module) continue;
    const auto raw = Cursor(record.payload).read<record::Module>();
    extents.push_back({{raw.start, raw.end}, record.payload, choice == ModuleChoice::all});
  }
  std::ranges::sort(extents, {}, &Extent::begin);
  process.for_each_thread([&](Thread& thread) {
    for (const Frame& frame : thread.frames) {
      const uint64_t address = frame.lookup_address();
      const auto after = std::ranges::upper_bound(extents, address, {}, &Extent::begin);
      if (after != extents.begin() && after[-1].contains(address)) after[-1].is_wanted = true;
    }
  });
  process.modules.reserve(std::ranges::count(extents, true, &Extent::is_wanted));
  for (const Extent& extent : extents) {
    if (extent.is_wanted) process.modules.push_back(read_module(Cursor(extent.payload)));
  }
  for (const record::Record& record : records) {
    if (record.type == Type::module_image) read_image(Cursor(record.payload), process);
  }
  process.for_each_thread([&](Thread& thread) {
    for (Frame& frame : thread.frames) frame.module = process.module_at(frame.lookup_address());
  });
}

}  // namespace sonde::stacks
