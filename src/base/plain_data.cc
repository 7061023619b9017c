#include "base/plain_data.h"

#include <cmath>
#include <nlohmann/json.hpp>

#include "base/error.h"
#include "base/text.h"

namespace sonde::plain {
namespace {

const Value& nothing() {
  static const Value value;
  return value;
}

class JsonBuilder : public nlohmann::json::json_sax_t {
 public:
  JsonBuilder(const std::string& path, Document& document) : path_(path), document_(document) {}

  bool null() override { return add({}); }
  bool boolean(bool value) override { return add({Value::number, value}); }
  bool number_integer(int64_t value) override { return add({Value::number, value}); }
  bool number_unsigned(uint64_t value) override {
    return number_integer(static_cast<int64_t>(value));
  }
  // A tool that has passed the file on may have written 2 as 2.0.
  bool number_float(double value, const std::string&) override {
    const bool is_whole = std::abs(value) < 0x1p63 && value == std::trunc(value);
    return is_whole ? number_integer(static_cast<int64_t>(value)) : add({});
  }
  bool binary(binary_t&) override { return add({}); }
  bool key(std::string& text) override { return string(text); }
  bool string(std::string& text) override {
    return add({Value::string, 0, document_.strings.emplace_back(text)});
  }
  bool start_object(size_t) override { return add({Value::dictionary}); }
  bool start_array(size_t) override { return add({Value::list}); }
  bool end_object() override { return end_array(); }
  bool end_array() override {
    open_.pop_back();
    return true;
  }
  bool parse_error(size_t offset, const std::string&, const nlohmann::json::exception&) override {
    fail("{}: the JSON is damaged or cut off at offset {}", path_, offset);
  }

 private:
  bool add(Value value) {
    constexpr size_t kDeepest = 256;
    Value* added = document_.add(std::move(value));
    if (open_.empty()) document_.root = added;
    if (!open_.empty()) open_.back()->items.push_back(added);
    if (added->kind >= Value::list) open_.push_back(added);
    if (open_.size() > kDeepest) fail("{}: nested deeper than the limit of {}", path_, kDeepest);
    return true;
  }

  const std::string& path_;
  Document& document_;
  std::vector<Value*> open_;
};

}  // namespace

const Value& Value::operator[](std::string_view key) const {
  // Records have few fields, and a shared one with very many must not cost its size at each use.
  const size_t size = kind == dictionary ? std::min<size_t>(items.size(), 256) : 0;
  for (size_t i = 0; i + 1 < size; i += 2) {
    if (items[i]->text == key) return *items[i + 1];
  }
  return nothing();
}

const Value& Value::at(size_t index) const {
  return index < items.size() ? *items[index] : nothing();
}

std::optional<int64_t> Value::as_integer() const {
  return kind == number ? integer : parse_integer(text);
}

Document parse_json(const std::string& path, std::string_view content) {
  Document document;
  JsonBuilder builder(path, document);
  nlohmann::json::sax_parse(content, &builder);
  return document;
}

}  // namespace sonde::plain
