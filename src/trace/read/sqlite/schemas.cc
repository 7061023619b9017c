#include "trace/read/sqlite/schemas.h"

#include <fmt/core.h>

namespace sonde::trace {
namespace {

// A global id has the pid in its bits 24 to 47. Correlation ids are counted in each process.
std::string nsys_on_device(std::string_view table, std::string_view name, std::string_view bytes,
                           std::string_view args) {
  return fmt::format(
      "select {}, '', start, end, globalPid >> 24 & 0xffffff, 'GPU ' || deviceId, streamId,"
      " correlationId + ((globalPid >> 24 & 0xffffff) % 251 << 32), {}, {} from "
      "CUPTI_ACTIVITY_KIND_{}",
      name, bytes, args, table);
}

std::string nsys_memory(std::string_view column) {
  return fmt::format(
      "case {} when 0 then 'Pageable' when 1 then 'Pinned' when 2 then 'Device' when 4 then "
      "'Managed' else 'Other' end",
      column);
}

// PyTorch's ranges are named as "aten::mm, op_id = 7, sizes = [[2, 3], [3, 4]], input_op_ids =
// ...".
std::string nsys_ranges(std::string_view which, std::string_view name, std::string_view category,
                        std::string_view args) {
  return fmt::format(
      "select {}, '{}', start, coalesce(end, start), globalTid >> 24 & 0xffffff, null, globalTid & "
      "0xffffff, null, null, {}"
      " from (select coalesce(text, (select value from StringIds where id = textId), '') as t, * "
      "from NVTX_EVENTS) where {}",
      name, category, args, which);
}

Schema nsight_systems() {
  const std::string copy =
      "'Memcpy ' || case copyKind when 1 then 'HtoD' when 2 then 'DtoH' when 8 then 'DtoD' when 9 "
      "then 'HtoH'"
      " when 10 then 'PtoP' when 11 then 'HtoD' when 12 then 'DtoH' when 13 then 'DtoD' else "
      "'other' end";
  const std::string is_operator = "(t like '%, op_id = %' or t like '%, seq = %')";
  const std::string call =
      "select replace(replace(case when n glob '*_v[0-9]*' then substr(n, 1, instr(n, '_v') - 1) "
      "else n end, '_ptsz', ''), '_ptds', ''), '', start, end,"
      " globalTid >> 24 & 0xffffff, null, globalTid & 0xffffff, correlationId + ((globalTid >> 24 "
      "& 0xffffff) % 251 << 32), null, null"
      " from (select (select value from StringIds where id = nameId) as n, * from "
      "CUPTI_ACTIVITY_KIND_RUNTIME)";
  const std::string kernel = "(select value from StringIds where id = demangledName)";
  const std::string sizes =
      "case when t like '%sizes = [%]]%' then '{\"Input Dims\":' || substr(t, instr(t, 'sizes = "
      "[') + 8,"
      " instr(substr(t, instr(t, 'sizes = [') + 8), ']]') + 1) || '}' end";
  return {"StringIds",
          Usage::all_work,
          nullptr,
          {{"CUPTI_ACTIVITY_KIND_KERNEL",
            Kind::kernel,
            {nsys_on_device("KERNEL", kernel, "null",
                            "printf('{\"grid\":[%d,%d,%d],\"block\":[%d,%d,%d]}', gridX, gridY, "
                            "gridZ, blockX, blockY, blockZ)"),
             nsys_on_device("KERNEL", kernel, "null", "null")}},
           {"CUPTI_ACTIVITY_KIND_MEMCPY",
            Kind::copy,
            {nsys_on_device("MEMCPY",
                            fmt::format("{} || ' (' || {} || ' -> ' || {} || ')'", copy,
                                        nsys_memory("srcKind"), nsys_memory("dstKind")),
                            "bytes", "null"),
             nsys_on_device("MEMCPY", copy, "bytes", "null")}},
           {"CUPTI_ACTIVITY_KIND_MEMSET",
            Kind::copy,
            {nsys_on_device("MEMSET", "'Memset'", "bytes", "null")}},
           {"CUPTI_ACTIVITY_KIND_GRAPH_TRACE",
            Kind::kernel,
            {nsys_on_device("GRAPH_TRACE", "'graph ' || graphId", "null", "null")}},
           {"CUPTI_ACTIVITY_KIND_RUNTIME", Kind::api, {call}},
           {"NVTX_EVENTS",
            Kind::range,
            {nsys_ranges("end is not null and " + is_operator, "substr(t, 1, instr(t, ', ') - 1)",
                         "cpu_op", sizes)}},
           {"NVTX_EVENTS",
            Kind::range,
            {nsys_ranges("end is not null and not " + is_operator, "t", "nvtx", "null")}},
           {"NVTX_EVENTS",
            Kind::instant,
            {nsys_ranges("end is null and eventType in (34, 59, 60)", "t", "nvtx", "null")}}}};
}

std::string ascend_text(std::string_view id) {
  return fmt::format("(select value from STRING_IDS where STRING_IDS.id = {})", id);
}

// Connection ids start at 0, and the largest 32-bit number means none.
constexpr const char* kAscendLink = "nullif(nullif(connectionId, -1), 4294967295) + 1";

std::string ascend_on_host(std::string_view table, std::string_view name, std::string_view category,
                           std::string_view link) {
  return fmt::format(
      "select {}, {}, startNs, endNs, null, null, globalTid & 0xffffffff, {}, null, null from {}",
      ascend_text(name), category, link, table);
}

std::string ascend_collectives(std::string_view device, std::string_view args) {
  return fmt::format(
      "select {}, 'HCCL', startNs, endNs, null, 'NPU ' || {}, 'communication', {}, null, {} from "
      "COMMUNICATION_OP o",
      ascend_text("opName"), device, kAscendLink, args);
}

Schema ascend() {
  const std::string first_device = "coalesce((select min(deviceId) from TASK), 0)";
  const std::string size =
      "json_object('count', count, 'data_type', (select name from ENUM_HCCL_DATA_TYPE e where e.id "
      "= dataType))";
  const auto tasks = [](const std::string& args) {
    return fmt::format(
        "select {}, {}, startNs, endNs, null, 'NPU ' || deviceId, streamId, {}, null, {} from TASK "
        "t join COMPUTE_TASK_INFO c using (globalTaskId)",
        ascend_text("c.name"), ascend_text("c.taskType"), kAscendLink, args);
  };
  return {"STRING_IDS",
          Usage::kernels,
          "select min(rankId) from RANK_DEVICE_MAP where rankId >= 0",
          {{"COMPUTE_TASK_INFO",
            Kind::kernel,
            {tasks(fmt::format("json_object('Type', {}, 'Input Shapes', {})", ascend_text("opType"),
                               ascend_text("inputShapes"))),
             tasks("null")}},
           {"COMMUNICATION_OP",
            Kind::kernel,
            {ascend_collectives("o.deviceId", size), ascend_collectives(first_device, size),
             ascend_collectives(first_device, "null")}},
           {"TASK",
            Kind::copy,
            {fmt::format("select {0}, '', startNs, endNs, null, 'NPU ' || deviceId, streamId, {1}, "
                         "null, null from TASK where {0} like 'MEMCPY%'",
                         ascend_text("taskType"), kAscendLink)}},
           {"CANN_API", Kind::api, {ascend_on_host("CANN_API", "name", "''", kAscendLink)}},
           {"PYTORCH_API",
            Kind::other,
            {ascend_on_host("PYTORCH_API", "name",
                            "case type when 50001 then 'cpu_op' else 'python' end", "null"),
             ascend_on_host("PYTORCH_API", "name", "'cpu_op'", "null")}},
           {"MSTX_EVENTS",
            Kind::range,
            {ascend_on_host("MSTX_EVENTS where endNs >= startNs", "message", "'mstx'", "null")}},
           {"GC_RECORD",
            Kind::other,
            {"select 'GC', 'GC', startNs, endNs, null, null, globalTid & 0xffffffff, null, null, "
             "null from GC_RECORD"}}}};
}

// rocprofv3's views have kept their meaning while its tables have changed.
Schema rocpd() {
  const auto kernels = [](const char* agent) {
    return fmt::format(
        "select name, '', start, end, pid, 'GPU ' || {}, coalesce(stream_id, 0) || '.' || "
        "coalesce(queue_id, 0), stack_id + (pid % 251 << 32), null, null from kernels",
        agent);
  };
  const auto copies = [](const char* agent) {
    return fmt::format(
        "select name, '', start, end, pid, 'GPU ' || case dst_agent_type when 'GPU' then dst_{0} "
        "else src_{0} end, 'copies', stack_id + (pid % 251 << 32), size, null from memory_copies",
        agent);
  };
  const auto regions = [](const char* which, const char* name) {
    return fmt::format(
        "select {}, category, start, end, pid, null, tid, stack_id + (pid % 251 << 32), null, null "
        "from regions where category {} '%marker%'",
        name, which);
  };
  return {
      "rocpd_kernel_dispatch",
      Usage::all_work,
      nullptr,
      {{"rocpd_kernel_dispatch",
        Kind::kernel,
        {kernels("agent_type_index"), kernels("agent_abs_index"), kernels("agent_absolute_index")}},
       {"rocpd_memory_copy",
        Kind::copy,
        {copies("agent_type_index"), copies("agent_abs_index"), copies("agent_absolute_index")}},
       {"rocpd_region", Kind::api, {regions("not like", "name")}},
       {"rocpd_region",
        Kind::range,
        {regions("like",
                 "coalesce(case when json_valid(extdata) then json_extract(extdata, '$.message') "
                 "end, name)"),
         regions("like", "name")}}}};
}

Schema rocm_profile_data() {
  const auto text = [](const char* id) {
    return fmt::format("(select string from rocpd_string s where s.id = {})", id);
  };
  const auto operations = [&](const std::string& name, const char* which, const char* bytes) {
    return fmt::format(
        "select {}, '', o.start, o.end, null, 'GPU ' || gpuId, queueId, api_id, {}, null from "
        "rocpd_op o left join rocpd_api_ops on op_id = o.id where {} {}",
        name, bytes, text("opType_id"), which);
  };
  const auto calls = [&](const char* name, const char* which) {
    return fmt::format(
        "select {}, '', start, end, null, null, tid, id, null, null from rocpd_api where {} {} "
        "'UserMarker'",
        text(name), text("apiName_id"), which);
  };
  const char* is_copy = "glob '[CF][oi][pl][yl]*'";
  return {"rocpd_op",
          Usage::all_work,
          nullptr,
          {{"rocpd_op",
            Kind::kernel,
            {operations(text("description_id"), "in ('KernelExecution', 'Task')", "null")}},
           {"rocpd_op",
            Kind::copy,
            {operations(text("opType_id"), is_copy,
                        "(select size from rocpd_copyapi where api_ptr_id = api_id)"),
             operations(text("opType_id"), is_copy, "null")}},
           {"rocpd_api", Kind::api, {calls("apiName_id", "!=")}},
           {"rocpd_api", Kind::range, {calls("args_id", "=")}}}};
}

}  // namespace

const std::vector<Schema>& known_schemas() {
  static const std::vector<Schema> schemas = {nsight_systems(), ascend(), rocpd(),
                                              rocm_profile_data()};
  return schemas;
}

}  // namespace sonde::trace
