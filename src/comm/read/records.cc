#include "comm/read/records.h"

#include <algorithm>

#include "base/parallel.h"

namespace sonde::comm {
namespace {

// The file grows ahead of its use, which would double the memory of a large job's records.
Blob used_part(const File& file) {
  const Blob whole = file.read(2 * format::kLargestRecord);
  const size_t used = Cursor(whole.bytes, offsetof(format::Header, used)).u32();
  return Blob::of(
      std::string(as_text(whole.bytes).substr(0, std::max(used, sizeof(format::Header)))));
}

int64_t start_of(const Record& record) { return record.header().first.wall_ns; }

}  // namespace

Records read_records(const std::vector<File>& files, std::vector<std::string>& errors,
                     Warnings& warnings) {
  std::vector<std::optional<Record>> found(files.size());
  Warnings failures;
  parallel_slices(files.size(), 64, [&](size_t first, size_t last) {
    for (size_t i = first; i < last; ++i) {
      try {
        found[i].emplace(files[i].name(), used_part(files[i]), warnings);
      } catch (const Error& error) {
        failures.add(error.what());
      }
    }
  });
  std::ranges::move(failures.list(), std::back_inserter(errors));
  Records records;
  for (std::optional<Record>& record : found) {
    if (record && record->has(format::Header::has_unknown_library)) {
      warnings.add(
          "the job's MPI is like neither Open MPI nor MPICH, so its calls were not recorded");
    } else if (record) {
      (record->has(format::Header::has_queues) ? records.queues : records.mpi)
          .push_back(std::move(*record));
    }
  }
  std::ranges::sort(records.mpi, {}, [](const Record& record) {
    return std::pair(record.rank(), start_of(record));
  });
  return records;
}

std::vector<const Record*> last_job(const std::vector<Record>& records, const job::Roster& roster,
                                    Warnings& warnings) {
  if (records.empty()) return {};
  const Record& newest = *std::ranges::max_element(records, {}, start_of);
  std::vector<const Record*> job(newest.header().size);
  bool has_earlier_job = false;
  for (const Record& record : records) {
    const job::Identity* known = roster.find(record.host(), record.header().pid);
    if ((known != nullptr && known->attempt < roster.last_attempt()) ||
        record.header().size != std::ssize(job))
      continue;
    const Record* earlier = std::exchange(job[record.rank()], &record);
    has_earlier_job |= earlier != nullptr;
    if (earlier != nullptr && !earlier->has(format::Header::finalized)) {
      warnings.add(
          "several MPI jobs are in this run, so their records do not show who waits for whom");
      return {};
    }
  }
  // A rank that has made no call in the last job still has its record of the one before.
  for (const Record*& record : job) {
    if (has_earlier_job && record != nullptr && record->has(format::Header::finalized) &&
        !newest.has(format::Header::finalized))
      record = nullptr;
  }
  return job;
}

}  // namespace sonde::comm
