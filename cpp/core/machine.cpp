#include "core/machine.h"

#include <sched.h>
#include <sys/resource.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <thread>

namespace wb {
namespace {

// The given field of a file of numbers. No limit is written as "max" or -1; both give 0.
int64_t read_limit(const std::string& path, int field = 0) {
  std::ifstream file(path);
  int64_t value = 0;
  for (int i = 0; i <= field; ++i) file >> value;
  return file ? std::max<int64_t>(value, 0) : 0;
}

int schedulable_cpus() {
#ifdef __linux__
  cpu_set_t set;
  if (sched_getaffinity(0, sizeof(set), &set) == 0) return CPU_COUNT(&set);
#endif
  return static_cast<int>(std::max(1u, std::thread::hardware_concurrency()));
}

}  // namespace

Allowance within_cgroup(Allowance host, const std::string& root) {
  const auto limit_cpus = [&](int64_t quota, int64_t period) {
    if (quota == 0 || period == 0) return;
    // Rounded down: a thread beyond the quota only gets the others throttled.
    host.cpus = static_cast<int>(std::clamp<int64_t>(quota / period, 1, host.cpus));
  };
  limit_cpus(read_limit(root + "/cpu.max"), read_limit(root + "/cpu.max", 1));
  limit_cpus(read_limit(root + "/cpu/cpu.cfs_quota_us"),
             read_limit(root + "/cpu/cpu.cfs_period_us"));
  for (const char* file : {"/memory.max", "/memory/memory.limit_in_bytes"}) {
    if (const int64_t bytes = read_limit(root + file)) {
      host.memory_bytes = std::min(host.memory_bytes, bytes);
    }
  }
  return host;
}

int64_t memory_left() {
  // 0 where the system does not say.
  const auto used = [](int field) {
    return read_limit("/proc/self/statm", field) * sysconf(_SC_PAGESIZE);
  };
  constexpr int kMapped = 0, kResident = 1, kData = 5;
  int64_t left = allowance().memory_bytes - used(kResident);
  for (const auto& [resource, field] : {std::pair{RLIMIT_AS, kMapped}, {RLIMIT_DATA, kData}}) {
    if (rlimit limit; getrlimit(resource, &limit) == 0 && limit.rlim_cur < rlim_t{INT64_MAX}) {
      left = std::min(left, static_cast<int64_t>(limit.rlim_cur) - used(field));
    }
  }
  return left;
}

const Allowance& allowance() {
  static const Allowance granted =
      within_cgroup({schedulable_cpus(), int64_t{sysconf(_SC_PHYS_PAGES)} * sysconf(_SC_PAGESIZE)},
                    "/sys/fs/cgroup");
  return granted;
}

}  // namespace wb
