#include "trace/analyze/detail_layouts.h"

#include "base/text.h"
#include "trace/analyze/counters.h"

namespace sonde::trace {
namespace {

std::vector<DetailLayout> make_layouts() {
  const Units work(std::begin(kWorkUnits), std::end(kWorkUnits));
  const Units time = {"cycles", "ns"};
  const Units count = {"instructions"};
  const Units share = {"percent"};
  const Units bytes = {"bytes"};
  const Units events = {"count", "percent"};
  const DetailColumn dcache = {"DCACHE MISS", "dcache_miss", events};
  const DetailColumn icache = {"ICACHE MISS", "icache_miss", events};
  return {{"DEFAULT",
           {{"MCU-{}", "mcu", work},
            {"MTE", "mte", work},
            {"MME", "mme", work},
            {"VME-CU", "vme_cu", work},
            {"VME-VEC", "vme_vec", work},
            dcache,
            icache,
            {"TOTAL", "core", {"ns", "cycles", "instructions"}, true}}},
          {"VME",
           {{"VME-CU", "vme_cu", time},
            {"VME-CU INST", "vme_cu", count},
            {"VME-VEC", "vme_vec", time},
            {"VME-VEC INST", "vme_vec", count},
            {"VME", "vme", share},
            {"VME-MME", "vme_mme", share},
            {"VME-MTE", "mte_vme", share},
            {"VME-MME-MTE", "all_engines", share}}},
          {"MTE",
           {{"MTE", "mte", time},
            {"MTE INST", "mte", count},
            {"MTE", "mte", share},
            {"MTE-MME", "mte_mme", share},
            {"MTE-VME", "mte_vme", share},
            {"MTE-MME-VME", "all_engines", share}}},
          {"MME",
           {{"MME", "mme", time},
            {"MME INST", "mme", count},
            {"MME", "mme", share},
            {"MME-VME", "vme_mme", share},
            {"MME-MTE", "mte_mme", share},
            {"MME-VME-MTE", "all_engines", share}}},
          {"PAL",
           {{"PAL(ALL)", "all_engines", share},
            {"PAL(MTE/MME)", "mte_mme", share},
            {"PAL(MTE/VME)", "mte_vme", share},
            {"PAL(VME/MME)", "vme_mme", share}}},
          {"MCU", {{"MCU INST", "mcu", count}, {"MCU {}", "mcu", time}, dcache, icache}},
          {"MEMORY",
           {{"C0 (DDR -> LLB)", "dma_in", bytes},
            {"C1 (LLB -> DDR)", "dma_out", bytes},
            {"LLB TRAFFIC", "llb", bytes, true},
            {"LLB MISS", "llb_miss", events, true}},
           false},
          {"MEMORY",
           {{"ICMOV", "icmov", bytes},
            {"PLD", "pld", bytes},
            {"L1 -> LLB", "store", bytes},
            {"LLB -> L1", "load", bytes}}},
          {"MEMORY-COL", {{"LLB COLLISION", "llb_collision", {"count"}}}, false},
          {"MEMORY-COL",
           {{"L1 COLLISION", "l1_collision", events},
            {"IM COLLISION", "im_collision", events},
            {"VME BLOCKED", "vector_blocked", share, true}}}};
}

}  // namespace

std::vector<const DetailLayout*> choose_layouts(const std::string& modules) {
  static const std::vector<DetailLayout> layouts = make_layouts();
  std::vector<const DetailLayout*> chosen;
  for (const std::string_view name : split(modules, ',')) {
    const size_t before = chosen.size();
    for (const DetailLayout& layout : layouts) {
      if (equals_ignoring_case(trim(name), layout.module) || equals_ignoring_case(name, "all"))
        chosen.push_back(&layout);
    }
    if (chosen.size() == before)
      throw UsageError(
          fmt::format("--sub-module takes DEFAULT, VME, MTE, MME, PAL, MCU, MEMORY, "
                      "MEMORY-COL or ALL, not \"{}\"",
                      name));
  }
  std::ranges::sort(chosen);
  chosen.erase(std::ranges::unique(chosen).begin(), chosen.end());
  return chosen;
}

}  // namespace sonde::trace
