#include <unordered_map>

#include "base/error.h"
#include "base/plain_data.h"

namespace sonde::plain {
namespace {

// Protocols 2 to 5. The opcodes are those of Python's pickletools.
class Unpickler {
 public:
  Unpickler(const std::string& path, Bytes content) : path_(path), cursor_(content) {}

  Document run() {
    for (uint8_t opcode = 0; (opcode = next_opcode()) != '.';) {
      if (!read_scalar(opcode) && !read_container(opcode) && !read_other(opcode)) {
        fail(
            "{}: offset {}: opcode {:#04x} builds no plain data, and sonde runs no code of a "
            "pickle",
            path_, offset_, opcode);
      }
    }
    document_.root = top();
    return std::move(document_);
  }

 private:
  uint8_t next_opcode() {
    offset_ = cursor_.offset();
    const uint8_t opcode = cursor_.u8();
    require(cursor_.ok());
    return opcode;
  }

  void require(bool condition) const {
    if (!condition) fail("{}: the pickle is damaged or cut off at offset {}", path_, offset_);
  }

  Value* top() const {
    require(!stack_.empty());
    return stack_.back();
  }

  bool push(Value value) {
    stack_.push_back(document_.add(std::move(value)));
    return true;
  }
  bool push_text(uint64_t size) { return push({Value::string, 0, as_text(cursor_.bytes(size))}); }

  bool push_long(uint64_t size) {
    Cursor digits = cursor_.take(size);
    if (size == 0 || size > 8) return push({size == 0 ? Value::number : Value::null});
    const uint64_t spare = 64 - 8 * size;
    return push({Value::number, static_cast<int64_t>(digits.sized(size) << spare) >> spare});
  }

  bool read_scalar(uint8_t opcode) {
    switch (opcode) {
      case 'N': return push({});
      case 0x88: return push({Value::number, 1});
      case 0x89: return push({Value::number, 0});
      case 'K': return push({Value::number, cursor_.u8()});
      case 'M': return push({Value::number, cursor_.u16()});
      case 'J': return push({Value::number, cursor_.read<int32_t>()});
      case 0x8a: return push_long(cursor_.u8());
      case 'G': cursor_.skip(8); return push({});
      case 0x8c:
      case 'U':
      case 'C': return push_text(cursor_.u8());
      case 'X':
      case 'T':
      case 'B': return push_text(cursor_.u32());
      default: return false;
    }
  }

  std::vector<Value*> pop(size_t count) {
    require(count <= stack_.size());
    std::vector<Value*> items(stack_.end() - static_cast<ptrdiff_t>(count), stack_.end());
    stack_.resize(stack_.size() - count);
    return items;
  }

  std::vector<Value*> pop_to_mark() {
    require(!marks_.empty());
    const size_t mark = marks_.back();
    marks_.pop_back();
    return pop(stack_.size() - mark);
  }

  bool extend(const std::vector<Value*>& items) {
    top()->items.insert(top()->items.end(), items.begin(), items.end());
    return true;
  }

  bool read_container(uint8_t opcode) {
    switch (opcode) {
      case '}': return push({Value::dictionary});
      case ']':
      case ')': return push({Value::list});
      case 't': return push({.kind = Value::list, .items = pop_to_mark()});
      case 0x85:
      case 0x86:
      case 0x87: return push({.kind = Value::list, .items = pop(opcode - 0x84)});
      case 'a': return extend(pop(1));
      case 's': return extend(pop(2));
      case 'e':
      case 'u': return extend(pop_to_mark());
      default: return false;
    }
  }

  bool read_other(uint8_t opcode) {
    switch (opcode) {
      case 0x80: cursor_.skip(1); break;
      case 0x95: cursor_.skip(8); break;
      case '(': marks_.push_back(stack_.size()); break;
      case 'q':
      case 'r': memo_[cursor_.sized(opcode == 'q' ? 1 : 4)] = top(); break;
      case 0x94: memo_.emplace(memo_.size(), top()); break;
      case 'h':
      case 'j': {
        const auto found = memo_.find(cursor_.sized(opcode == 'h' ? 1 : 4));
        require(found != memo_.end());
        stack_.push_back(found->second);
        break;
      }
      default: return false;
    }
    return true;
  }

  const std::string& path_;
  Cursor cursor_;
  uint64_t offset_ = 0;
  Document document_;
  std::vector<Value*> stack_;
  std::vector<size_t> marks_;
  std::unordered_map<uint64_t, Value*> memo_;
};

}  // namespace

Document parse_pickle(const std::string& path, Bytes content) {
  return Unpickler(path, content).run();
}

}  // namespace sonde::plain
