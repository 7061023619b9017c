#include "fatbin/analyze/analyses.h"

#include <fmt/ranges.h>

#include <algorithm>
#include <map>
#include <set>
#include <unordered_map>

#include "base/json.h"
#include "base/text.h"
#include "fatbin/analyze/targets.h"
#include "symbols/demangle.h"

namespace sonde::fatbin {
namespace {

// sm_100 comes after sm_90.
struct ByArch {
  static auto key(std::string_view arch) {
    const size_t digits = std::min(arch.find_first_of("0123456789"), arch.size());
    const size_t end =
        arch.starts_with("gfx") ? arch.find(':') : arch.find_first_not_of("0123456789", digits);
    return std::tuple(arch.substr(0, digits), std::min(end, arch.size()), arch);
  }
  bool operator()(std::string_view a, std::string_view b) const { return key(a) < key(b); }
};

Cell name_cell(const std::string& name) { return Cell::labelled(name, symbols::demangle); }

// Where to look for an image's kernels: its source file, or the nearest that is known.
std::string origin_of(const Image& image) {
  if (!image.source.empty()) return image.source;
  if (!image.member.empty()) return image.member;
  return fmt::format("{} image {}", kind_name(image.kind), image.index);
}

// In the images' order, each once.
Cell origins_cell(const std::vector<const Kernel*>& copies) {
  std::set<std::string> seen;
  std::string text;
  for (const Kernel* copy : copies) {
    if (const auto [origin, is_new] = seen.insert(origin_of(*copy->image)); is_new)
      text.append(text.empty() ? "" : ", ").append(*origin);
  }
  return Cell::labelled(text, [](std::string_view all) { return shortened(all, 60); });
}

Table arch_table(const Images& images) {
  std::map<std::string_view, std::array<int64_t, 6>, ByArch> rows;
  for (const Image* image : images) {
    std::array<int64_t, 6>& row = rows[image->arch];
    ++row[static_cast<size_t>(image->kind)];
    row[4] += static_cast<int64_t>(image->footprint);
    row[5] += static_cast<int64_t>(image->size);
  }
  Table table{
      "architectures", "", {"arch", "elf", "ptx", "bitcode", "opaque", "stored_bytes", "bytes"}};
  for (const auto& [arch, n] : rows)
    table.rows.push_back({std::string(arch), n[0], n[1], n[2], n[3], n[4], n[5]});
  return table;
}

// The largest first. `key_of` gives what kernels are added up by.
template <typename KeyOf>
Table size_table(Table table, const std::vector<Kernel>& kernels, bool is_mangled,
                 const KeyOf& key_of) {
  std::unordered_map<std::string, std::pair<int64_t, int64_t>> sums;
  for (const Kernel& kernel : kernels) {
    if (kernel.image->kind != Kind::elf) continue;
    auto& [bytes, count] = sums[key_of(kernel)];
    bytes += static_cast<int64_t>(kernel.size);
    ++count;
  }
  std::vector<std::pair<std::string, std::pair<int64_t, int64_t>>> rows(sums.begin(), sums.end());
  std::ranges::sort(rows, {}, [](const auto& row) {
    return std::pair(-row.second.first, std::string_view(row.first));
  });
  for (const auto& [name, sum] : rows)
    table.rows.push_back({sum.first, sum.second, is_mangled ? name_cell(name) : Cell(name)});
  return table;
}

Table duplicate_table(const std::vector<Kernel>& kernels, int64_t& wasted) {
  std::map<std::tuple<std::string_view, uint64_t, uint64_t>, std::vector<const Kernel*>> by_code;
  for (const Kernel& kernel : kernels) {
    if (kernel.size > 0)
      by_code[{kernel.image->arch, kernel.size, kernel.code_hash}].push_back(&kernel);
  }
  std::vector<const std::vector<const Kernel*>*> groups;
  for (const auto& [code, copies] : by_code) {
    if (copies.size() > 1) groups.push_back(&copies);
  }
  const auto waste = [](const auto* copies) {
    return static_cast<int64_t>((copies->size() - 1) * copies->front()->size);
  };
  std::ranges::stable_sort(groups, std::greater(), waste);
  Table table{"duplicates",
              "Kernels with the same code",
              {"wasted_bytes", "copies", "names", "arch", "sources", "name"}};
  for (const auto* copies : groups) {
    std::set<std::string_view> names;
    for (const Kernel* copy : *copies) names.insert(copy->name);
    wasted += waste(copies);
    table.rows.push_back({waste(copies), std::ssize(*copies), std::ssize(names),
                          copies->front()->image->arch, origins_cell(*copies),
                          name_cell(copies->front()->name)});
  }
  return table;
}

// The images of each kernel that the runtime chooses among. It loads each fatbin by itself, so a
// kernel of the same name in another does not help. Only relocatable code is linked by name, which
// the driver also does for a linked fatbin that has no image for the device.
std::vector<std::vector<const Kernel*>> group_by_fatbin(const std::vector<const Kernel*>& kernels) {
  std::set<std::pair<std::string_view, size_t>> relocatable;
  for (const Kernel* kernel : kernels) {
    if (kernel->image->is_relocatable()) relocatable.emplace(kernel->name, kernel->image->object);
  }
  std::map<std::tuple<std::string_view, size_t, size_t>, std::vector<const Kernel*>> by_fatbin;
  for (const Kernel* kernel : kernels) {
    const Image& image = *kernel->image;
    const bool is_linked = relocatable.contains({kernel->name, image.object});
    by_fatbin[{kernel->name, image.object, is_linked ? 0 : image.fatbin}].push_back(kernel);
  }
  std::vector<std::vector<const Kernel*>> groups;
  groups.reserve(by_fatbin.size());
  for (auto& [key, copies] : by_fatbin) groups.push_back(std::move(copies));
  return groups;
}

std::string archs_of(const std::vector<const Kernel*>& copies) {
  std::set<std::string_view, ByArch> archs;
  for (const Kernel* copy : copies) archs.insert(copy->image->arch);
  return fmt::format("{}", fmt::join(archs, ","));
}

using Figures = std::array<std::optional<int64_t>, 5>;

// Of several copies of a kernel, the worst figures count.
std::map<std::pair<std::string, std::string>, Figures> figures_by_name(
    const std::vector<Kernel>& kernels) {
  std::map<std::pair<std::string, std::string>, Figures> all;
  for (const Kernel& k : kernels) {
    if (k.image->kind != Kind::elf) continue;
    const Figures own = {k.registers, k.stack_bytes, k.spills, k.shared_bytes, k.size};
    Figures& worst = all[{k.image->arch, k.name}];
    for (size_t i = 0; i < own.size(); ++i) worst[i] = std::max(worst[i], own[i]);
  }
  return all;
}

// Code size varies with every edit, so only a tenth more counts.
bool is_worse(const Figures& before, const Figures& after) {
  for (size_t i = 0; i + 1 < before.size(); ++i) {
    if (before[i] && after[i] > before[i]) return true;
  }
  return *after.back() - *before.back() > *before.back() / 10;
}

}  // namespace

Findings summarize(const Images& images) {
  if (images.empty()) return {"It has no device code."};
  return {"", {arch_table(images)}};
}

Findings measure_sizes(const Images& images, const std::vector<Kernel>& kernels) {
  int64_t wasted = 0;
  std::unordered_map<std::string_view, std::string> templates;
  const auto template_of = [&](const Kernel& kernel) {
    const auto [entry, is_new] = templates.try_emplace(kernel.name);
    if (is_new) entry->second = template_name(symbols::demangle(kernel.name));
    return entry->second;
  };
  Findings findings{
      "",
      {arch_table(images),
       size_table({"templates", "Code by template", {"bytes", "kernels", "name"}}, kernels, false,
                  template_of),
       size_table(
           {"kernels", "Code by kernel, over all architectures", {"bytes", "copies", "name"}},
           kernels, true, [](const Kernel& k) { return k.name; }),
       duplicate_table(kernels, wasted)}};
  findings.verdict = fmt::format("Duplicate kernels take {} bytes.", wasted);
  return findings;
}

Findings check_device(const Images& images, const std::vector<Kernel>& kernels,
                      const std::string& device) {
  const bool has_vendor = std::ranges::count(images, vendor_of_device(device), &Image::vendor) > 0;
  std::vector<const Kernel*> judged;
  for (const Kernel& kernel : kernels) {
    if (!has_vendor || kernel.image->vendor == vendor_of_device(device)) judged.push_back(&kernel);
  }
  const std::vector<std::string> columns = {"built_for", "source", "name"};
  Table failing{"no_kernel_image", "Would fail with \"no kernel image\"", columns};
  Table compiled{"compiled_at_load", "Only as PTX, compiled at load", columns};
  const std::vector<std::vector<const Kernel*>> groups = group_by_fatbin(judged);
  for (const std::vector<const Kernel*>& copies : groups) {
    Fit fit = Fit::none;
    for (const Kernel* copy : copies) fit = std::max(fit, fit_of(*copy->image, device));
    if (fit == Fit::native) continue;
    const auto named = std::ranges::find_if(
        copies, [](const Kernel* copy) { return !copy->image->source.empty(); });
    const Kernel& shown = named != copies.end() ? **named : *copies[0];
    (fit == Fit::none ? failing : compiled)
        .rows.push_back({archs_of(copies), origin_of(*shown.image), name_cell(shown.name)});
  }
  const size_t failures = failing.rows.size();
  return {fmt::format("On {}, {} of {} would fail, and {} would be compiled at load.{}", device,
                      failures, counted(groups.size(), "kernel"), compiled.rows.size(),
                      std::ranges::count(images, Kind::opaque, &Image::kind) > 0
                          ? " Opaque images are not counted."
                          : ""),
          {std::move(failing), std::move(compiled)},
          failures > 0};
}

Findings find_spills(const std::vector<Kernel>& kernels) {
  std::vector<const Kernel*> spilling;
  size_t unknown = 0;
  for (const Kernel& kernel : kernels) {
    if (kernel.spills > 0) spilling.push_back(&kernel);
    if (!kernel.spills && kernel.image->kind == Kind::elf) ++unknown;
  }
  std::ranges::stable_sort(spilling, std::greater(), &Kernel::spills);
  Table table{"spills", "", {"spills", "stack_bytes", "registers", "arch", "name"}};
  for (const Kernel* k : spilling)
    table.rows.push_back(
        {k->spills, k->stack_bytes, k->registers, k->image->arch, name_cell(k->name)});
  return {
      fmt::format("Spills are in {}.{}", counted(spilling.size(), "kernel"),
                  unknown == 0 ? "" : fmt::format(" The file does not say for {} more.", unknown)),
      {std::move(table)},
      !spilling.empty()};
}

Findings compare(const std::vector<Kernel>& before, const std::vector<Kernel>& after) {
  const auto old_figures = figures_by_name(before);
  auto new_figures = figures_by_name(after);
  for (const auto& [key, figures] : old_figures) new_figures.try_emplace(key);
  Table table{
      "changes",
      "",
      {"change", "registers", "stack_bytes", "spills", "shared_bytes", "bytes", "arch", "name"}};
  std::map<std::string, size_t> counts;
  for (const auto& [key, now] : new_figures) {
    const auto old = old_figures.find(key);
    const Figures then = old == old_figures.end() ? Figures() : old->second;
    if (then == now) continue;
    const std::string change = !then.back()          ? "added"
                               : !now.back()         ? "removed"
                               : is_worse(then, now) ? "worse"
                                                     : "changed";
    ++counts[change];
    std::vector<Cell>& row = table.rows.emplace_back(1, change);
    for (size_t i = 0; i < now.size(); ++i) row.push_back(Cell::change(then[i], now[i]));
    row.insert(row.end(), {key.first, name_cell(key.second)});
  }
  std::ranges::stable_partition(
      table.rows, [](const std::vector<Cell>& row) { return row[0].text() == "worse"; });
  return {fmt::format("Kernels: {} worse, {} otherwise changed, {} added, {} removed.",
                      counts["worse"], counts["changed"], counts["added"], counts["removed"]),
          {std::move(table)},
          counts["worse"] > 0};
}

void write_images(const Binary& binary, const Images& images, const std::vector<Kernel>& kernels,
                  JsonWriter& out) {
  auto kernel = kernels.begin();
  for (const Image* image : images) {
    Json list = Json::array();
    for (; kernel != kernels.end() && kernel->image == image; ++kernel) {
      list.push_back({{"name", kernel->name},
                      {"registers", or_null(kernel->registers)},
                      {"shared_bytes", or_null(kernel->shared_bytes)},
                      {"stack_bytes", or_null(kernel->stack_bytes)},
                      {"spills", or_null(kernel->spills)},
                      {"size", unless_zero(static_cast<int64_t>(kernel->size))}});
    }
    out.new_line().value({{"index", image->index},
                          {"kind", kind_name(image->kind)},
                          {"arch", or_null(image->arch)},
                          {"section", or_null(image->section)},
                          {"size", image->size},
                          {"stored_size", image->footprint},
                          {"offset", hex(image->offset)},
                          {"file", binary.path},
                          {"member", or_null(image->member)},
                          {"source", or_null(image->source)},
                          {"kernels", std::move(list)}});
  }
}

}  // namespace sonde::fatbin
