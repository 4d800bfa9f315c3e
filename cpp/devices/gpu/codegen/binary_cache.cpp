// A file holds its whole key, a checksum and the binary. So a clash of names, a damaged file and
// one from another compiler are all just misses.
#include "devices/gpu/codegen/binary_cache.h"

#include <unistd.h>

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <sstream>

#include "core/tensor.h"

namespace wb::gpu {
namespace {

namespace fs = std::filesystem;

// Empty if there is nowhere to keep anything.
fs::path folder() {
  if (const char* chosen = std::getenv("WORKBENCH_KERNEL_CACHE")) return chosen;
  const char *cache = std::getenv("XDG_CACHE_HOME"), *home = std::getenv("HOME");
  if (!cache && !home) return {};
  return (cache ? fs::path(cache) : fs::path(home) / ".cache") / "tensor-workbench" / "kernels";
}

std::string digest(std::string_view bytes) {
  return joined(std::hex, std::hash<std::string_view>()(bytes));
}

// A folder that cannot be written to only costs time.
void keep(const fs::path& path, const std::string& contents) {
  std::error_code ignored;
  fs::create_directories(path.parent_path(), ignored);
  const fs::path draft = joined(path.string(), ".", getpid(), ".", fresh_id());
  std::ofstream file(draft, std::ios::binary);
  file << contents;
  file.close();
  if (file) fs::rename(draft, path, ignored);
  fs::remove(draft, ignored);
}

}  // namespace

std::string binary_for(Driver& driver, const std::string& source) {
  const std::string key = driver.properties.compiler + "\n" + source;
  const auto header = [&](std::string_view binary) { return key + '\0' + digest(binary) + '\0'; };
  const fs::path place = folder(), path = place / digest(key);

  if (std::ifstream file(path, std::ios::binary); file && !place.empty()) {
    const std::string contents = joined(file.rdbuf());
    const size_t start = contents.find('\0', key.size() + 1) + 1;
    std::string binary = contents.substr(start);
    if (contents.starts_with(header(binary))) return ++cache_hits, binary;
  }
  ++cache_misses;
  std::string binary = driver.compile(source);
  if (!place.empty()) keep(path, header(binary) + binary);
  return binary;
}

}  // namespace wb::gpu
