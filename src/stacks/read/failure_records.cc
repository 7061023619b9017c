#include "stacks/read/failure_records.h"

#include <fmt/core.h>

#include <bit>

#include "base/text.h"
#include "stacks/read/carried_traceback.h"
#include "stacks/read/snapshot_records.h"
#include "stacks/values.h"
#include "symbols/demangle.h"
#include "unwind/python_objects.h"

namespace sonde::stacks {
namespace {

std::string cpp_type_name(std::string_view mangled) {
  take_prefix(mangled, "*");  // The mark of a type that is private to its file.
  const std::string name = symbols::demangle(fmt::format("_ZTS{}", mangled));
  std::string_view plain = name;
  if (!take_prefix(plain, "typeinfo name for ")) return std::string(mangled);
  take_prefix(plain, "(anonymous namespace)::");
  return plain.find("basic_string<char") != plain.npos && plain.starts_with("std::")
             ? "std::string"
             : std::string(plain);
}

// As Python prints them.
std::string with_floats(std::string_view text) {
  std::string plain;
  bool is_number = false;
  for (const std::string_view part : split(text, unwind::kFloatMark[0])) {
    uint64_t bits = 0;
    if (!std::exchange(is_number, !is_number)) {
      plain += part;
    } else if (std::from_chars(part.begin(), part.end(), bits).ec == std::errc() &&
               part.end() != text.end()) {
      const std::string number = fmt::format("{}", std::bit_cast<double>(bits));
      plain += number == "-nan"                             ? "nan"
               : number.find_first_of(".en") == number.npos ? number + ".0"
                                                            : number;
    }
  }
  return plain;
}

LastWords read_last_words(Cursor cursor) {
  return {cursor.read<record::LastWords>(), std::string(cursor.string())};
}

Circumstances read_circumstances(Cursor cursor) {
  return {cursor.read<record::Circumstances>(), std::string(cursor.string()),
          std::string(cursor.string()), std::string(cursor.string()), std::string(cursor.string())};
}

void read_exceptions(std::span<const record::Record> records, std::vector<Exception>& chain) {
  constexpr size_t kMostExceptions = 64;
  std::string_view carried;
  const auto finish = [&] {
    if (!carried.empty()) add_carried_exceptions(std::exchange(carried, {}), chain);
  };
  for (const record::Record& record : records) {
    Cursor cursor(record.payload);
    if (record.type == record::Type::python_frame && !chain.empty())
      chain.back().traceback.frames.push_back(read_python_frame(cursor));
    if (record.type != record::Type::exception) continue;
    if (chain.size() >= kMostExceptions) break;
    finish();
    Exception& exception = chain.emplace_back(Exception{cursor.read<record::Exception>()});
    const bool is_cpp = exception.language == Exception::cpp;
    exception.type = is_cpp ? cpp_type_name(cursor.string()) : std::string(cursor.string());
    exception.message = is_cpp ? std::string(cursor.string()) : with_floats(cursor.string());
    carried = cursor.string();
  }
  finish();
}

// A frame that is both running and in a traceback is recorded twice.
void read_python_variable(Cursor cursor, Values& values) {
  constexpr size_t kMostInFrame = 1024;
  const auto raw = cursor.read<record::PythonVariable>();
  std::vector<Values::Scope>& scopes = values.scopes[{0, static_cast<uint32_t>(raw.frame) | 1}];
  scopes.resize(1);
  Variable variable{std::string(cursor.string()), std::string(cursor.string()),
                    with_floats(cursor.string()),
                    raw.is_attribute != 0  ? Variable::attribute
                    : raw.is_argument != 0 ? Variable::argument
                                           : Variable::local};
  if (scopes[0].all.size() < kMostInFrame &&
      std::ranges::count(scopes[0].all, variable.name, &Variable::name) == 0)
    scopes[0].all.push_back(std::move(variable));
}

}  // namespace

Frame read_python_frame(Cursor cursor) {
  const auto raw = cursor.read<record::PythonFrame>();
  const std::string_view function = cursor.string();
  Frame frame = python_frame(function, cursor.string(), raw.line);
  frame.sp = raw.anchor;
  frame.serial = static_cast<uint32_t>(cursor.u64()) | 1;
  return frame;
}

std::shared_ptr<const Failure> read_failure(std::span<const record::Record> earlier,
                                            std::span<const record::Record> snapshot) {
  const auto header = Cursor(snapshot[0].payload).read<record::Snapshot>();
  const std::span<const record::Record> records = up_to_end(snapshot.subspan(1));
  Failure failure{header.reason, header.signal};
  if (!earlier.empty() && earlier.back().type == record::Type::last_words)
    failure.words.push_back(read_last_words(Cursor(earlier.back().payload)));
  for (const record::Record& record : records) {
    if (record.type == record::Type::last_words)
      failure.words.push_back(read_last_words(Cursor(record.payload)));
    if (record.type == record::Type::failed_child)
      failure.child = Cursor(record.payload).read<record::FailedChild>();
    if (record.type == record::Type::circumstances)
      failure.circumstances = read_circumstances(Cursor(record.payload));
  }
  read_exceptions(records, failure.exceptions);
  return std::make_shared<const Failure>(std::move(failure));
}

std::shared_ptr<Values> read_values(std::span<const record::Record> records,
                                    uint16_t machine_number) {
  const unwind::Machine* machine = unwind::find_machine(machine_number);
  std::shared_ptr<Values> values;
  for (const record::Record& record : up_to_end(records)) {
    if (!record::holds_values(record.type) || machine == nullptr) continue;
    if (!values) values = std::make_shared<Values>();
    Cursor cursor(record.payload);
    if (record.type == record::Type::python_variable) {
      read_python_variable(cursor, *values);
    } else if (record.type == record::Type::memory) {
      const uint64_t address = cursor.read<record::Memory>().address;
      values->memory.add(address, cursor.bytes(cursor.remaining()));
    } else {
      Values::State state{cursor.read<record::FrameState>(),
                          std::string(as_text(cursor.bytes(cursor.remaining())))};
      const FrameId id(state.registers.values[machine->sp], state.registers.values[machine->pc]);
      values->states.try_emplace(id, std::move(state));
    }
  }
  return values;
}

}  // namespace sonde::stacks
