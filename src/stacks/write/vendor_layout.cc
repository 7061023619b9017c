#include "stacks/write/vendor_layout.h"

#include <fmt/format.h>

#include "base/text.h"

namespace sonde::stacks {
namespace {

constexpr std::string_view kCutMark = "...... (cut off here by the dump's writer)";

class Writer {
 public:
  Writer(const TextDump& dump, bool full_paths) : dump_(dump), full_paths_(full_paths) {}

  std::string write() {
    std::vector<Owner> owners(dump_.lines.size());
    for (const Process& process : dump_.processes) {
      for (const Thread& thread : process.threads) {
        for (const Frame& frame : thread.frames) {
          const Module* module = frame.module >= 0 ? &process.modules[frame.module] : nullptr;
          owners[frame.serial] = {&thread, &frame, module};
        }
      }
    }
    for (size_t i = 0; i < owners.size(); ++i) {
      if (dump_.kind == TextDump::Kind::stackcore) {
        add_stackcore_line(dump_.lines[i], owners[i]);
      } else {
        add_coretrace_line(dump_.lines[i], owners[i]);
      }
    }
    mark_cut();
    return std::move(out_);
  }

 private:
  struct Owner {
    const Thread* thread = nullptr;
    const Frame* frame = nullptr;
    const Module* module = nullptr;

    bool is_resolved() const { return module != nullptr && module->is_usable && !frame->is_given; }
  };

  template <typename... Args>
  void print(fmt::format_string<Args...> format, Args&&... args) {
    fmt::format_to(std::back_inserter(out_), format, std::forward<Args>(args)...);
  }

  void add_number() {
    out_ += number_ < 10 ? "#0" : "#";
    out_ += fmt::format_int(number_++).c_str();
  }

  void add_level(const Level& level, std::string_view joint) {
    out_ += level.function.empty() ? "??" : printable(level.function);
    out_ += joint;
    out_ += level.file.empty() ? "??" : printable(full_paths_ ? level.file : base_name(level.file));
    out_ += ':';
    out_ += level.line != 0          ? fmt::format_int(level.line).c_str()
            : level.function.empty() ? "0"
                                     : "?";
    if (level.line != 0 && level.discriminator != 0)
      print(" (discriminator {})", level.discriminator);
  }

  void mark_cut() {
    if (std::exchange(is_cut_, false)) print("{}\n", kCutMark);
  }

  void add_stackcore_line(const TextLine& line, const Owner& owner) {
    if (line.role == TextLine::Role::thread) number_ = 0;
    if (line.role != TextLine::Role::frame) {
      if (line.text == kCutMark) is_cut_ = false;
      // Indented lines are a frame's registers.
      if (!line.text.starts_with(' ')) mark_cut();
      out_.append(line.text) += '\n';
      return;
    }
    if (owner.thread != nullptr) is_cut_ = owner.thread->end == record::End::cut_by_writer;
    std::string_view text = line.text;
    take_frame_number(text);
    if (owner.is_resolved()) {
      add_resolved(take_word(text), owner);
      return;
    }
    add_number();
    if (equals_ignoring_case(text, "Ignore")) {
      out_.append(20, ' ') += "Ignore\n";
    } else if (owner.frame != nullptr && !owner.frame->is_given) {
      const std::string_view pc = take_word(text);
      const std::string_view base = take_word(text);
      print(" {}\n", trim(fmt::format("{} {} {}", pc, base, text)));
    } else {
      out_.append(line.text.substr(std::min(line.text.find_first_of(" \t"), line.text.size()))) +=
          '\n';
    }
  }

  void add_resolved(std::string_view pc, const Owner& owner) {
    const std::string& path =
        owner.module->alias.empty() ? owner.module->path : owner.module->alias;
    const std::string blank(pc.size(), ' ');
    for (const Level& level : *owner.frame->levels) {
      add_number();
      (out_ += ' ').append(std::exchange(pc, blank)) += ' ';
      add_level(level, " in ");
      out_.append(" from ").append(base_name(path)) += '\n';
    }
  }

  void add_coretrace_line(const TextLine& line, const Owner& owner) {
    if (line.role == TextLine::Role::thread) out_ += '\n';
    if (line.role == TextLine::Role::mapping || trim(line.text).empty()) return;
    if (owner.frame == nullptr) return print("{}\n", trim(line.text));
    const uint64_t pc = owner.frame->pc;
    if (owner.module == nullptr) return print("{:#x}    ??\n", pc);
    const std::string& path = owner.module->path;
    if (!owner.is_resolved())
      return print("{:#x}    {:#x}    {}\n", pc, pc - owner.module->start, path);
    std::string lead =
        fmt::format("{:#018x}: ", owner.frame->lookup_address() - *owner.module->bias);
    for (const Level& level : *owner.frame->levels) {
      print("{:#x}    {}", pc, std::exchange(lead, "(inlined by) "));
      add_level(level, " at ");
      print("    {}\n", path);
    }
  }

  const TextDump& dump_;
  bool full_paths_;
  std::string out_;
  size_t number_ = 0;
  bool is_cut_ = false;
};

}  // namespace

std::string to_vendor_layout(const TextDump& dump, bool full_paths) {
  return Writer(dump, full_paths).write();
}

}  // namespace sonde::stacks
