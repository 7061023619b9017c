#include "logs/read/sources.h"

#include <algorithm>
#include <numeric>

#include "base/archive.h"
#include "base/launcher_label.h"
#include "base/text.h"
#include "logs/read/pattern.h"
#include "record/layout.h"

namespace sonde::logs {

bool has_data_name(std::string_view path) {
  static const Pattern kData(
      R"(\.(?:so|o|bin|pyc|pth?|ckpt|safetensors|np[yz]|whl|jar|xlsx|docx|pptx)$)");
  return kData.find(without_compression(path));
}

bool has_log_name(std::string_view path) {
  static const Pattern kNoLog(
      R"(^(?:.*\.(?:json|pkl|py|sh|sbatch|slurm|pbs|cc?|cpp|cu|f90|h|md|tmp|toml|ya?ml|ipynb|report\.tar))"
      R"(|core(?:[.-](?:.*\d)?)?|(?:stackcore|coretrace).*)$)");
  const std::string_view name = base_name(without_compression(path));
  return record::part_of(name) == record::Part::foreign && !kNoLog.find(name) &&
         !has_data_name(name);
}

bool has_log_suffix(std::string_view path) {
  static const Pattern kLog(R"((?i)\.(?:log|err|txt|7z|rar|lz4)$)");
  return kLog.find(without_compression(path));
}

bool is_binary(std::string_view head) {
  head = head.substr(0, 4096);
  const auto ends_zeros = [](char a, char b) { return a == 0 && b != 0; };
  const int64_t gaps = head.empty()
                           ? 0
                           : std::inner_product(head.begin(), head.end() - 1, head.begin() + 1, 0,
                                                std::plus(), ends_zeros);
  return head.starts_with("\177ELF") || gaps > std::ssize(head) / 8 + 4 ||
         std::ranges::count_if(head, [](char c) { return c > 0 && c < 7; }) >
             std::ssize(head) / 100 + 4;
}

std::optional<int64_t> rank_of_log(std::string_view path) {
  static const Pattern kNumbered(
      R"((?:\brsl\.(?:error|out)\.|attempt_\d+/|/rank\.|\bworker(?:log\.|_))(\d{1,7})(?:/std\w+(?:\.log)?|\.log)?$)");
  const std::optional<int64_t> rank = rank_in_path(base_name(path));
  return rank ? rank : kNumbered.find_number(without_compression(path));
}

std::string root_of(const job::LogTree& tree) {
  if (std::string path = environment(tree.variable); !path.empty()) return path;
  const std::string work = environment(tree.work_variable);
  return join_path(work.empty() ? join_path(environment("HOME"), tree.name) : work, "log");
}

}  // namespace sonde::logs
