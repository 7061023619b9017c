#include "trace/read/sqlite/database.h"

#include <sqlite3.h>

#include <filesystem>

#include "trace/store/temp_file.h"

namespace sonde::trace {
namespace {

constexpr int kStepsBetweenChecks = 10'000;

// An immutable file is not locked, and gets no journal beside it.
std::string immutable_uri(const std::string& path) {
  std::string uri = "file:";
  for (const char c : real_path(path)) uri += fmt::format("%{:02x}", static_cast<uint8_t>(c));
  return uri + "?immutable=1";
}

}  // namespace

std::string_view Database::Row::text(int column) const {
  const auto* text = reinterpret_cast<const char*>(sqlite3_column_text(statement_, column));
  return text != nullptr ? std::string_view(text, sqlite3_column_bytes(statement_, column)) : "";
}

std::optional<int64_t> Database::Row::integer(int column) const {
  return sqlite3_column_type(statement_, column) == SQLITE_NULL
             ? std::nullopt
             : std::optional<int64_t>(sqlite3_column_int64(statement_, column));
}

Database::Database(const File& file, Warnings& warnings) : path_(file.name()) {
  const Blob content = file.map();
  size_ = content.bytes.size();
  // SQLite cannot read a database in WAL mode from memory.
  std::optional<TempFile> copy;
  if (!file.is_on_disk())
    copy.emplace(std::filesystem::temp_directory_path()).write(0, content.bytes);
  sqlite3* raw = nullptr;
  const int status =
      sqlite3_open_v2(immutable_uri(copy ? copy->path() : path_).c_str(), &raw,
                      SQLITE_OPEN_READONLY | SQLITE_OPEN_URI | SQLITE_OPEN_NOMUTEX, nullptr);
  connection_.reset(raw, sqlite3_close);
  if (status != SQLITE_OK) refuse(status);
  sqlite3_db_config(raw, SQLITE_DBCONFIG_DEFENSIVE, 1, nullptr);
  sqlite3_db_config(raw, SQLITE_DBCONFIG_TRUSTED_SCHEMA, 0, nullptr);
  sqlite3_limit(raw, SQLITE_LIMIT_LENGTH, 32 << 20);
  sqlite3_progress_handler(
      raw, kStepsBetweenChecks,
      [](void* left) { return static_cast<int>(--*static_cast<uint64_t*>(left) == 0); },
      &steps_left_);
  if (!query("pragma cell_size_check = on", {}) ||
      !query("select 1 from sqlite_master", [](const Row&) {}))
    refuse(SQLITE_ERROR);
  std::error_code missing;
  if (const uint64_t size = std::filesystem::file_size(path_ + "-wal", missing);
      !missing && size > 0)
    warnings.add(fmt::format("{}: its last changes are still in {}-wal, and are left out", path_,
                             base_name(path_)));
}

std::string Database::error() const { return sqlite3_errmsg(connection_.get()); }

void Database::refuse(int status) const {
  fail("{}: the database cannot be read: {}", path_,
       status == SQLITE_INTERRUPT ? "a view in it does not end" : error());
}

bool Database::has(std::string_view name) {
  return query(fmt::format("select 1 from {} limit 0", name), {});
}

// A view may compute for ever, so a query's work and rows are bounded by the file's size.
bool Database::query(const std::string& sql, const std::function<void(const Row&)>& visit) {
  steps_left_ = (2'000'000 + 50 * size_) / kStepsBetweenChecks;
  sqlite3_stmt* raw = nullptr;
  int status = sqlite3_prepare_v2(connection_.get(), sql.c_str(), -1, &raw, nullptr);
  const std::shared_ptr<sqlite3_stmt> statement(raw, sqlite3_finalize);
  if (status == SQLITE_ERROR) return false;
  if (status != SQLITE_OK) refuse(status);
  for (uint64_t rows = 0; (status = sqlite3_step(raw)) == SQLITE_ROW; ++rows) {
    if (rows > size_ / 8) refuse(SQLITE_INTERRUPT);
    if (visit) visit(Row(raw));
  }
  if (status != SQLITE_DONE) refuse(status);
  return true;
}

}  // namespace sonde::trace
