#include "trace/analyze/counter_names.h"

#include <algorithm>
#include <map>

#include "base/csv.h"
#include "base/text.h"

namespace sonde::trace {
namespace {

constexpr double kMicro = 1000;
constexpr double kRatio = 100;
constexpr double kKilo = 1024;

// msprof's names are listed without their aic_ or aiv_ prefix. Its transfer pipes run at the same
// time, so the busiest one is used.
constexpr CounterMapping kMappings[] = {
    {"msprof", "time(us)", "core.ns", kMicro},
    {"msprof", "total_cycles", "core.cycles"},
    {"msprof", "scalar_time(us)", "mcu.ns", kMicro},
    {"msprof", "scalar_ratio", "mcu.percent", kRatio},
    {"msprof", "mac_time(us)", "mme.ns", kMicro},
    {"msprof", "mac_ratio", "mme.percent", kRatio},
    {"msprof", "cube_time(us)", "mme.ns", kMicro},
    {"msprof", "cube_ratio", "mme.percent", kRatio},
    {"msprof", "vec_time(us)", "vme_cu.ns", kMicro},
    {"msprof", "vec_ratio", "vme_cu.percent", kRatio},
    {"msprof", "mte1_time(us)", "mte.ns", kMicro},
    {"msprof", "mte2_time(us)", "mte.ns", kMicro},
    {"msprof", "mte3_time(us)", "mte.ns", kMicro},
    {"msprof", "fixpipe_time(us)", "mte.ns", kMicro},
    {"msprof", "mte1_ratio", "mte.percent", kRatio},
    {"msprof", "mte2_ratio", "mte.percent", kRatio},
    {"msprof", "mte3_ratio", "mte.percent", kRatio},
    {"msprof", "fixpipe_ratio", "mte.percent", kRatio},
    {"msprof", "mte1_instructions", "mte.instructions", 1, true},
    {"msprof", "mte2_instructions", "mte.instructions", 1, true},
    {"msprof", "mte3_instructions", "mte.instructions", 1, true},
    {"msprof", "icache_miss_rate", "icache_miss.percent", kRatio},
    {"msprof", "read_main_memory_datas(KB)", "dma_in.bytes", kKilo},
    {"msprof", "write_main_memory_datas(KB)", "dma_out.bytes", kKilo},
    {"msprof", "GM_to_L1_datas(KB)", "load.bytes", kKilo, true},
    {"msprof", "GM_to_UB_datas(KB)", "load.bytes", kKilo, true},
    {"msprof", "L1_to_GM_datas(KB)", "store.bytes", kKilo, true},
    {"msprof", "L1_to_GM_datas(KB)(estimate)", "store.bytes", kKilo, true},
    {"msprof", "L0C_to_GM_datas(KB)", "store.bytes", kKilo, true},
    {"msprof", "UB_to_GM_datas(KB)", "store.bytes", kKilo, true},
    {"msprof", "vec_bank_cflt_ratio", "l1_collision.percent", kRatio, true},
    {"msprof", "vec_bankgroup_cflt_ratio", "l1_collision.percent", kRatio, true},
    {"msprof", "vec_total_cflt_ratio", "vector_blocked.percent", kRatio},

    {"CUPTI", "gpu__time_duration.sum", "core.ns"},
    {"CUPTI", "sm__cycles_active.sum", "mcu.cycles"},
    {"CUPTI", "sm__inst_executed.sum", "mcu.instructions"},
    {"CUPTI", "sm__pipe_tensor_cycles_active.sum", "mme.cycles"},
    {"CUPTI", "sm__inst_executed_pipe_tensor.sum", "mme.instructions"},
    {"CUPTI", "sm__pipe_fma_cycles_active.sum", "vme_cu.cycles"},
    {"CUPTI", "sm__pipe_alu_cycles_active.sum", "vme_cu.cycles"},
    {"CUPTI", "sm__inst_executed_pipe_fma.sum", "vme_cu.instructions"},
    {"CUPTI", "sm__pipe_tma_cycles_active.sum", "mte.cycles"},
    {"CUPTI", "sm__inst_executed_pipe_lsu.sum", "mte.instructions", 1, true},
    {"CUPTI", "sm__inst_executed_pipe_tma.sum", "mte.instructions", 1, true},
    // An SM has several of each pipe, so percentages cannot be derived from cycles.
    {"CUPTI", "sm__pipe_tensor_cycles_active.avg.pct_of_peak_sustained_active", "mme.percent"},
    {"CUPTI", "sm__pipe_fma_cycles_active.avg.pct_of_peak_sustained_active", "vme_cu.percent"},
    {"CUPTI", "sm__pipe_alu_cycles_active.avg.pct_of_peak_sustained_active", "vme_cu.percent"},
    {"CUPTI", "sm__inst_executed_pipe_lsu.avg.pct_of_peak_sustained_active", "mte.percent"},
    {"CUPTI", "dram__throughput.avg.pct_of_peak_sustained_elapsed", "dma.percent"},
    {"CUPTI", "dram__bytes_read.sum", "dma_in.bytes"},
    {"CUPTI", "dram__bytes_write.sum", "dma_out.bytes"},
    {"CUPTI", "dram__bytes_op_read.sum", "dma_in.bytes"},
    {"CUPTI", "dram__bytes_op_write.sum", "dma_out.bytes"},
    {"CUPTI", "lts__t_bytes.sum", "llb.bytes"},
    {"CUPTI", "l1tex__t_sectors_lookup_miss.sum", "dcache_miss.count"},
    {"CUPTI", "lts__t_sectors_lookup_miss.sum", "llb_miss.count"},
    {"CUPTI", "sm__icc_requests_lookup_miss.sum", "icache_miss.count"},
    {"CUPTI", "l1tex__data_bank_conflicts_pipe_lsu_mem_shared.sum", "l1_collision.count"},
};

constexpr std::pair<std::string_view, std::string_view> kCorePrefixes[] = {
    {"aicore", "cube"}, {"aic", "cube"}, {"aiv", "vector"}};

constexpr std::string_view kUnits[] = {".cycles", ".ns",    ".instructions",
                                       ".bytes",  ".count", ".percent"};

}  // namespace

CounterMappings mappings_of(std::string_view name) {
  static const auto by_letters = [] {
    std::map<std::string, decltype(CounterMappings::all), std::less<>> map;
    for (const CounterMapping& mapping : kMappings)
      map[letters_of(mapping.name)].push_back(mapping);
    return map;
  }();
  const std::string letters = letters_of(name);
  std::string_view rest = letters;
  CounterMappings mappings;
  for (const auto& [prefix, kind] : kCorePrefixes) {
    if (take_prefix(rest, prefix)) mappings.core_kind = kind;
  }
  if (const auto found = by_letters.find(rest); found != by_letters.end())
    mappings.all = found->second;
  // Older releases of msprof have one kind of core, and a prefix only on its time.
  if (mappings.core_kind.empty() && !mappings.all.empty() && mappings.all[0].source == "msprof")
    mappings.core_kind = "cube";
  return mappings;
}

bool is_model_key(std::string_view name) {
  return std::ranges::any_of(kUnits, [&](std::string_view unit) { return name.ends_with(unit); });
}

}  // namespace sonde::trace
