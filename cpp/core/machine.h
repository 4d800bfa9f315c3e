// How much of the machine this process may use. A container often grants a sliver of a large host.
#pragma once

#include <cstdint>
#include <string>

namespace wb {

struct Allowance {
  int cpus;
  int64_t memory_bytes;
};

// `host` lowered to the limits of the control group (version 1 or 2) mounted at `root`.
Allowance within_cgroup(Allowance host, const std::string& root);

const Allowance& allowance();

// What this process may still take, under its allowance and under any `ulimit`.
int64_t memory_left();

}  // namespace wb
