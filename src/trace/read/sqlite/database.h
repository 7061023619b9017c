// A profiler's SQLite file. It is never written, and nothing in it is trusted.
#pragma once

#include <functional>

#include "base/archive.h"

struct sqlite3;
struct sqlite3_stmt;

namespace sonde::trace {

class Database {
 public:
  class Row {
   public:
    explicit Row(sqlite3_stmt* statement) : statement_(statement) {}

    std::string_view text(int column) const;  // Empty for NULL.
    std::optional<int64_t> integer(int column) const;

   private:
    sqlite3_stmt* statement_;
  };

  // Throws Error.
  Database(const File& file, Warnings& warnings);
  Database(const Database&) = delete;

  // A table or a view.
  bool has(std::string_view name);

  // False if the query does not fit the schema; error() then says why. Throws Error at damage.
  bool query(const std::string& sql, const std::function<void(const Row&)>& visit);
  std::string error() const;

 private:
  [[noreturn]] void refuse(int status) const;

  std::string path_;
  std::shared_ptr<sqlite3> connection_;
  uint64_t size_ = 0;
  uint64_t steps_left_ = 0;
};

}  // namespace sonde::trace
