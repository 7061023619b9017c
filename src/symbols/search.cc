#include "symbols/search.h"

#include <algorithm>

#include "base/compression.h"
#include "symbols/debuginfod.h"

namespace sonde::symbols {
namespace {

constexpr const char* kDebugRoot = "/usr/lib/debug";

void add(std::vector<std::string>& paths, std::string path) {
  if (std::ranges::find(paths, path) == paths.end()) paths.push_back(std::move(path));
}

void add_all(std::vector<std::string>& paths, const std::vector<std::string>& more) {
  for (const std::string& path : more) add(paths, path);
}

struct DebugLink {
  std::string name;
  std::optional<uint32_t> crc;
};

DebugLink debug_link(const elf::Image& binary) {
  const elf::Section* section = binary.find_section(".gnu_debuglink");
  if (section == nullptr) return {std::string(base_name(binary.path())) + ".debug", std::nullopt};
  Cursor cursor(binary.bytes(), section->offset);
  const std::string_view name = cursor.string();
  cursor.skip(3 - name.size() % 4);
  return {std::string(name), cursor.u32()};
}

std::vector<std::string> linked_paths(const elf::Image& binary, const std::string& name,
                                      const SearchPaths& search) {
  const std::string directory = directory_of(real_path(binary.path()));
  std::string_view inner = directory;
  if (const std::string root = real_path(search.sysroot); inner.starts_with(root + "/")) {
    inner.remove_prefix(root.size());
  }
  std::vector<std::string> paths;
  for (const std::string& extra : search.directories) {
    add(paths, join_path(extra, name));
    // An unstripped copy serves as well as a debug file.
    add(paths, join_path(extra, base_name(binary.path())));
  }
  add(paths, join_path(directory, name));
  add(paths, join_path(directory + "/.debug", name));
  add(paths, join_path(search.sysroot + kDebugRoot + std::string(inner), name));
  return paths;
}

}  // namespace

std::vector<std::string> SearchPaths::candidates(std::string_view path) const {
  std::vector<std::string> paths;
  if (!path.empty() && path == held.first && real_path(held.second) != path)
    paths.push_back(held.second);
  for (const std::string& directory : directories) {
    for (std::string_view tail = path; !tail.empty();) {
      if (!tail.starts_with('/') && !tail.starts_with("../"))
        add(paths, join_path(directory, tail));
      tail.remove_prefix(std::min(tail.find('/'), tail.size() - 1) + 1);
    }
  }
  add(paths, (path.starts_with('/') ? sysroot : "") + std::string(path));
  return paths;
}

std::vector<std::string> SearchPaths::by_build_id(const std::string& id, const char* suffix) const {
  std::vector<std::string> paths;
  if (id.size() < 4) return paths;
  const std::string tail = fmt::format("/.build-id/{}/{}{}", id.substr(0, 2), id.substr(2), suffix);
  for (const std::string& directory : directories) add(paths, directory + tail);
  add(paths, sysroot + kDebugRoot + tail);
  add(paths, kDebugRoot + tail);
  return paths;
}

elf::ImagePtr open_if_present(const std::string& path, Warnings& warnings) {
  try {
    return is_regular_file(path) ? elf::Image::open(path) : nullptr;
  } catch (const Error& error) {
    warnings.add(error.what());
    return nullptr;
  }
}

std::string name_key(const std::string& build_id, uint64_t fingerprint) {
  return !build_id.empty() || fingerprint == 0 ? build_id.substr(0, 128)
                                               : fmt::format("layout{:016x}", fingerprint);
}

elf::ImagePtr find_binary(const Identity& identity, const SearchPaths& paths, Warnings& warnings) {
  try {
    if (!identity.image.bytes.empty())
      return std::make_shared<elf::Image>(identity.path, identity.image);
  } catch (const Error& error) {
    warnings.add(error.what());
  }
  std::vector<std::string> candidates = paths.candidates(identity.path);
  add_all(candidates, paths.by_build_id(identity.build_id, ""));
  bool has_other = false;
  for (const std::string& path : candidates) {
    elf::ImagePtr image = open_if_present(path, warnings);
    if (!image) continue;
    if (identity.build_id.empty() ? image->fingerprint() == identity.fingerprint
                                  : image->build_id() == identity.build_id)
      return image;
    has_other = true;
  }
  if (paths.names && paths.names->find(name_key(identity.build_id, identity.fingerprint)))
    return nullptr;
  warnings.add(fmt::format("{}: {}; give the folder with the very file that ran in --symbol_path",
                           identity.path,
                           has_other ? "not used, because it is another build" : "not found"));
  return nullptr;
}

elf::ImagePtr find_debug_file(const elf::Image* binary, const std::string& build_id,
                              const SearchPaths& paths, Warnings& warnings) {
  const DebugLink link = binary != nullptr ? debug_link(*binary) : DebugLink{};
  std::vector<std::string> candidates = paths.by_build_id(build_id, ".debug");
  if (binary != nullptr) add_all(candidates, linked_paths(*binary, link.name, paths));
  elf::ImagePtr symbols_only;
  for (const std::string& path : candidates) {
    if (binary != nullptr && real_path(path) == real_path(binary->path())) continue;
    elf::ImagePtr image = open_if_present(path, warnings);
    if (!image) continue;
    if (!image->damage().empty()) warnings.add(image->damage());
    if (build_id.empty() ? link.crc != crc32(image->bytes()) : image->build_id() != build_id) {
      if (link.crc || !build_id.empty()) {
        warnings.add(fmt::format("{}: not used, because it is from another build", path));
      }
    } else if (dwarf::has_debug_info(*image)) {
      return image;
    } else if (image->find_section_of_type(SHT_SYMTAB) != nullptr) {
      symbols_only = image;
    }
  }
  const elf::ImagePtr fetched = open_if_present(download_debug_file(build_id, warnings), warnings);
  return fetched && fetched->build_id() == build_id ? fetched : symbols_only;
}

elf::ImagePtr CompanionSearch::supplement(const dwarf::SupplementLink& link) {
  std::vector<std::string> candidates = paths_.candidates(link.path);
  for (const std::string& file : files_) {
    add(candidates, join_path(directory_of(real_path(file)), link.path));
    add(candidates, join_path(directory_of(file), base_name(link.path)));
  }
  add_all(candidates, paths_.by_build_id(link.id, ".debug"));
  const auto open_checked = [&](const std::string& path) {
    const elf::ImagePtr image = open_if_present(path, warnings_);
    return image && dwarf::supplement_id(*image) == link.id ? image : nullptr;
  };
  for (const std::string& path : candidates) {
    if (elf::ImagePtr image = open_checked(path)) return image;
  }
  return open_checked(download_debug_file(link.id, warnings_));
}

std::vector<std::string> CompanionSearch::package_paths() {
  std::vector<std::string> paths;
  for (const std::string& file : files_) {
    add(paths, real_path(file) + ".dwp");
    for (const std::string& directory : paths_.directories) {
      add(paths, join_path(directory, base_name(file)) + ".dwp");
    }
  }
  return paths;
}

std::vector<std::string> CompanionSearch::split_paths(std::string_view directory,
                                                      std::string_view name) {
  std::vector<std::string> paths = paths_.candidates(join_path(directory, name));
  for (const std::string& file : files_) {
    add(paths, join_path(directory_of(file), name));
    add(paths, join_path(directory_of(file), base_name(name)));
  }
  return paths;
}

}  // namespace sonde::symbols
