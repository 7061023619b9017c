#include <fmt/core.h>

#include <algorithm>
#include <numeric>

#include "base/text.h"
#include "profile/read/builder.h"
#include "profile/write/exports.h"
#include "profile/write/text_report.h"
#include "swlu/api.h"

struct sonde_report {
  sonde::profile::Builder builder;
  std::optional<sonde::profile::Profile> profile;
  sonde::Warnings warnings;
  std::string warning_lines;
};

namespace sonde::api {
namespace {

using profile::Profile;
using profile::Summary;

thread_local std::array<char, 256> last_error;

std::string section(const char* title) {
  return fmt::format(" +++++++++++++++++++++++++++++++++++++++++++\n - {} -\n", title);
}

std::string symbol(const Profile& profile, uint32_t function) {
  return printable(profile.functions[function].symbol);
}

std::string hot_addresses(const Profile& profile, const Summary& shares) {
  constexpr size_t kMost = 100;
  std::vector<size_t> order(profile.sites.size());
  std::iota(order.begin(), order.end(), 0);
  std::erase_if(order, [&](size_t i) { return shares.sites[i].samples == 0; });
  std::ranges::stable_sort(order, std::greater(),
                           [&](size_t i) { return shares.sites[i].average; });
  std::string text = section("basic block");
  for (const size_t i : std::span(order).first(std::min(order.size(), kMost))) {
    const profile::Line& line = profile.sites[i].lines.back();
    text += fmt::format("bb-addr = {:x}, func = {}, self = {:f}%", profile.sites[i].address,
                        symbol(profile, line.function), 100 * shares.sites[i].average);
    text += line.number == 0 ? "\n"
                             : fmt::format(", line = {}:{}\n", printable(line.file), line.number);
  }
  return text;
}

std::string spreads(const Profile& profile, const Summary& shares) {
  const auto cell = [](const profile::Spread& s) {
    return fmt::format("{:f}%/{:f}%/{:f}%", 100 * s.average, 100 * s.highest, 100 * s.lowest);
  };
  std::string text = section("avg/max/min");
  for (const uint32_t i : shares.ranking) {
    text += fmt::format("{} self = {}, tot = {}\n", symbol(profile, i),
                        cell(shares.functions[i].self), cell(shares.functions[i].total));
  }
  return text;
}

std::string swlu_text(const Profile& profile, const Summary& shares) {
  std::string text = " ===========================================\n\n" + section("function");
  text += fmt::format("total sample = {}\n", profile.totals.samples);
  for (const uint32_t i : shares.ranking) {
    text += fmt::format("func-name = {}, func-addr = {:x}, self = {:f}%, tot = {:f}%\n",
                        symbol(profile, i), profile.functions[i].address,
                        100 * shares.functions[i].self.average,
                        100 * shares.functions[i].total.average);
  }
  text += section("calls");
  for (const auto& [ends, share] : shares.edges) {
    text += fmt::format("{} -> {} {:.4f}%\n", symbol(profile, ends.first),
                        symbol(profile, ends.second), 100 * share.average);
  }
  text += hot_addresses(profile, shares);
  return profile.members.size() > 1 ? text + spreads(profile, shares) : text;
}

std::string render(const Profile& profile, sonde_format format) {
  switch (format) {
    case SONDE_TEXT: return text_report(profile, summarize(profile), {});
    case SONDE_DOT: return to_dot(profile, summarize(profile, profile::Unit::shares));
    case SONDE_FOLDED: return to_folded(profile, summarize(profile));
    case SONDE_SWLU: return swlu_text(profile, summarize(profile, profile::Unit::shares));
  }
  fail("there is no such format");
}

void finish(sonde_report& report) {
  report.profile = report.builder.finish({}, false, report.warnings);
  if (std::string few = too_few_samples(*report.profile); !few.empty())
    report.warnings.add(std::move(few));
  for (const std::string& warning : report.warnings.list()) {
    report.warning_lines += (report.warning_lines.empty() ? "" : "\n") + printable(warning);
  }
}

}  // namespace

void set_error(const char* message) {
  last_error[std::string_view(message).copy(last_error.data(), last_error.size() - 1)] = '\0';
}

}  // namespace sonde::api

using namespace sonde;

const char* sonde_error(void) { return api::last_error.data(); }

sonde_report* sonde_report_create(void) {
  return api::guarded<sonde_report*>(nullptr, [] { return new sonde_report; });
}

void sonde_report_destroy(sonde_report* report) { delete report; }

int sonde_report_add(sonde_report* report, const void* data, size_t size) {
  return api::guarded(-1, [&] {
    if (report == nullptr || report->profile) fail("the report is missing or written already");
    report->builder.add(profile::parse_profile_file(
        "a rank's samples", {static_cast<const uint8_t*>(data), size}, report->warnings));
    return 0;
  });
}

int sonde_report_write(sonde_report* report, sonde_format format, const char* path) {
  return api::guarded(-1, [&] {
    if (report == nullptr) fail("the report is missing");
    if (!report->profile) api::finish(*report);
    write_atomically(path, api::render(*report->profile, format));
    return 0;
  });
}

const char* sonde_report_warnings(const sonde_report* report) {
  return report != nullptr ? report->warning_lines.c_str() : "";
}
