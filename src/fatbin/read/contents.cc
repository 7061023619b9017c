#include "fatbin/read/contents.h"

#include <algorithm>

#include "base/parallel.h"
#include "base/text.h"
#include "fatbin/read/bitcode.h"
#include "fatbin/read/device_elf.h"
#include "symbols/demangle.h"

namespace sonde::fatbin {
namespace {

std::vector<Function> ptx_kernels(std::string_view text) {
  constexpr std::string_view kEntry = ".entry ";
  std::vector<Function> kernels;
  for (size_t at = 0; (at = text.find(kEntry, at)) != std::string_view::npos;) {
    const std::string_view before = text.substr(0, at).substr(at - std::min<size_t>(at, 32));
    const std::string_view line = before.substr(before.rfind('\n') + 1);
    at += kEntry.size();
    const size_t end = std::min(text.find_first_of("( \t\r\n", at), text.size());
    if (line.find("//") == std::string_view::npos &&
        line.find(".extern") == std::string_view::npos) {
      kernels.push_back({std::string(text.substr(at, end - at)), true});
    }
    at = end;
  }
  return kernels;
}

std::string outer_name(std::string_view demangled, bool keeps_arguments) {
  constexpr std::string_view kAnonymous = "(anonymous namespace)";
  std::string name;
  int depth = 0;
  for (size_t i = 0; i < demangled.size(); ++i) {
    const char c = demangled[i];
    if (depth == 0 && demangled.substr(i).starts_with(kAnonymous)) {
      name += kAnonymous;
      i += kAnonymous.size() - 1;
      continue;
    }
    if (depth == 0 && c == '(') break;
    if (c == '<') ++depth;
    if (depth == 0 || keeps_arguments) name += c;
    if (depth == 0 && c == ' ') name.clear();  // That was the return type.
    if (c == '>' && depth > 0) --depth;
  }
  return name;
}

}  // namespace

Contents open_image(const Binary& binary, const Image& image) {
  Contents contents{image, binary.load(image)};
  if (image.kind == Kind::elf) {
    contents.elf = std::make_shared<elf::Image>(binary.name_of(image), contents.bytes);
    contents.functions = read_functions(*contents.elf);
  }
  if (image.kind == Kind::ptx) contents.functions = ptx_kernels(as_text(contents.bytes.bytes));
  if (image.kind == Kind::bitcode)
    contents.functions = bitcode_functions(binary.name_of(image), contents.bytes.bytes);
  return contents;
}

void for_each_image(Binary& binary, const Images& images,
                    const std::function<std::string(const Contents&)>& make,
                    const std::function<void(const std::string&)>& take) {
  constexpr uint64_t kBatchBytes = uint64_t{128} << 20;
  for (size_t first = 0, last = 0; first < images.size(); first = last) {
    for (uint64_t bytes = 0; last < images.size() && bytes < kBatchBytes; ++last)
      bytes += images[last]->size + 4096;
    std::vector<std::string> results(last - first);
    std::vector<std::string> errors(last - first);
    parallel_for(last - first, [&](size_t i) {
      try {
        results[i] = make(open_image(binary, *images[first + i]));
      } catch (const Error& error) {
        errors[i] = error.what();
      }
    });
    if (binary.is_mapped) release_pages(binary.content.bytes);
    for (size_t i = 0; i < results.size(); ++i) {
      if (!errors[i].empty()) binary.errors.push_back(std::move(errors[i]));
      if (!results[i].empty()) take(results[i]);
    }
  }
}

std::vector<Kernel> read_kernels(Binary& binary, const Images& images) {
  std::vector<std::vector<Kernel>> by_image(binary.images.size());
  const auto read = [&](const Contents& contents) {
    for (const Function& f : contents.functions) {
      if (!f.is_kernel) continue;
      by_image[&contents.image - binary.images.data()].push_back(
          {&contents.image, f.name, f.code.size(), std::hash<std::string_view>()(as_text(f.code)),
           f.registers, f.shared_bytes, f.stack_bytes, f.spills});
    }
    return std::string();
  };
  for_each_image(binary, images, read, {});
  std::vector<Kernel> kernels;
  for (std::vector<Kernel>& some : by_image) std::ranges::move(some, std::back_inserter(kernels));
  return kernels;
}

std::string without_signature(std::string_view demangled) { return outer_name(demangled, true); }
std::string template_name(std::string_view demangled) { return outer_name(demangled, false); }

std::vector<std::string> split_names(std::string_view list) {
  std::vector<std::string> names(1);
  int depth = 0;
  for (const char c : list) {
    if (c == '<' || c == '(') ++depth;
    if (c == '>' || c == ')') --depth;
    if (c == ',' && depth <= 0) {
      names.emplace_back();
    } else if (c != ' ' || !names.back().empty()) {
      names.back() += c;
    }
  }
  std::erase(names, "");
  return names;
}

bool has_name(const Function& function, std::string_view pattern) {
  if (function.name == pattern) return true;
  // Demangling is dear, and every spelling has the last identifier of the plain name.
  const std::string stem = template_name(pattern);
  if (function.name.find(std::string_view(stem).substr(stem.rfind(':') + 1)) == std::string::npos)
    return false;
  const std::string plain = symbols::demangle(function.name);
  const auto ends_in_pattern = [&](std::string_view name) {
    return name == pattern || name.ends_with(fmt::format("::{}", pattern)) ||
           name.ends_with(fmt::format(" {}", pattern));
  };
  return ends_in_pattern(plain) || ends_in_pattern(without_signature(plain)) ||
         ends_in_pattern(template_name(plain));
}

}  // namespace sonde::fatbin
