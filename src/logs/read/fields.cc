#include "logs/read/fields.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "base/text.h"
#include "job/runtimes.h"
#include "logs/read/pattern.h"

namespace sonde::logs {

std::optional<int64_t> parse_time(std::string_view text) {
  using namespace std::chrono;
  std::array<int64_t, 6> fields = {};
  size_t count = 0;
  for (; count < fields.size() && !text.empty() &&
         std::isdigit(static_cast<unsigned char>(text[0])) != 0;
       ++count) {
    fields[count] = std::min<int64_t>(take_integer(text).value_or(0), 9999);
    if (count < 5 && !text.empty()) text.remove_prefix(1);
  }
  const year_month_day date{year(static_cast<int>(fields[0])), month(fields[1]), day(fields[2])};
  if (count < 3 || !date.ok() || fields[0] < 1970 || fields[0] > 2200) return std::nullopt;
  int64_t ns = nanoseconds(sys_days(date).time_since_epoch() + hours(fields[3]) +
                           minutes(fields[4]) + seconds(fields[5]))
                   .count();
  int64_t unit = 100'000'000;
  for (const char c : text.substr(0, text.find_first_not_of("0123456789.,"))) {
    if (c >= '0') ns += (c - '0') * std::exchange(unit, unit / 10);
  }
  return ns;
}

void complete_rank(Origin& origin, std::string_view message) {
  static const Pattern kGlobal(
      R"((?:\[rank ?|RankID:|process rank |(?:invoked|occurred|aborted) on rank |ERROR on proc |Abort\(\d+\) on node |, rank\[|0x\w+ rank |^ *rank +: |: tasks? |^MPI rank: +|^=? +RANK |\(default_pg\) Rank |\[PG 0 Rank |^rank )(\d{1,7})\b(?:[^,\d-]|, |$))");
  static const Pattern kLocal(R"((?:local_rank: |Worker_?[A-Z]{2}|VllmWorker rank=)(\d{1,7})\b)");
  static const Pattern kInGroup(R"(\[(?:Rank|RANK) ?(\d{1,7})\])");
  if (const std::optional<int64_t> rank = kGlobal.find_number(message)) origin.rank = rank;
  if (!origin.rank) origin.rank = kLocal.find_number(message);
  if (origin.rank) return;
  origin.rank = kInGroup.find_number(message);
  origin.has_group_rank = origin.rank.has_value();
}

void complete_process(Origin& origin, std::string_view message) {
  static const Pattern kPid(R"((?:PID:? ?|pid[=: ] ?|Killed process )([1-9]\d{0,8})\b)");
  static const Pattern kHost(
      R"((?:on node |host +: |error: |RUNNING AT )([A-Za-z][\w.-]*)(?: exited|: task)|(?:on node |host +: |RUNNING AT )([A-Za-z][\w.-]*)\s*$)");
  static const Pattern kDevice(
      R"((?:device_id=|Device:|deviceLogicId\[|\bGPU |cudaDev )(\d{1,4})\b)");
  static const Pattern kTime(R"((20\d\d-\d\d-\d\d[-T ]\d\d:\d\d:\d\d[\d.,]*))");
  if (!origin.pid) origin.pid = kPid.find_number(message);
  if (!origin.device) origin.device = kDevice.find_number(message);
  if (std::string one, other; kHost.find(message, &one, &other)) origin.host = one + other;
  if (std::string time; !origin.time_ns && kTime.find(message, &time))
    origin.time_ns = parse_time(time);
}

std::optional<int64_t> find_job_size(std::string_view message) {
  static const Pattern kSize(R"((?:\branks\[|nranks |(?i:world[ _]size)[ :=]+)(\d{1,6})\b)");
  return kSize.find_number(message);
}

FaultSite find_fault_site(std::string_view message) {
  static const Pattern kKernel(R"((?:fault kernel_name=|trapped in kernel )([\w.$]+))");
  static const Pattern kCore(R"((?:core id is|device \d+ core) (\d+))");
  static const Pattern kBlock(R"(\b(?:blk:|block: \[)(\d+))");
  static const Pattern kPcs(R"(pc start: ?(0x[0-9a-f]{1,15}), current: ?(0x[0-9a-f]{1,15}))");
  static const Pattern kReason(R"(errorStr: ?([^.]{1,200}))");
  FaultSite site{"", kCore.find_number(message), kBlock.find_number(message)};
  kKernel.find(message, &site.kernel);
  kReason.find(message, &site.reason);
  if (std::string start, current;
      kPcs.find(message, &start, &current) && parse_hex(current) >= parse_hex(start)) {
    site.offset = *parse_hex(current) - *parse_hex(start);
  }
  return site;
}

void FaultSite::complete(const FaultSite& other) {
  if (kernel.empty()) kernel = other.kernel;
  if (!core) core = other.core;
  if (!block) block = other.block;
  if (!offset) offset = other.offset;
  if (reason.empty()) reason = other.reason;
}

std::optional<Collective> find_collective(std::string_view message) {
  static const Pattern kNumber(R"((?:SeqNum=|last enqueued (?:NCCL )?work: )(\d+))");
  static const Pattern kGroup(R"(\[PG (?:ID \d+ PG GUID )?([^ \]]{1,64}))");
  const std::optional<int64_t> number = kNumber.find_number(message);
  if (!number) return std::nullopt;
  Collective collective{.number = *number};
  kGroup.find(message, &collective.group);
  return collective;
}

std::optional<job::Site> find_fortran_site(std::string_view message) {
  static const Pattern kPlace(R"(^At line (\d{1,9}) of file (.*?)(?: \(unit|\s*$))");
  job::Site site;
  return kPlace.find(message, &site.line, &site.file) ? std::optional(site) : std::nullopt;
}

std::optional<job::Site> find_users_frame(std::string_view frame) {
  // In the orders of GDB and the sanitizers, Intel Fortran, and Python's faulthandler.
  static const Pattern kNative(
      R"((?:\bin ([^\s(]+).*)?[ \t](?:at )?([^\s()]+\.(?:c|cc|cpp|cxx|C|cu|h|hpp|[fF]\d*|rs|jl)):(\d{1,9}))");
  static const Pattern kIntel(R"(^\S+ +[0-9A-F]{16} +(\S+) +(\d{1,9}) +(\S+))");
  static const Pattern kPython(R"re(File "([^"]+)", line (\d{1,9}) in (\S+))re");
  job::Site site;
  const bool is_found = kNative.find(frame, &site.function, &site.file, &site.line) ||
                        kIntel.find(frame, &site.function, &site.line, &site.file) ||
                        kPython.find(frame, &site.file, &site.line, &site.function);
  constexpr job::Words kRuntimes =
      "sysdeps/ libgfortran/ libsanitizer/ compiler-rt/ /csu/ nptl/ "
      "stdlib/ /pytorch/ /ompi/ /opal/ /ucs/ libstdc++ signal/";
  const bool is_users = is_found && job::owner_of_source(site.file) == job::Owner::user &&
                        !kRuntimes.occur_in(site.file) && !site.function.starts_with("__G");
  return is_users ? std::optional(site) : std::nullopt;
}

}  // namespace sonde::logs
