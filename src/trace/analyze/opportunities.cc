// Known patterns of loss. Each says how much time mending it could save at most.
#include <set>

#include "base/text.h"
#include "job/runtimes.h"
#include "trace/analyze/summary_findings.h"
#include "trace/vocabulary.h"

namespace sonde::trace {
namespace {

struct IdlePattern {
  IdleCause cause;
  const char* kind;
  const char* text;
  const char* advice;
};

constexpr IdlePattern kIdlePatterns[] = {
    {IdleCause::data_loader, "data-loader", "while the host waits for its data loader",
     "Use more workers, prefetch, or make the loading cheaper."},
    {IdleCause::garbage_collection, "garbage-collection", "while Python collects garbage",
     "Call gc.freeze() after the start, and collect at the same step on all ranks."},
    {IdleCause::compiling, "compiling", "while the host compiles or loads kernels",
     "Warm up before the trace. If it recurs, pad the inputs to fewer shapes."},
    {IdleCause::allocation, "allocation", "while the host allocates or frees memory",
     "Reuse buffers, or use a caching allocator."},
    {IdleCause::host_communication, "host-communication", "while the host is in Gloo's collectives",
     "Use the device's own backend for these, or make fewer."},
    {IdleCause::synchronization, "synchronization", "after the host has waited for them",
     "Remove needless synchronization, such as .item() or a blocking copy in each step."},
    {IdleCause::launching, "launch-bound", "since the host launches more slowly than they work",
     "Fuse small kernels, capture them in a graph, or use larger batches."},
    {IdleCause::host, "host-bound", "while the host does something else",
     "Make that cheaper, or do it ahead on another thread; sonde run --profile shows what it is."},
    {IdleCause::between_kernels, "short-kernels", "between short kernels",
     "Fuse them, or capture them in a graph."},
    {IdleCause::other_stream, "stream-waits", "with work queued that waits for an event",
     "Check which streams wait for each other."},
    {IdleCause::unknown, "idle", "for reasons that the trace does not show",
     "Trace the host's calls too."}};

class Advisor {
 public:
  Advisor(const Summary& summary, const Survey& survey, const Examples& examples)
      : summary_(summary),
        survey_(survey),
        examples_(examples),
        catalog_(survey.catalog),
        count_(std::max<int64_t>(std::ssize(summary.devices), 1)) {
    span_ = summary.devices.empty() ? summary.span : mean_of(&DeviceUsage::span);
  }

  std::vector<Opportunity> run() {
    summary_.devices.empty() ? add_chores() : add_idleness();
    add_communication();
    add_copies();
    add_fallbacks();
    add_slow_link();
    add_steps();
    // What has no known cause cannot be mended yet.
    std::ranges::stable_sort(found_, std::greater(), [](const Opportunity& one) {
      return std::pair(one.kind != "idle", one.saving);
    });
    for (const MemoryUse& memory : summary_.reported.memory) add_memory(memory);
    return std::move(found_);
  }

 private:
  template <typename Measure>
  int64_t mean_of(const Measure& measure) const {
    int64_t mean = 0;
    for (const DeviceUsage& device : summary_.devices)
      mean += std::invoke(measure, device) / count_;
    return mean;
  }

  template <typename Wanted>
  int64_t time_in(const std::vector<EventTotal>& rows, const Wanted& is_wanted) const {
    int64_t time = 0;
    for (const EventTotal& row : rows)
      accumulate(time, is_wanted(row.name) ? row.times.total / count_ : 0);
    return time;
  }

  template <typename Wanted>
  static Example costliest(const std::vector<EventTotal>& rows, const Wanted& is_wanted) {
    const auto row = std::ranges::find_if(rows, is_wanted, &EventTotal::name);
    return {.name = row != rows.end() ? row->name : ""};
  }

  Example costliest_collective() const {
    return costliest(summary_.kernels,
                     [](const std::string& name) { return job::is_communication_kernel(name); });
  }

  std::string share(int64_t time) const {
    return fmt::format(
        "{} ({:.0f}%)", duration_text(time),
        100 * static_cast<double>(time) / static_cast<double>(std::max<int64_t>(span_, 1)));
  }

  void add(const char* kind, int64_t saving, std::string text, const char* advice, Example example,
           std::optional<int64_t> rank = {}) {
    if (saving > 0 && saving >= span_ / 33)
      found_.push_back({kind, saving, std::move(text), advice, rank, std::move(example)});
  }

  // With no device, these are the time that the job does not compute.
  void add_chores() {
    for (const auto& [cause, kind, text, advice] : std::span(kIdlePatterns).first(3)) {
      int64_t time = 0;
      for (const auto& [group, host] : survey_.hosts())
        time += host.chores[static_cast<size_t>(cause)].length() / std::ssize(survey_.hosts());
      add(kind, time, fmt::format("{} pass {}.", share(time), text), advice,
          examples_.longest(static_cast<Chore>(cause)));
    }
  }

  void add_idleness() {
    for (const auto& [cause, kind, text, advice] : kIdlePatterns) {
      const int64_t time = mean_of([own = static_cast<size_t>(cause)](const DeviceUsage& device) {
        return device.idle_by_cause[own];
      });
      const bool has_example =
          cause == IdleCause::host && !summary_.gaps.empty() && !summary_.gaps[0].host.empty();
      add(kind, time,
          fmt::format("The devices are idle for {} {}{}.", share(time), text,
                      has_example ? fmt::format("; in the longest gap, {} for {}",
                                                shortened(summary_.gaps[0].host, 80),
                                                duration_text(summary_.gaps[0].host_time))
                                  : ""),
          advice, examples_.worst_gap(cause));
    }
  }

  // Waiting that computing hides costs nothing, and no time is counted twice.
  void add_communication() {
    int64_t exposed = summary_.devices.empty() ? span_ : mean_of([](const DeviceUsage& device) {
      return device.communication - device.overlap;
    });
    const auto take = [&](int64_t time) { return exposed -= time = std::min(time, exposed), time; };
    int64_t waiting = 0;
    int64_t for_absent = 0;
    for (const Member& member : summary_.members) {
      waiting += member.waiting / std::ssize(summary_.members);
      for_absent += member.waiting_for_absent / std::ssize(summary_.members);
    }
    const int64_t absent = take(for_absent);
    add("absent-rank", absent,
        fmt::format("For {}, collectives last far longer than their like on every rank here, so "
                    "these probably wait for a rank that is not in the trace.",
                    share(absent)),
        "Give sonde the traces of all ranks.", costliest_collective());
    const int64_t uneven = take(waiting - for_absent);
    const std::optional<Straggler>& late = summary_.straggler;
    if (late) {
      const auto own = std::ranges::max_element(summary_.members, {}, &Member::delay);
      add("straggler",
          own != summary_.members.end() && own->delay > 0 ? std::min(own->delay, span_)
                                                          : span_ / 20,
          fmt::format("Rank {} straggles: {}.", late->rank, late->why),
          "Compare that rank's work, input and device with another's.",
          examples_.longest_delay(late->rank), late->rank);
    } else {
      add("uneven-ranks", uneven,
          fmt::format("Ranks wait for each other in collectives for {}, {}.", share(uneven),
                      latest_device()),
          "Even out the work of each step, such as the lengths of sequences.",
          examples_.longest_delay({}));
    }
    if (summary_.devices.empty()) return;
    const int64_t bubbles = take(time_between_stages());
    add("pipeline-bubbles", bubbles,
        fmt::format(
            "The devices only send, receive or wait for that for {}, as in a pipeline's bubbles.",
            share(bubbles)),
        "Use more micro-batches or an interleaved schedule, and balance the stages.",
        costliest(summary_.kernels,
                  [](const std::string& name) { return collective_type(name) == "send_recv"; }));
    add("exposed-communication", exposed,
        fmt::format("For {}, communication runs with no computing beside it.", share(exposed)),
        "Overlap it with computing, or send less.", costliest_collective());
  }

  std::string latest_device() const {
    int64_t delays = 0;
    for (const Member& member : summary_.members) accumulate(delays, member.delay);
    const auto late = std::ranges::max_element(summary_.members, {}, &Member::delay);
    return delays > 0 && late->delay >= delays - delays / 3 ? "most of all for " + late->name
                                                            : "and no one rank is always late";
  }

  // NCCL's SendRecv kernel also serves all-to-all, so the program must have asked to send.
  int64_t time_between_stages() const {
    const auto is_send = [](const Label& label) {
      return !job::Words(
                  "c10d::send c10d::recv nccl:send nccl:recv hcom_send hcom_receive "
                  "hcom_batchSendRecv send_forward recv_forward")
                  .prefix_of(label.name)
                  .empty();
    };
    const bool has_sends = std::ranges::any_of(catalog_.labels, is_send);
    int64_t time = 0;
    for (const CollectiveTotal& row : summary_.collectives)
      accumulate(time,
                 row.type == "send_recv" && (has_sends || row.bytes) ? row.total / count_ : 0);
    return time;
  }

  void add_copies() {
    const int64_t exposed = mean_of([](const DeviceUsage& device) {
      return device.busy - device.compute - (device.communication - device.overlap);
    });
    const auto is_pageable = [](const std::string& name) {
      return name.find("Pageable") != name.npos;
    };
    const int64_t pageable = std::min(exposed, time_in(summary_.copies, is_pageable));
    add("pageable-copies", pageable,
        fmt::format("Copies from or to pageable memory take {}.", share(pageable)),
        "Pin that memory, and copy without blocking.", costliest(summary_.copies, is_pageable));
    if (!summary_.copies.empty())
      add("copies", exposed - pageable,
          fmt::format("For {}, data is being copied and no kernel runs; most of all {}.",
                      share(exposed - pageable), summary_.copies[0].name),
          "Keep the data on the device, or copy on another stream beside the kernels.",
          {.name = summary_.copies[0].name});
  }

  void add_fallbacks() {
    std::set<std::string_view> names;
    for (const Label& label : catalog_.labels) {
      if (label.kind == Kind::kernel && job::Words("AI_CPU AICPU").occur_in(label.category) &&
          !job::is_communication_kernel(label.name))
        names.insert(label.name);
    }
    const auto first = std::ranges::find_if(
        summary_.kernels, [&](const EventTotal& row) { return names.contains(row.name); });
    const int64_t time =
        time_in(summary_.kernels, [&](const std::string& name) { return names.contains(name); });
    if (first != summary_.kernels.end())
      found_.push_back(
          {"ai-cpu",
           time,
           fmt::format("{} fall back to the AI CPU for {}, most of all {}.",
                       counted(names.size(), "kind") + " of kernel", share(time), first->name),
           "Use types that the AI Core supports, such as int32 for int64.",
           {},
           {.name = first->name}});
  }

  // Small transfers are slow on any link.
  void add_slow_link() {
    std::map<std::string, std::vector<const LinkUse*>> by_transport;
    for (const LinkUse& link : summary_.reported.links) {
      if (link.from != link.to && link.bytes >= 1 << 20 && link.time > 0)
        by_transport[link.transport].push_back(&link);
    }
    for (auto& [transport, links] : by_transport) {
      std::ranges::sort(links, {}, &LinkUse::gb_per_s);
      const LinkUse& slowest = *links[0];
      const double usual = links[links.size() / 2]->gb_per_s();
      if (slowest.gb_per_s() > 0.7 * usual) continue;
      found_.push_back(
          {"slow-link",
           slowest.time - static_cast<int64_t>(static_cast<double>(slowest.bytes) / usual),
           fmt::format("The {} link from rank {} to {} carries {:.1f} GB/s, and its like {:.1f}.",
                       transport, slowest.from, slowest.to, slowest.gb_per_s(), usual),
           "Check that link's cables and error counters.", slowest.from});
    }
  }

  void add_steps() {
    std::vector<int64_t> numbers;
    int64_t usual = 0;
    int64_t excess = 0;
    Example longest;
    for (const StepUsage& step : summary_.steps)
      usual = step.stands_out ? usual : std::max(usual, step.duration);
    for (const StepUsage& step : summary_.steps) {
      if (step.stands_out && numbers.size() < 20) numbers.push_back(step.number);
      if (step.stands_out) accumulate(excess, step.duration - usual);
      if (step.duration > longest.duration) longest = {step.at, step.duration};
    }
    if (!numbers.empty())
      add("slow-steps", excess,
          fmt::format("{} more is spent in {} than in any other step.", share(excess),
                      numbered("step", numbers)),
          "Compare it with its neighbours in sonde view.", longest);
  }

  void add_memory(const MemoryUse& memory) {
    const auto size = [](int64_t bytes) {
      return fmt::format("{:.1f} MiB", static_cast<double>(bytes) / (1 << 20));
    };
    const int64_t unused = memory.reserved - std::min(memory.reserved, memory.allocated);
    const auto named = std::ranges::find_if(
        memory.holders, [](const MemoryHolder& holder) { return !holder.place.empty(); });
    if (memory.failures > 0)
      found_.push_back({"out-of-memory", 0,
                        fmt::format("Device {} ran out of memory {}.", memory.device,
                                    counted(memory.failures, "time")),
                        "See what holds it below.", memory.rank});
    if (named != memory.holders.end())
      found_.push_back(
          {"memory-holder", 0,
           fmt::format("Of {} in use on device {}, {} was allocated in {}.", size(memory.allocated),
                       memory.device, size(named->bytes), named->place),
           "Check that it is still needed.", memory.rank});
    if (unused > memory.reserved / 5 && memory.largest_free < unused / 2)
      found_.push_back(
          {"fragmentation", 0,
           fmt::format("Device {} has {} reserved and unused, of which the largest block is {}.",
                       memory.device, size(unused), size(memory.largest_free)),
           "Try expandable_segments:True in the allocator's settings.", memory.rank});
  }

  const Summary& summary_;
  const Survey& survey_;
  const Examples& examples_;
  const Catalog& catalog_;
  int64_t count_;
  int64_t span_ = 0;
  std::vector<Opportunity> found_;
};

}  // namespace

std::vector<Opportunity> find_opportunities(const Summary& summary, const Survey& survey,
                                            const Examples& examples) {
  return Advisor(summary, survey, examples).run();
}

}  // namespace sonde::trace
