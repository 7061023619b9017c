#include "trace/analyze/launched.h"

#include "base/text.h"
#include "job/runtimes.h"
#include "trace/read/json_stream.h"

namespace sonde::trace {
namespace {

constexpr size_t kMostLaunchedRows = 50'000;

enum class Role : uint8_t { none, operation, range };

class LaunchTally {
 public:
  explicit LaunchTally(const Survey& survey)
      : survey_(survey), store_(survey.store), launchers_(store_) {
    for (const Label& label : survey.catalog.labels) {
      const bool is_operator = label.category == "cpu_op" || label.category == "Operator";
      roles_.push_back(step_number(label)          ? Role::none
                       : is_operator               ? Role::operation
                       : label.kind == Kind::range ? Role::range
                                                   : Role::none);
    }
  }

  Launched run() {
    if (std::ranges::count(roles_, Role::none) == std::ssize(roles_) || survey_.devices.empty())
      return {};
    for (const Track& track : survey_.catalog.tracks) {
      if (survey_.catalog.processes[track.process].is_device || track.is_counter) continue;
      open_ = {};
      in_order_of_time(store_, track.lanes, [&](uint64_t event) { take(event); });
    }
    return {sorted(rows_[0]), sorted(rows_[1])};
  }

 private:
  using Rows = std::map<std::pair<uint32_t, std::string>, LaunchedTotal>;
  struct Enclosing {
    uint64_t event = 0;
    int64_t end = 0;
    LaunchedTotal* row = nullptr;  // Once it has launched something.
  };

  void take(uint64_t event) {
    const Role role = roles_[store_.label_number(event)];
    if (role == Role::none && store_.link(event) == 0) return;
    const int64_t start = store_.start(event);
    for (std::vector<Enclosing>& open : open_) {
      while (!open.empty() && open.back().end <= start) open.pop_back();
    }
    if (role != Role::none)
      open_[role == Role::range ? 1 : 0].push_back({event, start + store_.duration(event)});
    const int64_t time = open_[0].empty() && open_[1].empty() ? 0 : time_launched_by(event);
    for (size_t kind = 0; kind < open_.size() && time > 0; ++kind) {
      if (!open_[kind].empty()) accumulate(row_of(open_[kind].back(), rows_[kind]).time, time);
    }
  }

  int64_t time_launched_by(uint64_t event) {
    const std::span<const Link> linked = launchers_.linked(event);
    if (linked.size() < 2 ||
        (linked.size() > 2 && (linked.size() > 100'000 || store_.launcher(linked) != event)) ||
        !survey_.selection.has(store_, event))
      return 0;
    int64_t time = 0;
    for (const Link& link : linked) {
      if (link.event < store_.size() && is_device_work(store_.label(link.event).kind))
        accumulate(time, store_.duration(link.event));
    }
    return time;
  }

  LaunchedTotal& row_of(Enclosing& enclosing, Rows& rows) {
    if (enclosing.row != nullptr) return *enclosing.row;
    const bool has_shapes = &rows == &rows_[0] && rows.size() < kMostLaunchedRows;
    const std::string_view args = has_shapes ? store_.raw_args(enclosing.event) : "";
    std::string shapes(args.find("Input Dims") == args.npos ? "" : member_of(args, "Input Dims"));
    std::erase_if(shapes, [](char c) { return static_cast<unsigned char>(c) <= ' '; });
    enclosing.row = &rows[{store_.label_number(enclosing.event), shortened(shapes, 200)}];
    ++enclosing.row->calls;
    return *enclosing.row;
  }

  std::vector<LaunchedTotal> sorted(Rows& rows) const {
    std::vector<LaunchedTotal> all;
    for (auto& [key, row] : rows) {
      row.name = survey_.catalog.labels[key.first].name;
      row.shapes = key.second;
      if (const double operations = operations_of(row.name, row.shapes); operations > 0)
        row.flop_per_s =
            operations * static_cast<double>(row.calls) * 1e9 / static_cast<double>(row.time);
      all.push_back(std::move(row));
    }
    std::ranges::sort(all, [](const LaunchedTotal& a, const LaunchedTotal& b) {
      return std::tie(b.time, a.name, a.shapes) < std::tie(a.time, b.name, b.shapes);
    });
    return all;
  }

  const Survey& survey_;
  const Store& store_;
  Launchers launchers_;
  std::vector<Role> roles_;
  std::array<std::vector<Enclosing>, 2> open_;
  std::array<Rows, 2> rows_;
};

}  // namespace

double operations_of(std::string_view name, std::string_view shapes) {
  const bool has_addend = job::Words("aten::addmm aten::baddbmm aten::_addmm_activation").has(name);
  if (!has_addend && !job::Words("aten::mm aten::bmm aten::_scaled_mm aten::_int_mm").has(name))
    return 0;
  std::vector<std::vector<double>> inputs;
  JsonCursor cursor(shapes, false);
  cursor.items([&] {
    std::vector<double>& extents = inputs.emplace_back();
    cursor.items(
        [&] { extents.push_back(std::clamp(parse_number(cursor.text()).value_or(0), 0.0, 1e12)); });
  });
  const size_t first = has_addend ? 1 : 0;
  if (inputs.size() < first + 2 || inputs[first].size() < 2 || inputs[first].size() > 3 ||
      inputs[first + 1].empty())
    return 0;
  double operations = 2 * inputs[first + 1].back();
  for (const double extent : inputs[first]) operations *= extent;
  return operations;
}

Launched total_by_launcher(const Survey& survey) { return LaunchTally(survey).run(); }

}  // namespace sonde::trace
